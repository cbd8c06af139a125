"""Merging, against libotf2 reading and rewriting the merged archive: three captured chunks whose
matrices repeat, and one generated trace in which every matrix is dense and new."""
import shutil
from pathlib import Path

from common import Row, generated, interleave, launcher, run, warm_memory


def compare(build: Path, scratch: Path, label: str, chunks: list[Path], quick: bool) -> list[Row]:
    merged, output = scratch / "merge-whole", scratch / "merge-output"
    shutil.rmtree(merged, ignore_errors=True)
    run(build / "bin/collscope", "merge", "-o", merged, *chunks)

    def timed(*command: str | Path) -> list[float]:
        shutil.rmtree(output, ignore_errors=True)
        warm_memory(scratch, 1 if quick else 200)
        return [run(*command).seconds]

    times = interleave({
        "merge": lambda: timed(build / "bin/collscope", "merge", "-o", output, *chunks),
        "bare": lambda: timed(build / "bench/bare_rewrite", merged / "traces.otf2", output),
    }, 1 if quick else 5)
    for folder in (merged, output):
        shutil.rmtree(folder)
    return [(f"merge, {label}: seconds", times["merge"][0], ""),
            (f"merge, {label}: times a bare libotf2 read and rewrite",
             times["merge"][0] / times["bare"][0], "<= 1.5")]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    window = 100 if quick else 150_000
    chunks = [scratch / f"merge-chunk-{i}" for i in range(3)]
    for i, chunk in enumerate(chunks):
        shutil.rmtree(chunk, ignore_errors=True)
        run(*launcher(2), build / "bin/collscope", "run", "-o", chunk, "--calls",
            f"{i * window}-{(i + 1) * window - 1}", build / "tests/programs/chunked", 3 * window)
    dense = generated(build, scratch, "dense", 32, 20 if quick else 2000)
    return (compare(build, scratch, "repeating matrices", chunks, quick)
            + compare(build, scratch, "new matrices", [dense], quick))
