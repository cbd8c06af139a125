"""Archives of other tools, against what otf2-print reads in them."""
import json
import re
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

from support.foreign import Archive
from support.harness import OPENMPI, collscope, query, run, shared


def copy_sample(name, folder):
    shutil.copytree(shared(f"data/otf2/{name}"), folder, dirs_exist_ok=True)
    folder.chmod(0o755)
    return folder / "traces.otf2"


def record_with_eztrace(folder):
    if not shutil.which("eztrace"):
        pytest.skip("EZTrace is not installed")
    OPENMPI.run(3, "eztrace", "-t", "openmpi", OPENMPI.program("foreign_steps"), cwd=folder)
    return next(folder.glob("*/*.otf2"))


def generate(folder, ranks, operations):
    archive = Archive({"mapped"}, ranks=ranks, steps=0)
    for op in Counter(operations).elements():
        archive.synchronize(op)
    for _ in range(8):
        archive.message(archive.comms[0], archive.comms[0].sides)
    return archive.write(folder)


def printed_calls(anchor):
    """The MPI calls in otf2-print's listing, with their durations in seconds."""
    ticks = int(re.search(r"Ticks per Seconds: (\d+)", run("otf2-print", "-G", anchor).stdout)[1])
    calls, inside = [], {}
    for event, location, time, rest in re.findall(r"^([A-Z_]+) +(\d+) +(\d+) +(.*)",
                                                  run("otf2-print", anchor).stdout, re.M):
        function = re.match(r'Region: "(MPI_\w+)"', rest)
        if event == "ENTER" and function:
            inside[location] = SimpleNamespace(function=function[1], start=int(time), sent=0,
                                               collective=False)
        elif event == "LEAVE" and function:
            calls.append(inside.pop(location))
            calls[-1].duration = (int(time) - calls[-1].start) / ticks
        elif event in ("MPI_SEND", "MPI_ISEND", "MPI_COLLECTIVE_END") and location in inside:
            inside[location].sent += int(re.search(r"(?:Length|Sent): (\d+)", rest)[1])
            inside[location].collective = event == "MPI_COLLECTIVE_END"
    return calls


# ranks, and calls by operation
SOURCES = {"generated": (4, {"barrier": 2, "bcast": 2, "allreduce": 2}),
           "generated-messages": (2, {}),
           "tracer-stencil-32": (32, {"barrier": 3}), "pipit-ping-pong": (2, {}),
           "eztrace": (3, {"alltoall": 10, "bcast": 10, "allreduce": 10})}


@pytest.fixture(scope="module", params=SOURCES)
def foreign(request, tmp_path_factory):
    folder, (ranks, operations) = tmp_path_factory.mktemp("foreign"), SOURCES[request.param]
    anchor = record_with_eztrace(folder) if request.param == "eztrace" \
        else generate(folder, ranks, operations) if request.param.startswith("generated") \
        else copy_sample(request.param, folder)
    return SimpleNamespace(anchor=anchor, ranks=ranks, operations=operations,
                           calls=printed_calls(anchor))


def test_totals(foreign):
    got = query("analyze", foreign.anchor.parent)
    assert got["ranks"] == foreign.ranks
    assert {op: row["calls"] for op, row in got["operations"].items()} == foreign.operations
    for op, row in got["operations"].items():
        calls = [call for call in foreign.calls if call.function.lower() == f"mpi_{op}"]
        assert row["time_s"] == pytest.approx(sum(c.duration for c in calls), abs=len(calls) * 1e-9)
        assert row["bytes"] == (op != "allreduce") * sum(call.sent for call in calls)
    assert {row["function"]: row["calls"] for row in got["other_calls"]} == \
        Counter(call.function for call in foreign.calls if not call.collective)


def test_timeline(foreign):
    events = query("timeline", foreign.anchor)["events"]
    assert Counter((event["function"], event["sent_bytes"] or 0) for event in events) == \
        Counter((call.function, call.sent) for call in foreign.calls)
    assert sorted(event["duration_s"] for event in events) == \
        pytest.approx(sorted(call.duration for call in foreign.calls), abs=2e-9)
    starts = [event["start_s"] for event in events]
    assert starts == sorted(starts)


def test_chrome_export_of_a_generated_archive(tmp_path):
    anchor = generate(tmp_path / "T", 2, {})
    collscope("export", anchor, "-o", tmp_path / "T.json")
    events = json.loads((tmp_path / "T.json").read_text())["traceEvents"]
    calls = printed_calls(anchor)
    assert Counter(event["name"] for event in events
                   if event["ph"] == "X" and event["name"].startswith("MPI_")) == \
        Counter(call.function for call in calls)
    assert sum(event["ph"] == "s" for event in events) == \
        sum(call.function == "MPI_Send" for call in calls) > 0


def test_timing(foreign):
    got = query("timing", foreign.anchor)
    assert [rank["calls"] for rank in got["ranks"]] == \
        [sum(foreign.operations.values())] * foreign.ranks
    assert sum(rank["caused_wait_s"] for rank in got["ranks"]) == pytest.approx(got["wait_s"])
    assert (got["wait_s"] > 0) == bool(foreign.operations)
    assert got["clock_uncertainty_s"] is None
    assert ("alignment of clocks" if foreign.operations else "No calls") in \
        collscope("timing", foreign.anchor).stdout


def test_counts_are_said_to_be_absent(foreign):
    call = [[f"world:{op}:0"] for op in foreign.operations][:1]
    for command, words in [("analyze", []), ("patterns", []), ("bins", []), ("hosts", []),
                           *(("show", one) for one in call), *(("compare", one) for one in call)]:
        assert "per-peer counts are absent" in collscope(command, foreign.anchor, *words).stdout
        got = query(command, foreign.anchor, *words)
        assert got["per_peer_counts"] is False
        assert [got.get(key) for key in ("send_bytes", "total_bytes")] == [None] * 2
        only_messages = set(foreign.operations) <= {"barrier"}
        assert (got.get("matrix") is not None) == (command == "hosts" and only_messages)


def test_three_analyzer_ranks_give_the_same(foreign):
    words = OPENMPI.collscope, "analyze", foreign.anchor, "--json"
    assert OPENMPI.run(3, *words).stdout == run(*words).stdout


def test_only_check_minds_regions_that_overlap(tmp_path):
    archive = Archive()
    first, second = archive.region("first"), archive.region("second")
    archive.threads[0][0].events += [(kind, archive.now, region) for kind in ("Enter", "Leave")
                                     for region in (first, second)]
    anchor = archive.write(tmp_path)
    assert query("calls", anchor)["total"] == archive.calls.total()
    assert "other than the one entered" in collscope("check", anchor, status=1).stderr


def test_check_is_strict_with_samples(tmp_path):
    assert query("check", copy_sample("pipit-ping-pong", tmp_path / "sound"))["ok"]
    # TraceR's markers are regions that overlap without nesting.
    done = collscope("check", copy_sample("tracer-stencil-32", tmp_path / "lax"), status=1)
    assert "other than the one entered" in done.stderr


def test_the_clocks_of_eztrace_are_aligned(tmp_path):
    """EZTrace counts each rank's time from that rank's own start."""
    ranks = query("show", record_with_eztrace(tmp_path), "world:alltoall:0")["ranks"]
    assert len(ranks) == 3 and len({rank["exit_s"] for rank in ranks}) == 1
