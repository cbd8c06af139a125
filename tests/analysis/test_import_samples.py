"""Whole data sets of collective_profiler, against what that tool's own analyser says of them."""
import re
from collections import Counter

import pytest

from support.harness import collscope, query, shared
from support.profiler_files import (A, DURATIONS, RECEIVES, SENDS, backtrace, block, compact,
                                    export, led_by, locations, timings, transposed, write)


def analyses(lead, matrices):
    """What that tool's analyser says of a lead's calls, in elements of 4 bytes."""
    def tally(values, words):
        return "".join(words.format(n, value, all=len(matrices)) + "\n"
                       for value, n in Counter(values).items())

    def peers(matrix):
        return sorted(sum(map(bool, row)) for row in matrix if any(row))

    sides = {"send": matrices, "recv": [transposed(matrix) for matrix in matrices]}
    files = {f"alltoallv_heat-map.rank{lead}-{side}.md": "".join(
        f"# Call {i}:\n" + "".join(f"Rank {r}: {4 * sum(row)} bytes\n" for r, row in enumerate(one))
        for i, one in enumerate(calls)) for side, calls in sides.items()}
    shapes = Counter(tally(peers(matrix), "{} ranks sent to {}")
                     + tally(peers(transposed(matrix)), "{} ranks recv'd from {}")
                     for matrix in matrices)
    files[f"patterns-job0-rank{lead}.md"] = "".join(
        f"## Pattern ({n}/{len(matrices)} calls)\n{text}" for text, n in shapes.items())
    flat = [sum(matrix, []) for matrix in matrices]
    sizes = [4 * count for counts in flat for count in counts]
    stats = "".join(f"{sum(map(test, sizes))}/{len(sizes)} of all messages are {words}\n"
                    for words, test in [("large ", lambda size: size >= 200),
                                        ("small ", lambda size: size < 200),
                                        ("small, but not empty", lambda size: 0 < size < 200)])
    stats += tally(map(len, matrices), "{}/{all} calls use a communicator size of {}")
    stats += tally((counts.count(0) for counts in flat), "{}/{all} calls have {} send counts of 0")
    for side in sides:
        stats += tally([4] * len(flat), "{}/{all} calls use a datatype of size {} while " + side)
        for extreme in min, max:
            stats += tally(map(extreme, flat),
                           "{}/{all} calls have a " + f"{side} count {extreme.__name__}" + " of {}")
    return files | {f"stats-job0-rank{lead}.md": stats}


def own_alltoallv():
    """The world makes calls 0 and 2, and each half call 1."""
    whole = [[(1 + i + 30 * j) * (i != j) for j in range(4)] for i in range(4)]
    return (compact(0, [([0, 2], whole), ([1], A)]) | compact(2, [([1], A)])
            | locations(0, [0, 2], [0, 1, 2, 3]) | locations(1, [1], [0, 1])
            | locations(0, [1], [2, 3]) | {DURATIONS: timings({0: [0.5] * 4, 2: [0.25] * 4})}
            | analyses(0, [whole, A, whole]) | analyses(2, [A]))


def own_allgatherv():
    return {SENDS: block([0, 1], [[1], [2], [3]], 0, 2, "Allgatherv"),
            RECEIVES: block([0, 1], [[1, 2, 3]] * 3, 0, 2, "Allgatherv"),
            DURATIONS.replace("alltoallv", "allgatherv"): timings({0: [1, 2, 3], 1: [4, 5, 6]})}


def own_alltoall():
    files = {f"{side}-counters.job0.rank1.txt": block([0], [[16]] * 3, 0, 1, "Alltoall")
             for side in ("send", "recv")}
    [(name, text)] = locations(0, [0], [1, 2, 3]).items()
    return files | backtrace("alltoall", 1, [0], 0x401694) | {name.replace("llv", "ll"): text}


OWN = {make.__name__: make for make in (own_alltoallv, own_allgatherv, own_alltoall)}


def sample(name, tmp_path):
    """A data set that is made here, or else one that the tool itself wrote."""
    folder = write(tmp_path / "in", OWN[name]()) if name in OWN else \
        shared("data/collective_profiler/" + name)
    collscope("import", folder, "-o", tmp_path / "T")
    return folder, tmp_path / "T"


@pytest.mark.parametrize("name", ["own_alltoallv", "alltoallv_c", "alltoallv_multicomms_c"])
def test_samples_give_their_heat_maps(tmp_path, name):
    folder, trace = sample(name, tmp_path)
    maps = list(folder.glob("*heat-map*"))
    assert maps
    for path in maps:
        lead, side = re.search(r"rank(\d+)-(\w+)", path.name).groups()
        # Its map of lead 2 names the communicator's ranks in place of the world's.
        expected = [[(int(lead) + int(rank), int(size))
                     for rank, size in re.findall(r"Rank (\d+): (\d+) bytes", call)]
                    for call in path.read_text().split("# Call")[1:]]
        key = "sent_bytes" if side == "send" else "received_bytes"
        assert [[(rank["rank"], rank[key]) for rank in call["ranks"]]
                for call in led_by(int(lead), trace)] == expected


@pytest.mark.parametrize("name", ["own_alltoallv", "alltoallv_c", "alltoallv_multicomms_c"])
def test_samples_give_their_patterns_and_statistics(tmp_path, name):
    folder, trace = sample(name, tmp_path)
    calls = led_by(0, trace)
    comms = ["--comm", ",".join({call["comm"] for call in calls})]

    def pairs(pattern, text):
        return sorted((int(a), int(b)) for a, b in re.findall(pattern, text))

    def table(rows, *keys):
        return sorted(tuple(row[key] for key in keys) for row in rows)

    assert sorted((p["calls"], table(p["send_peers"], "ranks", "peers"),
                   table(p["recv_peers"], "ranks", "peers"))
                  for p in query("patterns", trace, *comms)["patterns"]) == sorted(
        (int(re.search(r"\((\d+)/", text)[1]), pairs(r"(\d+) ranks sent to (\d+)", text),
         pairs(r"(\d+) ranks recv'd from (\d+)", text))
        for text in (folder / "patterns-job0-rank0.md").read_text().split("## Pattern")[1:])

    stats, ours = (folder / "stats-job0-rank0.md").read_text(), query("bins", trace, *comms)
    for key, words in ("large", "large "), ("small", "small "), ("small_nonzero", "small,"):
        assert pairs(rf"(\d+)/(\d+) of all messages are {words}", stats) == [
            (ours[key], ours["messages"])]
    for key, value, words in [("send_datatypes", "size", r"use a datatype of size (\d+) while s"),
                              ("recv_datatypes", "size", r"use a datatype of size (\d+) while r"),
                              ("communicator_sizes", "size", r"use a communicator size of (\d+)"),
                              ("zeros_per_call", "zeros", r"have (\d+) send counts")]:
        assert pairs(r"(\d+)/\d+ (?:of all )?calls " + words, stats) == \
            table(ours[key], "calls", value)
    for side in "send", "recv":
        for extreme in min, max:
            found = Counter(extreme(map(extreme, call[side + "_counts"])) for call in calls)
            assert pairs(rf"(\d+)/\d+ calls have a {side} count {extreme.__name__} of (\d+)\n",
                         stats) == sorted((n, count) for count, n in found.items())


@pytest.mark.parametrize("name", ["alltoallv_c", "alltoallv_multicomms_c", "five_runs_multicomms",
                                  "allgatherv_c", "own_alltoallv", "own_allgatherv"])
def test_samples_come_back_byte_for_byte(tmp_path, name):
    folder, trace = sample(name, tmp_path)
    collscope("check", trace)
    ours = {name: text for name, text in export(trace, tmp_path / "out").items()
            if "late_arrival" not in name}
    assert ours == {path.name: path.read_bytes().decode() for path in folder.iterdir()
                    if re.search("counters|execution|locations", path.name)}


@pytest.mark.parametrize("name, host, program", [
    ("own_alltoall", "n0", "app"), ("alltoall_multicomms_c", "login02.", "alltoall_multicomms_c")])
def test_alltoall_sample_has_members_hosts_and_stacks(tmp_path, name, host, program):
    _, trace = sample(name, tmp_path)
    call = query("show", trace, "lead1_0:alltoall:0")
    assert call["send_bytes"] == [[64] * 3] * 3
    assert [rank["rank"] for rank in call["ranks"]] == [1, 2, 3]
    assert call["ranks"][0]["host"].startswith(host)
    assert call["site"] == program + "+0x401694"
