"""What the benchmarks share: running a command, and interleaving repeats."""
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Row = tuple[str, float, str]
Word = str | int | Path

ENVIRONMENT = {**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
               "OMPI_MCA_pml": "ob1"}


@dataclass
class Outcome:
    seconds: float
    peak_mib: float
    output: str
    cpu_seconds: float


def run(*command: Word, cwd: Path | None = None, keep: bool = False) -> Outcome:
    """Runs a command that must succeed. Its output is dropped unless it is to be kept."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], cwd=cwd, env=ENVIRONMENT, text=True,
                               stdout=subprocess.PIPE if keep else subprocess.DEVNULL,
                               stderr=subprocess.STDOUT if keep else None)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} failed: {output}")
    return Outcome(time.perf_counter() - start, usage.ru_maxrss / 1024, output,
                   usage.ru_utime + usage.ru_stime)


def launcher(ranks: int) -> list[Word]:
    return ["mpiexec.openmpi", "-n", ranks]


def warm_memory(scratch: Path, mebibytes: int) -> None:
    """A virtual machine hands idle memory back to its host, and the next to touch it pays several
    times the usual price. Touching it first keeps that from falling on one contender."""
    with open(scratch / "warm", "wb") as file:
        for _ in range(mebibytes):
            file.write(bytes(1 << 20))
    (scratch / "warm").unlink()


def interleave(contenders: Mapping[str, Callable[[], Sequence[float]]],
               repeats: int) -> dict[str, list[float]]:
    """Runs the contenders in turn, and returns the median of each of their figures."""
    results: dict[str, list[Sequence[float]]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            results[name].append(contender())
    return {name: [statistics.median(column) for column in zip(*runs)]
            for name, runs in results.items()}


def generated(build: Path, scratch: Path, shape: str, ranks: int, calls: int) -> Path:
    """An archive from bench/generate.c. It is kept for later runs."""
    folder = scratch / f"{shape}-{ranks}-{calls}"
    if not (folder / "traces.otf2").exists():
        run(build / "bench/generate", folder, shape, ranks, calls)
    return folder
