"""The Chrome export against otf2-print. Both write to /dev/null, and each export has to build the
index first."""
import shutil
from pathlib import Path

from common import Row, generated, interleave, run

RANKS = 16


def export(build: Path, trace: Path) -> list[float]:
    shutil.rmtree(trace / "traces.index", ignore_errors=True)
    outcome = run(build / "bin/collscope", "export", trace, "--format", "chrome", "--json",
                  "-o", "/dev/null")
    return [outcome.seconds, outcome.peak_mib]


def compare(build: Path, trace: Path, shape: str, repeats: int) -> list[Row]:
    figures = interleave({"export": lambda: export(build, trace),
                          "print": lambda: [run("otf2-print", trace / "traces.otf2").seconds]},
                         repeats)
    return [(f"chrome, {shape}: seconds", figures["export"][0], ""),
            (f"chrome, {shape}: times as fast as otf2-print",
             figures["print"][0] / figures["export"][0], ">= 2")]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    calls = 200 if quick else 30_000
    rows = []
    for shape, steps in (("few", calls), ("p2p", calls // 10)):
        rows += compare(build, generated(build, scratch, shape, RANKS, steps), shape,
                        1 if quick else 3)
    # Both are long enough to fill the buffers, which have fixed sizes.
    short, long = (export(build, generated(build, scratch, "few", RANKS, times * calls))[1]
                   for times in (8, 32))
    return rows + [("chrome: peak MiB", long, ""),
                   ("chrome: peak memory for 4 times the calls", long / short, "<= 1.25")]
