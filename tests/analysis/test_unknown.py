"""What a trace does not hold, or a filter leaves out, is said, and never shown as 0."""
import csv
import re

import pytest

from support.forge import Run, square
from support.harness import collscope, query

MISSED = "a plugin calls MPI past the library"


def two_hosts():
    """Four ranks. Only rank 3 sends in the broadcast."""
    truth = Run(4, per_host=2)
    truth.step(square(4, lambda i, j: 100), late={1: 5000})
    truth.step(square(4, lambda i, j: 8 * (i == 3)), op="bcast", root=3)
    return truth


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return two_hosts().write(tmp_path_factory.mktemp("whole"))


def rows(*words):
    return list(csv.DictReader(collscope(*words, "--csv").stdout.splitlines()))


@pytest.mark.parametrize("words", [["analyze"], ["calls"], ["timing"], ["sites"], ["hosts"],
                                   ["timeline"], ["bins"], ["patterns"],
                                   ["compare", "world:bcast:0"]],
                         ids=lambda words: words[0])
def test_a_filter_that_matches_nothing_says_so(whole, words):
    words = [words[0], whole, *words[1:]]
    text = collscope(*words, "--op", "scan").stdout
    assert "No call matches" in text and "stands out" not in text and " 0 B" not in text
    assert query(*words, "--time", "100-")["no_call_matches"]
    assert "no_call_matches" not in query(*words, "--op", "bcast")


@pytest.mark.parametrize("more", [[], ["--all"]])
def test_plot_says_that_no_call_matches(whole, tmp_path, more):
    done = collscope("plot", whole, "--op", "scan", "-o", tmp_path, *more, status=1)
    assert "no call matches" in done.stderr


def test_hosts_outside_the_chosen_ranks_are_unknown(whole):
    words = "hosts", whole, "--rank", "0-1"
    got = query(*words)
    assert [(host["sent_bytes"], host["received_bytes"]) for host in got["hosts"]] == \
        [(800, 816), (None, None)]
    assert got["matrix"] == [[400, 400], None]
    assert [row["bytes"] for row in rows(*words, "--table", "matrix")] == ["400", "400", "", ""]
    assert len(re.findall(r"node1 .* - +-$", collscope(*words).stdout, re.M)) == 2


def test_a_rank_without_a_journal_has_no_figures(tmp_path):
    truth = two_hosts()
    truth.ranks[2].absent = truth.ranks[3].absent = True
    trace = truth.write(tmp_path)
    placed, timed = query("hosts", trace), query("timing", trace)
    assert [rank["sent_bytes"] for rank in placed["ranks"]] == [400, 400, None, None]
    assert [host["sent_bytes"] for host in placed["hosts"]] == [800, None]
    assert [host["wait_s"] for host in timed["hosts"]] == [5e-6, None]
    for rank in timed["ranks"]:
        known = {key for key, value in rank.items() if value is not None}
        assert (known == {"rank", "host"}) == (rank["rank"] >= 2)
    assert [call["bytes"] for call in query("calls", trace)["calls"]] == [800, None]
    assert query("show", trace, "world:bcast:0")["bytes"] is None
    assert query("analyze", trace)["operations"]["bcast"]["bytes"] is None
    assert query("bins", trace, "--rank", "3")["messages"] is None


def test_reduced_bytes_of_another_tool_are_unknown(tmp_path):
    otf2 = pytest.importorskip("otf2")
    trace, mpi = tmp_path / "T", otf2.Paradigm.MPI
    with otf2.writer.open(str(trace), timer_resolution=10**6) as archive:
        defs = archive.definitions
        ranks = [defs.location("thread", group=defs.location_group(
            f"rank {rank}", system_tree_parent=defs.system_tree_node(f"node{rank}")))
            for rank in range(2)]
        defs.group("all", group_type=otf2.GroupType.COMM_LOCATIONS, paradigm=mpi, members=ranks)
        world = defs.comm("MPI_COMM_WORLD", group=defs.group(
            "world", group_type=otf2.GroupType.COMM_GROUP, paradigm=mpi, members=[0, 1]))
        region = defs.region("MPI_Allreduce", paradigm=mpi)
        for location, entry in zip(ranks, (10, 50)):
            events = archive.event_writer_from_location(location)
            events.enter(entry, region)
            events.mpi_collective_begin(entry)
            events.mpi_collective_end(entry + 10, otf2.CollectiveOp.ALLREDUCE, world, 2**32 - 1,
                                      16, 16)
            events.leave(entry + 10, region)
    for command in "analyze", "calls", "sites":
        assert [row["reduced_bytes"] for row in rows(command, trace)] == [""]
        assert " 0 B" not in collscope(command, trace).stdout
    assert [row["reduced_bytes"] for row in rows("sites", trace, "--rank", "1")] == [""]
    shown = query("show", trace, "world:allreduce:0")
    assert (shown["reduced_bytes"], shown["in_place"]) == (None, None)
    assert (shown["clock_uncertainty_s"], shown["clock_excess_s"]) == (None, 30e-6)


def test_calls_imported_without_counts_have_no_bytes(tmp_path):
    (tmp_path / "alltoallv_execution_times.rank0_comm0_job0.md").write_text(
        "FORMAT_VERSION: 9\n\n# Call 0\n0.25\n0.5\n\n")
    trace = tmp_path / "T"
    collscope("import", tmp_path, "-o", trace)
    for command, key in [("analyze", "bytes"), ("analyze", "messages"), ("calls", "bytes"),
                         ("sites", "bytes"), ("patterns", "bytes"), ("hosts", "sent_bytes"),
                         ("timing", "sent_bytes")]:
        assert {row[key] for row in rows(command, trace)} == {""}, command
        assert " 0 B" not in collscope(command, trace).stdout, command
    assert query("bins", trace)["total_bytes"] is None
    [site] = query("sites", trace, "--rank", "1")["sites"]
    assert (site["time_s"], site["wait_s"]) == (0.5, None)


@pytest.mark.parametrize("command", ["analyze", "check"])
def test_missed_calls_are_told_with_their_cause(whole, tmp_path, command):
    truth = two_hosts()
    truth.properties["MISSED"] = MISSED
    trace = truth.write(tmp_path)
    got, text = query(command, trace), " ".join(collscope(command, trace).stdout.split())
    assert (got["complete"], got["missed"]) == (False, MISSED) and MISSED in text
    assert not got.get("endings") and "Where it ends" not in text
    assert query(command, whole)["missed"] is None


def test_a_run_that_missed_calls_and_lost_a_rank_tells_both(tmp_path):
    truth = two_hosts()
    truth.properties["MISSED"], truth.ranks[3].absent = MISSED, True
    got = query("analyze", truth.write(tmp_path))
    assert got["missed"] == MISSED and [row["ranks"] for row in got["endings"]] == [[0, 1, 2], [3]]


def test_a_merged_trace_keeps_the_cause_of_a_later_chunk(tmp_path):
    for number in range(2):
        truth = Run(2)
        truth.step(op="barrier", number=number)
        truth.properties = {"CALLS": str(number), "MISSED": MISSED * number}
        truth.write(tmp_path / str(number))
    chunks = tmp_path / "0", tmp_path / "1"
    assert MISSED in " ".join(collscope("merge", "-o", tmp_path / "a", *chunks).stdout.split())
    for got in query("merge", "-o", tmp_path / "b", *chunks), query("analyze", tmp_path / "b"):
        assert (got["complete"], got["missed"]) == (False, MISSED)
