"""`analyze`, with its replay of the run, beside a bare libotf2 read on traces of collectives, of
halo exchanges and of both; and its memory on long chains of waits."""
from pathlib import Path

from analysis import against_bare
from common import Row, generated, run

TRACES = [("collectives", "mixed", 64, 40_000), ("sparse Alltoallv", "halo", 256, 8000),
          ("halo", "ring", 64, 5000), ("both", "p2p", 2, 200_000), ("both", "p2p", 256, 1000)]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    shrink, repeats = (100, 1) if quick else (1, 3)
    rows: list[Row] = []
    for title, shape, ranks, steps in TRACES:
        steps //= shrink
        rows += against_bare(build, scratch, f"{title}, {ranks:,} x {steps:,}",
                             generated(build, scratch, shape, ranks, steps), repeats)[0]
    steps = 10_000 // shrink
    outcome = run(build / "bin/collscope", "analyze",
                  generated(build, scratch, "chain", 1024, steps))
    return rows + [(f"chains of waits, 1,024 x {steps:,} ({outcome.seconds:.1f} s): peak MiB",
                    outcome.peak_mib, "<= 1024")]
