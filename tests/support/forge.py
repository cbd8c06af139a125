"""Imaginary runs: their truth as Python objects, and their archives through tools/forge.c."""
import random
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from support.harness import BUILD, run

ORIGIN = 5000  # ns at which every rank enters MPI_Init; all other times count from there
# The numbers of enum cs_mark_kind, enum cs_polling and enum cs_io_flag.
(STARTED, SEND, ISEND, IRECV_POSTED, COLLECTIVE, COMPLETED, RECV, IRECV, ISEND_DONE, CANCELLED,
 PROBED, SYNC, PUT, ACCUMULATE, GET) = range(15)
IO_BEGIN, IO_END = 23, 24
SPINNING, WORKING, POLLING_UNKNOWN = 1, 2, 3
IO_WRITES, IO_COLLECTIVE = 1, 2
ABSENT = 3
NO_ROOT, ROOT_SELF, ROOT_THIS_GROUP = -1, -2, -3

FROM_ROOT = ("bcast", "scatter", "scatterv")
TO_ROOT = ("gather", "gatherv")
AMONG_ALL = ("allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw")
NEIGHBORS = ("neighbor_alltoallv",)
NO_MATRIX = ("barrier", "reduce", "allreduce", "reduce_scatter_block", "scan", "exscan")


@dataclass
class Rank:
    host: int
    cores: str
    numa: str
    clock_error: int = 0  # ns, or -1 for unknown
    absent: bool = False  # it left no journal


@dataclass
class Comm:
    id: str
    first: list
    second: list = field(default_factory=list)
    name: str = ""

    @property
    def ranks(self):
        return self.first + self.second

    def peers(self, member):
        """The members that this one talks to."""
        split, size = len(self.first), len(self.ranks)
        return range(size) if not self.second else \
            range(split, size) if member < split else range(split)


@dataclass(eq=False)
class Call:
    """One collective. Lists are by member, and times in ns."""
    comm: Comm
    op: str
    entry: list
    exit: list
    matrix: list = None  # bytes
    expected: list = None  # what the receivers ask for, where that is not `matrix`
    idle_edges: tuple = ()  # (sender, receiver) of neighbours that exchange nothing
    payload: int = 0  # of each member of a reduction
    root: int = None
    roots: list = None  # where the members disagree
    type_size: int = 1
    sites: list = None
    pause: list = None  # of the tool, just before the entry
    begin: list = None  # of the completing call, for a nonblocking one
    completed_with: int = 1  # how many collectives that call completes
    number: int = None

    @property
    def id(self):
        return f"{self.comm.id}:{self.op}:{self.number}"

    @property
    def blocking(self):
        return self.op.removeprefix("i")

    def root_named_by(self, member):
        root, peers = self.roots[member] if self.roots else self.root, self.comm.peers(member)
        if root is None:
            return NO_ROOT
        if root in peers:
            return root - peers[0]
        return ROOT_SELF if root == member else ROOT_THIS_GROUP

    def contributes(self, member):
        return self.payload > 0 and self.root_named_by(member) >= NO_ROOT

    def can_use(self, sender, receiver):
        """Whether the operation has a message for this cell of a sender and one of its peers."""
        if self.blocking in NEIGHBORS:
            return self.matrix[sender][receiver] > 0 or (sender, receiver) in self.idle_edges
        root = self.roots[sender] if self.roots else self.root
        return self.blocking in AMONG_ALL or \
            root == (sender if self.blocking in FROM_ROOT else receiver)

    def sides(self, member):
        """The blocks that it sends and receives, each as peer and bytes."""
        if self.matrix is None:
            block = [(-1, self.payload)]
            gets = self.payload and self.root in (None, member)
            return block * self.contributes(member), block * bool(gets)
        peers, incoming = self.comm.peers(member), self.expected or self.matrix
        sides = ([(p - peers[0], self.matrix[member][p]) for p in peers],
                 [(p - peers[0], incoming[p][member]) for p in peers])
        if self.blocking in AMONG_ALL:
            return sides
        idle = [[(p - peers[0], 0) for p in peers if (member, p)[::way] in self.idle_edges]
                for way in (1, -1)]
        return [[block for block in side if block[1]] + more for side, more in zip(sides, idle)]


@dataclass(eq=False)
class Handle:
    """A window, or a file if it has a path."""
    comm: Comm
    path: str = ""


@dataclass(eq=False)
class Mark:
    """Something that a call did; formats/model/event.h says what each kind needs."""
    kind: int
    comm: Comm = None
    peer: int = 0  # a member of `comm`
    bytes: int = 0
    tag: int = 0
    request: int = 0
    call: Call = None  # of a collective
    handle: Handle = None
    number: int = 0  # of a SYNC on its handle
    flags: int = 0  # of a read or write


@dataclass(eq=False)
class Event:
    """One rank's MPI call, or without an operation a pause of the tool."""
    rank: int
    op: str
    enter: int
    leave: int  # None if it never returned
    marks: list = field(default_factory=list)
    site: int = 0
    polling: int = 0


class Run:
    """Ranks fill hosts in turn, each on a core of its own, with two cores to a NUMA node."""

    def __init__(self, ranks, per_host=4):
        self.hosts = [f"node{i}" for i in range(-(-ranks // per_host))]
        self.ranks = [Rank(i // per_host, str(i % per_host), str(i % per_host // 2))
                      for i in range(ranks)]
        self.host_cores = per_host
        self.world = Comm("world", list(range(ranks)))
        self.comms = [self.world]
        self.sites = [("solve", "solver.c", 10), ("exchange", "halo.c", 20), ("dump", "io.c", 30)]
        self.command = "forged"
        self.properties = {}
        self.calls = []
        self.messages = []  # sender, receiver, bytes, time; each call takes 10 ns
        self.received_at = {}  # by place in `messages`, where that is not the time of the send
        self.events = []  # any other calls
        self.handles = []  # the windows before the files
        self.numbers = Counter()
        self.now = 1000

    def add(self, call):
        size, series = len(call.comm.ranks), (call.comm.id, call.op)
        call.number = self.numbers[series] if call.number is None else call.number
        self.numbers[series] = call.number + 1
        call.sites = call.sites or [0] * size
        call.pause = call.pause or [0] * size
        self.calls.append(call)
        self.now = max(self.now, *call.exit)
        return call

    def step(self, matrix=None, op="alltoallv", work=1000, late=None, transfer=100_000, **more):
        """All work, some are `late` by {rank: ns}, and all leave `transfer` after the last."""
        entry = [self.now + work + (late or {}).get(rank, 0) for rank in self.world.ranks]
        return self.add(Call(self.world, op, entry, [max(entry) + transfer] * len(entry), matrix,
                             **more))

    def event(self, rank, op, enter, leave, *marks, **more):
        """Adds a call of one rank. MPI_Init and MPI_Finalize are added unless they are given."""
        self.events.append(Event(rank, op, enter, leave, list(marks), **more))
        self.now = max(self.now, leave or enter)
        return self.events[-1]

    def timelines(self):
        """Each rank's events, in order."""
        events, completions = list(self.events), defaultdict(list)
        for request, call in enumerate(self.calls):
            for member, rank in enumerate(call.comm.ranks):
                entry, leave = call.entry[member], call.exit[member]
                if call.pause[member]:
                    events.append(Event(rank, None, entry - call.pause[member], entry))
                mark = Mark(STARTED if call.begin else COLLECTIVE, request=request, call=call)
                events.append(Event(rank, call.op, entry, entry + 10 if call.begin else leave,
                                    [mark], call.sites[member]))
                if call.begin:
                    completions[rank, call.begin[member], leave].append(
                        Mark(COMPLETED, request=request, call=call))
        events += [Event(rank, "waitall", enter, leave, marks)
                   for (rank, enter, leave), marks in completions.items()]
        for place, (sender, receiver, size, time) in enumerate(self.messages):
            for rank, op, kind, peer, enter in (
                    (sender, "send", SEND, receiver, time),
                    (receiver, "recv", RECV, sender, self.received_at.get(place, time))):
                events.append(Event(rank, op, enter, enter + 10,
                                    [Mark(kind, self.world, peer, size)]))
        timelines = [[] for _ in self.ranks]
        for event in events:
            timelines[event.rank].append(event)
        for rank, own in enumerate(timelines):
            if not any(event.op == "init" for event in own):
                own.insert(0, Event(rank, "init", 0, 100))
            if not any(event.op == "finalize" or event.leave is None for event in own):
                own.append(Event(rank, "finalize", self.now + 10, self.now + 20))
            own.sort(key=lambda event: (event.enter, event.leave is None, event.leave))
        return timelines

    def _description(self, event):
        if not event.marks or event.marks[0].kind not in (STARTED, COLLECTIVE):
            return event.op, -1, event.site, NO_ROOT, 0, 0, "", ""
        call = event.marks[0].call
        member = call.comm.ranks.index(event.rank)
        sides = call.sides(member)
        # OTF2's totals count a reduction's data once per peer.
        totals = [sum(size for _, size in side) * (len(call.entry) if call.payload else 1)
                  for side in sides]
        blocks = [" ".join(f"{peer} {size // call.type_size} {call.type_size}"
                           for peer, size in side) for side in sides]
        return (call.op, self.comms.index(call.comm), event.site,
                call.root_named_by(member), *totals, *blocks)

    def _mark(self, mark, described):
        comm = mark.handle.comm if mark.handle else mark.comm or self.world
        comm = self.comms.index(comm)
        tag = self.handles.index(mark.handle) if mark.handle else mark.tag
        if mark.call:
            rest = described[mark.call], mark.call.number, 0, 0
        elif mark.kind == SYNC:
            rest = comm, tag, mark.number, 0
        else:
            rest = comm, mark.flags if mark.kind >= IO_BEGIN else mark.peer, tag, mark.bytes
        return " ".join(map(str, (mark.kind, mark.request, *rest)))

    def _event_lines(self, events):
        numbers, described = {}, {}
        for event in events:
            times = ORIGIN + event.enter, -1 if event.leave is None else ORIGIN + event.leave
            if event.op is None:
                yield "pause", *times
                continue
            description = self._description(event)
            if description not in numbers:
                numbers[description] = len(numbers)
                yield "describe", *description
            if event.marks and event.marks[0].kind in (STARTED, COLLECTIVE):
                described[event.marks[0].call] = numbers[description]
            yield ("event", *times, numbers[description], event.polling,
                   *(self._mark(mark, described) for mark in event.marks))

    def _lines(self):
        yield from (("host", quote(host)) for host in self.hosts)
        for i, rank in enumerate(self.ranks):
            yield ("rank", rank.host, 1000 + i, self.host_cores, rank.cores, rank.numa,
                   rank.clock_error, ABSENT * rank.absent)
        for comm in self.comms:
            yield ("comm", comm.id, quote(comm.name),
                   *(" ".join(map(str, group)) for group in (comm.first, comm.second)))
        for site in self.sites:  # function, file and line of each frame
            yield ("site", *(part if isinstance(part, int) else quote(part) for part in site))
        for handle in self.handles:
            yield ("handle", quote(handle.path), self.comms.index(handle.comm),
                   int(bool(handle.path)))
        yield "property", "COMMAND", quote(self.command)
        yield from (("property", name, quote(text)) for name, text in self.properties.items())
        for rank, events in enumerate(self.timelines()):
            yield "begin", rank
            yield from self._event_lines([] if self.ranks[rank].absent else events)
            yield ("end",)

    def write(self, folder):
        with tempfile.TemporaryFile("w+") as text:
            text.writelines("\t".join(map(str, line)) + "\n" for line in self._lines())
            text.seek(0)
            run(BUILD / "tests/tools/forge", folder, stdin=text)
        return folder


def square(size, cell):
    return [[cell(i, j) for j in range(size)] for i in range(size)]


def _random_structure(rng, size):
    """Says of a pair whether it exchanges anything."""
    one, other, reach = rng.randrange(size), rng.randrange(size), rng.randint(1, 3)
    order, few = rng.sample(range(size), size), rng.sample(range(size), min(size, 2))
    density = rng.choice([0.05, 0.2, 0.5, 0.9])
    return rng.choice([
        lambda i, j: False, lambda i, j: i == j, lambda i, j: True, lambda i, j: i != j,
        lambda i, j: (i, j) == (one, other), lambda i, j: i == one, lambda i, j: j == one,
        lambda i, j: j == (i + one) % size, lambda i, j: j == order[i],
        lambda i, j: order[i] // (reach + 1) == order[j] // (reach + 1),
        lambda i, j: i in few, lambda i, j: j in few,
        lambda i, j: min((i - j) % size, (j - i) % size) <= reach,
        *[lambda i, j: rng.random() < density] * 4])


def _random_request(rng, comm, op):
    """What the members of one call ask for, as arguments of Call."""
    size, unit = len(comm.ranks), rng.choice([1, 4, 8])
    root = rng.randrange(size) if op in FROM_ROOT + TO_ROOT + ("reduce",) else None
    most = rng.choice([2, 60, 5000, 2 ** 31])
    same, each = rng.randrange(most), [rng.randrange(most) for _ in range(size)]
    if op in NO_MATRIX:
        return {"root": root, "type_size": unit, "payload": (op != "barrier") * (same + 1) * unit}
    linked, scale = _random_structure(rng, size), rng.choice([1, most - 1])

    def count(i, j):
        if j not in comm.peers(i) or op in FROM_ROOT and i != root or op in TO_ROOT and j != root:
            return 0
        if op in ("alltoallv", "alltoallw") + NEIGHBORS:
            return rng.randint(1, scale) * linked(i, j)
        return each[j] if op == "scatterv" else each[i] if op.endswith("v") else same

    return {"root": root, "type_size": unit,
            "matrix": square(size, lambda i, j: unit * count(i, j)),
            "idle_edges": [(i, (i + 1) % size) for i in range(0, size, 2) if op in NEIGHBORS]}


def _random_step(rng, truth, comm, requests):
    """One blocking call, or up to three nonblocking ones that one call completes."""
    size, grain, start = len(comm.ranks), rng.choice([1, 1, 10_000]), truth.now + 20_000
    ops = [*FROM_ROOT, *TO_ROOT, *AMONG_ALL, *NEIGHBORS, *NO_MATRIX, *["alltoallv"] * 10]
    ops = [op for op in ops if not comm.second or op not in ("scan", "exscan") + NEIGHBORS]

    def delays(most):  # a coarse grain makes times equal
        return [grain * rng.randrange(most // grain) for _ in range(size)]

    entry, started = [start + delay for delay in delays(100_000)], rng.choice([0, 0, 0, 1, 2, 3])
    begin = [time + 100 + delay for time, delay in zip(entry, delays(40_000))] if started else None
    ready = max(entry) if rng.random() < 0.5 else 0  # else some leave before others enter
    leave = [max(time, ready) + delay for time, delay in zip(begin or entry, delays(50_000))]
    for k in range(max(started, 1)):
        op = rng.choice(ops)
        earlier = requests.setdefault((comm.id, op), [])
        earlier.append(rng.choice(earlier) if earlier and rng.random() < 0.3
                       else _random_request(rng, comm, op))
        op, series = "i" * bool(started) + op, (comm.id, "i" * bool(started) + op)
        # Pages of the index end at powers of two, and a recording may skip numbers.
        number = truth.numbers.get(series, rng.choice([0, 4094])) + rng.choice([0, 0, 0, 5000])
        truth.add(Call(comm, op, [time + 20 * k for time in entry], leave, begin=begin,
                       completed_with=max(started, 1), number=number,
                       sites=[rng.randrange(3)] * size if rng.random() < 0.8
                       else [rng.randrange(3) for _ in range(size)],
                       pause=[rng.randrange(1, 15_000) * (not k and rng.random() < 0.1)
                              for _ in range(size)], **earlier[-1]))


def random_run(seed, ranks, steps):
    rng = random.Random(seed)
    truth = Run(ranks, rng.choice([3, 4, 8]))
    rng.choice(truth.ranks).numa = "0-1"
    order, half = rng.sample(range(ranks), ranks), ranks // 2
    truth.comms += [Comm("c1", order[:half], name="rows"), Comm("c2", order[half:2 * half]),
                    Comm("c3", order[:ranks // 3], order[ranks // 3:-1], "bridge"),
                    Comm("c4", order[:1])]
    requests = {}
    for _ in range(steps):
        _random_step(rng, truth, rng.choices(truth.comms, [6, 2, 2, 2, 1])[0], requests)
        if rng.random() < 0.1:
            truth.messages.append((*rng.sample(range(ranks), 2), rng.randrange(999), truth.now + 5))
            truth.now += 100
    return truth
