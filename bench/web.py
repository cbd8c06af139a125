"""The time from following a link until headless Chromium has drawn the view."""
import json
import shutil
from pathlib import Path

from common import Row, generated, run

WEB = Path(__file__).resolve().parent.parent / "tests/web"
GOAL = "<= 200"


def time_views(build: Path, trace: Path, views: list[str]) -> dict[str, float]:
    output = run("node", WEB / "speed.js", build / "bin/collscope", trace, *views, keep=True).output
    times: dict[str, float] = json.loads(output.splitlines()[-1])
    return times


def slowest(what: str, times: dict[str, float], goal: str) -> Row:
    view = max(times, key=times.__getitem__)
    return f"web: ms for the slowest {what} ({view[:28]})", times[view], goal


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    if not (shutil.which("node") and shutil.which("chromium") and (WEB / "node_modules").exists()):
        print("  skipped: needs node, chromium and 'make setup check'")
        return []
    ranks, calls, listed = (16, 100, 1000) if quick else (1024, 10_000, 1_000_000)
    call = f"world:alltoallv:{calls // 2}"
    lists = ["calls", "calls?sort=wait", f"calls?selected={call}"]
    views = ["overview", *lists, f"call?id={call}", f"call?id={call}&span={ranks // 4}",
             "patterns", "timing", "hosts", "sites", "timeline"]
    # These two read each rank's times in all or half of the calls.
    scans = {"timeline zoomed out to the whole run": f"timeline?to={2 ** 62}",
             "timing filtered to half of the calls": f"timing?calls=0-{calls // 2}"}
    times = time_views(build, generated(build, scratch, "few", ranks, calls),
                       [*views, *scans.values()])
    long_list = time_views(build, generated(build, scratch, "few", 2, listed), lists)
    return [
        slowest(f"view of {ranks:,} ranks x {calls:,} calls", {v: times[v] for v in views}, GOAL),
        *((f"web: ms for the {name}", times[view], GOAL) for name, view in scans.items()),
        slowest(f"list of {listed:,} calls", long_list, ""),
    ]
