"""`plot --all` against gnuplot started once for each picture, on calls that all differ.

gnuplot draws a sample of the same calls at the same size: the matrix and four panels. Its input is
written beforehand and not timed, with the matrix in binary, which it reads fastest. collscope's
time includes its start and reading the index.

Generating 10,000 calls on 1,024 ranks takes minutes, so that case has 1,000 unless PLOT_CALLS
gives another number."""
import json
import os
import shutil
import subprocess
import time
from array import array
from pathlib import Path

from tune import ENVIRONMENT

SCRIPT = """set terminal pngcairo size 1280,800
set output '{name}.png'
set multiplot title '{title}'
set origin 0,0; set size 0.6,0.95
set xrange [-0.5:{ranks}-0.5]; set yrange [{ranks}-0.5:-0.5]
plot '{name}.bin' binary array=({ranks},{ranks}) format='%float' with image notitle
set yrange [0:*]; set style fill solid; set size 0.4,0.24
set origin 0.6,0.72
plot '{name}.txt' using 1:2 with boxes title 'sent', '' using 1:3 with boxes title 'received'
set origin 0.6,0.48
plot '{name}.txt' using 1:4 with boxes title 'lateness'
set origin 0.6,0.24
plot '{name}.txt' using 1:($5+$6) with boxes title 'transfer', '' using 1:5 with boxes title 'wait'
set origin 0.6,0
plot '{name}.txt' using 1:7 with boxes title 'bandwidth'
"""
COLUMNS = ("rank", "sent_bytes", "received_bytes", "lateness_s", "wait_s", "transfer_s",
           "bandwidth")


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, env=ENVIRONMENT, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def our_rate(command: list[object], folder: Path, calls: int) -> float:
    start = time.perf_counter()
    report = json.loads(output(*command, "--all", "--json", "-o", folder))
    seconds = time.perf_counter() - start
    assert report["drawn"] == calls == len(os.listdir(folder))
    return calls / seconds


def gnuplot_rate(collscope: Path, trace: Path, folder: Path, numbers: range) -> float:
    folder.mkdir()
    for number in numbers:
        call = json.loads(output(collscope, "show", trace, f"world:alltoallv:{number}", "--json"))
        cells = array("f", (cell for row in call["send_bytes"] for cell in row))
        (folder / f"{number}.bin").write_bytes(cells.tobytes())
        (folder / f"{number}.txt").write_text("".join(
            " ".join(str(rank[key] or 0) for key in COLUMNS) + "\n" for rank in call["ranks"]))
        (folder / f"{number}.gp").write_text(
            SCRIPT.format(name=folder / str(number), title=call["id"], ranks=call["size"]))
    output("gnuplot", folder / f"{numbers[0]}.gp")  # warms its caches
    start = time.perf_counter()
    for number in numbers:
        output("gnuplot", folder / f"{number}.gp")
    return len(numbers) / (time.perf_counter() - start)


def measure(build: Path, scratch: Path, quick: bool) -> list[tuple[str, float, str]]:
    collscope = build / "bin/collscope"
    cases = [("dense", 64, 10_000, 20),
             ("sparse", 1024, int(os.environ.get("PLOT_CALLS", 1000)), 4)]
    figures = []
    for shape, ranks, calls, sample in cases:
        if quick:
            calls, sample = 20, 1
        folder = scratch / f"plots-{ranks}"
        trace, plot = folder / "trace", [collscope, "plot", folder / "trace"]
        pair = ["mpiexec.openmpi", "-n", 2]
        output(build / "bench/generate", trace, shape, ranks, calls)
        output(*pair, collscope, "analyze", trace)
        one = our_rate(plot, folder / "one", calls)
        two = our_rate(pair + plot, folder / "two", calls)
        theirs = gnuplot_rate(collscope, trace, folder / "gnuplot",
                              range(0, calls, max(calls // sample, 1)))
        size = sum(path.stat().st_size for path in (folder / "one").iterdir()) / calls
        case = f"plot, {calls:,} {shape} calls on {ranks:,} ranks"
        figures += [(f"{case}: pictures a second on one core", one, ""),
                    (f"{case}: gnuplot's", theirs, ""),
                    (f"{case}: times as fast", one / theirs, ">= 15"),
                    (f"{case}: 2 ranks over 1", two / one, ">= 1.8"),
                    (f"{case}: KiB a picture", size / 1024, "")]
        shutil.rmtree(folder)
    return figures
