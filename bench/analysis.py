"""`analyze` beside a bare libotf2 read, and the queries beside `analyze`."""
import shutil
from collections.abc import Callable
from pathlib import Path

from common import Row, Word, generated, interleave, launcher, run, warm_memory


def timed(scratch: Path, *command: Word, warm: int = 0) -> Callable[[], list[float]]:
    def once() -> list[float]:
        warm_memory(scratch, warm)
        outcome = run(*command)
        return [outcome.seconds, outcome.peak_mib, outcome.cpu_seconds]
    return once


def against_bare(build: Path, scratch: Path, title: str, trace: Path, repeats: int,
                 speed_up_goal: str = "") -> tuple[list[Row], float]:
    """MPI's start-up is what the same launch takes on a trace of one call."""
    tiny = generated(build, scratch, "few", 2, 1)
    contenders = {}
    commands: dict[str, list[Word]] = {"ours": [build / "bin/collscope", "analyze"],
                                       "bare": [build / "bench/bare_read"]}
    for name, command in commands.items():
        anchor = trace / "traces.otf2"
        contenders[f"{name} 1"] = timed(scratch, *command, anchor, warm=300)
        contenders[f"{name} 2"] = timed(scratch, *launcher(2), *command, anchor, warm=300)
        contenders[f"{name} start"] = timed(scratch, *launcher(2), *command, tiny / "traces.otf2")
    medians = interleave(contenders, repeats)
    seconds = {name: figures[0] for name, figures in medians.items()}
    for name in "ours", "bare":
        seconds[f"{name} 2"] -= seconds[f"{name} start"]
    ours, bare = (medians[f"{name} 1"][2] for name in commands)
    rows = [(f"{title}: CPU time, analyze {ours:.2f} s / bare {bare:.2f} s", ours / bare, "<= 2.5")]
    ours, bare = (seconds[f"{name} 1"] / seconds[f"{name} 2"] for name in commands)
    rows.append((f"{title}: speed-up of 2 ranks (the bare pass has {bare:.2f})", ours,
                 speed_up_goal))
    return rows, seconds["ours 1"]


def queries(build: Path, scratch: Path, trace: Path, analyze: float) -> list[Row]:
    call = "world:alltoallv:50"
    commands: dict[str, list[Word]] = {
        "show": ["show", call], "compare": ["compare", call], "patterns": ["patterns"],
        "bins": ["bins"], "bins --edges": ["bins", "--edges", "200,1000"], "timing": ["timing"]}
    medians = interleave({name: timed(scratch, build / "bin/collscope", words[0], trace, *words[1:])
                          for name, words in commands.items()}, 5)
    return [(f"analyze / {name} ({1000 * figures[0]:.0f} ms)", analyze / figures[0], ">= 20")
            for name, figures in medians.items()]


def timeline(build: Path, scratch: Path, steps: int) -> list[Row]:
    trace = generated(build, scratch, "p2p", 8, steps)
    medians = interleave({"ours": timed(scratch, build / "bin/collscope", "timeline", trace),
                          "print": timed(scratch, "otf2-print", trace / "traces.otf2")}, 3)
    (ours, peak, _), (theirs, _, _) = medians["ours"], medians["print"]
    return [(f"otf2-print {theirs:.2f} s / timeline {ours:.2f} s", theirs / ours, ">= 3"),
            ("timeline: peak MB", peak * 1.048576, "<= 100")]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    shrink, repeats = (100, 1) if quick else (1, 7)
    loop = scratch / "loop-trace"
    shutil.rmtree(loop, ignore_errors=True)
    run(*launcher(2), build / "bin/collscope", "run", "-o", loop, build / "bench/loop", "alltoallv",
        2_000_000 // shrink)
    rows, _ = against_bare(build, scratch, "2 x 2,000,000", loop, repeats, ">= 1.7")
    wide = generated(build, scratch, "few", 1024, 10_000 // shrink)
    more, analyze = against_bare(build, scratch, "1,024 x 10,000", wide, repeats, ">= 1.7")
    return (rows + more + queries(build, scratch, wide, analyze)
            + timeline(build, scratch, 30_000 // shrink))
