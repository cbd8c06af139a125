"""Runs programs/steps.c, and holds a trace against that program's own log."""
import collections
import contextlib
import os
import re
import signal
import struct
import time

from support.harness import ANY_MPI, query, run, start

Log = collections.namedtuple("Log", "pid begun returned stalled arrival_ns")
LAYOUT = struct.Struct("5q")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Steps:
    """One run of the program, with its log and its trace in `folder`."""

    def __init__(self, folder, ranks, mpi=ANY_MPI, ballast=0, trace=None):
        self.ranks, self.mpi, self.trace = ranks, mpi, trace or folder / "T"
        self.logs = folder / "log"
        self.logs.mkdir(parents=True)
        self.env = {"STEPS_LOG": self.logs, "STEPS_BALLAST": ballast}

    def command(self, *words, options=()):
        return [self.mpi.collscope, "run", "-o", self.trace, *options, self.mpi.program("steps"),
                *words]

    def run(self, *words, before=(), env=None, **more):
        return self.mpi.run(self.ranks, *before, *self.command(*words),
                            env={**self.env, **(env or {})}, **more)

    def log(self, rank):
        path = self.logs / str(rank)
        return Log(*LAYOUT.unpack((path.read_bytes() if path.exists() else b"").ljust(LAYOUT.size,
                                                                                      b"\0")))

    def hangs(self, rank):
        """Whether `rank` has stalled, and the others have begun the call that waits for it."""
        own = self.log(rank)
        return own.stalled and all(self.log(other).begun == own.begun + 1
                                   for other in range(self.ranks) if other != rank)

    @contextlib.contextmanager
    def running(self, *words):
        with start(*self.mpi.launcher(self.ranks), *self.command(*words), env=self.env) as job:
            try:
                yield job
            finally:
                if job.poll() is None:
                    job.terminate()

    @contextlib.contextmanager
    def stalled(self, steps, rank, step):
        with self.running(steps, "stall", rank, step) as job:
            wait_for(lambda: self.hangs(rank))
            time.sleep(0.3)  # from the log to the call
            yield job

    def resume(self, rank):
        with open(self.logs / str(rank), "r+b") as file:
            file.seek(8 * Log._fields.index("stalled"))
            file.write(bytes(8))

    def kill(self):
        for rank in range(self.ranks):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.log(rank).pid, signal.SIGKILL)

    def assert_kept(self, trace=None, ranks=None):
        """The trace is valid, and has every call that had returned and none that was not begun."""
        trace = trace or self.trace
        assert query("check", trace)["ok"]
        calls = calls_by_rank(trace)
        for rank in range(self.ranks) if ranks is None else ranks:
            assert self.log(rank).returned <= calls[rank] <= self.log(rank).begun, rank
        return calls


def calls_by_rank(trace):
    """Counts with libotf2's own printer, which pairs the k-th collectives of a communicator."""
    text = run("otf2-print", "--warnings-as-errors", trace / "traces.otf2").stdout
    ends = collections.Counter(re.findall(r"^MPI_COLLECTIVE_END +(\d+) .*?<(\d+)>", text, re.M))
    counts = {(comm, count) for (_, comm), count in ends.items()}
    assert len(counts) == len(dict(counts)), "members have unequal numbers of records"
    return collections.Counter(map(int, re.findall(
        r'^ENTER +(\d+) +\d+ +Region: "MPI_(?:Allreduce|Bcast|Barrier)"', text, re.M)))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def column(trace, name):
    """One column of the ranks in `hosts`."""
    return [rank[name] for rank in query("hosts", trace)["ranks"]]
