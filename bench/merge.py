"""Merging three captured chunks, against libotf2 reading and rewriting the merged archive."""
import shutil
from pathlib import Path

from common import Row, interleave, launcher, run, warm_memory


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    window = 100 if quick else 150_000
    collscope, output = build / "bin/collscope", scratch / "merge-output"
    chunks = [scratch / f"merge-chunk-{i}" for i in range(3)]
    for i, chunk in enumerate(chunks):
        shutil.rmtree(chunk, ignore_errors=True)
        run(*launcher(2), collscope, "run", "--calls", f"{i * window}-{(i + 1) * window - 1}",
            "-o", chunk, build / "tests/programs/chunked", 3 * window)
    merged = scratch / "merge-whole"
    shutil.rmtree(merged, ignore_errors=True)
    run(collscope, "merge", "-o", merged, *chunks)

    def timed(*command: str | Path) -> list[float]:
        shutil.rmtree(output, ignore_errors=True)
        warm_memory(scratch, 1 if quick else 200)
        return [run(*command).seconds]

    times = interleave({
        "merge": lambda: timed(collscope, "merge", "-o", output, *chunks),
        "bare": lambda: timed(build / "bench/bare_rewrite", merged / "traces.otf2", output),
    }, 1 if quick else 5)
    for folder in (output, merged, *chunks):
        shutil.rmtree(folder)
    return [
        ("merge: seconds", times["merge"][0], ""),
        ("merge: seconds of a bare libotf2 read and rewrite", times["bare"][0], ""),
        ("merge: times the bare rewrite", times["merge"][0] / times["bare"][0], "<= 1.5"),
    ]
