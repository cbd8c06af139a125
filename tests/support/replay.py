"""The section "Causes" of doc/definitions.md as slow Python, for runs with one thread a rank and
with true clocks. It sees only what an archive holds: each rank's calls and their marks."""
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import mean, median_low

from support import forge

LATE_SENDER, LATE_RECEIVER, COLLECTIVE = "late sender", "late receiver", "collective"
PAUSE = "pause"


@dataclass(eq=False)
class Need:
    event: forge.Event  # whose entry is needed
    kind: str
    only_if_later: bool = False
    message: object = None


@dataclass(eq=False)
class Message:
    """Each end is the call that starts it and the one that completes it."""
    bytes: int = 0
    send: forge.Event = None
    sent: forge.Event = None
    post: forge.Event = None
    received: forge.Event = None


@dataclass(eq=False)
class Span:
    """A piece of a rank's time: a wait, or a run of an activity. An activity is the function and
    site of one call for its own time, or of two for the stretch between them."""
    start: int
    end: int
    activity: tuple = None
    awaited: Need = None
    event: forge.Event = None  # that it is part of or, for a stretch, leads to
    passed: float = 0  # to a wait, by later ones
    delay: float = 0

    def within(self, start, end):
        return max(0, min(self.end, end) - max(self.start, start))


def is_stretch(activity):
    return activity is not PAUSE and len(activity) == 2


def _collective_needs(call, member):
    """The members that this one needs, and those that it needs only if they come later."""
    peers, op = call.comm.peers(member), call.blocking
    if call.matrix is not None:
        return ([peer for peer in peers if call.matrix[peer][member]],
                [peer for peer in peers if call.matrix[member][peer]])
    if op in ("scan", "exscan"):
        return range(member), []
    if op == "reduce" and member != call.root:
        return [], [call.root] * (call.root in peers)
    return peers, []


class Replay:
    def __init__(self, run):
        self.run = run
        self.timelines = run.timelines()
        self.calls = [[event for event in own if event.op] for own in self.timelines]
        self.meetings = defaultdict(list)  # times, by set of two ranks
        self.messages, by_mark = self._match()
        self.needs = self._find_needs(by_mark)
        self.spans = [self._split(own) for own in self.timelines]
        self.waits = [span for own in self.spans for span in own if span.awaited]
        for wait in self.waits:
            self.meetings[frozenset((wait.event.rank, wait.awaited.event.rank))].append(wait.end)
        self.waiting = sum(wait.end - wait.start for wait in self.waits)
        self.start = min(own[0].leave for own in self.calls)
        self.costs, self.unexplained = Counter(), 0  # by rank and activity
        self._charge()

    def _marks(self, *kinds):
        return [(event, mark) for own in self.calls for event in own for mark in event.marks
                if mark.kind in kinds]

    def _match(self):
        """Returns the messages, and the message of each mark that completes or probes one."""
        def channel(event, mark, sends):
            peer = mark.comm.ranks[mark.peer]
            return mark.comm.id, *((event.rank, peer) if sends else (peer, event.rank)), mark.tag

        other_end = {(event.rank, mark.request): (event, mark) for event, mark
                     in self._marks(forge.IRECV, forge.ISEND_DONE)}
        channels, by_mark, posted = defaultdict(list), {}, Counter()
        for event, mark in self._marks(forge.SEND, forge.ISEND):
            end, end_mark = (event, mark) if mark.kind == forge.SEND else \
                other_end.get((event.rank, mark.request), (None, None))
            by_mark[end_mark] = Message(mark.bytes, event, end)
            channels[channel(event, mark, True)].append(by_mark[end_mark])
        for event, mark in self._marks(forge.RECV, forge.IRECV_POSTED, forge.PROBED):
            end, end_mark = other_end[event.rank, mark.request] \
                if mark.kind == forge.IRECV_POSTED else (event, mark)
            key = channel(end, end_mark, False)
            message = by_mark[end_mark] = channels[key][posted[key]]
            if mark.kind != forge.PROBED:
                message.post, message.received = event, end
                posted[key] += 1
        return [message for own in channels.values() for message in own], by_mark

    def _meet(self, events):
        for one in events:
            for other in events:
                if one.rank < other.rank:
                    self.meetings[frozenset((one.rank, other.rank))].append(
                        max(event.enter for event in events))

    def _find_needs(self, messages):
        starts = {(mark.call, event.rank): event
                  for event, mark in self._marks(forge.STARTED, forge.COLLECTIVE)}
        for call in {call for call, _ in starts}:
            members = set(range(len(call.comm.ranks)))
            if call.op == call.blocking and all(
                    set(_collective_needs(call, member)[0]) == members for member in members):
                self._meet([starts[call, rank] for rank in call.comm.ranks])
        groups = defaultdict(list)
        for event, mark in self._marks(forge.SYNC):
            groups[mark.handle, mark.number].append(event)
        groups["finalize"] = [own[-1] for own in self.calls if own[-1].op == "finalize"]
        for group in groups.values():
            if max(event.enter for event in group) <= min(event.leave for event in group):
                self._meet(group)

        def like_barrier(event, group):
            complete = all(other.enter <= event.leave for other in group)
            return [Need(other, COLLECTIVE) for other in reversed(group)] * complete

        def of_mark(event, mark):
            if mark.kind in (forge.RECV, forge.IRECV, forge.PROBED):
                return [Need(messages[mark].send, LATE_SENDER, False, messages[mark])]
            if mark.kind in (forge.SEND, forge.ISEND_DONE) and messages[mark].post:
                return [Need(messages[mark].post, LATE_RECEIVER, True, messages[mark])]
            if mark.kind in (forge.COLLECTIVE, forge.COMPLETED):
                ranks = mark.call.comm.ranks
                firm, if_later = _collective_needs(mark.call, ranks.index(event.rank))
                return [Need(starts[mark.call, ranks[member]], COLLECTIVE, member not in firm)
                        for member in sorted({*firm, *if_later}, reverse=True)]
            return like_barrier(event, groups[mark.handle, mark.number]) \
                if mark.kind == forge.SYNC else []

        def of_event(event):
            needs = like_barrier(event, groups["finalize"]) if event.op == "finalize" else \
                [need for mark in event.marks for need in of_mark(event, mark)]
            return [need for need in needs
                    if need.event.rank != event.rank and need.event.enter <= event.leave
                    and (need.event.enter > event.enter or not need.only_if_later)]

        return {event: of_event(event) for own in self.calls for event in own}

    def place(self, event):
        return event.op, self.run.sites[event.site]

    def _split(self, timeline):
        spans, previous, pauses = [], timeline[0], []
        for event in timeline[1:]:
            if event.op is None:
                pauses.append(event)
                continue
            activity, start = (self.place(previous), self.place(event)), previous.leave
            for pause in pauses:
                spans += [Span(start, pause.enter, activity, event=event),
                          Span(pause.enter, pause.leave, PAUSE, event=event)]
                start = pause.leave
            spans.append(Span(start, event.enter, activity, event=event))
            latest = max(self.needs[event], key=lambda need: need.event.enter, default=None)
            ready = max(event.enter, latest.event.enter if latest else 0)
            if ready > event.enter:
                spans.append(Span(event.enter, ready, awaited=latest, event=event))
            spans.append(Span(ready, event.leave, (self.place(event),), event=event))
            previous, pauses = event, []
        return spans

    # ---- Costs

    def _usual_lengths(self):
        lengths = defaultdict(lambda: defaultdict(list))
        for rank, own in enumerate(self.spans):
            for span in own:
                lengths[span.activity][rank].append(span.end - span.start)
        return {activity: median_low(map(min, by_rank.values()))
                for activity, by_rank in lengths.items()}

    def _charge(self):
        usual = self._usual_lengths()
        for wait in sorted(self.waits, key=lambda wait: -wait.end):
            waiter, late = wait.event.rank, wait.awaited.event.rank
            met = max((time for time in self.meetings[frozenset((waiter, late))]
                       if time <= wait.start), default=0)
            theirs = [(span, time) for span in self.spans[late]
                      if (time := span.within(met, wait.end))]
            surplus, unusual, totals = Counter(), Counter(), Counter()
            for span, time in reversed(theirs):
                if span.activity:
                    totals[span.activity] += time
                    unusual[span.activity] += \
                        (time - usual[span.activity]) * is_stretch(span.activity)
            surplus.update(totals)
            for span in self.spans[waiter]:
                if span.activity:
                    surplus[span.activity] -= span.within(met, wait.start)
            length, excess = wait.end - wait.start, max(0, sum(surplus.values()))
            weight, direct = 1 + wait.passed / length, min(excess, length)

            rest = length - direct
            for span, time in reversed(theirs):
                if span.awaited:
                    span.passed += weight * min(rest, time)
                    rest -= min(rest, time)
            self.unexplained += weight * rest

            shares = Counter()
            for limit in unusual, surplus:
                can = {activity: max(0, min(limit[activity], surplus[activity] - shares[activity]))
                       for activity in totals}
                for activity in sorted(can, key=can.get, reverse=True):
                    shares[activity] += min(can[activity], excess - sum(shares.values()))
            for activity, share in (+shares).items():
                if activity is PAUSE:
                    self.unexplained += weight * direct * share / excess
                else:
                    self.costs[late, activity] += weight * direct * share / excess
            for activity, share in (+shares).items():
                self._delay({span: time for span, time in theirs if span.activity == activity},
                            share, usual[activity] if is_stretch(activity) else float("inf"))

    @staticmethod
    def _delay(runs, share, usual):
        beyond = {span: max(0, time - usual) for span, time in runs.items()}
        parts = Counter()
        for room in beyond, {span: time - beyond[span] for span, time in runs.items()}:
            if given := min(share, sum(room.values())):
                parts.update({span: given * room[span] / sum(room.values()) for span in runs})
                share -= given
        for span in runs:
            span.delay = max(span.delay, parts[span])

    # ---- The critical path, and replays

    def _last_rank(self):
        return max(range(len(self.calls)), key=lambda rank: (self.calls[rank][-1].enter, rank))

    def critical_path(self):
        """Times by rank and activity."""
        rank, path = self._last_rank(), Counter()
        now = self.calls[rank][-1].enter
        while before := [span for span in self.spans[rank] if span.start < now]:
            span = before[-1]
            if span.awaited:
                rank = span.awaited.event.rank
            else:
                path[rank, span.activity] += now - span.start
                now = span.start
        return path

    def duration(self, length=lambda span: span.end - span.start):
        """How long the run takes if each run of an activity has that length."""
        before, own = Counter(), Counter()
        for spans in self.spans:
            for span in spans:
                if span.activity:
                    in_call = span.activity is not PAUSE and not is_stretch(span.activity)
                    (own if in_call else before)[span.event] += length(span)
        entries = {calls[1]: calls[0].leave + before[calls[1]] for calls in self.calls}
        pending = [(event, following) for calls in self.calls
                   for event, following in zip(calls[1:], calls[2:])]
        for event, following in sorted(pending, key=lambda pair: pair[0].leave):
            ready = max(entries[other] for other in (event, *(n.event for n in self.needs[event])))
            entries[following] = ready + own[event] + before[following]
        return max(entries[calls[-1]] for calls in self.calls) - self.start

    def saving(self, ranks, activity):
        runs = [[span for span in self.spans[rank] if span.activity == activity] for rank in ranks]
        lengths = {}
        for k in range(max(map(len, runs))):
            together = [own[k] for own in runs if k < len(own)]
            shortest = min((span.end - span.start - span.delay for span in together if span.delay),
                           default=float("inf"))
            lengths |= {span: min(span.end - span.start, shortest) for span in together}
        shorter = self.duration(lambda span: lengths.get(span, span.end - span.start))
        return self.duration() - shorter

    def efficiency(self):
        useful = [sum(span.end - span.start for span in own
                      if span.activity and is_stretch(span.activity)) for own in self.spans]
        actual = self.duration()
        ideal = self.duration(lambda span: (span.end - span.start) *
                              (span.activity is PAUSE or is_stretch(span.activity)))
        return {"load_balance": mean(useful) / max(useful), "serialization": max(useful) / ideal,
                "transfer": ideal / actual, "parallel": mean(useful) / actual}
