"""Predicted savings beside what removing a planted delay gives, and HPCC's split of time beside
that of independent timers in the same run."""
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from applications import hpcc_input_of
from common import Row, Word, launcher, run

PROGRAMS = ["chain", "halo", "bcast", "polling", "fence"]
SLOW_RANK, DELAY_MS = 2, 20  # bench/delays.c has the same rank


def query(build: Path, command: str, trace: Path) -> Any:
    return json.loads(subprocess.check_output([build / "bin/collscope", command, trace, "--json"]))


def saving(build: Path, scratch: Path, program: str, steps: int) -> Row:
    """The true saving is that of runs without collscope."""
    def seconds(delay: int, *tool: Word) -> float:
        output = run(*launcher(4), "--oversubscribe", "--mca", "mpi_yield_when_idle", 1, *tool,
                     build / "bench/delays", program, steps, delay, keep=True).output
        return float(output.partition("seconds:")[2].split()[0])

    trace, collscope = scratch / "delays", build / "bin/collscope"
    shutil.rmtree(trace, ignore_errors=True)
    seconds(DELAY_MS, collscope, "run", "-o", trace)
    causes = query(build, "causes", trace)["causes"]
    predicted = causes[0]["saving_s"] if causes and causes[0]["rank"] == SLOW_RANK else 0
    true = seconds(DELAY_MS) - seconds(0)
    return (f"{program}: predicted {predicted:.3f} s, saved {true:.3f} s: % off",
            100 * abs(predicted / true - 1), "<= 15")


def split_of_hpcc(build: Path, scratch: Path, order: int) -> list[Row]:
    """The timers count every poll as a message call. collscope counts polls as computation if the
    program works between them, so the split may differ by up to the polls' time."""
    folder, collscope = scratch / "split", build / "bin/collscope"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "hpccinf.txt").write_text(hpcc_input_of(order))
    output = run(*launcher(2), "env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
                 f"LD_PRELOAD={build}/bench/timers.so", collscope, "run", "-o", "T", "hpcc",
                 cwd=folder, keep=True).output
    by_rank = [map(float, line.split()[1:]) for line in output.splitlines()
               if line.startswith("timers:")]
    collectives, messages, polls, other = map(sum, zip(*by_rank))
    summary = query(build, "analyze", folder / "T")
    whole, ours = summary["rank_time_s"], summary["time_by_kind"]
    timers = {"computation": whole - collectives - messages - polls - other,
              "collectives": collectives, "point_to_point": messages + polls, "other": other}
    rows = [(f"HPCC, {kind}: ours {ours[kind + '_s']:.3f} s, timers {seconds:.3f} s: "
             "% of the run apart", 100 * abs(ours[kind + "_s"] - seconds) / whole, "<= 5")
            for kind, seconds in timers.items()]
    return rows + [("HPCC: % of the run in polls, by the timers", 100 * polls / whole, "")]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    steps, order = (5, 200) if quick else (50, 2500)
    return ([saving(build, scratch, program, steps) for program in PROGRAMS]
            + split_of_hpcc(build, scratch, order))
