"""What capture adds to two real programs on 2 ranks, and the size of their traces."""
import re
import shutil
import statistics
from pathlib import Path

from common import Row, Word, launcher, run

HERE = Path(__file__).resolve().parent
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def hpcc_input_of(order: int) -> str:
    """HPCC's sample input, for two ranks and a matrix of this order."""
    text = re.sub(r"(?m)^\d+( +Ns)$", rf"{order}\1", HPCC_INPUT.read_text())
    return re.sub(r"(?m)^\d+( +Ps)$", r"1\1", text)


def timed(folder: Path, tool: list[Word], command: list[Word],
          hpcc_input: str) -> tuple[float, int]:
    """The job's seconds, and the bytes in the folders that it left."""
    folder.mkdir()
    (folder / "hpccinf.txt").write_text(hpcc_input)
    outcome = run("env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", *launcher(2), *tool,
                  *command, cwd=folder, keep=True)
    size = sum(path.stat().st_size for path in folder.glob("*/**/*") if path.is_file())
    shutil.rmtree(folder)
    return outcome.seconds, size


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    steps, order, repeats = (10, 200, 2) if quick else (2000, 2500, 7)
    hpcc_input = hpcc_input_of(order)
    programs: dict[str, list[Word]] = {
        "LAMMPS": ["lmp", "-log", "none", "-var", "steps", steps, "-in", HERE / "salt.lammps"],
        "HPCC": ["hpcc"]}
    ours: list[Word] = [build / "bin/collscope", "run", "-o", "T"]
    folder = scratch / "application"
    shutil.rmtree(folder, ignore_errors=True)
    rows: list[Row] = []
    for name, command in programs.items():
        turns = [[timed(folder, [], command, hpcc_input), timed(folder, ours, command, hpcc_input)]
                 for _ in range(repeats)]
        bare, traced = ([turn[i][0] for turn in turns] for i in (0, 1))
        usual = statistics.median(bare)
        noise = 100 * statistics.stdev(bare) / usual
        rows.append((f"{name}, {usual:.1f} s, runs differ by {noise:.1f}%: % added",
                     100 * (statistics.median(traced) / usual - 1), f"<= {max(noise, 1):.1f}"))
        rows.append((f"{name}: our trace, MB", turns[0][1][1] / 1e6, ""))
        others: dict[str, list[Word]] = {"ours with --no-p2p": [*ours, "--no-p2p"],
                                         "EZTrace's": ["eztrace", "-t", "openmpi"]}
        for title, tool in others.items():
            seconds, size = timed(folder, tool, command, hpcc_input)
            rows.append((f"{name}: {title} (one run of {seconds:.1f} s), MB", size / 1e6, ""))
    return rows
