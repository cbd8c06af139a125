"""Makes seeds with the product, and runs each fuzzer in turn. `make fuzz` builds them first.

What a fuzzer has learnt stays in BUILD/fuzz/corpus. An input that fails is saved in
BUILD/fuzz/faults, and `BUILD/fuzz/tests/fuzz/fuzz_NAME FILE` repeats the failure."""
import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.harness import BUILD, OPENMPI, ROOT, collscope, run

FUZZ = BUILD / "fuzz"
TARGETS = sorted(path.stem.removeprefix("fuzz_") for path in ROOT.glob("tests/fuzz/fuzz_*.c"))
RUNS = {"finished": (["--no-messages", "--p2p", "--checksums"], "chunked", 2),
        "killed": (["--stack", 3], "chunked", 3, 1, 2),
        "threads": (["--no-messages"], "chunked_threads"),
        "mapped": (["--connectivity", "init"], "chunked", 4)}
OPTIONS = ["\0" "0-9, 20,30-", "\1" "world:alltoallv_init.1:0-7", "\3" "alltoallv,MPI_Isend",
           "\3" "yes", "\2" "calls\nT\n--op=bcast\n--comm\nworld\n--time\n1.5-2\n--rank\n0-1",
           "\2" "timing\nT\n--site\nmain\n--pattern\np3fa91b02,N->M\n--calls\n3-\n--json",
           "\2" "tune\n-o\nR\n--sizes\n4-64KiB,1M\n--memory\n64M\n--ranks\n2,4\n--time\n0.5"]
# After a failed write, the product leaves libotf2's archive open on purpose.
KNOWN_LEAKS = "leak:libopen-trace-format2\nleak:libotf2\nleak:lend_chunk\n"


def save(seeds, target, name, data):
    (seeds / target).mkdir(exist_ok=True)
    (seeds / target / name).write_bytes(data)


def packed(folder):
    return b"\f".join(path.name.encode() + b"\n" + path.read_bytes()
                      for path in sorted(folder.iterdir()) if path.is_file())


def make_seeds(seeds, work):
    seeds.mkdir(parents=True)
    for name, (options, program, *words) in RUNS.items():
        OPENMPI.run(2, OPENMPI.collscope, "run", "-o", work / name, *options,
                    OPENMPI.program(program), *words, status=None)
        run(BUILD / "tests/tools/fuzz_seeds", work / name, seeds, name)
    shutil.copytree(seeds / "journal", seeds / "replay")
    run(BUILD / "bench/generate", work / "dense", "dense", 64, 2)
    run(BUILD / "tests/tools/fuzz_seeds", work / "dense", work / "large", "dense")
    shutil.copytree(work / "large/description", seeds / "description", dirs_exist_ok=True)

    collscope("export", work / "mapped", "--format", "collective-profiler", "-o", work / "data")
    save(seeds, "import", "exported", packed(work / "data"))
    # Export writes none of these three kinds of file.
    save(seeds, "import", "others", (ROOT / "tests/fuzz/import.seed").read_bytes())

    OPENMPI.run(2, OPENMPI.collscope, "tune", "--op", "bcast,allreduce", "--sizes", "64,4K",
                "--time", 2, "-o", work / "rules", "--raw", work / "raw.csv")
    save(seeds, "rules", "tuned", (work / "rules").read_bytes())
    save(seeds, "rules", "plain", b"2\n7 1\n2 2\n0 1 0 0\n64 3 4 1024 # bcast\n2 1\n4 1\n0 2 0 0\n")
    save(seeds, "rules", "json", b'{"collectives": {"bcast": [{"comm_size_min": 2, "rules": [\n'
         b'{"msg_size_max": "inf", "alg": "chain", "faninout": 4, "comment": [1.5, null]}]}]}}')
    save(seeds, "samples", "tuned", b"".join((work / "raw.csv").open("rb").readlines()[:6]))
    for number, text in enumerate(OPTIONS):
        save(seeds, "options", str(number), text.encode())


def fuzz(target, seconds, work):
    """Whether it found nothing."""
    corpus, faults, log = FUZZ / "corpus" / target, FUZZ / "faults", FUZZ / f"{target}.log"
    for folder in corpus, faults:
        folder.mkdir(parents=True, exist_ok=True)
    (work / "leaks").write_text(KNOWN_LEAKS)
    # Refusing large blocks also tries the paths that handle a lack of memory.
    env = {"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=32:"
                           "quarantine_size_mb=16",
           "LSAN_OPTIONS": f"suppressions={work}/leaks:print_suppressions=0",
           "UBSAN_OPTIONS": "print_stacktrace=1"}
    with log.open("w") as file:
        status = subprocess.call(
            ["nice", FUZZ / f"tests/fuzz/fuzz_{target}", f"-max_total_time={seconds}",
             "-timeout=20", "-max_len=16384", "-malloc_limit_mb=1000000", "-print_final_stats=1",
             f"-artifact_prefix={faults}/{target}-", corpus, FUZZ / "seeds" / target],
            cwd=work, env={**os.environ, **env}, stdout=file, stderr=file)
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    print(f"{target}: {int(runs[-1]) if runs else 0:,} runs,",
          f"FAILED; see {log}" if status else "no fault", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("only", nargs="*", help=" ".join(TARGETS))
    options = parser.parse_args()
    if set(options.only) - set(TARGETS):
        parser.error("the fuzzers are: " + " ".join(TARGETS))
    # Most of an input's time goes into files.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as work:
        shutil.rmtree(FUZZ / "seeds", ignore_errors=True)
        make_seeds(FUZZ / "seeds", Path(work))
        return not all([fuzz(name, options.seconds, Path(work))
                        for name in options.only or TARGETS])


if __name__ == "__main__":
    sys.exit(main())
