"""`import` of collective_profiler's count files, against `wc -w` on the same files."""
import random
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median


def write_counts(folder: Path, ranks: int, peers: int, size: int) -> list[Path]:
    """About `size` bytes of alltoallv calls. Each has new counts, to `peers` ranks."""
    rng = random.Random(1)
    words = [f"{count} " for count in range(1, 1001)]
    calls = max(1, size // (2 * ranks * (2 * ranks + 2 * peers)))
    folder.mkdir()
    paths = [folder / f"{side}-counters.job0.rank0.txt" for side in ("send", "recv")]
    with paths[0].open("w") as sends, paths[1].open("w") as receives:
        for call in range(calls):
            rows = [rng.choices(words, k=peers) + ["0 "] * (ranks - peers) for _ in range(ranks)]
            rows = [row[ranks - rank:] + row[:ranks - rank] for rank, row in enumerate(rows)]
            for file, matrix in (sends, rows), (receives, zip(*rows)):
                file.write(f"# Raw counters\n\nNumber of ranks: {ranks}\nDatatype size: 8\n"
                           f"Alltoallv calls 0-{calls - 1}\nCount: 1 calls - {call}\n\n\n"
                           "BEGINNING DATA\n")
                file.writelines(f"Rank(s) {rank}: {''.join(row)}\n"
                                for rank, row in enumerate(matrix))
                file.write("END DATA\n")
    return paths


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(build: Path, scratch: Path, quick: bool) -> list[tuple[str, float, str]]:
    ranks, size = (32, 200_000) if quick else (512, 200_000_000)
    folder, trace = scratch / "counts", scratch / "imported"
    results = []
    for shape, peers in ("dense", ranks), ("sparse", 16):
        paths = write_counts(folder, ranks, peers, size)
        ours, theirs = [], []
        for _ in range(1 if quick else 3):
            theirs.append(seconds("wc", "-w", *paths))
            ours.append(seconds(build / "bin/collscope", "import", folder, "-o", trace))
            shutil.rmtree(trace)
        results += [
            (f"import, {shape}: MB of counts", sum(p.stat().st_size for p in paths) / 1e6, ""),
            (f"import, {shape}: seconds", median(ours), ""),
            (f"import, {shape}: times as long as wc -w", median(ours) / median(theirs), "<= 3"),
        ]
        shutil.rmtree(folder)
    return results
