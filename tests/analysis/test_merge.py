"""Merging chunks. The truth is the program's formula, and a whole run of it."""
import shutil

import pytest

from support.harness import BUILD, OPENMPI, collscope, query, run

RANKS, STEPS = 4, 12


@pytest.fixture(scope="module")
def chunk(tmp_path_factory):
    """Records a window, once for all tests."""
    folder = tmp_path_factory.mktemp("chunks")

    def record(window, *arguments, ranks=RANKS, status=0):
        path = folder / "_".join(map(str, (window, ranks, *arguments)))
        if not path.exists():
            OPENMPI.run(ranks, OPENMPI.collscope, "run", "--p2p", "--calls", window, "-o", path,
                        OPENMPI.program("chunked"), STEPS, *arguments, status=status)
        return path
    return record


def calls(trace):
    listed = query("calls", trace)["calls"]
    return sorted((call["id"], call["bytes"], call["class"]) for call in listed)


def archive(trace):
    return {path.relative_to(trace): path.read_bytes() for path in trace.rglob("*")
            if path.suffix in (".otf2", ".def", ".evt")}


def assert_valid(trace):
    collscope("check", trace)
    printed = run("otf2-print", "-Werror", trace / "traces.otf2")
    assert not printed.stderr
    return [line.split()[0] for line in printed.stdout.splitlines() if line.strip()]


def test_three_chunks_equal_a_whole_run(chunk, tmp_path):
    whole, merged = chunk("0-"), tmp_path / "merged"
    report = query("merge", "-o", merged, chunk("8-"), chunk("0-3"), chunk("4-7"))
    assert (report["calls"], report["gaps"], report["overlaps"]) == ("0-", [], [])
    assert calls(merged) == calls(whole)
    assert len(calls(merged)) == STEPS * 5
    for call, _, _ in calls(whole):
        if call.endswith((":1", ":5", ":10")) and "allreduce" not in call:
            ours, theirs = query("show", merged, call), query("show", whole, call)
            assert ours["send_bytes"] == theirs["send_bytes"]
            assert ours["recv_bytes"] == theirs["recv_bytes"]
    assert query("show", merged, "world:alltoallv:9")["send_bytes"] == [
        [4 * (1 + (9 % 5 + i + 2 * j) % 7) for j in range(RANKS)] for i in range(RANKS)]
    totals = [{op: (row["calls"], row["bytes"])
               for op, row in query("analyze", trace)["operations"].items()}
              for trace in (merged, whole)]
    assert totals[0] == totals[1]
    assert len(query("sites", merged)["sites"]) == len(query("sites", whole)["sites"])
    records, expected = assert_valid(merged), assert_valid(whole)
    for kind in ("MPI_SEND", "MPI_IRECV", "MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE"):
        assert records.count(kind) == expected.count(kind) > 0
    assert records.count("MEASUREMENT_ON_OFF") == 2 * 2 * RANKS


def test_chunks_whose_every_call_is_new(tmp_path):
    """Their descriptions are copied as they are stored, but for those of a leg that is cut."""
    windows = ["0-299", "300-309", "310-699", "650-"]
    for window in windows:
        OPENMPI.run(2, OPENMPI.collscope, "run", "--calls", window, "-o", tmp_path / window,
                    OPENMPI.program("growing"), 1000)
    collscope("merge", "-o", tmp_path / "m", *(tmp_path / window for window in windows))
    assert calls(tmp_path / "m") == sorted((f"world:bcast:{step}", 2 * (step + 1), "1->1")
                                           for step in range(1000))
    assert_valid(tmp_path / "m")


def test_more_ranks_than_one_handle_of_libotf2_takes(tmp_path):
    run(BUILD / "bench/generate", tmp_path / "T", "halo", 1100, 2)
    OPENMPI.run(2, OPENMPI.collscope, "merge", "-o", tmp_path / "m", tmp_path / "T")
    assert query("check", tmp_path / "m")["calls"] == 2
    assert calls(tmp_path / "m") == calls(tmp_path / "T")


def test_waits_within_a_chunk_are_kept(chunk, tmp_path):
    collscope("merge", "-o", tmp_path / "m", chunk("0-3"), chunk("4-7"))
    waits = [{call["id"]: call["wait_s"] for call in
              query("calls", trace, "--calls", "5-7", "--op", "alltoallv")["calls"]}
             for trace in (tmp_path / "m", chunk("4-7"))]
    assert waits[0] == waits[1] and len(waits[0]) == 3


def test_order_and_merging_ranks_change_no_call(chunk, tmp_path):
    parts = [chunk("0-3"), chunk("4-7"), chunk("8-")]
    collscope("merge", "-o", tmp_path / "a", *parts)
    OPENMPI.run(5, OPENMPI.collscope, "merge", "-o", tmp_path / "b", *reversed(parts))
    assert query("calls", tmp_path / "a")["calls"] == query("calls", tmp_path / "b")["calls"]
    assert_valid(tmp_path / "b")


def test_a_gap_is_reported_and_can_be_filled_later(chunk, tmp_path):
    said = collscope("merge", "-o", tmp_path / "a", chunk("0-3"), chunk("8-")).stdout
    assert "no chunk has calls 4-7" in said
    assert calls(tmp_path / "a") == sorted(calls(chunk("0-3")) + calls(chunk("8-")))
    assert query("merge", "-o", tmp_path / "b", tmp_path / "a", chunk("4-7"))["gaps"] == []
    assert calls(tmp_path / "b") == calls(chunk("0-"))
    assert_valid(tmp_path / "b")


def test_overlaps_are_kept_once(chunk, tmp_path):
    report = query("merge", "-o", tmp_path / "m", chunk("2-9"), chunk("8-"), chunk("0-3"),
                   chunk("0-3"))
    assert report["overlaps"] == [{"first": 0, "last": 3}, {"first": 8, "last": 9}]
    assert calls(tmp_path / "m") == calls(chunk("0-"))
    assert assert_valid(tmp_path / "m").count("NON_BLOCKING_COLLECTIVE_COMPLETE") == STEPS * RANKS


def test_a_rerun_replaces_what_a_killed_chunk_lacks(chunk, tmp_path):
    killed = chunk("0-7", 1, 6, status=None)
    report = query("merge", "-o", tmp_path / "m", killed, chunk("4-7"), chunk("8-"))
    assert not report["complete"] and report["arguments_differ"]
    later = [[call for call in calls(trace) if int(call[0].split(":")[2]) >= 4]
             for trace in (tmp_path / "m", chunk("0-"))]
    assert later[0] == later[1]
    assert_valid(tmp_path / "m")


def test_refusals_name_the_chunks_and_touch_nothing(chunk, tmp_path):
    first, other = chunk("0-3"), tmp_path / "other"
    shutil.copy(OPENMPI.program("chunked"), tmp_path / "solver")
    OPENMPI.run(RANKS, OPENMPI.collscope, "run", "--calls", "4-", "-o", other, tmp_path / "solver")
    for second, cause in ((chunk("3-5", 2), "call world:alltoallv:3 has different counts"),
                          (chunk("4-7", ranks=2), "has 2 ranks"), (other, "different programs")):
        before = archive(first), archive(second)
        said = collscope("merge", "-o", tmp_path / "m", first, second, status=1).stderr
        assert cause in said and str(first) in said and str(second) in said
        assert (archive(first), archive(second)) == before
        assert not (tmp_path / "m").exists()
    assert "one of the chunks" in collscope("merge", "-o", first, first, chunk("8-"),
                                            status=2).stderr
    assert archive(first) == before[0]


def test_a_damaged_chunk_leaves_no_output(chunk, tmp_path):
    shutil.copytree(chunk("4-7"), tmp_path / "cut")
    events = tmp_path / "cut/traces/2.evt"
    events.write_bytes(events.read_bytes()[:-9])
    said = collscope("merge", "-o", tmp_path / "m", chunk("0-3"), tmp_path / "cut", status=1).stderr
    assert str(events) in said and not (tmp_path / "m").exists()


def test_a_collective_that_another_thread_completes(tmp_path):
    for window in ("0-3", "2-"):
        OPENMPI.run(2, OPENMPI.collscope, "run", "--checksums", "--calls", window, "-o",
                    tmp_path / window, OPENMPI.program("chunked_threads"))
    collscope("merge", "-o", tmp_path / "m", tmp_path / "2-", tmp_path / "0-3")
    assert [call[0] for call in calls(tmp_path / "m")] == [f"world:ibcast:{i}" for i in range(6)]
    assert query("show", tmp_path / "m", "world:ibcast:4")["send_bytes"][0][1] == 4 * 5
    assert assert_valid(tmp_path / "m").count("NON_BLOCKING_COLLECTIVE_COMPLETE") == 2 * 6
