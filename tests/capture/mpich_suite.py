"""Runs MPICH's test suite bare and captured: `make check-mpich-suite SUITE=DIR`.

Every test that passes bare must pass captured, and leave a trace that `collscope check` accepts.
Programs and bare results are kept in the work folder, so a second run does only the captured side.
"""
import argparse
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from support.harness import BUILD, MPICH, OPENMPI, ROOT, start

FOLDERS = ["comm", "coll", "pt2pt", "topo", "init", "threads", "rma", "io"]
MPIS = {mpi.name: mpi for mpi in (OPENMPI, MPICH)}

# What the suite's configure script finds on Linux with a C11 compiler.
FEATURES = """STDLIB_H STRING_H STDARG_H UNISTD_H SYS_TIME_H SYS_RESOURCE_H GETRUSAGE ATOMIC _BOOL
    LONG_DOUBLE LONG_LONG LONG_LONG_INT LONG_DOUBLE__COMPLEX PTHREAD_BARRIER_INIT MPI_INIT_THREAD
    MPI_IO MPI_WIN_CREATE""".split()
CONFIGURATION = "".join(f"#define HAVE_{name} 1\n" for name in FEATURES) + """\
#define THREAD_PACKAGE_NAME THREAD_PACKAGE_POSIX
#define ATTRIBUTE(list) __attribute__(list)
"""
# Its substitutions in the test lists. Spawned processes are outside what collscope records.
SUBSTITUTIONS = {"rmadir": "rma", "partdir": "part", "spawndir": "#"}

# Looking for GPUs and network cards takes most of a short job's time.
QUICK_START = {"HWLOC_PLUGINS_PATH": "/dev/null", "HWLOC_COMPONENTS": "-linuxio,-pci,-x86",
               "UCX_TLS": "self,sm", "UCX_MODULES": "cma"}


@dataclass(frozen=True)
class Test:
    """One line of a test list."""
    folder: str
    program: str
    ranks: int
    arguments: tuple
    variables: tuple
    must_fail: bool  # It passes by exiting with a status other than 0.

    def __str__(self):
        return " ".join([f"{self.folder}/{self.program}", str(self.ranks), *self.arguments,
                         *self.variables])

    @property
    def repeated(self):
        return self.folder == "comm"


def read_tests(suite, folder, mpi):
    """The tests of a folder and of the subfolders that its list names."""
    lists = [path for path in (suite / folder / "testlist.in", suite / folder / "testlist")
             if path.exists()]
    if not lists:
        sys.exit(f"{suite / folder}: no testlist here; SUITE is the folder test/mpi of MPICH")
    text = re.sub(r"@(\w+)@", lambda name: SUBSTITUTIONS.get(name[1], ""), lists[0].read_text())
    for words in filter(None, (line.partition("#")[0].split() for line in text.splitlines())):
        if (suite / folder / words[0]).is_dir():
            yield from read_tests(suite, f"{folder}/{words[0]}", mpi)
            continue
        keys = defaultdict(list)
        for key, _, value in (word.partition("=") for word in words[2:]):
            keys[key].append(value)
        if keys["mem"] or keys["xfail"]:  # It needs gigabytes, or is known to fail.
            continue
        # Lines that differ only in MPICH's settings are one test under another MPI.
        variables = [setting for setting in keys["env"]
                     if mpi is MPICH or not setting.startswith("MPIR_CVAR_")]
        yield Test(folder, words[0], int(words[1]) if words[1:] else 1, tuple(keys["arg"]),
                   tuple(variables), bool({"TestStatus", "TestErrFatal"} & {*keys["resultTest"]}))


def automake_words(folder, variable):
    text = (folder / "Makefile.am").read_text().replace("\\\n", " ")
    found = re.search(rf"^{re.escape(variable)}\s*=(.*)", text, re.MULTILINE)
    return [word for word in found[1].split() if "$" not in word] if found else []


def run_job(command, folder, variables, timeout):
    """Returns the exit status, or None after `timeout`; the output; and the processor seconds."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = start(*command, cwd=folder, env=variables, stdout=output, stderr=output)
        deadline, signals = time.monotonic() + timeout, [signal.SIGTERM, signal.SIGKILL]
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            if signals and time.monotonic() > deadline:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signals.pop(0))
                deadline += 10
            time.sleep(0.02)
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        output.seek(0)
        return (process.returncode if len(signals) == 2 else None, output.read(),
                ended[2].ru_utime + ended[2].ru_stime)


class Runner:
    """Builds and runs the suite under one MPI."""

    def __init__(self, mpi, options):
        self.mpi, self.options, self.suite = mpi, options, options.suite.resolve()
        version = subprocess.run([f"mpiexec.{mpi.name}", "--version"], capture_output=True).stdout
        identity = hashlib.sha256(version + bytes(self.suite)).hexdigest()[:8]
        self.work = options.work.resolve() / f"{mpi.name}-{identity}"
        self.log = self.work / "bare.jsonl"
        self.shim = self.work / "yield_when_idle.so"
        self.library = self.work / "libmtest.a"
        self.build_support()
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.bare = {result["test"]: result for result in map(json.loads, lines)}

    def compile(self, *words, **options):
        includes = [self.work / "include", self.suite / "include", self.suite / "dtpools/include"]
        return subprocess.run([f"mpicc.{self.mpi.name}", "-w", "-pthread", "-D_GNU_SOURCE",
                               *(f"-I{path}" for path in includes), *words], **options)

    def build_support(self):
        """Builds the suite's helper library. Its main() is linked only into tests that lack one."""
        if self.library.exists():
            return
        (self.work / "include").mkdir(parents=True, exist_ok=True)
        (self.work / "include/mpitestconf.h").write_text(CONFIGURATION)
        (self.work / "include/mtest_mpix.h").touch()
        (self.work / "dtpoolsconf.h").touch()
        self.compile("-shared", "-fPIC", "-Wl,--as-needed", "-o", self.shim,
                     ROOT / "tests/testbed/yield_when_idle.c", check=True)
        sources = [*self.suite.glob("dtpools/src/*.c"),
                   *(path for name in ("mtest", "mtest_common", "dtypes", "run_mpitests")
                     for path in self.suite.glob(f"util/{name}.c"))]
        self.compile("-O1", "-c", *sources, self.suite / "util/mtest_single.c",
                     self.suite / "util/mtest_thread.c", cwd=self.work, check=True)
        subprocess.run(["ar", "rcs", self.library, *(f"{path.stem}.o" for path in sources)],
                       cwd=self.work, check=True)

    def sources(self, test):
        folder = self.suite / test.folder
        names = automake_words(folder, f"{test.program}_SOURCES") or [f"{test.program}.c"]
        return [folder / name for name in names if name.endswith(".c")]

    def program(self, test):
        return self.work / test.folder / test.program

    def build(self, test):
        """Whether the test's program compiles. The compiler's messages are kept beside it."""
        program = self.program(test)
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            threads = test.folder.startswith("threads")
            with tempfile.TemporaryDirectory(dir=self.work) as scratch:
                done = self.compile(
                    *automake_words(self.suite / test.folder, f"{test.program}_CPPFLAGS"),
                    *(["-DMTEST_USE_THREAD"] if threads else []), *self.sources(test),
                    self.work / ("mtest_thread.o" if threads else "mtest_single.o"), self.library,
                    "-lm", "-o", f"{scratch}/program", capture_output=True)
                if done.returncode:
                    program.with_suffix(".log").write_bytes(done.stderr)
                else:
                    os.replace(f"{scratch}/program", program)
        return program.exists()

    def launch(self, test, folder, wrapper, timeout):
        """Runs a test once. Returns its outcome, exit status, output and processor seconds."""
        preload = ["-genv", "LD_PRELOAD", self.shim] if self.mpi is MPICH else ["--bind-to", "none"]
        variables = {**QUICK_START, **dict(setting.split("=", 1) for setting in test.variables)}
        status, output, seconds = run_job(
            [*self.mpi.launcher(test.ranks), *preload, *wrapper, self.program(test),
             *test.arguments], folder, variables, timeout)
        if status is None:
            outcome = "timed out"
        elif test.must_fail:
            outcome = "passed" if status else "failed"
        elif status == 0 and re.search(r"^\s*No [Ee]rrors\s*$", output, re.MULTILINE):
            outcome = "passed"
        else:
            outcome = "failed"
        return outcome, status, output, seconds

    def limits(self, test):
        """The wall and processor seconds that a bare run gets. Repeated tests have no cap."""
        if test.repeated:
            return [5 * self.options.timeout, float("inf")]
        return [self.options.timeout, self.options.max_seconds]

    def run_bare(self, test):
        """The test's bare outcome. It is run unless the work folder has the answer."""
        timeout, cap = self.limits(test)
        if test.ranks > self.options.max_ranks and not test.repeated:
            return "over --max-ranks"
        known = self.bare.get(str(test))
        if not known or (known["outcome"] == "timed out" and timeout > known["timeout"]) or \
                (known["outcome"] == "over --max-seconds" and cap > known["cap"]):
            known = {"test": str(test), "outcome": "did not compile", "seconds": 0,
                     "timeout": timeout, "cap": cap}
            if self.build(test):
                limit = ["prlimit", f"--cpu={int(cap) + 1}"] if cap < float("inf") else []
                with tempfile.TemporaryDirectory(dir=self.work) as folder:
                    outcome, _, output, seconds = self.launch(test, folder, limit, timeout)
                stopped = outcome != "passed" and seconds > cap
                known.update(outcome="over --max-seconds" if stopped else outcome, seconds=seconds,
                             output="" if outcome == "passed" else output[-1000:])
            self.bare[str(test)] = known
            with self.log.open("a") as log:
                print(json.dumps(known), file=log)
        too_slow = known["outcome"] == "passed" and known["seconds"] > cap
        return "over --max-seconds" if too_slow else known["outcome"]

    def seconds(self, test):
        return self.bare[str(test)]["seconds"]

    def repeats(self, test):
        affordable = self.options.repeat_seconds / max(self.seconds(test), 1e-3)
        return int(max(min(self.options.repeat, affordable), 1)) if test.repeated else 1

    def timeout(self, test):
        """The wall seconds for a further run of a test that has passed bare."""
        return self.options.timeout + 20 * self.seconds(test)

    def fails_bare_too(self, test, repeats):
        """One good bare run does not show that a test always passes. Some hang now and then, and
        some read a variable that they have not set, which any preloaded library changes."""
        idle = ["sh", "-c", 'LD_PRELOAD="libm.so.6 $LD_PRELOAD" exec "$@"', "sh"]
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            return any(self.launch(test, folder, before, self.timeout(test))[0] != "passed"
                       for before in [idle] + [[]] * max(repeats, 5))

    def trace_fault(self, test, trace):
        """What is wrong with the trace of a test that passed, or None."""
        if not trace.exists():
            starts_mpi = any(re.search(r"\b(MPI_Init|MTest_Init|int run)(_thread)?\(",
                                       path.read_text(errors="replace"))
                             for path in self.sources(test))
            return "left no trace" if starts_mpi else None
        status, output, _ = run_job([self.mpi.collscope, "check", trace], trace.parent, {}, 300)
        return f"has a trace that `collscope check` rejects\n{output[-1500:]}" if status != 0 \
            else None

    def run_captured(self, test):
        """The outcome of all captured runs. A failure is printed, and its files are kept."""
        repeats = self.repeats(test)
        for attempt in range(1, repeats + 1):
            folder = Path(tempfile.mkdtemp(prefix=f"captured-{test.program}-", dir=self.work))
            outcome, status, output, _ = self.launch(
                test, folder, [self.mpi.collscope, "run", "-o", folder / "T"],
                self.timeout(test))
            fault = self.trace_fault(test, folder / "T") if outcome == "passed" else \
                f"{outcome} with status {status}\n{output[-1500:]}"
            if outcome != "passed" and self.fails_bare_too(test, repeats):
                print(f"UNRELIABLE under {self.mpi.name}: {test} also fails some bare runs",
                      flush=True)
                return "also failed bare"
            if fault:
                print(f"FAILED under {self.mpi.name}, run {attempt} of {repeats}, in {folder}:\n"
                      f"{test} {fault}", flush=True)
                return "FAILED"
            shutil.rmtree(folder)
        return "passed"

    def quickest(self, tests, count):
        """Every repeated test, then the quickest of each folder in turn, up to `count` tests."""
        places, seen = {}, Counter()
        for test in sorted(tests, key=self.seconds):
            seen[test.folder] += 1
            places[test] = 0 if test.repeated else seen[test.folder]
        ordered = sorted(tests, key=places.get)
        return ordered[:max(count, sum(test.repeated for test in tests))]


def tally(outcomes):
    counts = (f"{count} {outcome}" for outcome, count in Counter(outcomes).most_common())
    return f"{len(outcomes)} tests: {', '.join(counts)}"


def check_mpi(mpi, options, pool):
    """Prints the counts for one MPI, and returns whether all is well."""
    tests = [test for folder in FOLDERS for test in read_tests(options.suite, folder, mpi)
             if re.search(options.only, str(test))]
    tests = list(dict.fromkeys(tests))
    runner = Runner(mpi, options)
    outcomes = list(pool.map(runner.run_bare, tests))
    print(f"{mpi.name}, bare: {tally(outcomes)}", flush=True)
    passed = [test for test, outcome in zip(tests, outcomes) if outcome == "passed"]
    chosen = runner.quickest(passed, options.max_tests or len(passed))
    seconds = sum(runner.seconds(test) * runner.repeats(test) for test in chosen)
    print(f"{mpi.name}, to capture: {len(chosen)} tests in {sum(map(runner.repeats, chosen))} runs,"
          f" which take {seconds:.0f} processor seconds bare", flush=True)
    for test in chosen:
        if test.repeated and runner.repeats(test) < options.repeat:
            print(f"  {test}: only {runner.repeats(test)} runs, by --repeat-seconds", flush=True)
    if options.bare_only:
        return bool(chosen)
    results = list(pool.map(runner.run_captured, chosen))
    print(f"{mpi.name}, captured: {tally(results)}", flush=True)
    return bool(chosen) and "FAILED" not in results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suite", type=Path, help="the folder test/mpi of MPICH's source")
    add("--work", type=Path, default=BUILD / "mpich-suite", help="keeps programs and bare results")
    add("--mpi", choices=MPIS, action="append", help="default: both")
    add("--only", default="", metavar="REGEX", help="take the tests that match, such as ^comm/")
    add("--repeat", type=int, default=20, help="captured runs of each comm test")
    add("--jobs", type=int, default=1, help="tests to run at once")
    add("--timeout", type=float, default=60, help="wall seconds after which a run counts as hung")
    add("--bare-only", action="store_true", help="build and record bare results, then stop")
    caps = parser.add_argument_group("caps, which never leave out a comm test").add_argument
    caps("--max-ranks", type=int, default=64)
    caps("--max-seconds", type=float, default=60, help="processor seconds of a test's bare run")
    caps("--repeat-seconds", type=float, default=float("inf"),
         help="repeat a slow comm test only as often as fits into these processor seconds")
    caps("--max-tests", type=int, help="capture this many: the quickest of each folder")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = [check_mpi(MPIS[name], options, pool) for name in options.mpi or MPIS]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
