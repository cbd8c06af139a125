"""What capture adds to a loop of small calls, beside what EZTrace adds."""
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from common import Row, Word, interleave, launcher, run, warm_memory

Contender = Callable[[], list[float]]


class Loops:
    def __init__(self, build: Path, scratch: Path, quick: bool):
        self.build, self.scratch = build, scratch
        self.calls, self.repeats = (100_000, 1) if quick else (3_000_000, 11)

    def collscope(self, *options: Word) -> list[Word]:
        return [self.build / "bin/collscope", "run", "-o", "T", *options]

    def contender(self, ranks: int, tool: list[Word], mode: str, calls: int, *more: Word,
                  program: str = "loop") -> Contender:
        """Gives ns per call inside the loop, the same for the whole run, and peak MiB."""
        def once() -> list[float]:
            folder = self.scratch / "capture"
            folder.mkdir(exist_ok=True)
            warm_memory(self.scratch, 300 * ranks if tool else 0)
            outcome = run(*launcher(ranks), *tool, self.build / "bench" / program, mode, calls,
                          *more, cwd=folder, keep=True)
            shutil.rmtree(folder)
            found = re.search(r"loop: (\S+) (\d+) (\S+)", outcome.output)
            assert found, outcome.output
            whole = outcome.seconds - float(found[3])
            return [float(found[1]), whole * 1e9 / calls, int(found[2]) / 1024]
        return once

    def added(self, contenders: dict[str, Contender], repeats: int = 0) -> dict[str, list[float]]:
        """Each one's figures, less those of "bare"."""
        medians = interleave(contenders, min(repeats or self.repeats, self.repeats))
        return {name: [own - bare for own, bare in zip(figures, medians["bare"])]
                for name, figures in medians.items()}

    def against_eztrace(self, title: str, ranks: int, mode: str, *options: Word,
                        goals: tuple[str, str] = (">= 5", ">= 2.5"), program: str = "loop",
                        repeats: int = 0) -> list[Row]:
        tools: dict[str, list[Word]] = {"bare": [], "ours": self.collscope(*options),
                                        "theirs": ["eztrace", "-t", "openmpi"]}
        added = self.added({name: self.contender(ranks, tool, mode, self.calls, program=program)
                            for name, tool in tools.items()}, repeats)
        return [(f"{title}, {part}: EZTrace {added['theirs'][i]:.0f} ns / ours "
                 f"{added['ours'][i]:.1f} ns", added["theirs"][i] / max(added["ours"][i], 0.1),
                 goals[i]) for i, part in enumerate(["in the call", "whole run"])]

    def rows(self, peers: int, mode: str) -> list[Row]:
        calls = max(self.calls // peers // (8 if mode == "fresh-rows" else 1), 200) * 8
        stub: list[Word] = ["env", f"LD_PRELOAD={self.build}/bench/no_exchange.so"]
        added = self.added({"bare": self.contender(1, stub, mode, calls, peers),
                            "ours": self.contender(1, stub + self.collscope(), mode, calls, peers)},
                           1)["ours"]
        kind = "new" if mode == "fresh-rows" else "repeated"
        return [(f"{kind} rows of {peers} peers, {part}: ns added", added[i], "")
                for i, part in enumerate(["in the call", "whole run"])]

    def growth(self) -> list[Row]:
        short, long = (self.added({"bare": self.contender(1, [], "fresh", calls),
                                   "ours": self.contender(1, self.collscope(), "fresh", calls)},
                                  1)["ours"] for calls in (self.calls // 6, self.calls * 10 // 6))
        return [("new counts, ten times the calls: cost per call, against the short run",
                 long[1] / short[1], "<= 1.25"),
                ("new counts, ten times the calls: MiB added", long[2], "<= 16")]

    def stack(self) -> list[Row]:
        calls = self.calls // 10
        ours = self.collscope("--stack", 16)
        medians = interleave({"bare": self.contender(1, [], "alltoallv", calls),
                              "glibc": self.contender(1, [], "backtrace", calls),
                              "one": self.contender(1, self.collscope(), "alltoallv", calls),
                              "ours": self.contender(1, ours, "alltoallv", calls)},
                             min(self.repeats, 3))
        glibc = medians["glibc"][0] - medians["bare"][0]
        deep = medians["ours"][0] - medians["one"][0]
        return [(f"--stack 16: backtrace() {glibc:.0f} ns / ours {deep:.0f} ns", glibc / deep,
                 ">= 5")]


def measure(build: Path, scratch: Path, quick: bool) -> list[Row]:
    loops = Loops(build, scratch, quick)
    rows = loops.against_eztrace("Alltoallv, 1 rank", 1, "alltoallv")
    rows += loops.against_eztrace("Alltoallv, 2 ranks", 2, "paired")
    rows += loops.against_eztrace("Fortran", 1, "alltoallv", program="loop_f", repeats=5)
    rows += loops.against_eztrace("Ialltoallv and Wait", 1, "nonblocking", repeats=5)
    rows += loops.against_eztrace("Irecv, Isend and Waitall", 1, "p2p", repeats=5)
    polls: dict[str, list[Word]] = {"idle MPI_Test": [],
                                    "idle MPI_Test, --no-p2p": ["--no-p2p"]}
    for title, options in polls.items():
        rows += loops.against_eztrace(title, 1, "poll", *options, goals=(">= 10", ""),
                                      repeats=5)[:1]
    for title, mode in ("two sets of counts in turn", "alternating"), ("new counts", "fresh"):
        rows += loops.against_eztrace(title, 1, mode, goals=("", ""), repeats=1)
    for peers in 64, 1024, 16384:
        rows += loops.rows(peers, "rows") + loops.rows(peers, "fresh-rows")
    return rows + loops.growth() + loops.stack()
