"""Root causes in random programs: against the simulator's truth, and against the slow replay.

SEEDS=500 runs that many programs."""
import os
from collections import Counter
from functools import cached_property

import pytest

from support.agree import agree
from support.harness import ANY_MPI, collscope, query
from support.replay import LATE_RECEIVER, LATE_SENDER, PAUSE, Replay
from support.simulator import MS, OVERLAP, Simulation

# In these rare programs only the late rank runs the stretch, and only some of its runs are delayed.
RARE_SEEDS = {222, 243}
SEEDS = sorted({*range(int(os.environ.get("SEEDS", 40))), *RARE_SEEDS})


def exactly(ns):
    return pytest.approx(ns / 1e9, abs=2e-9)


def ranks_of(cause):
    ranges = [[int(end) for end in part.split("-")] for part in cause["ranks"].split(",")]
    return [rank for ends in ranges for rank in range(ends[0], ends[-1] + 1)]


def spelt(activity):
    """An activity of the slow replay as the JSON's `in_call`, `after` and `before`."""
    sites = [f"{function} ({file}:{line})" for _, (function, file, line) in activity]
    return len(sites) == 1, sites[0], sites[-1]


def activity_of(row):
    return row["in_call"], row["after"], row["before"]


class Program:
    def __init__(self, seed, folder):
        self.delayed, self.balanced = Simulation(seed), Simulation(seed, delayed=False)
        self.folder, self.trace = folder, self.delayed.write(folder / "delayed")
        self.summary, self.report = query("analyze", self.trace), query("causes", self.trace)

    @cached_property
    def replay(self):
        return Replay(self.delayed)


@pytest.fixture(scope="module", params=SEEDS)
def program(request, tmp_path_factory):
    return Program(request.param, tmp_path_factory.mktemp("program"))


def test_the_planted_delay_comes_first(program):
    truth, first = program.delayed, program.report["causes"][0]
    assert ranks_of(first) == truth.planted
    assert activity_of(first) == spelt(map(program.replay.place, truth.stretch))
    assert first["cost_s"] >= 0.85 * (truth.waiting - program.balanced.waiting) / 1e9
    assert program.report["ranks"][0]["rank"] in truth.planted


def test_costs_sum_to_the_waiting(program):
    report = program.report
    named = sum(cause["cost_s"] for cause in report["causes"])
    charged = sum(rank["cost_s"] for rank in report["ranks"])
    assert named + report["minor_s"] + report["unexplained_s"] == pytest.approx(report["wait_s"])
    assert charged + report["unexplained_s"] == pytest.approx(report["wait_s"])
    # A short call may by chance overlap the entry of one that it does not need.
    assert report["wait_s"] == pytest.approx(program.delayed.waiting / 1e9, rel=1e-3)


def test_the_saving_is_what_removing_the_delay_gives(program):
    """The part of a delay that overlaps with others' work makes nobody wait, and is not seen."""
    truth = program.delayed
    unseen = len(truth.slow_iterations) * (OVERLAP + MS / 2)
    assert program.report["causes"][0]["saving_s"] == pytest.approx(
        (truth.duration - program.balanced.duration) / 1e9, abs=unseen / 1e9)


def test_without_a_delay_nobody_is_named(program):
    report = query("causes", program.balanced.write(program.folder / "balanced"))
    assert report["wait_s"] > 0 and report["causes"] == []


def test_messages_and_waits_agree_with_the_slow_replay(program):
    replay, report = program.replay, program.report
    assert {(message.send, message.post) for message in replay.messages} == \
        set(program.delayed.pairs)
    by_rank, by_kind = Counter(), Counter()
    for wait in replay.waits:
        by_rank[wait.event.rank] += wait.end - wait.start
        by_kind[wait.awaited.kind] += wait.end - wait.start
    assert report["unmatched"] == 0
    assert {row["rank"]: row["wait_s"] for row in report["ranks"]} == \
        {rank: exactly(by_rank[rank]) for rank in program.delayed.all}
    assert (report["late_sender_s"], report["late_receiver_s"]) == \
        (exactly(by_kind[LATE_SENDER]), exactly(by_kind[LATE_RECEIVER]))


def test_the_critical_path_agrees_with_the_slow_replay(program):
    assert {(row["rank"], activity_of(row)): row["time_s"]
            for row in program.report["critical_path"]} == \
        {(rank, spelt(activity)): exactly(time)
         for (rank, activity), time in program.replay.critical_path().items()
         if activity is not PAUSE}
    assert program.report["run_s"] == exactly(program.delayed.duration)


def test_cost_and_saving_agree_with_the_slow_replay(program):
    replay, first = program.replay, program.report["causes"][0]
    ranks, stretch = program.delayed.planted, tuple(map(replay.place, program.delayed.stretch))
    assert first["cost_s"] == pytest.approx(
        sum(replay.costs[rank, stretch] for rank in ranks) / 1e9, rel=1e-6)
    assert first["saving_s"] == pytest.approx(replay.saving(ranks, stretch) / 1e9, rel=1e-6)


def test_the_matched_pairs_agree_with_the_slow_replay(program):
    counts, sizes, waits = Counter(), Counter(), Counter()
    for message in program.replay.messages:
        counts[message.send.rank, message.post.rank] += 1
        sizes[message.send.rank, message.post.rank] += message.bytes
    for wait in program.replay.waits:
        if message := wait.awaited.message:
            waits[message.send.rank, message.post.rank] += wait.end - wait.start
    assert {(row["from"], row["to"]): (row["count"], row["bytes"], row["wait_s"])
            for row in query("messages", program.trace)["pairs"] if row["count"]} == \
        {pair: (counts[pair], sizes[pair], exactly(waits[pair])) for pair in counts}


def test_the_efficiencies_agree_with_the_slow_replay(program):
    agree(program.summary["efficiency"], program.replay.efficiency())


@pytest.mark.parametrize("seed", SEEDS[::20])
def test_any_number_of_processes_gives_the_same(tmp_path, seed):
    trace = Simulation(seed).write(tmp_path)

    def reports(*launcher):
        analyze = ANY_MPI.run(*launcher, "analyze", trace, "--json") if launcher else \
            collscope("analyze", trace, "--json")
        return analyze.stdout, collscope("causes", trace, "--json").stdout

    alone = reports()
    for processes in 2, 3:
        assert reports(processes, ANY_MPI.collscope) == alone
