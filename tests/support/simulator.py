"""Seeded random MPI programs with modelled times, and with one planted delay.

A program is a loop over random steps. In each step every rank does the same work, give or take
some noise, and some ranks communicate. Somewhere in the loop the planted ranks are delayed, and a
chain of up to five steps carries the delay to a collective in which they take no part."""
import random
from collections import Counter
from itertools import count

from support import forge
from support.forge import Call, Comm, Handle, Mark, Run

US, MS = 1000, 1_000_000
NOISE = 0.01  # the most by which a piece of work differs from its mean
OVERLAP = MS  # the most work between the start and the completion of a nonblocking call
EAGER_BYTES, LARGE_BYTES = 64, 65536  # a large message is sent only once its receive is posted
SYMMETRIC = ("barrier", "allreduce", "alltoall", "allgather")


class Simulation(Run):
    """One run. Runs of one seed have the same calls and the same noise, with or without the delay.

    Its truth is in `planted` (the ranks), `stretch` (the calls around the delay on one of them),
    `pairs` (the two starting calls of each message), `waiting` and `duration`."""

    def __init__(self, seed, delayed=True):
        rng = random.Random(seed)
        per_host = rng.choice([2, 3, 4])
        super().__init__(per_host * rng.randint(4, 5), per_host)
        self.all = self.world.ranks
        self.properties["POINT_TO_POINT"] = "true"
        self.noise = random.Random(f"noise {seed}")
        self.clock = [rng.randrange(100, 20 * US) for _ in self.all]
        self.last = [self.event(rank, "init", 0, self.clock[rank]) for rank in self.all]
        self.requests, self.sync_numbers = count(1), Counter()
        self.pairs, self.waiting, self.stretch = [], 0, None
        self.step_number, self.delayed_after = 0, None
        self.handles = [Handle(self.world), Handle(self.world, "out.dat")]

        first = rng.choice(self.all)
        self.planted = [first] if rng.random() < 0.7 else \
            [rank for rank in self.all if rank // per_host == first // per_host]
        self.hops = rng.randint(0, 5)
        delay, iterations = rng.randint(15, 60) * MS * delayed, rng.randint(1, 4)
        self.slow_iterations = rng.sample(range(iterations), rng.randint(1, iterations))
        start = min(self.clock)

        self.rng = rng
        self._synchronize("win_create", self.handles[0])
        self._synchronize("file_open", self.handles[1])
        for iteration in range(iterations):
            self.rng, self.step_number = random.Random(f"loop {seed}"), 2
            self._iterate(delay * (iteration in self.slow_iterations))
        self._synchronize("file_close", self.handles[1])
        self._synchronize("win_free", self.handles[0])
        self._begin_step()
        ends = [self._enter(rank, "finalize") for rank in self.all]
        for event in ends:
            self._leave(event, ends)
        self.duration = max(event.enter for event in ends) - start

    # ---- Time

    def _work(self, most=3 * MS):
        mean = self.rng.randint(most // 6, most)
        for rank in self.all:
            self.clock[rank] += round(mean * self.noise.uniform(1 - NOISE, 1 + NOISE))

    def _begin_step(self):
        self.step_number += 1
        self._work()

    def _enter(self, rank, op, *marks, line=0, **more):
        site = (op, "program.c", 10 * self.step_number + line)
        if site not in self.sites:
            self.sites.append(site)
        event = self.event(rank, op, self.clock[rank], None, *marks, site=self.sites.index(site),
                           **more)
        if self.last[rank] is self.delayed_after:
            self.stretch = self.last[rank], event
        self.last[rank] = event
        return event

    def _leave(self, event, needs=(), own=2 * US):
        """Ends a call some time after the entries of the calls that it needs."""
        ready = max(other.enter for other in (event, *needs))
        self.waiting += ready - event.enter
        event.leave = self.clock[event.rank] = ready + self.noise.randint(own, 2 * own)
        return event

    def _comm(self, ranks):
        if sorted(ranks) == self.all and self.rng.random() < 0.7:
            return self.world
        comm = Comm(f"c{self.step_number}x{min(ranks)}", self.rng.sample(ranks, len(ranks)))
        if comm not in self.comms:
            self.comms.append(comm)
        return comm

    # ---- Steps

    def _message(self, kind, comm, peer, size, tag, request=0):
        return Mark(kind, comm, comm.ranks.index(peer), size, tag, request)

    def _start_send(self, comm, sender, receiver, size, tag, line=0):
        mark = self._message(forge.ISEND, comm, receiver, size, tag, next(self.requests))
        return self._leave(self._enter(sender, "isend", mark, line=line))

    def _post_receive(self, receiver, line=1):
        mark = Mark(forge.IRECV_POSTED, request=next(self.requests))
        return self._leave(self._enter(receiver, "irecv", mark, line=line))

    def _completion(self, send, post, rank):
        """The mark that completes one end of a message, and the calls that this end needs."""
        sent = send.marks[0]
        if rank == send.rank:
            return Mark(forge.ISEND_DONE, request=sent.request), [post] * (sent.bytes > EAGER_BYTES)
        self.pairs.append((send, post))
        return self._message(forge.IRECV, sent.comm, send.rank, sent.bytes, sent.tag,
                             post.marks[0].request), [send]

    def _complete(self, rank, op, messages, line):
        ends = [self._completion(send, post, rank) for send, post in messages]
        event = self._enter(rank, op, *(mark for mark, _ in ends), line=line,
                            polling=forge.SPINNING * op.startswith("test"))
        self._leave(event, [need for _, needs in ends for need in needs])

    def _receive(self, comm, send, receiver, probe):
        def mark(kind):
            return self._message(kind, comm, send.rank, send.marks[0].bytes, send.marks[0].tag)

        if probe:
            self._leave(self._enter(receiver, "probe", mark(forge.PROBED), line=2), [send])
        event = self._leave(self._enter(receiver, "recv", mark(forge.RECV), line=3), [send])
        self.pairs.append((send, event))
        return event

    def _send(self, pairs, size=None):
        """One message for each pair of sender and receiver. No rank is in two pairs."""
        rng, comm = self.rng, self._comm(self.all)
        size, tag = size or rng.choice([EAGER_BYTES, LARGE_BYTES]), rng.randrange(3)
        send_op, receive_op = rng.choice(["send", "wait", "test"]), \
            rng.choice(["recv", "probe", "wait", "test"])
        sends = [self._start_send(comm, sender, receiver, size, tag) if send_op != "send" else
                 self._enter(sender, "send", self._message(forge.SEND, comm, receiver, size, tag))
                 for sender, receiver in pairs]
        posts = [self._receive(comm, send, receiver, receive_op == "probe")
                 if receive_op in ("recv", "probe") else self._post_receive(receiver)
                 for send, (_, receiver) in zip(sends, pairs)]
        if send_op == "send":
            for send, post in zip(sends, posts):
                self._leave(send, [post] * (size > EAGER_BYTES))
        self._work(OVERLAP)
        for send, post in zip(sends, posts):
            for event, op in (send, send_op), (post, receive_op):
                if op in ("wait", "test"):
                    self._complete(event.rank, op, [(send, post)], 4)

    def _receive_from_any(self, senders, receiver):
        """The receiver takes the messages in the order of their arrival."""
        comm, size = self._comm([*senders, receiver]), self.rng.choice([EAGER_BYTES, LARGE_BYTES])
        sends = [self._enter(rank, "send", self._message(forge.SEND, comm, receiver, size, 7))
                 for rank in senders]
        posts = {send: self._receive(comm, send, receiver, False)
                 for send in sorted(sends, key=lambda send: send.enter)}
        for send in sends:
            self._leave(send, [posts[send]] * (size > EAGER_BYTES))

    def _halo(self, ranks):
        """A ring. With two ranks, both messages have one peer and tag, and only the order of
        posting tells them apart."""
        comm, size = self._comm(ranks), self.rng.choice([EAGER_BYTES, LARGE_BYTES])
        peers = {rank: (ranks[i - 1], ranks[(i + 1) % len(ranks)]) for i, rank in enumerate(ranks)}
        posts = {(peer, rank): [] for rank in ranks for peer in peers[rank]}
        for rank in ranks:
            for side, peer in enumerate(peers[rank]):
                posts[peer, rank].append(self._post_receive(rank, side))
        messages = [(self._start_send(comm, rank, peer, size, 0, 2 + side),
                     posts[rank, peer].pop(0))
                    for rank in ranks for side, peer in enumerate(peers[rank])]
        self._work(OVERLAP)
        one_by_one = self.rng.random() < 0.5
        for rank in ranks:
            own = [(send, post) for send, post in messages if rank in (send.rank, post.rank)]
            if one_by_one:
                for message in reversed(own):
                    self._complete(rank, "wait", [message], 4)
            else:
                self._complete(rank, "waitall", own, 4)

    def _shift(self, ranks):
        comm, size = self._comm(ranks), self.rng.choice([EAGER_BYTES, LARGE_BYTES])
        calls = [self._enter(rank, "sendrecv",
                             self._message(forge.SEND, comm, ranks[(i + 1) % len(ranks)], size, 1),
                             self._message(forge.RECV, comm, ranks[i - 1], size, 1))
                 for i, rank in enumerate(ranks)]
        for i, event in enumerate(calls):
            self.pairs.append((calls[i - 1], event))
            receiver = [calls[(i + 1) % len(calls)]] * (size > EAGER_BYTES)
            self._leave(event, [calls[i - 1], *receiver])

    def _collective(self, ranks, op, root=None, links=None):
        """`root` is a world rank, and `links` has the pairs of them that an Alltoallv connects."""
        comm, size = self._comm(ranks), self.rng.choice([EAGER_BYTES, LARGE_BYTES])
        ranks, nonblocking = comm.ranks, self.rng.random() < 0.4

        def flows(source, target):
            return (source, target) in links if op == "alltoallv" else \
                source == root if op == "bcast" else target == root if root is not None else \
                ranks.index(source) <= ranks.index(target) if op == "scan" else True

        has_matrix, series = op not in forge.NO_MATRIX, (comm.id, "i" * nonblocking + op)
        call = Call(comm, series[1], [0] * len(ranks), None, number=self.numbers[series],
                    matrix=[[size * flows(i, j) for j in ranks] for i in ranks] if has_matrix
                    else None, payload=size * (not has_matrix and op != "barrier"),
                    root=None if root is None else ranks.index(root))
        self.numbers[series] += 1
        request = next(self.requests)
        starts = ends = [self._enter(rank, call.op, Mark(
            forge.STARTED if nonblocking else forge.COLLECTIVE, request=request, call=call))
            for rank in ranks]
        if nonblocking:
            for event in starts:
                self._leave(event)
            self._work(OVERLAP)
            ends = [self._enter(rank, "wait", Mark(forge.COMPLETED, request=request, call=call),
                                line=1) for rank in ranks]
        for event in ends:
            self._leave(event, [other for other in starts if flows(other.rank, event.rank) or
                                size > EAGER_BYTES and op != "scan" and
                                flows(event.rank, other.rank)], 5 * US)

    def _synchronize(self, op, handle, begins_step=True):
        if begins_step:
            self._begin_step()
        sync = Mark(forge.SYNC, handle=handle, number=self.sync_numbers[handle])
        self.sync_numbers[handle] += 1
        events = []
        for rank in self.all:
            marks, request = [sync], next(self.requests)
            if op == "file_write_all":
                marks = [Mark(forge.IO_BEGIN, handle=handle, bytes=LARGE_BYTES, request=request,
                              flags=forge.IO_WRITES | forge.IO_COLLECTIVE), sync,
                         Mark(forge.IO_END, handle=handle, bytes=LARGE_BYTES, request=request)]
            events.append(self._enter(rank, op, *marks, line=1))
        for event in events:
            self._leave(event, events, 20 * US)

    def _step_of_all(self):
        """A step in which every rank waits for all."""
        op = self.rng.choice(["allreduce", "barrier", "win_fence", "file_write_all"])
        self._begin_step()
        if op == "win_fence":
            for rank in self.all:
                self._leave(self._enter(rank, "put", Mark(
                    forge.PUT, handle=self.handles[0], peer=self.all[rank - 1], bytes=EAGER_BYTES)))
        if op in SYMMETRIC:
            self._collective(self.all, op)
        else:
            self._synchronize(op, self.handles[op != "win_fence"], begins_step=False)

    def _random_step(self, among):
        rng = self.rng
        ranks = rng.sample(among, rng.choice([2, rng.randint(2, len(among)), len(among)]))
        links = {(rank, rng.choice(ranks)) for rank in ranks for _ in range(rng.randrange(3))}
        self._begin_step()
        rng.choice([
            lambda: self._send(list(zip(ranks[::2], ranks[1::2]))),
            lambda: self._receive_from_any(ranks[1:5], ranks[0]),
            lambda: self._halo(ranks), lambda: self._shift(ranks),
            lambda: self._collective(ranks, "alltoallv", links=links),
            lambda: self._collective(ranks, rng.choice([*SYMMETRIC, "scan"])),
            lambda: self._collective(ranks, rng.choice(["bcast", "reduce", "gather"]), ranks[0]),
        ])()

    def _hop(self, late, target, idle):
        """A step in which `target` needs the `late` ranks. Some `idle` ones may take part too."""
        others = self.rng.sample(idle, min(len(idle), self.rng.randrange(3)))
        ranks = [*late, target]
        steps = [lambda: self._receive_from_any(late + others, target),
                 lambda: self._collective(ranks, self.rng.choice(SYMMETRIC)),
                 lambda: self._collective(ranks + others, self.rng.choice(["reduce", "gather"]),
                                          target),
                 lambda: self._collective(self.all, "alltoallv", links={
                     *((rank, target) for rank in late), *zip(idle, idle[1:])})]
        if len(late) == 1:
            steps += [lambda: self._send([(*late, target)]), lambda: self._send([(*late, target)]),
                      lambda: self._send([(target, *late)], LARGE_BYTES),
                      lambda: self._halo(ranks), lambda: self._shift(ranks),
                      lambda: self._collective(ranks, "bcast", *late)]
        self.rng.choice(steps)()

    def _iterate(self, delay):
        rng, previous = self.rng, self.last[self.planted[0]]
        for _ in range(rng.randint(0, 4)):
            self._step_of_all() if rng.random() < 0.2 else self._random_step(self.all)
        # The delay must follow the same call on all its ranks, and in all iterations.
        if len(self.planted) > 1 or self.last[self.planted[0]] is previous:
            self._begin_step()
            rng.choice([self._shift, lambda ranks: self._collective(ranks, "allreduce")])(self.all)
        for rank in self.planted:
            self.clock[rank] += delay
        self.delayed_after = self.last[self.planted[0]] if delay else None

        late, idle = self.planted, [rank for rank in self.all if rank not in self.planted]
        rng.shuffle(idle)
        for _ in range(self.hops):
            self._begin_step()
            target = idle.pop()
            self._hop(late, target, idle)
            late = [target]
            if len(idle) > 1 and rng.random() < 0.3:
                self._random_step(idle)
        self._begin_step()
        self._collective(late + idle, rng.choice(SYMMETRIC))

        for _ in range(rng.randint(0, 3)):
            self._random_step(self.all)
        if rng.random() < 0.8:
            self._step_of_all()
