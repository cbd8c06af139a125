"""What `analyze` says of causes, in runs whose times are modelled."""
import pytest

from support.harness import collscope, query
from support.modelled import MS, Program

STEPS = 20


def named(summary):
    return [(found["kind"], found["rank"], found["op"], found["site"])
            for found in summary["findings"]]


def at(line):
    return f"main (app.c:{line})"


def indirect(delay=20 * MS):
    """Rank 3 delays a message to rank 1, which therefore comes last to the barrier."""
    program = Program()
    for _ in range(STEPS):
        program.work(delay, 3)
        program.message(3, 1)
        program.work(2 * MS, 0, 1, 2)
        program.barrier(20)
    return program


def test_the_root_cause_is_named_and_not_its_victim(tmp_path):
    summary = indirect().analyze(tmp_path / "T")
    assert named(summary) == [("straggler", 3, "send", at(10))]
    assert summary["late_ranks"][0]["rank"] == 1
    [found], mended = summary["findings"], indirect(0).analyze(tmp_path / "mended")
    assert found["saving_s"] == pytest.approx(summary["duration_s"] - mended["duration_s"], 0.01)
    assert "rank 3 -> Recv on rank 1 -> Barrier on world" in found["evidence"]
    text = collscope("analyze", tmp_path / "T").stdout
    assert "a fix would save 400 ms" in text and "by root cause: rank 3 " in text
    assert "made others wait" not in text


def test_a_filter_keeps_the_cause_or_says_that_it_has_none(tmp_path):
    assert named(indirect().analyze(tmp_path, "--op", "barrier")) == \
        [("straggler", 3, "send", at(10))]
    [found] = query("analyze", tmp_path, "--calls", "0-9")["findings"]
    assert (found["rank"], found["saving_s"]) == (1, None)
    assert "is last in 10 calls" in found["evidence"]
    assert "may itself have waited" in found["next_step"]


def test_each_cause_has_its_own_site_and_the_largest_saving_leads(tmp_path):
    program = Program()
    for _ in range(STEPS):
        for line, delays in (9, {0: 30}), (10, {3: 20}), (11, {1: 36, 2: 36}):
            for rank, delay in delays.items():
                program.work(delay * MS, rank)
            program.barrier(line)
    summary = program.analyze(tmp_path)
    assert [(found["kind"], found["ranks"], found["site"]) for found in summary["findings"]] == \
        [("imbalance", "1-2", at(11)), ("straggler", "0", at(9)), ("straggler", "3", at(10))]
    # The first keeps only two ranks waiting, so its stake is not the largest.
    assert [(found["saving_s"], found["stake_s"]) for found in summary["findings"]] == \
        [pytest.approx(pair, 0.01) for pair in ((0.72, 1.44), (0.6, 1.8), (0.4, 1.2))]


def test_a_late_sender_and_the_split_of_time(tmp_path):
    program = Program()
    for _ in range(STEPS):
        program.work(MS)
        program.work(19 * MS, 2)
        for receiver in 0, 1, 3:
            program.message(2, receiver)
    summary = program.analyze(tmp_path)
    assert named(summary) == [("late-sender", 2, "send", at(10))]
    split = summary["time_by_kind"]
    assert split == pytest.approx({"computation_s": 0.46, "point_to_point_s": 1.14, "io_s": 0,
                                   "collectives_s": 0, "one_sided_s": 0, "other_s": 0}, abs=1e-3)
    assert sum(split.values()) == pytest.approx(summary["rank_time_s"])
    assert summary["efficiency"] == pytest.approx(
        {"parallel": 23 / 80, "load_balance": 23 / 80, "serialization": 1, "transfer": 1}, 1e-3)
    lines = collscope("analyze", tmp_path).stdout.splitlines()
    assert lines[3].startswith("Rank 2 computes 3.5 times the mean.")
    assert lines[1].startswith("All ranks, 1.60 s: messages 71.")


def test_small_delays_of_many_senders_name_nobody(tmp_path):
    program = Program()
    for step in range(4 * STEPS):
        program.work(MS)
        program.work(MS // 5, step % 4)
        for other in 1, 2, 3:
            program.message(step % 4, (step + other) % 4)
    assert named(program.analyze(tmp_path)) == [("late-sender", None, "recv", at(11))]


@pytest.mark.parametrize("ranks", [3, 8])
def test_a_chain_of_messages_is_one_finding(ranks, tmp_path):
    program = Program(ranks)
    for _ in range(STEPS):
        for rank in range(ranks):
            program.work(5 * MS, rank)
            if rank + 1 < ranks:
                program.message(rank, rank + 1)
        program.barrier(20)
    summary = program.analyze(tmp_path)
    assert named(summary) == [("serial-chain", None, "send", at(10))]
    assert summary["findings"][0]["ranks"] == f"0-{ranks - 1}"
    assert summary["efficiency"]["serialization"] == pytest.approx(1 / ranks, 0.01)


@pytest.mark.parametrize("writers, size, rank, advice", [
    (range(4), 64, None, "collective form"), (range(4), 2 ** 26, None, "stripe"),
    ([2], 2 ** 26, 2, "Share that I/O")])
def test_slow_io(writers, size, rank, advice, tmp_path):
    program = Program()
    for _ in range(STEPS):
        program.work(10 * MS)
        for writer in writers:
            program.write(writer, size, 10 * MS)
        program.barrier(20)
    summary = program.analyze(tmp_path)
    assert named(summary) == [("slow-io", rank, "file_write_at", at(30))]
    assert advice in summary["findings"][0]["next_step"]
    assert summary["time_by_kind"]["io_s"] == pytest.approx(0.2 * len(writers))


@pytest.mark.parametrize("recorded", [True, False])
def test_it_says_if_messages_were_not_recorded(recorded, tmp_path):
    program = Program(messages=recorded)
    program.work(MS)
    program.barrier(20)
    summary = program.analyze(tmp_path)
    assert summary["messages_recorded"] == recorded
    assert summary["time_by_kind"]["point_to_point_s"] == (0 if recorded else None)
    assert ("causes may be hidden" in collscope("analyze", tmp_path).stdout) != recorded


def test_a_finding_names_the_caller_of_a_wrapper(tmp_path):
    program, wrapper = Program(), ("mp_barrier", "mp.c", 5, "mp_sync", "mp.c", 9)
    for line, caller in (1, "solve"), (2, "output"):
        program.truth.sites[line] = (*wrapper, caller, "app.c", line, "main", "app.c", 40 + line)
    for _ in range(STEPS):
        program.barrier(1)
        program.work(10 * MS, 2)
        program.barrier(2)
    assert named(program.analyze(tmp_path)) == [("straggler", 2, "barrier", "output (app.c:2)")]
    assert "at output (app.c:2) via mp_barrier (mp.c:5)" in \
        " ".join(collscope("analyze", tmp_path).stdout.split())
