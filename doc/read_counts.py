"""Prints the counts of one blocking collective, with python3-otf2 alone.

Usage: python3 read_counts.py T/traces.otf2 world:alltoallv:7
"""
import base64
import gc
import json
import sys
import zlib
from io import BytesIO

import _otf2
import otf2

FIRST_PIECE = 0x80000000
Row = dict[int, int]  # element count by peer


def number(data: BytesIO) -> int:
    """The first byte's trailing zero bits say how many more bytes follow."""
    first = data.read(1)
    if first == b"\0":
        return int.from_bytes(data.read(8), "little")
    size = (first[0] & -first[0]).bit_length()
    return int.from_bytes(first + data.read(size - 1), "little") >> size


def signed(data: BytesIO) -> int:
    value = number(data)
    return value >> 1 ^ -(value & 1)


def blob(data: BytesIO) -> bytes:
    return data.read(number(data))


def column(coded: bytes) -> list[int]:
    data, values = BytesIO(coded), list[int]()
    while data.tell() < len(coded):
        length, literal = divmod(number(data), 2)
        if literal:
            values += [signed(data) for _ in range(length + 1)]
        else:
            step, first = signed(data), signed(data)
            values += [first + i * step for i in range(length + 1)]
    return values


def row(side: bytes) -> Row:
    if not side:
        return {}
    data = BytesIO(side)
    number(data), number(data)  # how many blocks, and flags
    peers, _type_sizes, counts = (column(blob(data)) for _ in range(3))
    return dict(zip(peers, counts))


def descriptions(anchor: str, location: int) -> list[tuple[int, bytes]]:
    """The communicator and body of each. They are Strings of the local definitions."""
    pieces: dict[int, str] = {}
    with otf2.reader.open(anchor) as trace:
        _otf2.Reader_SelectLocation(trace.handle, location)
        _otf2.Reader_OpenDefFiles(trace.handle)
        reader = _otf2.Reader_GetDefReader(trace.handle, location)
        callbacks = _otf2.DefReaderCallbacks_New()
        gc.disable()  # python3-otf2 keeps no reference to a callback that it has handed over
        _otf2.DefReaderCallbacks_SetStringCallback(
            callbacks, lambda _, ref, text: pieces.update({ref: text}))
        _otf2.Reader_RegisterDefCallbacks(trace.handle, reader, callbacks, None)
        _otf2.Reader_ReadAllLocalDefinitions(trace.handle, reader)
        gc.enable()
        _otf2.DefReaderCallbacks_Delete(callbacks)
    coded = b"".join(zlib.decompress(base64.b64decode(pieces[ref]))
                     for ref in sorted(pieces) if ref >= FIRST_PIECE)
    data, found = BytesIO(coded), []
    while data.tell() < len(coded):
        head = [number(data) for _ in range(8)]
        found.append((head[2] - 1, blob(data)))
    return found


def read_counts(anchor: str, call: str) -> dict[int, dict[str, Row]]:
    """What each world rank sends and receives. Peers are ranks of the communicator."""
    comm_id, op, wanted = call.split(":")
    comm_name = "MPI_COMM_WORLD" if comm_id == "world" else comm_id
    result = {}
    with otf2.reader.open(anchor) as trace:
        comms = [c._ref for c in trace.definitions.comms if c.name.split()[0] == comm_name]
        known = {at: descriptions(anchor, at._ref) for at in trace.definitions.locations}
        last_description: dict[object, int] = {}
        last_number: dict[object, int] = {}
        for at, event in trace.events:
            if not isinstance(event, otf2.events.Enter) or event.region.name.lower() != "mpi_" + op:
                continue
            # An attribute is left out where it follows from the call before.
            given = {key.name: value for key, value in (event.attributes or {}).items()}
            last_description[at] = given.get("collscope::description", last_description.get(at))
            comm, body = known[at][last_description[at]]
            if comm not in comms:
                continue
            last_number[at] = given.get("collscope::number", last_number.get(at, -1) + 1)
            if last_number[at] == int(wanted) and body:
                sides = BytesIO(body)
                result[at._ref & 0xFFFFFFFF] = {"send": row(blob(sides)), "recv": row(sides.read())}
    return result


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    counts = read_counts(sys.argv[1], sys.argv[2])
    if not counts:
        sys.exit(f"{sys.argv[1]} has no counts for {sys.argv[2]}")
    print(json.dumps(counts, sort_keys=True))
