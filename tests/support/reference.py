"""The definitions of doc/definitions.md, cell by cell and without shortcuts, over a forged run."""
from collections import Counter
from dataclasses import dataclass
from functools import cache
from math import ceil

TIMES = ("time", "wait", "overlap", "tool", "transfer")


def members(call):
    return range(len(call.comm.ranks))


def row(call, member):
    """A member's messages."""
    return [call.matrix[member][peer] for peer in call.comm.peers(member)
            if call.can_use(member, peer)] if call.matrix else []


@cache
def messages(call):
    return [size for member in members(call) for size in row(call, member)]


def sent(call, member):
    return sum(row(call, member))


def received(call, member):
    return sum(line[member] for line in call.matrix or [])


def away(call, member):
    return sent(call, member) - call.matrix[member][member] if call.matrix else 0


def reduced(call, member):
    return call.payload * call.contributes(member)


def nonzero(call):
    return {(i, j) for i in members(call) for j in members(call) if call.matrix[i][j]}


def label_of_n_to_m(call, links, pairs):
    size = len(members(call))
    senders, receivers = {i for i, _ in links}, {j for _, j in links}
    circle = [{i} | {j for j in range(size) if (i, j) in links} for i in range(size)]
    if len(senders) == len(receivers) == len(links):
        return "shift" if len({(j - i) % size for i, j in links}) == 1 else "permutation"
    rules = {"block": all(circle[i] == circle[j] for i, j in links),
             "few-to-many": len(receivers) >= 4 * len(senders),
             "many-to-few": len(senders) >= 4 * len(receivers),
             "banded": all(min((i - j) % size, (j - i) % size) <= size / 4 for i, j in links),
             "sparse": len(links) <= len(pairs) / 4,
             "dense": len(links) >= len(pairs) * 3 / 4}
    return next((label for label, fits in rules.items() if fits), None)


@cache
def class_and_label(call):
    if call.matrix is None:
        return "none", None
    pairs = {(i, j) for i in members(call) for j in call.comm.peers(i) if i != j}
    links = nonzero(call) & pairs
    if not links:
        return "self" if nonzero(call) else "empty", None
    if links == pairs:
        return "N->N", "uniform" if len(set(messages(call))) == 1 else "dense"
    senders, receivers = (len(set(ends)) for ends in zip(*links))
    if senders == 1:
        return "1->1" if receivers == 1 else "1->N", None
    return ("N->1", None) if receivers == 1 else ("N->M", label_of_n_to_m(call, links, pairs))


@cache
def pattern(call):
    """Operation, size, class, and the two histograms as sorted (peers, ranks)."""
    cells = nonzero(call) if call.matrix else ()
    histograms = [tuple(sorted(Counter(Counter(cell[end] for cell in cells).values()).items()))
                  for end in (0, 1)]
    return call.op, len(members(call)), class_and_label(call)[0], *histograms


def relation(one, other):
    if pattern(one)[:2] != pattern(other)[:2]:
        return "different"
    if one.matrix == other.matrix and all(reduced(one, m) == reduced(other, m)
                                          for m in members(one)):
        return "identical"
    if one.matrix and nonzero(one) == nonzero(other):
        return "same structure"
    return "same pattern" if pattern(one) == pattern(other) else "different"


def partners(call, member):
    peers = call.comm.peers(member)
    if call.matrix:
        return [p for p in peers if call.matrix[member][p] or call.matrix[p][member]]
    if call.blocking in ("scan", "exscan"):
        return range(member)
    if call.blocking == "reduce" and member != call.root:
        return [call.root] if call.root in peers else []
    return peers


@dataclass
class Part:
    """One member's part in one call. Ranks are world ranks."""
    member: int
    rank: int
    lateness: int
    time: int
    wait: int
    overlap: int
    tool: int
    culprit: int
    away: int

    @property
    def transfer(self):
        return self.time - self.wait - self.overlap - self.tool

    @property
    def bandwidth(self):
        return bandwidth(self.away, self.transfer)


def timed(call, size):
    """The bytes that count for bandwidth."""
    return size if call.op == call.blocking else 0


def bandwidth(size, ns):
    return size / ns * 1e9 if size and ns else None


def part_of(call, member):
    begin, leave = (call.begin or call.entry)[member], call.exit[member]

    def latest(among):
        return max(((call.entry[m], m) for m in among if begin < call.entry[m] < leave),
                   default=(begin, None))

    ready, partner = latest(partners(call, member))
    tool = 0 if partner is None else min(ready - begin, call.pause[partner])
    time, wait, overlap, tool = (ns // call.completed_with for ns in (
        leave - begin, ready - begin - tool, latest(members(call))[0] - ready, tool))
    return Part(member, call.comm.ranks[member], call.entry[member] - min(call.entry), time, wait,
                overlap, tool, call.comm.ranks[partner] if wait else None,
                timed(call, away(call, member)))


@cache
def parts(call):
    return [part_of(call, member) for member in members(call)]


def all_parts(calls):
    return [part for call in calls for part in parts(call)]


def last_rank(call):
    return call.comm.ranks[max(members(call), key=lambda m: (call.entry[m], m))]


def times(some_parts, *names):
    """Sums in seconds, under the keys that reports have for them."""
    return {f"{name}_s": sum(getattr(part, name) for part in some_parts) / 1e9
            for name in names or TIMES}


def caused(calls):
    waits = Counter()
    for part in all_parts(calls):
        waits[part.culprit] += part.wait
    return waits


def times_last(calls):
    return Counter(last_rank(call) for call in calls
                   if any(part.culprit == last_rank(call) for part in parts(call)))


def percentile(samples, percent):
    samples = sorted(sample for sample in samples if sample is not None)
    return samples[ceil(len(samples) * percent / 100) - 1] if samples else None


def distance(truth, sender, receiver):
    one, other = truth.ranks[sender], truth.ranks[receiver]
    if sender == receiver:
        return "same_rank"
    if one.host != other.host:
        return "network"
    return "same_numa_node" if one.numa == other.numa and one.numa.isdigit() else "same_host"


def group(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
