"""`causes` on small runs whose answers can be worked out by hand, and on odd traces."""
import csv

import pytest

from support import forge
from support.foreign import Archive
from support.forge import Mark, Run
from support.harness import ANY_MPI, collscope, generate, query

MS = 1_000_000
START = 100  # when the ranks leave MPI_Init


def seconds(ns):
    return pytest.approx(ns / 1e9, abs=1e-8)


def send(run, rank, peer, enter, leave=None, op="send", tag=0):
    run.event(rank, op, enter, leave or enter, Mark(forge.SEND, run.world, peer, 8, tag), site=1)


def receive(run, rank, peer, enter, leave, tag=0):
    run.event(rank, "recv", enter, leave, Mark(forge.RECV, run.world, peer, 8, tag), site=1)


def barrier(run, entries, lag=None):
    """Returns when the ranks leave. The clocks of some are behind by `lag`."""
    lags = [(lag or {}).get(rank, 0) for rank in run.world.ranks]
    run.add(forge.Call(run.world, "barrier", [time - own for time, own in zip(entries, lags)],
                       [max(entries) - own for own in lags]))
    return max(entries)


def indirect(steps=10):
    """Rank 3 works 20 ms for rank 1. All but rank 3 then work 2 ms."""
    run = Run(4)
    now = barrier(run, [START + MS] * 4)
    for _ in range(steps):
        send(run, 3, 1, now + 20 * MS)
        receive(run, 1, 3, now + 1, now + 20 * MS)
        now = barrier(run, [now + 2 * MS, now + 22 * MS, now + 2 * MS, now + 20 * MS + 1])
    return run


def test_the_root_cause_is_named_and_not_its_victim(tmp_path):
    got = query("causes", indirect().write(tmp_path))
    first, second = got["causes"]
    assert (first["rank"], first["after_call"], first["before_call"], first["before"]) == \
        (3, "MPI_Barrier", "MPI_Send", "exchange (halo.c:20)")
    assert first["chain"] == \
        "rank 3, after solve (solver.c:10) -> Recv on rank 1 -> Barrier on world"
    assert [first[key] for key in ("cost_s", "direct_s", "saving_s")] == \
        pytest.approx([0.6, 0.2, 0.2], abs=1e-6)
    assert (second["rank"], second["cost_s"]) == (1, pytest.approx(0.02, abs=1e-6))
    assert got["wait_s"] == pytest.approx(0.62, abs=1e-6) and got["unexplained_s"] == 0
    assert [rank["rank"] for rank in got["ranks"]] == [3, 1, 0, 2]
    assert [(part["rank"], part["time_s"]) for part in got["critical_path"][:2]] == \
        [(3, seconds(200 * MS)), (1, seconds(20 * MS))]


def test_text_and_csv(tmp_path):
    trace = indirect().write(tmp_path)
    text = " ".join(collscope("causes", trace, "-n", 1).stdout.split())
    assert "1. Rank 3, after solve (solver.c:10), before exchange (halo.c:20): costs 600 ms" in text
    assert "would end 200 ms sooner" in text and "2. Rank" not in text
    rows = csv.DictReader(collscope("causes", trace, "--csv").stdout.splitlines())
    assert [row["rank"] for row in rows] == ["3", "1"]


def test_ranks_that_are_slow_together_are_one_cause(tmp_path):
    run, now = Run(6, per_host=2), START
    for step in range(11):
        now = barrier(run, [now + (5 if step and rank in (2, 3) else 1) * MS for rank in range(6)])
    cause, = query("causes", run.write(tmp_path))["causes"]
    assert (cause["ranks"], cause["cost_s"], cause["saving_s"]) == \
        ("2-3", seconds(160 * MS), seconds(40 * MS))


def test_a_clock_that_is_behind_is_put_forward(tmp_path):
    run, now = Run(4, per_host=2), START + 50 * MS
    for _ in range(20):
        now = barrier(run, [now + MS, now + 4 * MS, now + MS, now + MS], {2: 10 * MS, 3: 10 * MS})
    got = query("causes", run.write(tmp_path))
    assert got["clock_correction_s"] == seconds(10 * MS)
    assert got["wait_s"] == seconds(20 * 3 * 3 * MS)
    assert got["causes"][0]["rank"] == 1 and got["causes"][0]["cost_s"] >= 0.95 * got["wait_s"]


def test_a_cycle_of_messages_ends(tmp_path):
    run = Run(2, per_host=1)
    for rank in 0, 1:
        receive(run, rank, 1 - rank, MS, 2 * MS)
        send(run, rank, 1 - rank, 3 * MS)
    got = query("causes", run.write(tmp_path))
    assert got["unmatched"] == 0 and got["clock_correction_s"] > 0


def test_a_message_without_its_send_blames_nobody(tmp_path):
    """With a send missing, it is not known which receive got the other."""
    run = Run(2, per_host=1)
    run.properties["OPS"] = "send,recv"
    receive(run, 0, 1, MS, 5 * MS)
    receive(run, 0, 1, 6 * MS, 30 * MS)
    send(run, 1, 0, 30 * MS)
    got = query("causes", run.write(tmp_path))
    assert (got["unmatched"], got["wait_s"], got["clock_correction_s"]) == (3, 0, 0)
    assert got["may_hide_causes"] and not got["causes"]


def test_a_killed_run_keeps_its_causes(tmp_path):
    run = indirect()
    now = run.now
    for rank in range(4):
        run.ranks[rank].absent = rank == 2
        run.event(rank, "recv", now + MS, None)
    got = query("causes", run.write(tmp_path))
    assert not got["complete"]
    assert (got["causes"][0]["rank"], got["causes"][0]["cost_s"]) == \
        (3, pytest.approx(0.4, abs=1e-6))


def test_a_receive_keeps_its_place_while_the_script_is_written_out(tmp_path):
    """The first receive completes last, long after its posting has left the recorder's memory."""
    run = Run(2)
    run.event(0, "irecv", MS, MS, Mark(forge.IRECV_POSTED, request=1))
    send(run, 1, 0, 2 * MS)
    send(run, 1, 0, 9 * MS)
    receive(run, 0, 1, 3 * MS, 9 * MS)
    for i in range(20_000):
        send(run, 0, 1, 10 * MS + i, tag=1)
        send(run, 0, 1, 11 * MS + i, tag=2)
    run.event(0, "wait", 20 * MS, 20 * MS, Mark(forge.IRECV, run.world, 1, 8, request=1))
    got = query("causes", run.write(tmp_path))
    assert (got["late_sender_s"], got["unmatched"]) == (seconds(6 * MS), 40_000)


@pytest.mark.parametrize("polling, wait", [(forge.SPINNING, 8 * MS), (forge.WORKING, 0),
                                           (forge.POLLING_UNKNOWN, 0)])
def test_only_a_spinning_loop_waits(tmp_path, polling, wait):
    run = Run(2)
    run.event(0, "irecv", MS, MS, Mark(forge.IRECV_POSTED, request=1))
    run.event(0, "test", 2 * MS, 10 * MS, Mark(forge.IRECV, run.world, 1, 8, request=1),
              polling=polling)
    send(run, 1, 0, 10 * MS)
    got = query("causes", run.write(tmp_path))
    computed = {rank["rank"]: rank["computation_s"] for rank in got["ranks"]}
    assert got["wait_s"] == seconds(wait)
    assert computed[1] - computed[0] == seconds(8 * MS * (polling != forge.WORKING))


@pytest.mark.parametrize("forms", [(), ("threads",), ("inter", "self", "bare", "several")], ids=str)
def test_another_tools_archive(tmp_path, forms):
    """Its ranks take turns, so each collective contradicts the clocks."""
    archive = Archive(forms)
    archive.synchronize("barrier")
    archive.write(tmp_path)
    got = query("causes", tmp_path)
    assert got["unmatched"] == 0 and got["clock_correction_s"] > 0 and got["wait_s"] > 0
    assert sum(rank["cost_s"] for rank in got["ranks"]) + got["unexplained_s"] == \
        pytest.approx(got["wait_s"], abs=1e-7)


@pytest.mark.parametrize("shape", ["p2p", "threads"])
def test_any_number_of_processes_gives_the_same(tmp_path, shape):
    trace = generate(tmp_path / "trace", shape, 6, 500)
    alone = query("causes", trace)
    ANY_MPI.run(3, ANY_MPI.collscope, "analyze", trace)
    assert alone["wait_s"] > 0 and query("causes", trace) == alone
