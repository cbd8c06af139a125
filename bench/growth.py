"""The CPU time of `analyze` on long chains of waits, with ten times the steps or the ranks."""
from pathlib import Path

from common import Row, generated, run


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    ranks, steps = (64, 20) if quick else (1024, 1000)
    base, longer, wider = (
        run(build / "bin/collscope", "analyze", generated(build, scratch, "chain", *size))
        for size in ((ranks, steps), (ranks, 10 * steps), (10 * ranks, steps)))
    return [(f"ten times the {what} of {ranks:,} x {steps:,} ({outcome.cpu_seconds:.1f} s, "
             f"{outcome.peak_mib:.0f} MiB): times as long", outcome.cpu_seconds / base.cpu_seconds,
             "<= 12") for what, outcome in (("steps", longer), ("ranks", wider))]
