"""The cost of a rank: one process converts and analyzes a job with many ranks and few calls."""
import shutil
from pathlib import Path

from common import Row, run

COMMANDS = ["recover", "analyze"]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    rows: list[Row] = []
    costs: dict[str, list[float]] = {command: [] for command in COMMANDS}
    trace = scratch / "ranks"
    for ranks in (100, 1000) if quick else (10_000, 100_000):
        shutil.rmtree(trace, ignore_errors=True)
        run(build / "bench/journals", trace, ranks)
        for command in COMMANDS:
            outcome = run(build / "bin/collscope", command, trace)
            costs[command].append(outcome.seconds / ranks)
            rows.append((f"{command}, {ranks:,} ranks ({outcome.seconds:.1f} s, "
                         f"{outcome.peak_mib:.0f} MiB): us a rank", 1e6 * costs[command][-1], ""))
        rows.append((f"global definitions of {ranks:,} ranks: bytes a rank",
                     (trace / "traces.def").stat().st_size / ranks, ""))
    shutil.rmtree(trace)
    return rows + [(f"{command}: cost of a rank, with ten times as many", large / small, "<= 1.5")
                   for command, (small, large) in costs.items()]
