"""Small programs, written step by step, whose times are modelled and whose traces are forged."""
from support.forge import IO_BEGIN, IO_END, IO_WRITES, RECV, SEND, Call, Handle, Mark, Run
from support.harness import query

MS, LATENCY = 10 ** 6, 1000


class Program:
    """Each rank has a clock, which its calls advance. A call's site is its line of app.c."""

    def __init__(self, ranks=4, messages=True):
        self.truth, self.clocks = Run(ranks), [100] * ranks
        self.truth.sites = [("main", "app.c", line) for line in range(50)]
        self.truth.properties["POINT_TO_POINT"] = "true" * messages

    def work(self, ns, *ranks):
        for rank in ranks or range(len(self.clocks)):
            self.clocks[rank] += ns

    def call(self, rank, op, leave, line, *marks):
        self.truth.event(rank, op, self.clocks[rank], leave, *marks, site=line)
        self.clocks[rank] = leave

    def message(self, sender, receiver, lines=(10, 11)):
        sent, world = self.clocks[sender], self.truth.world
        self.call(sender, "send", sent + 10, lines[0], Mark(SEND, world, receiver, 8))
        self.call(receiver, "recv", max(sent, self.clocks[receiver]) + LATENCY, lines[1],
                  Mark(RECV, world, sender, 8))

    def collective(self, op, line, transfer=LATENCY, **more):
        leave = [max(self.clocks) + transfer] * len(self.clocks)
        self.truth.add(Call(self.truth.world, op, self.clocks, leave, sites=[line] * len(leave),
                            **more))
        self.clocks = list(leave)

    def barrier(self, line):
        self.collective("barrier", line)

    def write(self, rank, size, ns):
        self.truth.handles = self.truth.handles or [Handle(self.truth.world, "out")]
        self.call(rank, "file_write_at", self.clocks[rank] + ns, 30,
                  *(Mark(kind, handle=self.truth.handles[0], bytes=size, flags=IO_WRITES)
                    for kind in (IO_BEGIN, IO_END)))

    def analyze(self, folder, *options):
        return query("analyze", self.truth.write(folder), *options)
