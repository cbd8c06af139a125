"""`messages`, and the messages and one-sided transfers in `hosts`, against modelled runs."""
import base64
import csv
import json
import random
import re
import zlib
from collections import Counter
from dataclasses import dataclass

import pytest

from support import forge, reference as ref
from support.agree import agree, agree_by
from support.foreign import Archive
from support.forge import Comm, Handle, Mark, Run, square
from support.harness import OPENMPI, collscope, message, query, run, shared

SEND_SITE, RECV_SITE, WAIT_SITE = 0, 1, 2


@dataclass
class Sent:
    """What is true of one message. A call is its operation and site."""
    sender: int
    receiver: int
    bytes: int
    comm: Comm
    start: int
    calls: tuple  # of the send and the receive
    waiters: tuple
    late_receiver: int
    late_sender: int

    def involves(self, test):
        waits = self.late_receiver, self.late_sender
        return any(test(*call) for call in self.calls) or \
            any(wait and test(*call) for wait, call in zip(waits, self.waiters))


def exchange(truth, comm, members, size, lead, blocking=True):
    """Adds a message whose receive is posted `lead` ns before its send, or after it if that is
    negative. The earlier end waits for the later one."""
    starts = [truth.now + 1000 + max(lead, 0), truth.now + 1000 + max(-lead, 0)]
    over, request = max(starts) + 500, len(truth.events) + 1
    ops = ("ssend", "recv") if blocking else ("issend", "irecv")
    calls, waiters, waits = tuple(zip(ops, (SEND_SITE, RECV_SITE))), [], []
    for end, (op, site) in enumerate(calls):
        rank, start = comm.ranks[members[end]], starts[end]
        peer = members[1 - end] - comm.peers(members[end])[0]
        if blocking:
            truth.event(rank, op, start, over,
                        Mark((forge.SEND, forge.RECV)[end], comm, peer, size), site=site)
        else:
            first, last = ((forge.ISEND, forge.ISEND_DONE), (forge.IRECV_POSTED, forge.IRECV))[end]
            truth.event(rank, op, start, start + 10,
                        Mark(first, comm, peer, size, request=request), site=site)
            start += 20
            truth.event(rank, "wait", start, over, Mark(last, comm, peer, size, request=request),
                        site=WAIT_SITE)
        waiters.append((op, site) if blocking else ("wait", WAIT_SITE))
        waits.append(max(starts[1 - end] - start, 0))
    return Sent(*(comm.ranks[member] for member in members), size, comm, starts[0], calls,
                tuple(waiters), *waits)


@pytest.fixture(scope="module")
def modelled(tmp_path_factory):
    rng, truth, sent = random.Random(1), Run(7), []
    truth.comms += [Comm("c1", [5, 1, 3], name="odd"), Comm("c2", [6, 0], [2, 4, 1], "bridge")]
    for _ in range(400):
        comm = rng.choice(truth.comms)
        sender = rng.randrange(len(comm.ranks))
        receiver = rng.choice([member for member in comm.peers(sender) if member != sender])
        sent.append(exchange(truth, comm, (sender, receiver), rng.randrange(2 ** rng.randrange(34)),
                             rng.randrange(-9000, 9000), rng.random() < 0.5))
    return truth, sent, truth.write(tmp_path_factory.mktemp("modelled"))


def filters(sent):
    start, end = sent[100].start, sent[300].start
    return {
        "none": ([], lambda m: True),
        "op": (["--op", "irecv"], lambda m: m.involves(lambda op, _: op == "irecv")),
        "site": (["--site", "io.c:30"], lambda m: m.involves(lambda _, site: site == WAIT_SITE)),
        "comm": (["--comm", "odd,c2"], lambda m: m.comm.id != "world"),
        "rank": (["--rank", "1,3"], lambda m: {m.sender, m.receiver} & {1, 3}),
        "time": (["--time", f"{start / 1e9:.9f}-{end / 1e9:.9f}"],
                 lambda m: start <= m.start <= end),
        "several": (["--op", "ssend", "--site", "solver.c", "--comm", "world"],
                    lambda m: m.calls[0][0] == "ssend" and m.comm.id == "world")}


def sums(sent):
    late = [sum(m.late_sender for m in sent) / 1e9, sum(m.late_receiver for m in sent) / 1e9]
    return {"count": len(sent), "bytes": sum(m.bytes for m in sent), "wait_s": sum(late),
            "late_sender_s": late[0], "late_receiver_s": late[1], "unmatched_sends": 0,
            "unmatched_receives": 0}


def by_site(truth, sent):
    sites = {}
    for m in sent:
        for call, role in zip(m.calls, ("sent", "received")):
            sites.setdefault(call, Counter()).update({f"{role}_count": 1, f"{role}_bytes": m.bytes})
        for call, key, wait in zip(m.waiters, ("late_receiver_s", "late_sender_s"),
                                   (m.late_receiver, m.late_sender)):
            if wait:
                sites.setdefault(call, Counter()).update({key: wait / 1e9, "wait_s": wait / 1e9})
    return {(op, "%s (%s:%d)" % truth.sites[site]): {key: row[key] for key in (
        "sent_count", "sent_bytes", "received_count", "received_bytes", "wait_s", "late_sender_s",
        "late_receiver_s")} for (op, site), row in sites.items()}


@pytest.mark.parametrize("name", ["none", "op", "site", "comm", "rank", "time", "several"])
def test_messages_under_each_filter(modelled, name):
    truth, sent, trace = modelled
    words, takes = filters(sent)[name]
    sent = list(filter(takes, sent))
    assert len(sent) > 20
    got = query("messages", trace, *words)
    bins = ref.group(sent, lambda m: m.bytes.bit_length())
    agree(got, {**sums(sent), "recorded": True, "bins": [
        {"from": 2 ** bits // 2, "to": 2 ** bits, "messages": len(bins.get(bits, [])),
         "bytes": sum(m.bytes for m in bins.get(bits, []))} for bits in range(max(bins) + 1)]})
    agree_by(lambda row: (row["from"], row["to"]), got["pairs"], {
        pair: sums(some) for pair, some in
        ref.group(sent, lambda m: (m.sender, m.receiver)).items()})
    agree_by(lambda row: (row["op"], row["site"]), got["sites"], by_site(truth, sent))
    for table in "pairs", "sites":
        waits = [row["wait_s"] for row in got[table]]
        assert waits == sorted(waits, reverse=True)


def test_text_and_csv(tmp_path):
    truth = Run(3)
    exchange(truth, truth.world, (2, 0), 4096, 3_000_000)
    exchange(truth, truth.world, (0, 1), 100, -2000)
    text = collscope("messages", truth.write(tmp_path), "--limit", 1).stdout
    for line in (r"late senders +3\.00 ms", r"late receivers +2\.00 us", r"0 +0 B +100 B +0 B",
                 r"2 +0 +1 +4\.00 KiB +3\.00 ms +0 ns", r"\.\.\. 1 more pair with --limit 0",
                 r"recv +0 B +4\.10 KiB +3\.00 ms +0 ns +exchange \(halo.c:20\)"):
        assert re.search(line + "$", text, re.M), (line, text)
    rows = csv.DictReader(collscope("messages", tmp_path, "--csv").stdout.splitlines())
    assert [(row["from"], row["to"], row["bytes"], float(row["wait_s"])) for row in rows] == \
        [("2", "0", "4096", 0.003), ("0", "1", "100", 2e-6)]


@pytest.mark.parametrize("option", ["--calls=0", "--pattern=N->N"])
def test_filters_for_collectives_are_refused(modelled, option):
    assert option.split("=")[0] in message(collscope("messages", modelled[2], option, status=2))


def test_a_filter_that_leaves_nothing_says_so(modelled):
    agree(query("messages", modelled[2], "--op", "bsend"), {"no_call_matches": True, "pairs": []})


@pytest.mark.parametrize("properties, count", [
    ({}, None), ({"POINT_TO_POINT": "true"}, 0),
    ({"POINT_TO_POINT": "true", "OPS": "barrier"}, None)])
def test_messages_that_were_not_recorded_are_unknown(tmp_path, properties, count):
    truth = Run(2)
    truth.properties = properties
    truth.step(op="barrier")
    agree(query("messages", truth.write(tmp_path)), {
        "recorded": count == 0, "pairs": [],
        **dict.fromkeys(("count", "bytes", "wait_s", "unmatched_sends"), count)})
    for command in "messages", "hosts":
        assert ("no record of point-to-point" in collscope(command, tmp_path).stdout) == \
            (count is None)


def test_unmatched_messages_are_counted_and_blame_nobody(tmp_path):
    truth = Run(3)
    for members, lead in ((0, 1), 700), ((0, 2), -5000), ((2, 1), 5000):
        exchange(truth, truth.world, members, 64, lead)
    truth.ranks[2].absent = True
    got = query("messages", truth.write(tmp_path))
    agree(got, {"count": 3, "bytes": 192, "wait_s": 700e-9, "unmatched_sends": 1,
                "unmatched_receives": 1})
    agree_by(lambda row: (row["from"], row["to"]), got["pairs"], {
        (0, 1): {"count": 1, "wait_s": 700e-9, "unmatched_sends": 0},
        (0, 2): {"count": 1, "wait_s": None, "unmatched_sends": 1},
        (2, 1): {"count": 1, "wait_s": None, "unmatched_receives": 1}})
    assert "1 send and 1 receive" in collscope("messages", tmp_path).stdout


def test_two_unmatched_ends_of_a_message_count_once(tmp_path):
    """The ends' numbers differ, so it is unknown which receive took which send."""
    truth = Run(2)
    truth.properties = {"OPS": "ssend,recv"}
    for _ in range(3):
        exchange(truth, truth.world, (0, 1), 64, 700)
    truth.events.pop()
    agree(query("messages", truth.write(tmp_path)), {
        "count": 3, "bytes": 192, "wait_s": None, "unmatched_sends": 3, "unmatched_receives": 2})
    assert query("hosts", tmp_path)["ranks"][1]["received_bytes"] == 192


def test_messages_of_several_pages_on_several_processes(tmp_path):
    truth = Run(2)
    truth.messages = [(k % 2, 1 - k % 2, 2 ** 40 + k, 1000 * (k + 1)) for k in range(30_000)]
    truth.now = truth.messages[-1][3] + 1000
    OPENMPI.run(2, OPENMPI.collscope, "analyze", truth.write(tmp_path))
    for words, some in ([], truth.messages), (["--time", "0.001-0.029"], truth.messages[999:29000]):
        agree(query("messages", tmp_path, *words),
              {"count": len(some), "bytes": sum(size for _, _, size, _ in some)})


def test_hosts_count_collectives_messages_and_transfers(tmp_path):
    truth = Run(8)
    truth.comms.append(Comm("c1", [7, 0, 2]))
    truth.handles.append(window := Handle(truth.comms[1]))
    truth.step(square(8, lambda i, j: (i, j) == (0, 4)))
    for members, size in ((0, 1), 10), ((0, 2), 200), ((5, 0), 3000):
        exchange(truth, truth.world, members, size, 100)
    for rank, op, kind, peer, size in [(0, "put", forge.PUT, 0, 40_000),
                                       (2, "get", forge.GET, 0, 500_000),
                                       (2, "accumulate", forge.ACCUMULATE, 2, 6_000_000)]:
        truth.event(rank, op, truth.now + 10, truth.now + 20,
                    Mark(kind, peer=peer, bytes=size, handle=window))
    got = query("hosts", truth.write(tmp_path))
    assert got["matrix"] == [[6_000_210, 40_001], [503_000, 0]]
    assert [row["bytes"] for row in got["traffic"].values()] == [6_000_000, 10, 200, 543_001]
    assert [(row["sent_bytes"], row["received_bytes"]) for row in got["ranks"]] == [
        (40_211, 3000), (0, 10), (6_000_000, 6_500_200), (0, 0), (0, 1), (3000, 0), (0, 0),
        (500_000, 40_000)]
    for words, network in [(["--op", "get,recv"], 503_000), (["--calls", "0"], 1),
                           (["--rank", "0"], 40_001), (["--comm", "c1"], 540_000)]:
        assert query("hosts", tmp_path, *words)["traffic"]["network"]["bytes"] == network
    assert query("messages", tmp_path)["bytes"] == 3210
    collscope("report", tmp_path, "-o", tmp_path / "report.html")
    [packed] = re.findall(r'\["hosts", {}, "(.*?)"', (tmp_path / "report.html").read_text())
    assert json.loads(zlib.decompress(base64.b64decode(packed))) == got


def test_a_real_halo_exchange_on_two_hosts(tmp_path):
    steps, size = 5, 100_000
    OPENMPI.run_on_hosts(2, 2, OPENMPI.collscope, "run", "-o", tmp_path / "T",
                         OPENMPI.program("ring_halo"), steps, size)
    agree_by(lambda row: (row["from"], row["to"]), query("messages", tmp_path / "T")["pairs"], {
        (rank, (rank + way) % 4): {"count": steps, "bytes": steps * size, "unmatched_sends": 0}
        for rank in range(4) for way in (1, -1)})
    assert query("hosts", tmp_path / "T")["matrix"] == [[2 * steps * size] * 2] * 2


def test_another_tools_archive(tmp_path):
    archive = Archive({"mapped", "sparse", "inter", "global"}, steps=60)
    expected = Counter()
    for (sender, receiver, size), count in archive.messages.items():
        expected[sender, receiver] += size * count
    got = query("messages", archive.write(tmp_path))
    assert {(row["from"], row["to"]): row["bytes"] for row in got["pairs"]} == expected != {}
    agree(got, {"count": archive.messages.total(), "unmatched_sends": 0, "unmatched_receives": 0})
    assert query("hosts", tmp_path)["matrix"] is None  # the collectives' peers are unknown
    assert sum(map(sum, query("hosts", tmp_path, "--op", "send")["matrix"])) == expected.total()


@pytest.mark.parametrize("name", ["pipit-ping-pong", "tracer-stencil-32"])
def test_archives_of_score_p(tmp_path, name):
    run("cp", "-r", "--no-preserve=mode", shared(f"data/otf2/{name}"), tmp_path / "T")
    expected = Counter()
    for sender, receiver, size in re.findall(
            r"^MPI_I?SEND +(\d+) .*Receiver: (\d+) .*Length: (\d+)",
            run("otf2-print", tmp_path / "T/traces.otf2").stdout, re.M):
        expected[int(sender), int(receiver)] += int(size)
    got = query("messages", tmp_path / "T")
    assert {(row["from"], row["to"]): row["bytes"] for row in got["pairs"]} == expected != {}
    assert got["wait_s"] > 0 == got["unmatched_sends"] == got["unmatched_receives"]
