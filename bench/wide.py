"""Every command that reads a trace, in each of its formats, and every web view, on tiny, usual and
ten-times-usual traces of six shapes. Each command runs once. wide.csv has the whole table.

Growth is from usual to ten times. Where the ranks grow, it leaves out the two outputs that have a
number for each pair of ranks: `show --json` and the collective-profiler export. No peak is below
that of this script, about 16 MiB, which a child inherits.
"""
import csv
import resource
import shutil
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from common import Row, Word, generated, run, warm_memory
from web import has_browser, time_views, views_of

SIZES = ("tiny", "usual", "ten times")
FORMATS: list[list[str]] = [[], ["--json"], ["--csv"]]

# The generator's shape, and its ranks and calls in each size.
SHAPES = {
    "short calls": ("mixed", [(2, 16), (8, 25_000), (8, 250_000)]),
    "many ranks": ("mixed", [(2, 16), (410, 128), (4096, 128)]),
    "communicators": ("comms", [(2, 16), (16, 3000), (16, 30_000)]),
    "distinct matrices": ("dense", [(2, 16), (64, 300), (64, 3000)]),
    "threads": ("threads", [(2, 16), (16, 2000), (16, 20_000)]),
    "point-to-point": ("p2p", [(2, 16), (16, 1000), (16, 10_000)]),
}
FIRST_SERIES = {"comms": "c00000000:alltoallv", "p2p": "world:allreduce"}
STEP_SECONDS = {"mixed": 1e-5, "threads": 1e-5}
BY_PAIRS = ("show --json", "export collective-profiler")


@dataclass
class Figure:
    shape: str
    size: str
    ranks: int
    calls: int
    kind: str
    name: str
    seconds: float
    cpu_seconds: float | None = None
    peak_mib: float | None = None


def commands(trace: Path, call: str, half: str, out: Path) -> Iterator[tuple[str, list[Word]]]:
    """`analyze` is first, so that the others find its index."""
    reports: dict[str, list[Word]] = {
        "analyze": [], "calls": [], "show": [call], "patterns": [], "compare": [call], "bins": [],
        "timing": [], "timing filtered": ["--time", half], "sites": [], "hosts": [],
        "timeline": [], "check": []}
    for name, words in reports.items():
        for flags in FORMATS:
            yield " ".join([name, *flags]), [name.split()[0], trace, *words, *flags]
    yield "plot", ["plot", trace, "-o", out]
    yield "plot of a call", ["plot", trace, call, "-o", out]
    yield "report", ["report", trace, "-o", out]
    yield "merge", ["merge", trace, "-o", out]
    for name in ("chrome", "collective-profiler"):
        if name == "chrome" or "alltoallv" in call:  # that tool has no other operation
            yield f"export {name}", ["export", trace, "--format", name, "-o", out]


def cpu_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_trace(build: Path, scratch: Path, title: str, size: str, ranks: int, calls: int,
               browse: bool) -> Iterator[Figure]:
    shape = SHAPES[title][0]
    trace = generated(build, scratch, shape, ranks, calls)
    call = FIRST_SERIES.get(shape, "world:alltoallv") + ":0"
    half = f"0-{calls / 2 * STEP_SECONDS.get(shape, 2e-3):.6f}"
    folder = scratch / "wide-output"
    for name, words in commands(trace, call, half, folder / "out"):
        folder.mkdir(exist_ok=True)
        before = cpu_so_far()
        outcome = run(build / "bin/collscope", *words, keep="-o" in words)
        yield Figure(title, size, ranks, calls, "command", name, outcome.seconds,
                     cpu_so_far() - before, outcome.peak_mib)
        shutil.rmtree(folder)
    if browse:
        views = views_of(call, ranks) | {"timing filtered": f"timing?time={half}",
                                         "whole timeline": f"timeline?to={2 ** 62}"}
        for name, ms in time_views(build, trace, views, repeats=1).items():
            yield Figure(title, size, ranks, calls, "web view", name, ms / 1000)


def worst_growth(figures: list[Figure], of: Callable[[Figure], float | None]) -> tuple[float, str]:
    usual = {(f.kind, f.name): f for f in figures if f.size == SIZES[1]}
    ratios = []
    for large in (f for f in figures if f.size == SIZES[2]):
        small = usual[large.kind, large.name]
        before, after = of(small), of(large)
        if before and after and not (large.name in BY_PAIRS and large.ranks > small.ranks):
            ratios.append((after / before, f"{large.kind} {large.name}"))
    return max(ratios)


def summary(figures: list[Figure]) -> Iterator[Row]:
    large = sorted((f for f in figures if f.size == SIZES[2]), key=lambda f: -f.seconds)
    lead = f"{large[0].shape}, {large[0].ranks:,} x {large[0].calls:,}"
    yield f"{lead}: s for analyze", next(f.seconds for f in large if f.name == "analyze"), ""
    other = next(f for f in large if f.kind == "command" and not f.name.startswith("analyze"))
    yield f"  s for the slowest other command ({other.name})", other.seconds, ""
    for view in [f for f in large if f.kind == "web view"][:1]:
        yield f"  ms for the slowest web view ({view.name})", 1000 * view.seconds, ""
    growth, name = worst_growth(figures, lambda f: f.seconds)
    yield f"  worst growth of time ({name})", growth, ""
    growth, name = worst_growth(figures, lambda f: f.peak_mib)
    yield f"  worst growth of peak memory ({name})", growth, ""


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    if not has_browser():
        print("  web views skipped: they need node, chromium and 'make setup check'")
    rows: list[Row] = []
    with open(scratch / "wide.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(field.name for field in fields(Figure))
        for title, (_, sizes) in SHAPES.items():
            warm_memory(scratch, 10 if quick else 500)
            if quick:
                sizes = [(min(ranks, 16 + ranks // 100), 16 + calls // 1000)
                         for ranks, calls in sizes]
            browse = has_browser() and not (quick and rows)  # starting browsers is not quick
            figures = [figure for size, (ranks, calls) in zip(SIZES, sizes)
                       for figure in time_trace(build, scratch, title, size, ranks, calls, browse)]
            table.writerows(map(astuple, figures))
            rows += summary(figures)
    return rows
