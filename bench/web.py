"""The time from following a link until headless Chromium has drawn the view."""
import json
import shutil
from pathlib import Path

from common import Row, generated, run

WEB = Path(__file__).resolve().parent.parent / "tests/web"
GOAL = "<= 200"


def has_browser() -> bool:
    return all(map(shutil.which, ("node", "chromium"))) and (WEB / "node_modules").exists()


def lists_of(call: str) -> dict[str, str]:
    return {"calls": "calls", "calls by wait": "calls?sort=wait",
            "calls at one call": f"calls?selected={call}"}


def views_of(call: str, ranks: int) -> dict[str, str]:
    """The address of each view as it opens, by name."""
    return {**lists_of(call), "call": f"call?id={call}",
            "call zoomed in": f"call?id={call}&span={max(ranks // 4, 1)}",
            **{name: name
               for name in ("overview", "patterns", "timing", "hosts", "sites", "timeline")}}


def time_views(build: Path, trace: Path, views: dict[str, str],
               repeats: int = 3) -> dict[str, float]:
    output = run("node", WEB / "speed.js", build / "bin/collscope", trace, repeats,
                 *views.values(), keep=True).output
    times: dict[str, float] = json.loads(output.splitlines()[-1])
    return {name: times[address] for name, address in views.items()}


def slowest(what: str, times: dict[str, float], goal: str) -> Row:
    view = max(times, key=times.__getitem__)
    return f"web: ms for the slowest {what} ({view})", times[view], goal


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    if not has_browser():
        print("  skipped: needs node, chromium and 'make setup check'")
        return []
    ranks, calls, listed = (16, 100, 1000) if quick else (1024, 10_000, 1_000_000)
    call = f"world:alltoallv:{calls // 2}"
    views = views_of(call, ranks)
    # These two read each rank's times in all or half of the calls.
    scans = {"timeline zoomed out to the whole run": f"timeline?to={2 ** 62}",
             "timing filtered to half of the calls": f"timing?calls=0-{calls // 2}"}
    times = time_views(build, generated(build, scratch, "few", ranks, calls), views | scans)
    long_list = time_views(build, generated(build, scratch, "few", 2, listed), lists_of(call))
    return [
        slowest(f"view of {ranks:,} ranks x {calls:,} calls", {v: times[v] for v in views}, GOAL),
        *((f"web: ms for the {name}", times[name], GOAL) for name in scans),
        slowest(f"list of {listed:,} calls", long_list, ""),
    ]
