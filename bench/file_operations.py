"""System calls on the output folder at a job's start and end, counted with strace on simulated
hosts, and what they come to in a large job."""
import re
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

from common import Row, launcher, run
from startup import CROWDED, compiled

HOSTS = Path(__file__).resolve().parent.parent / "tests/testbed/hosts.sh"
PHASES = ["start", "end"]
MODEL_RANKS, MODEL_PER_HOST = 100_000, 128

# -y names the file behind each descriptor, and -s 0 leaves out data that may quote a path.
STRACE = ('exec strace -f --seccomp-bpf -qq -y -s 0 -e trace=%file,%desc '
          '-o "$0/$OMPI_COMM_WORLD_RANK" "$@"')


@dataclass
class Counts:
    """One phase of one job. A host's first rank is the one that does most there: which one comes
    first may change from run to run. `first` and `rest` are means over the hosts without rank 0."""
    rank_0: float
    first: float
    rest: float


def operations(log: str, trace: Path) -> list[tuple[str, ...]]:
    """Each call that names something in the trace's folder, as its name and its files."""
    inside = re.compile(rf"{re.escape(str(trace))}(/|$)")
    found = []
    for name, arguments in re.findall(r"^\d+ +(\w+)\((.*?)(?:\) += .*)?$", log, re.M):
        quoted = re.findall(r'["<]([^"<>]*)[">]', arguments.removesuffix("<unfinished ...>"))
        files = [file for file in quoted if file]
        if any(inside.match(file) for file in files):
            found.append((name, *files))
    return found


def by_role(counts: list[int], per_host: int) -> Counts:
    hosts = [sorted(counts[at:at + per_host]) for at in range(per_host, len(counts), per_host)]
    return Counts(counts[0], statistics.mean(host[-1] for host in hosts),
                  statistics.mean(count for host in hosts for count in host[:-1]))


def traced_job(build: Path, program: Path, hosts: int,
               per_host: int) -> dict[str, list[list[tuple[str, ...]]]]:
    """For each phase, the operations of each rank."""
    folder = program.with_name("file-operations")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    trace = folder / "T"
    names = ",".join(f"h{host + 1}:{per_host}" for host in range(hosts))
    output = run(HOSTS, hosts, "sh", "-c", 'OMPI_MCA_plm_rsh_agent=$HOSTS_SHELL exec "$@"', "sh",
                 *launcher(hosts * per_host), *CROWDED, "-H", names, "sh", "-c", STRACE, folder,
                 build / "bin/collscope", "run", "-o", trace, program, keep=True).output
    if not (trace / "traces.otf2").exists():
        raise RuntimeError(f"the job left no archive: {output}")
    logs = [(folder / str(rank)).read_text().split("between-init-and-finalize")
            for rank in range(hosts * per_host)]
    shutil.rmtree(folder)
    return {phase: [operations(log[i], trace) for log in logs] for i, phase in enumerate(PHASES)}


def model(small: Counts, dense: Counts, wide: Counts, more: int) -> Counts:
    """Extends straight lines through jobs of 2 hosts x 2 ranks, 2 x (2 + more), and that many
    ranks on 4 hosts. Slopes are whole and not negative, so that a stray call is not multiplied.
    """
    per_rank = max(0, round((dense.rank_0 - small.rank_0) / (2 * more)))
    per_host = max(0, round((wide.rank_0 - dense.rank_0) / 2))
    per_neighbor = max(0, round((dense.first - small.first) / more))
    return Counts(
        small.rank_0 + per_rank * (MODEL_RANKS - 4) + per_host * (MODEL_RANKS / MODEL_PER_HOST - 2),
        small.first + per_neighbor * (MODEL_PER_HOST - 2), dense.rest)


def rows_of(title: str, counts: Counts) -> list[Row]:
    return [(f"{title}: rank 0", counts.rank_0, ""),
            (f"{title}: another host's first rank", counts.first, ""),
            (f"{title}: any other rank", counts.rest, "")]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    more = 2 if quick else 4
    shapes = [(2, 2), (2, 2 + more), (4, 1 + more // 2)]
    program = compiled(scratch)
    jobs = [traced_job(build, program, *shape) for shape in shapes]
    rows: list[Row] = []
    for phase in PHASES:
        hosts, per_host = shapes[-1]
        rows += rows_of(f"{phase}, {hosts} hosts x {per_host} ranks, all calls",
                        by_role([len(calls) for calls in jobs[-1][phase]], per_host))
        # How often a rank polls depends on timing, so the model counts a call on a file once.
        small, dense, wide = (by_role([len(set(calls)) for calls in job[phase]], shape[1])
                              for job, shape in zip(jobs, shapes))
        large = model(small, dense, wide, more)
        firsts = MODEL_RANKS / MODEL_PER_HOST - 1
        title = f"{phase}, model of {MODEL_RANKS:,} ranks, {MODEL_PER_HOST} a host, no repeats"
        rows += rows_of(title, large)
        rows.append((f"{title}: all ranks", large.rank_0 + firsts * large.first +
                     (MODEL_RANKS - 1 - firsts) * large.rest, ""))
    return rows
