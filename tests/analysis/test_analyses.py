"""Every report against support/reference.py, over seeded random runs and under each filter."""
import random
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from support import reference as ref
from support.agree import agree, agree_by
from support.forge import Call, Comm, Run, random_run, square
from support.harness import collscope, query

RUNS = [(1, 5, 150), (2, 12, 120), (3, 40, 60)]  # seed, ranks, steps
FILTERS = ["none", "op", "comm", "calls", "time", "rank", "site", "class", "pattern", "several"]
MEASURES = ("lateness", "wait", "transfer", "bandwidth")


def ratio(part, whole):
    return part / whole if whole else None


def expand(call_ids):
    """The ids in "world:alltoallv:0-2,7 c1:bcast:0"."""
    return {f"{word.rpartition(':')[0]}:{number}" for word in call_ids.split()
            for first, last in re.findall(r"(\d+)-?(\d*)", word.rpartition(":")[2])
            for number in range(int(first), int(last or first) + 1)}


def total_bytes(calls):
    return sum(sum(ref.messages(call)) for call in calls)


def site_text(truth, site):
    return "%s (%s:%d)" % truth.sites[site]


@pytest.fixture(scope="module", params=RUNS, ids=lambda run: f"{run[1]}-ranks")
def forged(request, tmp_path_factory):
    truth = random_run(*request.param)
    return truth, truth.write(tmp_path_factory.mktemp("forged"))


@pytest.fixture(scope="module", params=FILTERS)
def view(request, forged):
    """A run under one filter: the calls and ranks that pass, and a way to ask about them."""
    truth, trace = forged
    model = next(call for call in truth.calls if ref.class_and_label(call)[0] == "N->M")
    start, end = max(truth.calls[10].exit), min(truth.calls[50].entry)
    ranks = {1, 3, 4} if request.param == "rank" else set(truth.world.ranks)
    words, takes = {
        "none": ([], lambda call: True),
        "op": (["--op", "MPI_Alltoallv,ialltoallv,reduce"],
               lambda call: call.op in ("alltoallv", "ialltoallv", "reduce")),
        "comm": (["--comm", "rows,c3"], lambda call: call.comm.id in ("c1", "c3")),
        "calls": (["--calls", "0-1,4095-4099"],
                  lambda call: call.number < 2 or 4095 <= call.number <= 4099),
        "time": (["--time", f"{start / 1e9:.9f}-{end / 1e9:.9f}"],
                 lambda call: min(call.entry) <= end and max(call.exit) >= start),
        "rank": (["--rank", "1,3-4"], lambda call: ranks & set(call.comm.ranks)),
        "site": (["--site", "halo.c:20"], lambda call: 1 in call.sites),
        "class": (["--pattern", "N->M,1->N"],
                  lambda call: ref.class_and_label(call)[0] in ("N->M", "1->N")),
        "pattern": (["--pattern", query("show", trace, model.id, "--no-matrix")["pattern"]],
                    lambda call: ref.pattern(call) == ref.pattern(model)),
        "several": (["--comm", "world", "--op", "alltoallv", "--time", f"{start / 1e9:.9f}-"],
                    lambda call: call.id.startswith("world:alltoallv:")
                    and max(call.exit) >= start),
    }[request.param]
    calls = [call for call in truth.calls if takes(call)]
    assert calls
    return SimpleNamespace(
        truth=truth, calls=calls, ranks=ranks, filter=request.param,
        messages=[message for message in truth.messages if request.param in ("none", "rank")
                  or request.param == "time" and start <= message[3] <= end],
        ask=lambda command, *more: query(command, trace, *more, *words),
        members=lambda call: [m for m in ref.members(call) if call.comm.ranks[m] in ranks])


def sums(calls, *names):
    return {"calls": len(calls), "bytes": total_bytes(calls),
            **ref.times(ref.all_parts(calls), *names)}


def extremes(sizes):
    return {"mean_bytes": ratio(sum(sizes), len(sizes)), "min_bytes": min(sizes, default=None),
            "max_bytes": max(sizes, default=None)}


def test_the_random_runs_have_every_case():
    calls = [call for run in RUNS for call in random_run(*run).calls]
    classes, labels = map(set, zip(*map(ref.class_and_label, calls)))
    assert classes == {"none", "empty", "self", "1->1", "1->N", "N->1", "N->N", "N->M"}
    assert labels == {None, "uniform", "shift", "permutation", "block", "few-to-many",
                      "many-to-few", "banded", "sparse", "dense"}
    assert all(ref.times(ref.all_parts(calls)).values())
    assert {call.completed_with for call in calls if call.begin} == {1, 2, 3}


def test_analyze(view):
    got, calls = view.ask("analyze"), view.calls
    sizes = [size for call in calls for size in ref.messages(call)]
    agree(got, {"ranks": len(view.truth.ranks), "hosts": len(view.truth.hosts), "complete": True,
                "duration_s": (view.truth.now + 20) / 1e9, **sums(calls),
                "messages": {"count": len(sizes), "nonzero": sum(map(bool, sizes)),
                             "total_bytes": sum(sizes), **extremes(sizes)}})
    agree_by(lambda row: row["op"], [{"op": op, **row} for op, row in got["operations"].items()], {
        op: {**sums(some, "time", "wait", "transfer"),
             **extremes([size for call in some for size in ref.messages(call)]),
             "reduced_bytes": sum(ref.reduced(c, m) for c in some for m in ref.members(c))}
        for op, some in ref.group(calls, lambda call: call.op).items()})
    agree_by(lambda row: row["id"], got["communicators"], {
        comm: {"size": len(some[0].entry), "name": some[0].comm.name, **sums(some, "time", "wait")}
        for comm, some in ref.group(calls, lambda call: call.comm.id).items()})
    agree_by(lambda row: row["class"], got["classes"], {
        name: sums(some, "time") for name, some in
        ref.group(calls, lambda call: ref.class_and_label(call)[0]).items() if name != "none"})
    caused, last = +ref.caused(calls), ref.times_last(calls)
    agree(got["late_ranks"], [
        {"rank": rank, "caused_wait_s": caused[rank] / 1e9, "times_last": last[rank]}
        for rank in sorted(caused, key=lambda rank: (-caused[rank], rank))])


def listed(call):
    parts = ref.parts(call)
    return {"comm": call.comm.id, "op": call.op, "number": call.number, "size": len(parts),
            "start_s": min(call.entry) / 1e9, "bytes": total_bytes([call]), "complete": True,
            "duration_s": (max(call.exit) - min(call.entry)) / 1e9,
            "reduced_bytes": sum(ref.reduced(call, m) for m in ref.members(call)),
            **dict(zip(("class", "label"), ref.class_and_label(call))),
            **ref.times(parts, "time", "wait", "transfer")}


def call_bandwidth(call):
    return ref.bandwidth(*(sum(getattr(part, name) for part in ref.parts(call))
                           for name in ("away", "transfer")))


def test_calls(view):
    agree(view.ask("calls"), {"total": len(view.calls), "calls": [
        {"id": call.id, **listed(call), "last_rank": ref.last_rank(call),
         "lateness_s": (max(call.entry) - min(call.entry)) / 1e9, "bandwidth": call_bandwidth(call),
         "site": site_text(view.truth, call.sites[0])}
        for call in sorted(view.calls, key=lambda call: min(call.entry))]})


@pytest.mark.parametrize("key", ["start", "time", "wait", "lateness", "duration"])
def test_sorting_and_paging(forged, key):
    def values(*words):
        return [call[f"{key}_s"] for call in query("calls", forged[1], *words)["calls"]]

    ordered = sorted(values(), reverse=key != "start")
    assert values("--sort", key, "--skip", 3, "--limit", 5) == ordered[3:8]
    assert values("--sort", key, "--reverse", "--limit", 5) == ordered[::-1][:5]


def test_show(forged):
    truth, trace = forged
    for call in truth.calls[::3]:
        agree(query("show", trace, call.id), {
            **listed(call), **ref.times(ref.parts(call)), "root": call.root,
            "send_bytes": call.matrix,
            "recv_bytes": call.matrix and [list(column) for column in zip(*call.matrix)],
            "ranks": [{"rank": part.rank, "waited_for": part.culprit, "bandwidth": part.bandwidth,
                       **ref.times([part], "lateness", *ref.TIMES),
                       "entry_s": call.entry[m] / 1e9, "exit_s": call.exit[m] / 1e9,
                       "sent_bytes": call.matrix and ref.sent(call, m),
                       "received_bytes": call.matrix and ref.received(call, m),
                       "recv_bandwidth": call.matrix and ref.bandwidth(
                           ref.timed(call, ref.received(call, m) - call.matrix[m][m]),
                           part.transfer),
                       "site": site_text(truth, call.sites[m])}
                      for m, part in enumerate(ref.parts(call))]}, call.id)


def test_patterns(view):
    got = view.ask("patterns")
    expected = {}
    for (op, size, name, *histograms), calls in ref.group(view.calls, ref.pattern).items():
        labels = {ref.class_and_label(call)[1] for call in calls}
        sizes = [size for call in calls for size in ref.messages(call)] or \
            [call.payload for call in calls for m in ref.members(call) if call.contributes(m)]
        expected[frozenset(call.id for call in calls)] = {
            "op": op, "size": size, "class": name, **sums(calls, "time", "wait"),
            "label": labels.pop() if len(labels) == 1 else None,
            "byte_share": ratio(total_bytes(calls), total_bytes(view.calls)),
            "bins": [{"from": 2 ** bits // 2, "to": 2 ** bits, "messages": count} for bits, count
                     in sorted(Counter(size.bit_length() for size in sizes).items())],
            **{key: [{"peers": peers, "ranks": ranks} for peers, ranks in histogram]
               for key, histogram in zip(("send_peers", "recv_peers"), histograms)}}
    agree_by(lambda row: frozenset(expand(row["call_ids"])), got["patterns"], expected)
    ids = {call: row["id"] for row in got["patterns"] for call in expand(row["call_ids"])}
    agree_by(lambda row: (row["comm"], row["pattern"]), got["by_communicator"], {
        key: sums(calls, "time") for key, calls in
        ref.group(view.calls, lambda call: (call.comm.id, ids[call.id])).items()})


def test_patterns_say_where_communicators_differ(tmp_path):
    truth = Run(6)
    truth.comms += [Comm(f"c{i}", [2 * i, 2 * i + 1]) for i in range(3)]
    for comm, back in zip(truth.comms[1:], (8, 16, 0)):
        call = truth.step([[0, 8], [back, 0]])
        call.comm, call.number = comm, 0
    rows = query("patterns", truth.write(tmp_path))["communicators"]
    assert [(row["compared_with"], row["same"]) for row in rows] == \
        [(None, None), ("c0", True), ("c0", False)]
    assert query("show", tmp_path, "c2:alltoallv:0")["pattern"] in rows[2]["differences"]


@pytest.mark.parametrize("edges", [None, [1, 200, 1024, 2 ** 32]])
def test_bins(view, edges):
    threshold = 8 if edges else 200
    got = view.ask("bins", *["--edges", "1,200,1K,4GiB", "--threshold", 8] * bool(edges))
    by_call = [[size for m in view.members(call) for size in ref.row(call, m)]
               for call in view.calls]
    counts = Counter(size for sizes in by_call for size in sizes)
    sizes = list(counts.elements())
    reductions = [call.payload for call in view.calls for m in view.members(call)
                  if call.contributes(m)]
    edges = [0, *edges, None] if edges else \
        [2 ** bits // 2 for bits in range(max(sizes + reductions).bit_length() + 2)]
    spans = [range(low, high or 2 ** 63) for low, high in zip(edges, edges[1:])]

    def histogram(key, values):
        return [{key: value, "calls": calls} for value, calls in sorted(Counter(values).items())]

    agree(got, {
        "calls": len(view.calls), "messages": len(sizes), "total_bytes": sum(sizes),
        **extremes(sizes), "min_nonzero_bytes": min(filter(None, sizes), default=None),
        "sparsity": ratio(counts[0], len(sizes)), "small": sum(s <= threshold for s in sizes),
        "small_nonzero": sum(0 < s <= threshold for s in sizes),
        "large": sum(s > threshold for s in sizes),
        "bins": [{"from": span.start, "to": to, "reductions": sum(s in span for s in reductions),
                  "messages": sum(n for s, n in counts.items() if s in span),
                  "bytes": sum(n * s for s, n in counts.items() if s in span)}
                 for span, to in zip(spans, edges[1:])],
        "datatypes": histogram("size", (call.type_size for call in view.calls if any(
            any(call.sides(m)) for m in view.members(call)))),
        "communicator_sizes": histogram("size", (len(call.entry) for call in view.calls)),
        "zeros_per_call": histogram("zeros", (some.count(0) for some in by_call if some)),
        "min_per_call": histogram("bytes", (min(some) for some in by_call if some)),
        "min_nonzero_per_call": histogram("bytes", (min(filter(None, some))
                                                    for some in by_call if any(some))),
        "max_per_call": histogram("bytes", (max(some) for some in by_call if some))})


def near_percentile(measure, samples, percent):
    value = ref.percentile(samples, percent)
    unit = 1 if measure == "bandwidth" else 1e-9
    # The buckets end at 2^42, which only the bandwidth of these made-up runs passes.
    return value and pytest.approx(min(value, 2 ** 42) * unit, rel=0.0626, abs=unit)


def test_timing(view):
    got, calls = view.ask("timing", "--limit", 4), view.calls
    parts, caused, last = ref.all_parts(calls), ref.caused(calls), ref.times_last(calls)
    agree(got, {"calls": len(calls), **ref.times(parts)})
    by_rank, expected = ref.group(parts, lambda part: part.rank), {}
    for rank in view.ranks:
        own = by_rank.get(rank, [])
        moving = [part for part in own if part.bandwidth]
        expected[rank] = {
            "calls": len(own), "caused_wait_s": caused[rank] / 1e9, "times_last": last[rank],
            **ref.times(own, "lateness", *ref.TIMES),
            "bandwidth": ref.bandwidth(sum(p.away for p in moving),
                                       sum(p.transfer for p in moving)),
            **{f"{measure}_p{percent}" + "_s" * (measure != "bandwidth"):
               near_percentile(measure, [getattr(part, measure) for part in own], percent)
               for measure in MEASURES for percent in (50, 90, 99)}}
    agree_by(lambda row: row["rank"], got["ranks"], expected)
    samples = {(measure, "rank and call"): [getattr(part, measure) for part in parts]
               for measure in MEASURES}
    for measure, fold in ("lateness", max), ("wait", sum), ("transfer", sum):
        samples[measure, "call"] = [fold(getattr(part, measure) for part in ref.parts(call))
                                    for call in calls]
    samples["bandwidth", "call"] = list(map(call_bandwidth, calls))
    agree_by(lambda row: (row["measure"], row["per"]), got["percentiles"], {
        key: {f"p{percent}": near_percentile(key[0], values, percent) for percent in (50, 90, 99)}
        for key, values in samples.items()})
    agree_by(lambda row: row["host"], got["hosts"], {
        view.truth.hosts[host]: {"caused_wait_s": sum(caused[rank] for rank in ranks) / 1e9}
        for host, ranks in
        ref.group(view.truth.world.ranks, lambda rank: view.truth.ranks[rank].host).items()})
    agree([call["wait_s"] for call in got["imbalanced_calls"]],
          sorted((listed(call)["wait_s"] for call in calls), reverse=True)[:4])


def test_one_call_can_stand_for_a_filter(forged):
    truth, trace = forged
    call = max(truth.calls, key=lambda call: len(set(ref.messages(call))))
    agree(query("bins", trace, call.id), {"calls": 1, **extremes(ref.messages(call))})
    agree(query("timing", trace, call.id), {"calls": 1, **ref.times(ref.parts(call))})


def test_compare(view):
    references = view.truth.calls[5:45]
    groups = view.ask("compare", *(call.id for call in references))["groups"]
    assert {(row["reference"], row["relation"], call) for row in groups
            for call in expand(row["call_ids"])} == \
        {(one.id, ref.relation(one, other), other.id)
         for one in references for other in view.calls if other is not one}
    assert all(row["calls"] == len(expand(row["call_ids"])) for row in groups)


def test_two_calls_cell_by_cell(forged):
    truth, trace = forged
    calls = [call for call in truth.calls if call.comm is truth.world and call.matrix][:8]
    for one, other in zip(calls, calls[1:]):
        cells = [{"from": i, "to": j, "first_bytes": one.matrix[i][j],
                  "second_bytes": other.matrix[i][j]} for i in ref.members(one)
                 for j in ref.members(one) if one.matrix[i][j] != other.matrix[i][j]]
        agree(query("compare", trace, one.id, other.id),
              {"cells": cells, "differing_cells": len(cells), "relation": ref.relation(one, other)})


def test_hosts(view):
    truth = view.truth
    sent, received, between, distances = Counter(), Counter(), Counter(), Counter()
    for call in filter(lambda call: call.matrix, view.calls):
        for member in view.members(call):
            sender = call.comm.ranks[member]
            received[sender] += ref.received(call, member)
            for receiver, size in zip(call.comm.ranks, call.matrix[member]):
                sent[sender] += size
                between[truth.ranks[sender].host, truth.ranks[receiver].host] += size
                distances[ref.distance(truth, sender, receiver)] += size
    for sender, receiver, size, _ in view.messages:
        received[receiver] += size * (receiver in view.ranks)
        if sender in view.ranks:
            sent[sender] += size
            between[truth.ranks[sender].host, truth.ranks[receiver].host] += size
            distances[ref.distance(truth, sender, receiver)] += size
    matrix = square(len(truth.hosts), lambda i, j: between[i, j])
    chosen = {truth.ranks[rank].host for rank in view.ranks}
    agree(view.ask("hosts"), {
        "ranks": [{"rank": i, "host": truth.hosts[truth.ranks[i].host], "pid": 1000 + i,
                   "cores": truth.ranks[i].cores, "binding": "bound", "sent_bytes": sent[i],
                   "received_bytes": received[i]} for i in sorted(view.ranks)],
        "hosts": [{"host": host, "sent_bytes": sum(matrix[i]), "received_bytes":
                   sum(size for rank, size in received.items() if truth.ranks[rank].host == i)}
                  if i in chosen else {"host": host, "sent_bytes": None, "received_bytes": None}
                  for i, host in enumerate(truth.hosts)],
        "matrix": [row if i in chosen else None for i, row in enumerate(matrix)],
        "unbound_ranks": [], "ranks_sharing_a_core": [],
        "traffic": {name: {"bytes": distances[name]}
                    for name in ("same_rank", "same_numa_node", "same_host", "network")}})


def test_traffic_of_unknown_hosts_is_unknown(tmp_path):
    truth = Run(2)
    truth.hosts = ["unknown"]
    truth.step([[1, 2], [4, 8]])
    assert query("analyze", truth.write(tmp_path))["hosts"] is None
    assert [row["bytes"] for row in query("hosts", tmp_path)["traffic"].values()] == \
        [9, None, None, None]


def test_sites(view):
    shares = [(call, m) for call in view.calls for m in view.members(call)
              if view.filter != "site" or call.sites[m] == 1]
    rows = [row for row in view.ask("sites")["sites"] if row["collective"]]
    agree_by(lambda row: (row["op"], row["site"]), rows, {
        (op, site_text(view.truth, site)): {
            "calls": len({call for call, _ in some}),
            "bytes": sum(ref.sent(*share) for share in some),
            "reduced_bytes": sum(ref.reduced(*share) for share in some),
            **ref.times([ref.parts(call)[m] for call, m in some], "time", "wait")}
        for (op, site), some in
        ref.group(shares, lambda share: (share[0].op, share[0].sites[share[1]])).items()})


def test_timeline(view):
    events = view.ask("timeline")["events"]
    order = [(event["start_s"], event["rank"]) for event in events]
    assert order == sorted(order)
    if view.filter in ("time", "several"):  # these go by each rank's own call
        assert {event["call"] for event in events} - {None} <= {call.id for call in view.calls}
        return
    expected = {}
    for call in view.calls:
        for m in view.members(call):
            size = ref.sent(call, m) if call.matrix else ref.reduced(call, m)
            gets = sum(size for _, size in call.sides(m)[1])
            if view.filter != "site" or call.sites[m] == 1:
                expected[call.id, call.comm.ranks[m]] = {
                    "function": "MPI_" + call.op.capitalize(), "start_s": call.entry[m] / 1e9,
                    "duration_s": (10 if call.begin else call.exit[m] - call.entry[m]) / 1e9,
                    "bytes": size or gets, "sent_bytes": size, "received_bytes": gets,
                    "caller": site_text(view.truth, call.sites[m])}
    agree_by(lambda event: (event["call"], event["rank"]),
             [event for event in events if event["call"]], expected)
    if view.filter == "none":
        keys = ("function", "rank", "peer", "bytes", "sent_bytes", "received_bytes")
        assert Counter(tuple(map(event.get, keys)) for event in events
                       if event["function"] in ("MPI_Send", "MPI_Recv")) == \
            Counter(event for a, b, size, _ in view.truth.messages for event in
                    (("MPI_Send", a, b, size, size, 0), ("MPI_Recv", b, a, size, 0, size)))


def test_check_accepts_a_sound_run(forged):
    agree(query("check", forged[1]), {"ok": True, "calls": len(forged[0].calls), "faults": []})


@pytest.mark.parametrize("seed", range(3))
def test_culprits_among_long_runs_of_partners(tmp_path, seed):
    """Most who enter just before a rank leaves are not its partners: they are higher ranks in a
    scan, or of its own group in a barrier between two groups."""
    rng, size = random.Random(seed), (300, 512, 777)[seed]
    truth = Run(size)
    truth.comms.append(Comm("c1", list(range(size // 2)), list(range(size // 2, size))))
    for comm, op in (truth.world, "scan"), (truth.world, "exscan"), (truth.comms[1], "barrier"):
        rising = [rank + rng.randrange(20) for rank in range(size)]
        third_late = [rng.randrange(size) if rng.random() < 0.1 else size * (3 * rank > 2 * size)
                      for rank in range(size)]
        for delays in rising, third_late:
            entry = [truth.now + 100 + delay for delay in delays]
            truth.add(Call(comm, op, entry, [time + rng.randrange(1, 2 * size) for time in entry],
                           payload=8 * (op != "barrier")))
    truth.write(tmp_path)
    for call in truth.calls:
        agree(query("show", tmp_path, call.id, "--no-matrix")["ranks"],
              [{"waited_for": part.culprit, **ref.times([part], *ref.TIMES)}
               for part in ref.parts(call)], call.id)


def test_an_overlapped_call_does_not_inflate_bandwidth(tmp_path):
    truth, matrix = Run(2), [[0, 1_000_000], [1_000_000, 0]]
    truth.step(matrix, transfer=1_000_000)
    # The data moves during a second of computing, so MPI_Wait returns after 100 ns.
    start = truth.now + 1000
    truth.add(Call(truth.world, "ialltoallv", [start] * 2, [start + 10 ** 9 + 100] * 2, matrix,
                   begin=[start + 10 ** 9] * 2))
    truth.write(tmp_path)
    assert [call["bandwidth"] for call in query("calls", tmp_path)["calls"]] == [10 ** 9, None]
    assert [rank["bandwidth"] for rank in query("timing", tmp_path)["ranks"]] == [10 ** 9] * 2
    agree(query("show", tmp_path, "world:ialltoallv:0")["ranks"],
          [{"bandwidth": None, "recv_bandwidth": None}] * 2)
    assert "per rank" in collscope("analyze", tmp_path).stdout
    assert "per rank" not in collscope("analyze", tmp_path, "--op", "ialltoallv").stdout


@pytest.mark.parametrize("op, cell, count, empty", [
    ("bcast", lambda i, j: 8 * (i == 1), 4, 0),
    ("gatherv", lambda i, j: 8 * (j == 1 and i > 0), 4, 1),
    ("neighbor_alltoallv", lambda i, j: 8 * (j == (i + 1) % 4), 5, 1),
    ("alltoallv", lambda i, j: 8 * (i == 1), 16, 12)])
def test_messages_are_the_cells_that_the_operation_can_use(tmp_path, op, cell, count, empty):
    truth = Run(4)
    for _ in range(10):
        truth.step(square(4, cell), op, root=1 if op in ("bcast", "gatherv") else None,
                   idle_edges=[(0, 1), (0, 2)] if op == "neighbor_alltoallv" else ())
    sizes = {"mean_bytes": 8 * (count - empty) / count, "min_bytes": 0 if empty else 8}
    agree(query("analyze", truth.write(tmp_path))["messages"], {"count": 10 * count, **sizes})
    for words in [], ["--rank", "0-3"]:  # from the stored bins, and from the matrices
        agree(query("bins", tmp_path, *words),
              {"messages": 10 * count, "sparsity": empty / count, **sizes})


def test_a_call_without_messages_still_has_a_matrix(tmp_path):
    truth = Run(2)
    call = truth.step(square(2, lambda i, j: 0), "neighbor_alltoallv")
    assert query("bins", truth.write(tmp_path))["messages"] == 0
    assert query("show", tmp_path, call.id)["send_bytes"] == call.matrix
