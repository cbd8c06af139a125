"""Capture of the C binding. Expected values are what the programs themselves say they did."""
import json
import re
from collections import Counter, defaultdict

import otf2
import pytest

from support.harness import MPICH, OPENMPI, collscope, query

# python3-otf2 3.0 gives InterComm the fields of Comm too, and so cannot read an archive with one.
FIELDS = otf2.definitions.InterComm._fields
if "group" in (field.name for field in FIELDS):
    otf2.definitions.InterComm._fields = (FIELDS[0], *FIELDS[-4:])


class Capture:
    """A captured run of a scenario of tests/programs/capture_PROGRAM.c."""

    def __init__(self, mpi, folder, ranks, scenario, *options, env=None, checked=True):
        program, name = scenario.split()
        folder.mkdir(exist_ok=True)
        self.trace = folder / "T"
        result = mpi.run(ranks, mpi.collscope, "run", "-o", self.trace, *options,
                         mpi.program(f"capture_{program}"), name, cwd=folder, env=env)
        assert "collscope:" not in result.stderr
        self.truth = read_truth(folder, ranks)
        self.verdict = query("check", self.trace, status=0 if checked else None)
        assert self.verdict["complete"]
        self.calls = query("calls", self.trace)["calls"]

    def show(self, call):
        return query("show", self.trace, call)

    def series(self, op, key="bytes"):
        return {c["number"]: c[key] for c in self.calls if c["op"] == op}

    def events(self):
        """(rank, thread, name of the record, record), as python3-otf2 reads them."""
        with otf2.reader.open(str(self.trace / "traces.otf2")) as archive:
            for location, event in archive.events:
                yield int(location.group.name.split()[-1]), location, type(event).__name__, event


def read_truth(folder, ranks):
    return [[json.loads(line) for line in (folder / f"truth.{rank}").read_text().splitlines()]
            for rank in range(ranks)]


# Every collective, with random arguments

def told_calls(truth):
    """{(communicator, series, number): {rank: what it told}}"""
    calls = defaultdict(dict)
    for rank, lines in enumerate(truth):
        seen = Counter()
        for told in lines:
            op = ["{}", "i{}", "{}_init"][told["form"]].format(told["op"])
            number = seen[told["comm"], op]
            seen[told["comm"], op] += 1
            for start in range(told["starts"]):
                key = (op, number) if told["form"] < 2 else (f"{op}.{number}" if number else op,
                                                             start)
                calls[(told["comm"], *key)][rank] = {**told, "start": start}
    return calls


def blocks_of(rank, told):
    """The blocks sent and received, with those that MPI_IN_PLACE and a Bcast's root imply."""
    send, recv = told.get("send", []), told.get("recv", [])
    own = [block for block in send or recv if block[0] == rank]
    if told["op"] == "bcast" and send:
        return send, own
    if not told["in_place"] or (send and recv):
        return send, recv
    if told["op"].startswith("alltoall"):
        return recv, recv
    if told["op"].startswith("allgather"):
        return [[block[0], *own[0][1:]] for block in recv], recv
    return (send or own, recv or own) if told["root"] == rank else (send, recv)


def otf2_totals(rank, told):
    """Bytes sent and received by the conventions of Score-P."""
    op, peers, member = told["op"], told["peers"], told["member"]
    if "reduced" not in told:
        return tuple(sum(count * size for peer, count, size, _ in side
                         if not (told["in_place"] and peer == rank))
                     for side in blocks_of(rank, told))
    sizes = [4 * count for count in told["reduced"]]
    own = sizes[member] if op.startswith("reduce_scatter") else sizes[0]
    root = told["root"] == rank
    sent, received = {
        "reduce": (own * (told["root"] >= 0 and not (root and told["inter"])), root * peers * own),
        "allreduce": (peers * own, peers * own),
        "reduce_scatter": (sum(sizes), peers * own),
        "reduce_scatter_block": (sum(sizes), peers * own),
        "scan": ((peers - member) * own, (member + 1) * own),
        "exscan": ((peers - member) * own, (member + 1) * own),
    }[op]
    kept = own * (op == "exscan" or (told["in_place"] and (root or op != "reduce")))
    return sent - kept, received - kept


def arrived_intact(members):
    """Whether the program saw every block from another rank arrive as it was sent."""
    balance = Counter()
    for rank, told in members.items():
        send, recv = blocks_of(rank, told)
        before, after = told[f"before{told['start']}"], told[f"after{told['start']}"]
        if told["in_place"] and told["op"].startswith("allgather"):
            before = [before[told["member"]]] * len(send)
        for block, contents in zip(send, before):
            balance[rank, block[0]] += contents
        for block, contents in zip(recv, after):
            balance[block[0], rank] -= contents
    return not any(value for pair, value in balance.items() if 0 <= min(pair) < max(pair))


@pytest.fixture(scope="module", params=[(OPENMPI, "random"), (MPICH, "random"), (MPICH, "large")],
                ids=["openmpi", "mpich", "mpich-large"])
def randomized(request, tmp_path_factory):
    """Makes a run of every collective, with its truth by call id."""
    def make(*options):
        mpi, program = request.param
        run = Capture(mpi, tmp_path_factory.mktemp("random"), 4, f"{program} everything", *options,
                      checked=not options)
        one_each = {call["comm"]: call["id"] for call in run.calls}
        ids = {run.show(call)["comm_name"]: comm for comm, call in one_each.items()}
        run.told = {f"{ids[comm]}:{op}:{number}": members
                    for (comm, op, number), members in told_calls(run.truth).items()}
        assert sorted(call["id"] for call in run.calls) == sorted(run.told)
        assert len({call["op"] for call in run.calls}) == 21 * 3
        assert all(call["complete"] for call in run.calls)
        return run
    return make


def assert_member(shown, place, rank, told):
    ranks = [row["rank"] for row in shown["ranks"]]
    if "reduced" in told:
        assert shown["send_bytes"] is None
        assert shown["send_counts"][place] == told["reduced"] or told["inter"]
        return
    for side, blocks in zip(("send", "recv"), blocks_of(rank, told)):
        assert shown[f"{side}_bytes"][place] == [
            sum(count * size for peer, count, size, _ in blocks if peer == other)
            for other in ranks]
        assert shown[f"{side}_counts"][place] == [block[1] for block in blocks]
        assert all(size == block[2] or not block[1]
                   for size, block in zip(shown[f"{side}_type_sizes"][place], blocks))
        vector = re.search("alltoall[vw]|" + ("scatterv" if side == "send" else "gatherv"),
                           told["op"])
        assert shown[f"{side}_displs"][place] == (
            [block[3] for block in blocks] if vector and blocks else None)


def test_every_cell_and_total_comes_back(randomized):
    run = randomized()
    for call, members in run.told.items():
        if next(iter(members.values()))["start"] == 1:
            continue
        shown = run.show(call)
        assert sorted(row["rank"] for row in shown["ranks"]) == sorted(members), call
        for place, row in enumerate(shown["ranks"]):
            told = members[row["rank"]]
            assert shown["in_place"] == told["in_place"], call
            assert told["inter"] or told["member"] == place
            assert told["root"] in (shown.get("root_rank"), -1) or shown["root"] is None, call
            assert_member(shown, place, row["rank"], told)

    totals = defaultdict(list)
    for rank, _, record, event in run.events():
        if record in ("MpiCollectiveEnd", "NonBlockingCollectiveComplete"):
            totals[rank].append((event.size_sent, event.size_received))
    for rank, lines in enumerate(run.truth):
        assert totals[rank] == [otf2_totals(rank, told) for told in lines
                                for _ in range(told["starts"]) if "neighbor" not in told["op"]]


def test_checksums_fault_exactly_the_calls_whose_data_was_spoilt(randomized):
    run = randomized("--checksums")
    assert {fault.split(": ")[0] for fault in run.verdict["faults"]} == \
        {call for call, members in run.told.items() if not arrived_intact(members)}
    assert run.verdict["checksummed_calls"] == \
        sum("reduced" not in next(iter(members.values())) for members in run.told.values())


def test_totals_by_peer_agree_with_open_mpi_monitoring(tmp_path):
    run = Capture(OPENMPI, tmp_path / "traced", 4, "cases traffic")
    ours = Counter()
    for call in run.calls:
        for i, row in enumerate(run.show(call["id"])["send_bytes"]):
            ours.update({(i, j): cell for j, cell in enumerate(row) if i != j})
    OPENMPI.run(4, OPENMPI.program("capture_cases"), "traffic", cwd=tmp_path, env={
        "OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": 2,
        "OMPI_MCA_pml_monitoring_enable_output": 3,
        "OMPI_MCA_pml_monitoring_filename": tmp_path / "monitor"})
    text = "".join(path.read_text() for path in tmp_path.glob("monitor.*.prof"))
    theirs = {(int(i), int(j)): int(size)
              for i, j, size in re.findall(r"^C\t(\d+)\t(\d+)\t(\d+) bytes", text, re.M)}
    assert len(theirs) == 12 and theirs == ours


# Awkward arguments

def test_one_changed_argument_is_noticed_after_repeats(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 2, "cases repeats")
    # type size, count, last send and receive displacements, in place, communicator
    expected = [(4, 1, 8, 8, False, ""), (2, 1, 8, 8, False, ""), (2, 2, 8, 8, False, ""),
                (2, 2, 7, 8, False, ""), (2, 2, 7, 6, False, ""), (2, 2, 6, 6, True, ""),
                (12, 2, 7, 6, False, ""), (8, 2, 7, 6, False, ""), (2, 2, 7, 6, False, ""),
                (2, 2, 7, 6, False, "other")]
    shown = [run.show(call["id"]) for call in run.calls if call["op"] == "alltoallv"]
    assert [(s["send_type_sizes"][0][1], s["recv_counts"][1][1], s["send_displs"][0][1],
             s["recv_displs"][0][1], s["in_place"], s["comm_name"] * (s["comm"] != "world"))
            for s in shown] == [row for row in expected for _ in range(3)]
    assert [run.show(f"world:bcast:{n}")["send_bytes"] for n in (2, 3, 6)] == \
        [[[4, 4], [0, 0]], [[8, 8], [0, 0]], [[0, 0], [8, 8]]]
    assert [run.show(f"world:allreduce:{n}")["commutative"] for n in (5, 6)] == [True, False]
    assert [run.show(f"world:reduce_scatter:{n}")["send_counts"][0] for n in (2, 3)] == \
        [[1, 1], [1, 2]]


def test_repeats_outlast_what_happens_between_them(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 1, "cases disturbed")
    assert [c["bytes"] for c in run.calls if c["op"] == "neighbor_alltoallv"] == \
        [4 * ints for ints in (30, 31, 30, 20, 21, 20) for _ in range(3)]
    assert run.series("alltoallv") == dict.fromkeys(range(23), 4)


@pytest.mark.parametrize("options", [[], ["--checksums"]], ids=["plain", "checksums"])
def test_datatypes(mpi, tmp_path, options):
    run = Capture(mpi, tmp_path, 2, "cases datatypes", *options)
    assert [(c["op"], c["bytes"]) for c in run.calls] == \
        [("alltoall", 0), ("ialltoall", 64), ("bcast", 56), ("bcast", 24), ("alltoallv", 16)]
    assert run.verdict["checksummed_calls"] == (5 if options else 0)
    assert run.show("world:alltoallv:0")["send_displs"] == [[0, -8]] * 2


def test_checksums_read_absolute_addresses(mpi, tmp_path):
    runs = [Capture(mpi, tmp_path / name, 2, "cases datatypes", "--checksums", env=env)
            for name, env in (("a", {}), ("b", {"FAULT": 1}))]
    assert query("check", runs[0].trace, "--against", runs[1].trace, status=1)["faults"] == [
        "the runs first differ at world:bcast:1: the block that rank 1 sends to rank 0 has other "
        "contents"]


def test_no_checksum_of_memory_that_cannot_be_read(mpi, tmp_path):
    mpi.run(1, mpi.collscope, "run", "-o", tmp_path / "T", "--checksums", mpi.program("unreadable"))
    verdict = query("check", tmp_path / "T")
    assert verdict["complete"] and verdict["checksummed_calls"] == 2
    assert query("calls", tmp_path / "T")["total"] == 7


def test_refused_calls_keep_their_errors_and_take_no_number(mpi, tmp_path):
    run = Capture(mpi, tmp_path / "traced", 2, "cases errors", "--checksums")
    mpi.run(2, mpi.program("capture_cases"), "errors", cwd=tmp_path)
    assert run.truth == read_truth(tmp_path, 2) and all(run.truth[1][1:])
    assert run.series("bcast") == {0: 24} and not run.series("alltoall")


def test_sizes_past_32_bits(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 1, "cases huge")
    sizes = [3 << 31, 3 << 31] + [2**32 + 1] * (mpi is MPICH)
    assert [run.show(call["id"])["send_bytes"] for call in run.calls] == [[[n]] for n in sizes]
    assert [e.size_sent for *_, record, e in run.events() if record == "MpiCollectiveEnd"] == \
        [sizes[0], 0, *sizes[2:]]


def test_requests_that_share_a_handle_each_complete_once(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 1, "cases trivial")
    assert Counter(c["op"] for c in run.calls if c["complete"]) == \
        {"ibarrier": 32, "ialltoallv": 32}
    records = [(record, e) for *_, record, e in run.events()]
    started, ended = ([e.request_id for record, e in records if record.endswith(kind)]
                      for kind in ("CollectiveRequest", "CollectiveComplete"))
    assert len(set(started)) == 64 and sorted(started) == sorted(ended)
    assert {e.region.name for record, e in records if record == "Enter"} >= {
        f"MPI_{verb}{form}" for verb in ("Wait", "Test") for form in ("", "all", "any", "some")}


def test_more_descriptions_than_a_thread_remembers(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 1, "cases many")
    assert run.series("allgather") == {n: 1 + n // 3 for n in range(60000)}
    assert run.series("bcast") == dict.fromkeys(range(60), 36)
    assert run.series("bcast_init") == dict.fromkeys(range(60), 28)
    assert run.series("ialltoall") == {0: 20} and run.verdict["partial_calls"] == 0


# Communicators and threads

def told_members(truth):
    """{count: {rank: its place in its group}}"""
    members = defaultdict(dict)
    for rank, lines in enumerate(truth):
        for told in lines:
            members[told["count"]][rank] = told["member"]
    return members


def assert_members(shown, told):
    """The call is the Allgather of one told communicator, which it takes out of `told`."""
    first = shown["first_group_size"] or shown["size"]
    assert told.pop(shown["send_counts"][0][0]) == {
        row["rank"]: row["member"] - first * (row["member"] >= first) for row in shown["ranks"]}


def test_every_constructor(mpi, tmp_path):
    run = Capture(mpi, tmp_path / "first", 4, "comms constructors")
    told = told_members(run.truth)
    gathers = [call for call in run.calls if call["op"] == "allgather"]
    assert len({call["comm"] for call in gathers}) == len(told)
    for call in gathers:
        shown = run.show(call["id"])
        assert (shown["comm_name"] == "doomed") == (shown["send_counts"][0][0] == 50)
        assert_members(shown, told)
    assert not told
    again = Capture(mpi, tmp_path / "second", 4, "comms constructors")
    collscope("check", run.trace, "--against", again.trace)


@pytest.mark.parametrize("silent", [False, True], ids=["together", "no-messages"])
def test_groups_of_many_members(tmp_path, silent):
    OPENMPI.run(24, OPENMPI.collscope, "run", "-o", "T", *["--no-messages"] * silent,
                OPENMPI.program("capture_comms"), "crowd", cwd=tmp_path)
    told = told_members(read_truth(tmp_path, 24))
    assert len(told) == 4
    for call in query("calls", tmp_path / "T")["calls"]:
        assert_members(query("show", tmp_path / "T", call["id"]), told)
    assert not told


def test_calls_in_a_delete_callback_leave_no_stale_handle(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 2, "comms last_words")
    assert Counter((call["size"], call["bytes"]) for call in run.calls) == {(2, 4): 6, (1, 1): 4}


def test_ten_thousand_communicators(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 3, "comms thousands")
    told = told_members(run.truth)
    assert len({call["comm"] for call in run.calls}) == len(told) > 10000
    assert sorted((call["size"], call["bytes"]) for call in run.calls) == \
        sorted((len(members), count * len(members)**2) for count, members in told.items())
    for call in [call for call in run.calls if call["size"] > 1][-6:]:
        assert_members(run.show(call["id"]), told)


@pytest.mark.parametrize("options", [[], ["--checksums"]], ids=["plain", "checksums"])
def test_threads(mpi, tmp_path, options):
    run = Capture(mpi, tmp_path, 2, "comms threads", *options)
    expected = Counter({("barrier", 1, 0): 8})
    for size in (4, 8, 12, 16):
        for op in ("allgather", "iallgather"):
            expected.update({(op, 1, size): 2 * 500, (op, 2, 4 * size): 5})
        expected["ibcast", 2, 2 * size] = 1
    assert Counter((c["op"], c["size"], c["bytes"]) for c in run.calls if c["complete"]) == expected
    assert sorted(c["number"] for c in run.calls if c["op"] == "barrier") == \
        sorted([0, 1, 2, 3] * 2)
    if not options:
        assert len({(rank, id(thread)) for rank, thread, *_ in run.events()}) == 2 * 5


# Choosing what is recorded

@pytest.mark.parametrize("options, calls", [
    ([], None),
    (["--ops", "MPI_ISEND, irecv,Allreduce"], {"isend", "irecv"}),
    (["--ops", "mrecv,allreduce"], {"mrecv"}),
    (["--no-p2p"], set()),
], ids=["all", "some", "matched", "none"])
def test_point_to_point(mpi, tmp_path, options, calls):
    run = Capture(mpi, tmp_path, 2, "p2p messages", *options)
    found, opened, closed = Counter(), Counter(), Counter()
    for rank, _, record, event in run.events():
        if record in ("MpiSend", "MpiIsend", "MpiRecv", "MpiIrecv"):
            peer = event.receiver if "end" in record else event.sender
            assert ("(reversed)" in event.communicator.name, peer) == \
                ((False, 0) if event.msg_tag == 256 else (True, rank))
            assert event.msg_length == 4 * event.msg_tag
            found[rank, record[3:], event.msg_tag] += 1
        if record == "MpiRequestCancelled":
            found[rank, record[3:], 0] += 1
        if record in ("MpiIsend", "MpiIrecvRequest"):
            opened[rank, event.request_id] += 1
        if record in ("MpiIsendComplete", "MpiIrecv", "MpiRequestCancelled"):
            closed[rank, event.request_id] += 1
    assert found == Counter((rank, record, tag) for rank, lines in enumerate(run.truth)
                            for call, record, tag in lines if calls is None or call in calls)
    assert opened == closed and set(opened.values()) <= {1}
    assert {call["op"] for call in run.calls} == \
        ({"allreduce"} if calls else {"allreduce", "barrier"})


def test_a_window_of_calls(mpi, tmp_path):
    run = Capture(mpi, tmp_path, 2, "cases pauses", "--calls", "1-2,5")
    assert run.series("ibcast") == {1: 16, 2: 24, 5: 48}
    assert list(run.series("allreduce")) == [1, 2, 5] and not run.series("barrier")


@pytest.mark.parametrize("pausers", [0, 1], ids=["all ranks", "one rank"])
def test_pcontrol(mpi, tmp_path, pausers):
    run = Capture(mpi, tmp_path, 2, "cases pauses", env={"PAUSERS": pausers})
    for op, paused in ("ibcast", {3}), ("allreduce", {2, 3}), ("barrier", set()):
        numbers = range(1 if op == "barrier" else 6)
        assert run.series(op, "complete") == \
            {n: n not in paused for n in numbers if pausers or n not in paused}
    assert run.series("ibcast")[5] == 48
    # A viewer matches collectives by counting, so all members must have the same records.
    ends = Counter(rank for rank, _, record, _ in run.events() if record == "MpiCollectiveEnd")
    assert ends == {0: 5, 1: 5}


# check

def test_check_names_the_first_difference(mpi, tmp_path):
    runs = {fault: Capture(mpi, tmp_path / fault, 3, "cases faults", "--checksums",
                           env={"FAULT": fault}, checked=fault != "transit")
            for fault in ("none", "data", "size", "transit", "extra")}
    assert runs["transit"].verdict["faults"] == \
        ["world:iallgather:0: the block that rank 2 sent is not the one that rank 1 received"]
    bcast = next(call["id"] for call in runs["none"].calls if call["op"] == "bcast")
    for fault, difference in {
        "data": f"{bcast}: the block that rank 2 sends to rank 1 has other contents",
        "size": f"{bcast}: the block that rank 2 sends to rank 1 has 4 bytes, against 8",
        "transit": "world:iallgather:0: the block that rank 1 receives from rank 2 has other "
                   "contents",
        "extra": f"world:barrier:1: {runs['none'].trace}/traces.otf2 does not have it",
    }.items():
        verdict = query("check", runs["none"].trace, "--against", runs[fault].trace, status=1)
        assert verdict["faults"] == [f"the runs first differ at {difference}"]


def test_check_names_a_rank_that_one_run_lacks(tmp_path):
    whole = Capture(OPENMPI, tmp_path / "whole", 2, "cases pauses")
    paused = Capture(OPENMPI, tmp_path / "paused", 2, "cases pauses", env={"PAUSERS": 1})
    assert query("check", whole.trace, "--against", paused.trace, status=1)["faults"] == \
        ["the runs first differ at world:allreduce:2: only one run has rank 1's part on record"]
