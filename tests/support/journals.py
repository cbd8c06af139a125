"""A second reader of journals, which knows nothing but doc/journal.md."""
import struct

FURTHER_WORDS = {2: 2, 5: 1, 7: 2, 10: 2}
HEADER = 4096


def mix(check, word):
    check ^= word
    return (check << 23 | check >> 41) * 0x9e3779b97f4a7c15 % 2**64


def host_files(trace):
    return sorted(trace.glob("traces.journal/*-*.journal"))


def place_of(trace, rank, thread=None):
    """The file and the offset of a rank's facts, or of one of its threads."""
    for path in host_files(trace):
        data = path.read_bytes()
        assert struct.unpack_from("8sI", data) == (b"CSHOSTJL", 2)
        for member, check, offset in struct.iter_unpack("IIQ", data[HEADER:HEADER + 65536]):
            if member == rank and check == (offset + rank + 1) * 0x9e3779b97f4a7c15 % 2**64 >> 32:
                for _ in range(0 if thread is None else thread + 1):
                    [offset] = struct.unpack_from("Q", data, offset + 88)
                return path, offset
    raise AssertionError(f"{trace} has no journal of rank {rank}")


def spoil(place, skipped=0):
    """Overwrites a few bytes of a stream: its magic, unless some are skipped."""
    path, offset = place
    with open(path, "r+b") as journal:
        journal.seek(offset + skipped)
        journal.write(b"spoilt")


def read_stream(place):
    """Its words, and the call that the thread was in."""
    def check_of(words, block):
        check = mix((offset << 20 | 1) % 2**64, 2 * block)
        for word in words:
            check = mix(check, word)
        return check

    path, offset = place
    data = path.read_bytes()
    magic, version, window, blocks, state, *entry, at, last = \
        struct.unpack_from("8sII9Q", data, offset)
    assert (magic, version) == (b"CSJOURNL", 2)
    words, before = [], 0
    for n in range(blocks):
        *block, check, after, previous, _ = struct.unpack_from(f"{window + 4}Q", data, at)
        assert (check, previous) == (check_of(block, n), before)
        words += block
        before, at = at, after
    assert last == before
    rest = struct.unpack_from(f"{state % 2**20}Q", data, offset + HEADER)
    assert state >> 20 == check_of(rest, blocks) >> 20
    return iter(words + list(rest)), entry


def records(words):
    for word in words:
        kind, a, b = word & 15, word >> 4 & 0x3fff, word >> 18
        count = (b + 7) // 8 if kind == 8 or kind >= 11 else FURTHER_WORDS.get(kind, 0)
        yield kind, a, struct.pack(f"{count}Q", *(next(words) for _ in range(count)))
