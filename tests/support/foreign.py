"""Writes archives as other tools might, with libotf2 alone, in the forms that OTF2 allows."""
import random
from collections import Counter
from dataclasses import dataclass, field

import _otf2 as o

NONE = 2 ** 32 - 1
ROOT_SELF, ROOT_THIS_GROUP = NONE - 1, NONE - 2
MPI = o.PARADIGM_MPI
HAS_3_2 = hasattr(o, "EvtWriter_MpiMrecv")
ROOTED = ("bcast", "gather", "scatterv", "reduce")
OPS = (*ROOTED, "barrier", "alltoallv", "allgather", "allreduce")

FORMS = {
    "anchor": "the anchor has another name",
    "sparse": "ids are sparse",
    "mapped": "events have local ids and times, with mapping tables and clock offsets",
    "self": "communicators have a group of the type COMM_SELF",
    "global": "groups have the flag GLOBAL_MEMBERS",
    "inter": "there is an intercommunicator",
    "inter_self": "one side of an intercommunicator has the type COMM_SELF",
    "threads": "any of a rank's threads makes its next call",
    "bystanders": "there are accelerator, metric and empty locations, and groups of OpenMP",
    "lists": "two groups list the ranks",
    "unlisted": "no group lists the ranks",
    "one_process": "two ranks are threads of one process",
    "hostless": "a process has no place in the system tree",
    "contexts": "calling contexts stand in for Enter and Leave",
    "bare": "some records stand outside any region",
    "several": "one call holds several collectives",
    "wrapped": "the run is inside an artificial MPI region and a function named like MPI's",
    "padded": "each file ends with a newline",
    "processes": "the ranks are listed as location groups",
    "matched": "messages are received through matching probes",
}
# These contradict each other, but for the last two, on which otf2-print 3.0 crashes.
RIVALS = [{"lists", "unlisted"}, {"one_process", "unlisted"}, {"one_process", "processes"},
          {"one_process", "threads"}, {"one_process", "lists"}, {"processes", "unlisted"},
          {"inter", "unlisted"}, {"inter_self", "unlisted"}]


def random_forms(seed):
    rng, forms = random.Random(seed), set()
    for form in rng.sample(sorted(FORMS), len(FORMS) * 2 // 3):
        if (HAS_3_2 or form not in ("processes", "matched")) and \
                not any(rivals <= forms | {form} for rivals in RIVALS):
            forms.add(form)
    return forms


@dataclass(eq=False)
class Comm:
    name: str
    sides: list  # one or two lists of world ranks; a side that is None has the type COMM_SELF
    members: list = None  # where `sides` does not say
    is_global: bool = False

    def remote(self, sides, rank):
        return sides[len(sides) == 2 and rank in sides[0]]

    def named(self, sides, rank):
        """The rank as another's record names it."""
        [side] = [i for i, ranks in enumerate(sides) if rank in ranks]
        return rank if self.is_global and self.sides[side] else sides[side].index(rank)


@dataclass(eq=False)
class Location:
    id: int
    process: int
    type: object = o.LOCATION_TYPE_CPU_THREAD
    events: list = field(default_factory=list)


class Archive:
    """A random run. `calls` counts its collectives by operation, and `roots` by their root."""

    def __init__(self, forms=(), seed=0, ranks=5, steps=40):
        self.forms, self.rng, self.size = set(forms), random.Random(seed), ranks
        self.calls, self.roots, self.messages = Counter(), Counter(), Counter()
        self.regions, self.now, self.request = {"main": 0}, 1000, 0
        self.threads = [[Location(self.id(rank) + (thread << 32),
                                  0 if rank == 1 and "one_process" in forms else rank)
                         for thread in range(3 if "threads" in forms else 1)]
                        for rank in range(ranks)]
        self.comms = self._comms()
        self.outer = ["main", *["PARALLEL", "mpi_solver_"] * ("wrapped" in forms)]
        for threads in self.threads:
            threads[0].events += [("Enter", self.now, self.region(name)) for name in self.outer]
        self.closed = True  # whether write() leaves those regions
        for step in range(steps):
            self._step(self.comms[step % len(self.comms)])

    def id(self, number):
        return 7 * number + 3 if "sparse" in self.forms else number

    def region(self, name):
        return self.regions.setdefault(name, len(self.regions))

    def _comms(self):
        order, flag = self.rng.sample(range(self.size), self.size), "global" in self.forms
        comms = [Comm("MPI_COMM_WORLD", [sorted(order)]), Comm("part", [order[1:]], None, flag)]
        if "self" in self.forms:
            comms += [Comm(name, [None]) for name in ("MPI_COMM_SELF", "")]
        if "inter" in self.forms:
            comms.append(Comm("bridge", [order[:2], order[2:]], None, flag))
        if "inter_self" in self.forms:
            comms.append(Comm("lone", [None, order[1:3]], [order[:1], order[1:3]], flag))
        return comms

    def _call(self, rank, function, records, thread=None):
        """A record is its kind and its arguments. Each takes a random time."""
        events = self.threads[rank][self.rng.randrange(len(self.threads[rank]))
                                    if thread is None else thread].events
        bare = "bare" in self.forms and len(records) <= 2 and self.rng.random() < 0.3
        region = self.region(function)
        for kind, *words in records if bare else [("Enter", region), *records, ("Leave", region)]:
            self.now += self.rng.randrange(1, 50)
            events.append((kind, self.now, *words))

    def _record(self, comm, sides, op, root, rank):
        named = NONE if root is None else comm.named(sides, root) \
            if root in comm.remote(sides, rank) else ROOT_SELF if root == rank else ROOT_THIS_GROUP
        sizes = [self.rng.randrange(1, 9999) * (op != "barrier") for _ in range(2)]
        return getattr(o, f"COLLECTIVE_OP_{op.upper()}"), comm, named, *sizes

    def _collective(self, comm, sides):
        op, ranks = self.rng.choice(OPS), sum(sides, [])
        root = self.rng.choice(ranks) if op in ROOTED else None
        nonblocking = self.rng.random() < 0.3
        repeats = 1 + ("several" in self.forms and not nonblocking and self.rng.random() < 0.4)
        self.calls["i" * nonblocking + op] += repeats
        self.roots[root] += repeats * (root is not None and not nonblocking)
        for rank in ranks:
            record = self._record(comm, sides, op, root, rank)
            self.request += 1
            if nonblocking:
                self._call(rank, f"MPI_I{op}", [("NonBlockingCollectiveRequest", self.request)])
                self._call(rank, "MPI_Wait",
                           [("NonBlockingCollectiveComplete", *record, self.request)])
            else:
                self._call(rank, f"MPI_{op.title()}",
                           [("MpiCollectiveBegin",), ("MpiCollectiveEnd", *record)] * repeats)

    def synchronize(self, op):
        """Adds a collective on the world, which no rank leaves before all have entered."""
        world, region = self.comms[0], self.region(f"MPI_{op.title()}")
        for rank, threads in enumerate(self.threads):
            entry, end = self.now + self.rng.randrange(1, 500), self.now + 600
            record = self._record(world, world.sides, op, 0 if op in ROOTED else None, rank)
            threads[0].events += [("Enter", entry, region), ("MpiCollectiveBegin", entry),
                                  ("MpiCollectiveEnd", end, *record), ("Leave", end, region)]
        self.now += 600
        self.calls[op] += 1

    def message(self, comm, sides):
        sender = self.rng.choice(sum(sides, []))
        receiver, size = self.rng.choice(comm.remote(sides, sender)), self.rng.randrange(1, 9999)
        self.messages[sender, receiver, size] += 1
        self._call(sender, "MPI_Send", [("MpiSend", comm.named(sides, receiver), comm, 7, size)])
        source = comm.named(sides, sender), comm, 7
        if "matched" not in self.forms:
            return self._call(receiver, "MPI_Recv", [("MpiRecv", *source, size)])
        message = self.request = self.request + 2
        self._call(receiver, "MPI_Probe", [("MpiProbe", *source, 2 ** 64 - 1)])
        self._call(receiver, "MPI_Mprobe", [("MpiProbe", *source, message)])
        if self.rng.random() < 0.5:
            return self._call(receiver, "MPI_Mrecv", [("MpiMrecv", message, size)])
        self._call(receiver, "MPI_Imrecv", [("MpiImrecvRequest", message, message - 1)])
        self._call(receiver, "MPI_Wait", [("MpiImrecv", message - 1, size)])

    def _step(self, comm):
        sides = [[self.rng.randrange(self.size)]] if comm.sides == [None] \
            else comm.members or comm.sides
        self._collective(comm, sides)
        self.message(comm, sides)

    def _bystanders(self):
        kernel = self.region("kernel")
        work = [("Enter", 1001, kernel), ("Leave", 1002, kernel)]
        return [Location(9 << 32, 0, o.LOCATION_TYPE_ACCELERATOR_STREAM, work),
                Location(10 << 32, self.size, o.LOCATION_TYPE_ACCELERATOR_STREAM, work),
                Location(11 << 32, self.size, o.LOCATION_TYPE_METRIC),
                Location(12 << 32, 2, events=work), Location(13 << 32, 2)]

    def _write_events(self, archive, location):
        """With mapping tables, a location's ids are 100 too high and its clock 500 behind."""
        shift, lag = (100, 500) if "mapped" in self.forms else (0, 0)
        writer = o.Archive_GetEvtWriter(archive, location.id)
        for kind, time, *words in location.events:
            words = [self.id(self.comms.index(word)) + shift if isinstance(word, Comm) else word
                     for word in words]
            if kind in ("Enter", "Leave"):
                words = [self.id(words[0]) + shift]
                if "contexts" in self.forms:
                    kind, words = "CallingContext" + kind, words + [1] * (kind == "Enter")
            getattr(o, f"EvtWriter_{kind}")(writer, None, time - lag, *words)
        o.Archive_CloseEvtWriter(archive, writer)
        if not shift:
            return
        writer = o.Archive_GetDefWriter(archive, location.id)
        for kind in o.MAPPING_REGION, o.MAPPING_COMM, o.MAPPING_CALLING_CONTEXT:
            table = o.IdMap_Create(o.ID_MAP_SPARSE, 64)
            for number in range(max(len(self.regions), len(self.comms))):
                o.IdMap_AddIdPair(table, self.id(number) + shift, self.id(number))
            o.DefWriter_WriteMappingTable(writer, kind, table)
            o.IdMap_Free(table)
        for time in 0, self.now:
            o.DefWriter_WriteClockOffset(writer, time, lag, 0.0)
        o.Archive_CloseDefWriter(archive, writer)

    def _define(self, kind, *words):
        words = [self._string(word) if isinstance(word, str) else word for word in words]
        getattr(o, f"GlobalDefWriter_Write{kind}")(self.definitions, *words)

    def _string(self, text):
        if text not in self.strings:
            self.strings[text] = self.id(len(self.strings))
            o.GlobalDefWriter_WriteString(self.definitions, self.strings[text], text)
        return self.strings[text]

    def _group(self, kind, members, is_global=False, paradigm=MPI):
        self.groups += 1
        self._define("Group", self.id(self.groups - 1), "", kind, paradigm,
                     o.GROUP_FLAG_GLOBAL_MEMBERS if is_global else o.GROUP_FLAG_NONE, members)
        return self.id(self.groups - 1)

    def _list_ranks(self, ranks):
        if "processes" in self.forms:
            self._group(o.GroupType(7), [self.id(rank) for rank in ranks])
        elif "unlisted" not in self.forms:
            self._group(o.GROUP_TYPE_COMM_LOCATIONS, [self.threads[rank][0].id for rank in ranks])

    def _define_comms(self):
        if "lists" in self.forms:
            self._list_ranks(range(2))
        self._list_ranks(range(self.size))
        alone = self._group(o.GROUP_TYPE_COMM_SELF, [])
        for number, comm in enumerate(self.comms):
            groups = [self._group(o.GROUP_TYPE_COMM_GROUP, side, comm.is_global) if side else alone
                      for side in comm.sides]
            self._define("Comm" if len(groups) == 1 else "InterComm", self.id(number), comm.name,
                         *groups, NONE, o.COMM_FLAG_NONE)
        if "bystanders" in self.forms:
            self._group(o.GROUP_TYPE_COMM_LOCATIONS, [12 << 32], paradigm=o.PARADIGM_OPENMP)
            team = self._group(o.GROUP_TYPE_COMM_GROUP, [0], paradigm=o.PARADIGM_OPENMP)
            self._define("Comm", self.id(len(self.comms)), "team", team, NONE, o.COMM_FLAG_NONE)

    def _define_regions(self):
        for name, number in self.regions.items():
            self._define("Region", self.id(number), name, name, "",
                         o.REGION_ROLE_ARTIFICIAL if name == "PARALLEL" else o.REGION_ROLE_FUNCTION,
                         MPI if name.startswith(("MPI_", "PARALLEL")) else o.PARADIGM_COMPILER,
                         o.REGION_FLAG_NONE, "", 0, 0)
            if "contexts" in self.forms:
                self._define("CallingContext", self.id(number), self.id(number), NONE,
                             self.id(0) if number else NONE)

    def _write_definitions(self, archive, locations):
        self.definitions, self.strings, self.groups = o.Archive_GetGlobalDefWriter(archive), {}, 0
        self._define("ClockProperties", 10 ** 6, 1000, self.now - 1000, 2 ** 64 - 1)
        self._define("SystemTreeNode", self.id(0), "host", "node", NONE)
        for process in sorted({location.process for location in locations}):
            self._define("LocationGroup", self.id(process), f"process {process}",
                         o.LOCATION_GROUP_TYPE_PROCESS if process < self.size
                         else o.LOCATION_GROUP_TYPE_ACCELERATOR,
                         NONE if process == 2 and "hostless" in self.forms else self.id(0),
                         NONE if process < self.size else self.id(0))
        for location in locations:
            self._define("Location", location.id, "thread", location.type, len(location.events),
                         self.id(location.process))
        self._define_regions()
        self._define_comms()

    def write(self, folder):
        """Returns the anchor. Only locations with mapping tables have local definitions."""
        for threads in self.threads if self.closed else []:
            threads[0].events += [("Leave", self.now, self.region(name))
                                  for name in reversed(self.outer)]
        name = "my run.v2" if "anchor" in self.forms else "traces"
        locations = sum(self.threads, []) + (self._bystanders() if "bystanders" in self.forms
                                             else [])
        archive = o.Archive_Open(str(folder), name, o.FILEMODE_WRITE, 2 ** 18, 2 ** 18,
                                 o.SUBSTRATE_POSIX, o.COMPRESSION_NONE)
        flushing = o.FlushCallbacks(pre_flush=lambda *_: o.FLUSH, post_flush=None)
        o.Archive_SetFlushCallbacks(archive, flushing, None)
        o.Archive_SetSerialCollectiveCallbacks(archive)
        o.Archive_OpenEvtFiles(archive)
        o.Archive_OpenDefFiles(archive)
        for location in locations:
            self._write_events(archive, location)
        o.Archive_CloseEvtFiles(archive)
        o.Archive_CloseDefFiles(archive)
        self._write_definitions(archive, locations)
        o.Archive_Close(archive)
        if "padded" in self.forms:
            pad(folder, b"\n")
        return folder / f"{name}.otf2"


def pad(folder, filler):
    for path in folder.rglob("*"):
        if path.suffix in (".otf2", ".def", ".evt"):
            path.write_bytes(path.read_bytes() + filler)
