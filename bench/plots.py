"""`plot --all` against gnuplot started once for each picture, on calls that all differ.

gnuplot draws a sample of the same calls at the same size: the matrix and four panels. Its input is
written beforehand and not timed, with the matrix in binary, which it reads fastest. collscope's
time includes its start and reading the index.
"""
import json
import os
import shutil
from array import array
from pathlib import Path

from common import Row, Word, generated, launcher, run, warm_memory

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


def our_rate(command: list[Word], folder: Path, calls: int) -> float:
    outcome = run(*command, "--all", "--json", "-o", folder, keep=True)
    report = json.loads(outcome.output[outcome.output.index("{"):])  # after any progress lines
    assert report["drawn"] == calls == len(os.listdir(folder))
    return calls / outcome.seconds


def gnuplot_rate(collscope: Path, trace: Path, folder: Path, numbers: range) -> float:
    folder.mkdir()
    for number in numbers:
        call = json.loads(
            run(collscope, "show", trace, f"world:alltoallv:{number}", "--json", keep=True).output)
        cells = array("f", (cell for row in call["send_bytes"] for cell in row))
        (folder / f"{number}.bin").write_bytes(cells.tobytes())
        (folder / f"{number}.txt").write_text("".join(
            " ".join(str(rank[key] or 0) for key in COLUMNS) + "\n" for rank in call["ranks"]))
        (folder / f"{number}.gp").write_text(
            SCRIPT.format(name=folder / str(number), title=call["id"], ranks=call["size"]))
    run("gnuplot", folder / f"{numbers[0]}.gp")  # warms its caches
    return len(numbers) / sum(run("gnuplot", folder / f"{n}.gp").seconds for n in numbers)


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    collscope = build / "bin/collscope"
    cases = [("dense", 64, 10_000, 20), ("sparse", 1024, 10_000, 4)]
    figures = []
    for shape, ranks, calls, sample in cases:
        if quick:
            calls, sample = 20, 1
        folder = scratch / f"plots-{ranks}"
        shutil.rmtree(folder, ignore_errors=True)
        trace = generated(build, scratch, shape, ranks, calls)
        run(*launcher(2), collscope, "analyze", trace)
        warm_memory(scratch, calls // 8)
        one = our_rate([collscope, "plot", trace], folder / "one", calls)
        two = our_rate([*launcher(2), collscope, "plot", trace], folder / "two", calls)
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
