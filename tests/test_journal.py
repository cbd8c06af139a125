"""A second reader of journals, which knows nothing but doc/journal.md."""
import collections
import re
import struct

from harness import ROOT
from steps import Steps

WINDOW = 32768
FURTHER_WORDS = {2: 2, 5: 1, 7: 2, 10: 2}


def mix(check, word):
    check ^= word
    return (check << 23 | check >> 41) * 0x9e3779b97f4a7c15 % 2**64


def check_of(words, block):
    check = mix(1, 2 * block)
    for word in words:
        check = mix(check, word)
    return check


def read_stream(path):
    data = path.read_bytes()
    magic, version, window, blocks, state, *entry = struct.unpack_from("8sII7Q", data)
    assert (magic, version, window) == (b"CSJOURNL", 1, WINDOW)
    words = []
    for n in range(blocks):
        *block, check = struct.unpack_from(f"{WINDOW + 1}Q", data, 266240 + 262152 * n)
        assert check == check_of(block, n)
        words += block
    rest = struct.unpack_from(f"{state % 2**20}Q", data, 4096)
    assert state >> 20 == check_of(rest, blocks) >> 20
    return iter(words + list(rest)), entry


def records(words):
    for word in words:
        kind, a, b = word & 15, word >> 4 & 0x3fff, word >> 18
        count = (b + 7) // 8 if kind in (8, 11) else FURTHER_WORDS.get(kind, 0)
        yield kind, a, struct.pack(f"{count}Q", *(next(words) for _ in range(count)))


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

    _, _, identity = next(records(read_stream(steps.trace / "traces.journal/1.process")[0]))
    assert list(small_numbers(identity, 3)) == [0, 1, 2]

    words, (ticks, where, number, inside, check) = read_stream(steps.trace / "traces.journal/1.0")
    slots, calls = [], collections.Counter()
    for kind, slot, data in records(words):
        if kind == 8:
            slots += small_numbers(data, 1)
        elif kind in (1, 2):
            calls[slots[slot]] += 1
    assert [calls[op[name]] for name in ("allreduce", "bcast", "barrier")] == [4, 4, 36000]
    assert (inside, number) == (op["allreduce"], 4)
    assert ticks and check == mix(ticks + number, where + (inside << 20))
