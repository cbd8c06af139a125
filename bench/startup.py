"""The time of MPI_Init on one host, from the last rank's entry to the last rank's return."""
import re
import shutil
from pathlib import Path

from common import Row, Word, interleave, launcher, run

CROWDED: list[Word] = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", 1]


def compiled(scratch: Path) -> Path:
    """bench/init_time.c. It is not taken from the build, so that any version can be measured."""
    program = scratch / "init_time"
    run("mpicc.openmpi", "-O2", Path(__file__).with_name("init_time.c"), "-o", program)
    return program


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    ranks, program, trace = 4 if quick else 64, compiled(scratch), scratch / "startup"

    def milliseconds(*tool: Word) -> list[float]:
        output = run(*launcher(ranks), *CROWDED, *tool, program, keep=True).output
        if tool:
            if not (trace / "traces.otf2").exists():
                raise RuntimeError(f"the job left no archive: {output}")
            shutil.rmtree(trace)
        return [1e3 * float(seconds) for seconds in re.findall(r"^init: (\S+)", output, re.M)]

    shutil.rmtree(trace, ignore_errors=True)
    medians = interleave({
        "bare": milliseconds,
        "captured": lambda: milliseconds(build / "bin/collscope", "run", "-o", trace),
    }, 1 if quick else 5)
    [bare], [captured] = medians["bare"], medians["captured"]
    return [(f"MPI_Init on {ranks} ranks, bare: ms", bare, ""),
            (f"MPI_Init on {ranks} ranks, captured: ms", captured, ""),
            ("added by capture: ms", captured - bare, "")]
