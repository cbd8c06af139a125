"""The tuner against the usual way to tune: one mpirun for each collective, algorithm and repeat.

Both sides cover the same collectives, sizes and algorithms. The usual way takes the lowest median
latency. Then the two sets of choices are timed afresh, by the usual way's own program."""
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, median

RANKS = 2
ENVIRONMENT = {**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
               "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_pml": "ob1"}

Case = tuple[str, int]  # collective, bytes


def launch(*command: object, **parameters: object) -> str:
    settings = {f"OMPI_MCA_{name}": str(value) for name, value in parameters.items()}
    return subprocess.run(["mpiexec.openmpi", "-n", str(RANKS), *map(str, command)], check=True,
                          env={**ENVIRONMENT, **settings}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True).stdout


def latencies(build: Path, op: str, algorithm: int, sizes: list[int]) -> list[float]:
    """One launch with one algorithm forced; 0 is the built-in choice."""
    text = launch(build / "tests/programs/tune_call", "time",
                  *(f"{op}:{RANKS}:{size}" for size in sizes), coll_tuned_use_dynamic_rules=1,
                  **{f"coll_tuned_{op}_algorithm": algorithm})
    return [float(word) for word in text.split()]


def survey(build: Path, candidates: set[tuple[str, int]], sizes: list[int],
           repeats: int) -> dict[Case, dict[int, float]]:
    """Each candidate's median latency in each case."""
    runs: dict[tuple[str, int], list[list[float]]] = {pair: [] for pair in sorted(candidates)}
    for _ in range(repeats):
        for (op, algorithm), done in runs.items():
            done.append(latencies(build, op, algorithm, sizes))
    table: dict[Case, dict[int, float]] = {}
    for (op, algorithm), done in runs.items():
        for size, times in zip(sizes, zip(*done)):
            table.setdefault((op, size), {})[algorithm] = median(times)
    return table


def measure(build: Path, scratch: Path, quick: bool) -> list[tuple[str, float, str]]:
    ops = ["alltoall"] if quick else ["allreduce", "alltoall", "bcast", "reduce"]
    sizes = [64] if quick else [4 ** power for power in range(1, 10)]
    repeats = 1 if quick else 5  # the fewest rounds on which the tuner decides

    start = time.perf_counter()
    # The usual way has no safety rules, so the tuner gets the same freedom.
    report = json.loads(launch(build / "bin/collscope", "tune", "--json", "-o", scratch / "rules",
                               "--op", ",".join(ops), "--sizes", ",".join(map(str, sizes)),
                               "--commutative", "--regular"))
    tuner_s = time.perf_counter() - start
    ours = {(row["collective"], row["bytes"]): row["algorithm"] for row in report["best"]}
    candidates = {(row["collective"], row["algorithm"]) for row in report["detail"]
                  if row["rounds"] and row["algorithm"] is not None}

    start = time.perf_counter()
    table = survey(build, candidates, sizes, repeats)
    usual_s = time.perf_counter() - start
    theirs = {case: min(times, key=times.__getitem__) for case, times in table.items()}

    chosen = {(case[0], pick) for case in table for pick in (0, ours[case], theirs[case])}
    fresh = survey(build, chosen, sizes, repeats)
    return [
        ("tune: seconds", tuner_s, ""),
        ("tune: seconds with one mpirun per algorithm and repeat", usual_s, ""),
        ("tune: times as fast", usual_s / tuner_s, ">= 5"),
        ("tune: fresh latency of its choices over the other way's",
         geometric_mean(fresh[case][ours[case]] / fresh[case][theirs[case]] for case in table),
         "<= 1.05"),
        ("tune: fresh latency of its choices over the built-in ones",
         geometric_mean(fresh[case][ours[case]] / fresh[case][0] for case in table), ""),
    ]
