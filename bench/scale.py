"""Time and peak memory of `analyze` in one process, with at most 64 open files."""
from pathlib import Path

from common import Row, generated, run, warm_memory

SHAPES = [("few distinct matrices", "few", 1024, 10_000),
          ("every matrix dense and new", "dense", 256, 10_000),
          ("sparse", "halo", 16_384, 1000),
          ("one call on each communicator", "comms", 64, 10_000),
          ("a tenth of the first", "few", 1024, 1000)]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    rows: list[Row] = []
    seconds = []
    for title, shape, ranks, calls in SHAPES:
        calls //= 100 if quick else 1
        trace = generated(build, scratch, shape, ranks, calls)
        warm_memory(scratch, 300)
        outcome = run("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", build / "bin/collscope",
                      "analyze", trace)
        seconds.append(outcome.seconds)
        rows.append((f"{ranks:,} x {calls:,}, {title} ({outcome.seconds:.2f} s): peak MiB",
                     outcome.peak_mib, "<= 1024"))
    return rows + [("time for ten times the calls", seconds[0] / seconds[-1], "<= 12")]
