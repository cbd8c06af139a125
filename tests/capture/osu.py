"""Checks captured counts against a build of the OSU micro-benchmarks: `make check-osu OSU=DIR`."""
import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path

from support.harness import OPENMPI, query, run

RANKS, SIZES, ITERATIONS, WARMUPS = 4, (64, 128, 256), 3, 1
FLOWS = {
    "all": ["allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"],
    "from root": ["bcast", "scatter", "scatterv"],
    "to root": ["gather", "gatherv"],
    "reduction": ["allreduce", "reduce", "reduce_scatter", "reduce_scatter_block"],
    "barrier": ["barrier"],
}


def expected_matrix(flow, size, root):
    """A benchmark's message size is that of each block. A root's own block is on the diagonal."""
    def sends(i, j):
        return flow == "all" or (i if flow == "from root" else j) == root
    return [[size * sends(i, j) for j in range(RANKS)] for i in range(RANKS)]


def check_calls(trace, op, flow, repeats):
    """Returns the number of calls that were checked."""
    calls = query("calls", trace, "--op", op, "--sort", "id")["calls"]
    sites = [call["site"] for call in calls]
    if flow == "barrier":  # the timed ones, among others
        assert len(calls) >= repeats and all(call["complete"] for call in calls), calls
        return len(calls)
    if flow == "reduction":  # the statistics of each size are reductions too, of one double
        calls = [call for call in calls if call["reduced_bytes"] != 8 * RANKS]
    sizes = [size for size in SIZES for _ in range(repeats)]
    assert len(calls) == len(sizes), f"{len(calls)} calls, not {len(sizes)}, from {set(sites)}"
    for call, size in zip(calls, sizes):
        assert call["complete"], call
        if flow == "reduction":
            assert call["reduced_bytes"] == size * RANKS, call
            continue
        shown = query("show", trace, call["id"])
        matrix = expected_matrix(flow, size, shown["root"])
        assert shown["send_bytes"] == matrix, (call["id"], shown["send_bytes"])
        assert shown["recv_bytes"] == [list(column) for column in zip(*matrix)], call["id"]
    return len(calls)


def check_benchmark(launcher, program, op, flow):
    # A nonblocking benchmark goes through its loop twice: alone, then overlapped with computing.
    repeats = (ITERATIONS + WARMUPS) * (2 if op.startswith("i") else 1)
    sizes = [] if flow == "barrier" else ["-m", f"{SIZES[0]}:{SIZES[-1]}"]
    with tempfile.TemporaryDirectory(dir=OPENMPI.build) as folder:
        trace = Path(folder) / "T"
        run(*launcher, "-n", RANKS, OPENMPI.collscope, "run", "-o", trace, program, *sizes,
            "-i", ITERATIONS, "-x", WARMUPS)
        assert query("check", trace)["complete"]
        return check_calls(trace, op, flow, repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the benchmarks were built or installed")
    parser.add_argument("--launcher", default="mpiexec", type=shlex.split)
    options = parser.parse_args()
    programs = {path.name: path.resolve() for path in options.folder.rglob("osu_*")
                if path.is_file() and os.access(path, os.X_OK)}
    if "osu_alltoallv" not in programs:
        sys.exit(f"{options.folder}: no osu_alltoallv program in or below this folder")
    failures = 0
    for op, flow in [(prefix + name, flow) for prefix in ("", "i")
                     for flow, names in FLOWS.items() for name in names]:
        program = programs.get(f"osu_{op}")
        try:
            verdict = (f"ok, {check_benchmark(options.launcher, program, op, flow)} calls"
                       if program else "skipped: not in this build")
        except AssertionError as error:
            failures += 1
            verdict = f"FAILED: {error}"
        print(f"osu_{op:<22} {verdict}", flush=True)
    sys.exit(f"{failures} benchmarks failed" if failures else 0)


if __name__ == "__main__":
    main()
