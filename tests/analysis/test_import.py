"""What an import of collective_profiler's files means, also of several chunks."""
import random
import re

import pytest

from support.harness import BUILD, collscope, message, query, run
from support.profiler_files import (A, B, BARRIERS, DURATIONS, FULL, RECEIVES, SENDS, backtrace,
                                    compact, export, led_by, locations, refusal, spaced, timings,
                                    transposed, write)


def one_call(sends, receives):
    return (f"Send datatype size: 4\nRecv datatype size: 4\nComm size: {len(sends)}\n\n"
            f"Send counts\n{''.join(map(spaced, sends))}\n\n"
            f"Recv counts\n{''.join(map(spaced, receives))}")


def imported(tmp_path, files, *options):
    collscope("import", write(tmp_path / "in", files), "-o", tmp_path / "T", *options)
    return tmp_path / "T"


@pytest.mark.parametrize("seed", range(8))
def test_any_run_comes_back_byte_for_byte(tmp_path, seed):
    """Ranks take part in different numbers of calls, on communicators that overlap."""
    rng = random.Random(seed)
    groups = [list(range(6))] + [rng.sample(range(6), rng.randint(1, 5)) for _ in range(5)]
    entered, blocks, comms = [0] * 6, {}, {}
    for group in groups[:1] + rng.choices(groups, k=40):
        counts = random.Random(rng.randrange(3))
        matrix = tuple(tuple(counts.choice([0, 0, 1, 2 ** 31 - 1]) for _ in group) for _ in group)
        lead = group[0]
        blocks.setdefault(lead, {}).setdefault(matrix, []).append(entered[lead])
        comms.setdefault(lead, {}).setdefault(tuple(group), []).append(entered[lead])
        for rank in group:
            entered[rank] += 1
    files = {}
    for lead in blocks:
        files |= compact(lead, [(ids, matrix) for matrix, ids in blocks[lead].items()])
        for comm, (group, ids) in enumerate(comms[lead].items()):
            files |= locations(comm, ids, group) if seed % 2 else {}
    trace = imported(tmp_path, files)
    collscope("check", trace)
    assert export(trace, tmp_path / "out") == files


def test_calls_are_numbered_per_communicator(tmp_path):
    """Between two calls of the world, one half makes three calls and the other one."""
    whole = [[1] * 4] * 4
    trace = imported(tmp_path, compact(0, [([0, 1, 2, 4, 5, 6], A), ([3, 7], whole)])
                     | compact(2, [([0, 2], B)]))
    assert [call["id"] for call in query("calls", trace, "--rank", 2)["calls"]] == [
        "lead2_0:alltoallv:0", "world:alltoallv:0", "lead2_0:alltoallv:1", "world:alltoallv:1"]


def test_the_shortest_barrier_is_the_latest_arrival(tmp_path):
    trace = imported(tmp_path, FULL)
    ranks = query("show", trace, "world:alltoallv:1")["ranks"]
    assert [(r["lateness_s"], r["time_s"], r["wait_s"]) for r in ranks] == [
        (0, 0.5, 0.25), (0.25, 0.125, 0)]
    assert query("analyze", trace)["late_ranks"][0]["rank"] == 1
    assert export(trace, tmp_path / "out") == FULL


@pytest.mark.parametrize("missing, unknown", [
    ([BARRIERS], {"lateness_s"}), ([DURATIONS], {"lateness_s", "time_s"}),
    ([SENDS, RECEIVES], {"sent_bytes"})])
def test_what_no_file_has_is_unknown(tmp_path, missing, unknown):
    trace = imported(tmp_path, {name: FULL[name] for name in FULL if name not in missing})
    rank = query("show", trace, "world:alltoallv:0")["ranks"][1]
    assert {key for key in ("lateness_s", "time_s", "sent_bytes") if rank[key] is None} == unknown
    assert "unknown" in collscope("analyze", trace).stdout
    assert not set(missing) & set(export(trace, tmp_path / "out"))


@pytest.mark.parametrize("sends, receives, options, op, matrix", [
    (A, transposed(A), [], "alltoallv", A),
    ([[3], [3]], [[3], [3]], [], "alltoall", [[3, 3], [3, 3]]),
    ([[1, 2], [-77, 0]], [[1, 2], [1, 2]], ["--op", "allgatherv"], "allgatherv", [[1, 1], [2, 2]])])
def test_files_of_one_call(tmp_path, sends, receives, options, op, matrix):
    trace = imported(tmp_path, {"counts.rank0_call7.md": one_call(sends, receives)[:-1]}, *options)
    call = query("show", trace, f"world:{op}:7")
    assert (call["send_counts"], call["recv_counts"]) == (matrix, transposed(matrix))


def test_allgatherv_is_not_taken_for_alltoallv(tmp_path):
    text = one_call([[1, 2], [0, 0]], [[1, 2], [1, 2]])
    assert "--op" in refusal(tmp_path, {"counts.rank0_call0.md": text})


def test_chunks_are_joined(tmp_path):
    first = write(tmp_path / "a", compact(0, [([0, 1], A)]) | locations(0, [0, 1], [0, 1]))
    second = write(tmp_path / "b", compact(0, [([1], A), ([2], B)], first=1))
    collscope("import", second, first, "-o", tmp_path / "T")
    assert export(tmp_path / "T", tmp_path / "out") == \
        compact(0, [([0, 1], A), ([2], B)]) | locations(0, [0, 1, 2], [0, 1])
    other = write(tmp_path / "c", compact(0, [([1], B)], first=1))
    assert f"c/{SENDS}:6: call 1 has other counts" in \
        collscope("import", first, other, "-o", tmp_path / "T", status=1).stderr
    assert len(query("calls", tmp_path / "T")["calls"]) == 3


def test_chunks_may_time_a_call_again(tmp_path):
    again = write(tmp_path / "again", {DURATIONS: timings({1: [9, 9]})})
    report = query("import", write(tmp_path / "in", FULL), again, "-o", tmp_path / "T")
    assert "the first times count" in report["note"]
    assert export(tmp_path / "T", tmp_path / "out") == FULL


def test_chunks_that_were_imported_one_by_one_merge(tmp_path):
    """Rank 0 leads the world and a half in turn, so neither chunk alone can number its calls."""
    whole = [[1, 2, 3, 4]] * 4
    for first, matrix in (0, A), (2, B):
        data = write(tmp_path / f"in{first}",
                     compact(0, [([first], whole), ([first + 1], matrix)], first)
                     | locations(0, [first], [0, 1, 2, 3]) | locations(1, [first + 1], [0, 1])
                     | {DURATIONS: timings({first: [0.5, 0.25, first, 1]}),
                        BARRIERS: timings({first: [0.125, 0, 0, 0]})}
                     | backtrace("alltoallv", 0, [first], 0x1000 + first))
        collscope("import", data, "-o", tmp_path / f"T{first}")
    collscope("import", tmp_path / "in0", tmp_path / "in2", "-o", tmp_path / "together")
    (tmp_path / "scratch").mkdir()
    collscope("merge", "-o", tmp_path / "M", tmp_path / "T2", tmp_path / "T0",
              env={"TMPDIR": tmp_path / "scratch"})
    assert not list((tmp_path / "scratch").iterdir())
    calls = led_by(0, tmp_path / "M")
    assert [(call["id"], call["send_counts"], call["site"]) for call in calls] == [
        ("world:alltoallv:0", whole, "app+0x1000"), ("lead0_0:alltoallv:0", A, None),
        ("world:alltoallv:1", whole, "app+0x1002"), ("lead0_0:alltoallv:1", B, None)]
    assert calls == led_by(0, tmp_path / "together")


def test_merge_refuses_imported_chunks_that_conflict(tmp_path):
    for name, matrix in ("a", A), ("b", B):
        collscope("import", write(tmp_path / name, compact(0, [([0], matrix)])),
                  "-o", tmp_path / name.upper())
    run(BUILD / "bench/generate", tmp_path / "R", "few", 2, 1)
    for other, words in ("B", "call 0 has other counts"), ("R", "R was recorded"):
        assert words in message(collscope("merge", "-o", "M", "A", other, cwd=tmp_path, status=1))
    assert not (tmp_path / "M").exists()


def test_one_job_times_a_call_in_one_file_only(tmp_path):
    other = DURATIONS.replace("comm0", "comm1")
    assert f"{other}:7: call 1 is listed twice" in \
        refusal(tmp_path, FULL | {other: timings({3: [1, 1], 1: [1, 1]})})


def test_an_early_commit_counts_once(tmp_path):
    early = compact(0, [([0], A), ([1], B)])
    trace = imported(tmp_path, {name: early[name] + FULL[name] for name in early})
    assert export(trace, tmp_path / "out") == {name: FULL[name] for name in early}


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n \n" + text.replace("\n", "\n\t\n"),
    lambda text: text.replace(" \n", "\n").replace("\n\n", "\n").rstrip(),
    lambda text: text.replace(" ", " \t ").replace(", ", ","),
    lambda text: text.lower(),
    lambda text: re.sub(r"(Rank\(s\).*:)", r"\1 :", re.sub(r"(Count:.*)", r"\1 (...)", text)),
], ids=["crlf", "bom", "blank-lines", "trimmed", "spacing", "case", "older"])
def test_other_ways_of_saving_change_nothing(tmp_path, save):
    trace = imported(tmp_path, {name: save(text) for name, text in FULL.items()})
    assert export(trace, tmp_path / "out") == FULL
