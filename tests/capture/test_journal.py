"""doc/journal.md is enough to read a journal."""
import collections
import re

from support.harness import ROOT
from support.journals import mix, place_of, read_stream, records
from support.steps import Steps


def small_numbers(data, count):
    """The first numbers, where none takes nine bytes."""
    for _ in range(count):
        size = (data[0] & -data[0]).bit_length()
        yield int.from_bytes(data[:size], "little") >> size
        data = data[size:]


def test_the_manual_is_enough_to_read_a_journal(tmp_path):
    table = (ROOT / "formats/model/calls.def").read_text()
    names = re.findall(r"^CS_COLLECTIVE\(\w+, (\w+)", table, re.M)
    op = {name: 3 * place for place, name in enumerate(names)}
    steps = Steps(tmp_path, 2, ballast=9000)
    with steps.stalled(9, 0, 4) as job:
        steps.kill()
        job.communicate()

    _, _, identity = next(records(read_stream(place_of(steps.trace, 1))[0]))
    assert list(small_numbers(identity, 3)) == [0, 1, 2]

    words, (ticks, where, number, inside, check) = read_stream(place_of(steps.trace, 1, 0))
    slots, calls = [], collections.Counter()
    for kind, slot, data in records(words):
        if kind == 8:
            slots += small_numbers(data, 1)
        elif kind in (1, 2):
            calls[slots[slot]] += 1
    assert [calls[op[name]] for name in ("allreduce", "bcast", "barrier")] == [4, 4, 36000]
    assert (inside, number) == (op["allreduce"], 4)
    assert ticks and check == mix(ticks + number, where + (inside << 20))
