"""collective_profiler's files and variables: import, export and capture."""
import random
import re
from collections import Counter

import pytest

from harness import BUILD, OPENMPI, collscope, message, query, run, shared

VERSION = "FORMAT_VERSION: 9\n\n"
SENDS, RECEIVES = "send-counters.job0.rank0.txt", "recv-counters.job0.rank0.txt"
DURATIONS = "alltoallv_execution_times.rank0_comm0_job0.md"
BARRIERS = "alltoallv_late_arrival_times.rank0_comm0_job0.md"
LOCATIONS = "alltoallv_locations_comm0_rank0.md"
A, B = [[1, 20], [300, 4]], [[0, 7], [0, 7]]


def listed(numbers):
    runs = []
    for n in numbers:
        if runs and runs[-1][1] == n - 1:
            runs[-1][1] = n
        else:
            runs.append([n, n])
    return ", ".join(f"{a}-{b}" if b > a else str(a) for a, b in runs)


def transposed(matrix):
    return [list(column) for column in zip(*matrix)]


def spaced(row):
    return "".join(f"{count} " for count in row) + "\n"


def block(ids, matrix, first, total, op="Alltoallv"):
    ranks = {}
    for rank, row in enumerate(matrix):
        ranks.setdefault(tuple(row), []).append(rank)
    rows = "".join(f"Rank(s) {listed(who)}: {spaced(row)}" for row, who in ranks.items())
    return (f"# Raw counters\n\nNumber of ranks: {len(matrix)}\nDatatype size: 4\n"
            f"{op} calls {first}-{first + total - 1}\nCount: {len(ids)} calls - {listed(ids)}\n"
            f"\n\nBEGINNING DATA\n{rows}END DATA\n")


def compact(lead, blocks, first=0):
    """The two count files for a list of (call ids, send matrix)."""
    total = sum(len(ids) for ids, _ in blocks)
    return {f"{side}-counters.job0.rank{lead}.txt":
            "".join(block(ids, turn(matrix), first, total) for ids, matrix in blocks)
            for side, turn in (("send", list), ("recv", transposed))}


def one_call(sends, receives):
    return (f"Send datatype size: 4\nRecv datatype size: 4\nComm size: {len(sends)}\n\n"
            f"Send counts\n{''.join(map(spaced, sends))}\n\n"
            f"Recv counts\n{''.join(map(spaced, receives))}")


def timings(calls):
    return VERSION + "".join(f"# Call {call}\n" + "".join(f"{t:f}\n" for t in times) + "\n"
                             for call, times in calls.items())


def locations(comm, ids, ranks):
    return {f"alltoallv_locations_comm{comm}_rank{ranks[0]}.md":
            f"{VERSION}Communicator ID: {comm}\nCalls: {listed(ids)}\n"
            f"COMM_WORLD ranks: {listed(ranks)}\nPIDs: {listed(100 + r for r in ranks)}\n"
            "Hostnames:\n" + "".join(f"\tRank {i}: n{r // 2}\n" for i, r in enumerate(ranks))}


FULL = {**compact(0, [([0, 2], A), ([1], B)]), **locations(0, [0, 1, 2], [0, 1]),
        DURATIONS: timings({call: [0.5, 0.125] for call in range(3)}),
        BARRIERS: timings({call: [0.25, 0] for call in range(3)})}


def write(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def imported(tmp_path, files, *options):
    collscope("import", write(tmp_path / "in", files), "-o", tmp_path / "T", *options)
    return tmp_path / "T"


def refusal(tmp_path, files):
    text = collscope("import", write(tmp_path / "in", files), "-o", tmp_path / "T", status=1).stderr
    assert text.count("\n") == 1 and not (tmp_path / "T").exists()
    return text


def export(trace, folder, *options):
    collscope("export", trace, "--format", "collective-profiler", "-o", folder, *options)
    return {str(path.relative_to(folder)): path.read_bytes().decode()
            for path in folder.rglob("*") if path.is_file()}


def backtrace(op, lead, calls, address):
    return {f"{op}_backtrace_rank{lead}_trace0.md":
            f"{VERSION}stack trace for /bin/app pid=7\n\n# Trace\n\n"
            f"/lib/lib{op}.so(_inner+0x9c) [0x7f01]\n/lib/lib{op}.so(MPI_X+0x4a) [0x7f02]\n"
            f"/bin/app() [{address:#x}]\n/lib/libc.so.6(__libc_start_main+0xf3) [0x7e03]\n\n"
            "# Context 0\n\nCommunicator: 0\nCommunicator rank: 0\n"
            f"COMM_WORLD rank: {lead}\nCalls: {listed(calls)}\n"}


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


def led_by(lead, trace):
    """Each call that the rank leads, in full. Its list is in the order of the trace."""
    calls = [query("show", trace, call["id"]) for call in query("calls", trace)["calls"]]
    return [call for call in calls if call["ranks"][0]["rank"] == lead]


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


@pytest.mark.parametrize("seed", range(8))
def test_any_run_comes_back_byte_for_byte(tmp_path, seed):
    """Ranks take part in different numbers of calls, on communicators that overlap."""
    rng = random.Random(seed)
    groups = [list(range(6))] + [rng.sample(range(6), rng.randint(1, 5)) for _ in range(5)]
    entered, blocks, comms = [0] * 6, {}, {}
    for group in groups[:1] + rng.choices(groups, k=40):
        counts = random.Random(rng.randrange(3))
        matrix = tuple(tuple(counts.choice([0, 0, 1, 2 ** 31 - 1]) for _ in group) for _ in group)
        lead = group[0]
        blocks.setdefault(lead, {}).setdefault(matrix, []).append(entered[lead])
        comms.setdefault(lead, {}).setdefault(tuple(group), []).append(entered[lead])
        for rank in group:
            entered[rank] += 1
    files = {}
    for lead in blocks:
        files |= compact(lead, [(ids, matrix) for matrix, ids in blocks[lead].items()])
        for comm, (group, ids) in enumerate(comms[lead].items()):
            files |= locations(comm, ids, group) if seed % 2 else {}
    trace = imported(tmp_path, files)
    collscope("check", trace)
    assert export(trace, tmp_path / "out") == files


def test_calls_are_numbered_per_communicator(tmp_path):
    """Between two calls of the world, one half makes three calls and the other one."""
    whole = [[1] * 4] * 4
    trace = imported(tmp_path, compact(0, [([0, 1, 2, 4, 5, 6], A), ([3, 7], whole)])
                     | compact(2, [([0, 2], B)]))
    assert [call["id"] for call in query("calls", trace, "--rank", 2)["calls"]] == [
        "lead2_0:alltoallv:0", "world:alltoallv:0", "lead2_0:alltoallv:1", "world:alltoallv:1"]


def test_the_shortest_barrier_is_the_latest_arrival(tmp_path):
    trace = imported(tmp_path, FULL)
    ranks = query("show", trace, "world:alltoallv:1")["ranks"]
    assert [(r["lateness_s"], r["time_s"], r["wait_s"]) for r in ranks] == [
        (0, 0.5, 0.25), (0.25, 0.125, 0)]
    assert query("analyze", trace)["late_ranks"][0]["rank"] == 1
    assert export(trace, tmp_path / "out") == FULL


@pytest.mark.parametrize("missing, unknown", [
    ([BARRIERS], {"lateness_s"}), ([DURATIONS], {"lateness_s", "time_s"}),
    ([SENDS, RECEIVES], {"sent_bytes"})])
def test_what_no_file_has_is_unknown(tmp_path, missing, unknown):
    trace = imported(tmp_path, {name: FULL[name] for name in FULL if name not in missing})
    rank = query("show", trace, "world:alltoallv:0")["ranks"][1]
    assert {key for key in ("lateness_s", "time_s", "sent_bytes") if rank[key] is None} == unknown
    assert "unknown" in collscope("analyze", trace).stdout
    assert not set(missing) & set(export(trace, tmp_path / "out"))


@pytest.mark.parametrize("sends, receives, options, op, matrix", [
    (A, transposed(A), [], "alltoallv", A),
    ([[3], [3]], [[3], [3]], [], "alltoall", [[3, 3], [3, 3]]),
    ([[1, 2], [-77, 0]], [[1, 2], [1, 2]], ["--op", "allgatherv"], "allgatherv", [[1, 1], [2, 2]])])
def test_files_of_one_call(tmp_path, sends, receives, options, op, matrix):
    trace = imported(tmp_path, {"counts.rank0_call7.md": one_call(sends, receives)[:-1]}, *options)
    call = query("show", trace, f"world:{op}:7")
    assert (call["send_counts"], call["recv_counts"]) == (matrix, transposed(matrix))


def test_allgatherv_is_not_taken_for_alltoallv(tmp_path):
    text = one_call([[1, 2], [0, 0]], [[1, 2], [1, 2]])
    assert "--op" in refusal(tmp_path, {"counts.rank0_call0.md": text})


def test_chunks_are_joined(tmp_path):
    first = write(tmp_path / "a", compact(0, [([0, 1], A)]) | locations(0, [0, 1], [0, 1]))
    second = write(tmp_path / "b", compact(0, [([1], A), ([2], B)], first=1))
    collscope("import", second, first, "-o", tmp_path / "T")
    assert export(tmp_path / "T", tmp_path / "out") == \
        compact(0, [([0, 1], A), ([2], B)]) | locations(0, [0, 1, 2], [0, 1])
    other = write(tmp_path / "c", compact(0, [([1], B)], first=1))
    assert f"c/{SENDS}:6: call 1 has other counts" in \
        collscope("import", first, other, "-o", tmp_path / "T", status=1).stderr
    assert len(query("calls", tmp_path / "T")["calls"]) == 3


def test_chunks_may_time_a_call_again(tmp_path):
    again = write(tmp_path / "again", {DURATIONS: timings({1: [9, 9]})})
    report = query("import", write(tmp_path / "in", FULL), again, "-o", tmp_path / "T")
    assert "the first times count" in report["note"]
    assert export(tmp_path / "T", tmp_path / "out") == FULL


def test_chunks_that_were_imported_one_by_one_merge(tmp_path):
    """Rank 0 leads the world and a half in turn, so neither chunk alone can number its calls."""
    whole = [[1, 2, 3, 4]] * 4
    for first, matrix in (0, A), (2, B):
        data = write(tmp_path / f"in{first}",
                     compact(0, [([first], whole), ([first + 1], matrix)], first)
                     | locations(0, [first], [0, 1, 2, 3]) | locations(1, [first + 1], [0, 1])
                     | {DURATIONS: timings({first: [0.5, 0.25, first, 1]}),
                        BARRIERS: timings({first: [0.125, 0, 0, 0]})}
                     | backtrace("alltoallv", 0, [first], 0x1000 + first))
        collscope("import", data, "-o", tmp_path / f"T{first}")
    collscope("import", tmp_path / "in0", tmp_path / "in2", "-o", tmp_path / "together")
    (tmp_path / "scratch").mkdir()
    collscope("merge", "-o", tmp_path / "M", tmp_path / "T2", tmp_path / "T0",
              env={"TMPDIR": tmp_path / "scratch"})
    assert not list((tmp_path / "scratch").iterdir())
    calls = led_by(0, tmp_path / "M")
    assert [(call["id"], call["send_counts"], call["site"]) for call in calls] == [
        ("world:alltoallv:0", whole, "app+0x1000"), ("lead0_0:alltoallv:0", A, None),
        ("world:alltoallv:1", whole, "app+0x1002"), ("lead0_0:alltoallv:1", B, None)]
    assert calls == led_by(0, tmp_path / "together")


def test_merge_refuses_imported_chunks_that_conflict(tmp_path):
    for name, matrix in ("a", A), ("b", B):
        collscope("import", write(tmp_path / name, compact(0, [([0], matrix)])),
                  "-o", tmp_path / name.upper())
    run(BUILD / "bench/generate", tmp_path / "R", "few", 2, 1)
    for other, words in ("B", "call 0 has other counts"), ("R", "R was recorded"):
        assert words in message(collscope("merge", "-o", "M", "A", other, cwd=tmp_path, status=1))
    assert not (tmp_path / "M").exists()


def test_one_job_times_a_call_in_one_file_only(tmp_path):
    other = DURATIONS.replace("comm0", "comm1")
    assert f"{other}:7: call 1 is listed twice" in \
        refusal(tmp_path, FULL | {other: timings({3: [1, 1], 1: [1, 1]})})


def test_export_tells_its_size_first(tmp_path):
    run(BUILD / "bench/generate", tmp_path / "T", "sparse", 200, 10)
    done = collscope("export", tmp_path / "T", "--format", "collective-profiler", "-o",
                     tmp_path / "out")
    told = float(re.search(r"writing about ([\d.]+) MiB", message(done))[1])
    written = sum(path.stat().st_size for path in (tmp_path / "out").iterdir())
    assert told * 2 ** 20 == pytest.approx(written, rel=0.02)


def test_export_refuses_what_cannot_fit(tmp_path):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this machine cannot mount a small file system")
    run(BUILD / "bench/generate", tmp_path / "T", "sparse", 200, 10)
    (tmp_path / "disk").mkdir()
    done = run("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1M none disk; "$@"; ls disk',
               "sh", OPENMPI.collscope, "export", "T", "--format", "collective-profiler", "-o",
               "disk/a/b", cwd=tmp_path)
    assert re.search(r"would take about 1\.\d+ MiB.* free", message(done)) and not done.stdout


def test_an_early_commit_counts_once(tmp_path):
    early = compact(0, [([0], A), ([1], B)])
    trace = imported(tmp_path, {name: early[name] + FULL[name] for name in early})
    assert export(trace, tmp_path / "out") == {name: FULL[name] for name in early}


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n \n" + text.replace("\n", "\n\t\n"),
    lambda text: text.replace(" \n", "\n").replace("\n\n", "\n").rstrip(),
    lambda text: text.replace(" ", " \t ").replace(", ", ","),
    lambda text: text.lower(),
    lambda text: re.sub(r"(Rank\(s\).*:)", r"\1 :", re.sub(r"(Count:.*)", r"\1 (...)", text)),
], ids=["crlf", "bom", "blank-lines", "trimmed", "spacing", "case", "older"])
def test_other_ways_of_saving_change_nothing(tmp_path, save):
    trace = imported(tmp_path, {name: save(text) for name, text in FULL.items()})
    assert export(trace, tmp_path / "out") == FULL


@pytest.mark.parametrize("name, old, new, message", [
    (SENDS, "300 4 ", "300 ", "11: the row has 1 counts, but should have 2"),
    (SENDS, "300 4 ", "300 4 5", "11: the row has 3 counts"),
    (SENDS, "300 4", "300 -4", "11: expected a count"),
    (SENDS, "300 4", "3.00 4", "11: expected a count"),
    (SENDS, "300 4", "300\u00a04", "11: .*not ASCII"),
    (SENDS, "300", "9" * 14, "11: the count 9+ is too large"),
    (SENDS, "300", "9" * 30, "11: expected a count"),
    (SENDS, "Rank(s) 1: 300 4 \n", "", "11: .*no row for rank 1"),
    (SENDS, "Rank(s) 1:", "Rank(s) 0:", "11: rank 0 has a row already"),
    (SENDS, "Rank(s) 1:", "Rank(s) 2:", "11: expected a number from 0 to 1"),
    (SENDS, "Count: 2", "Count: 3", "6: the count is 3 calls, but the list has 2"),
    (SENDS, "calls 0-2", "calls 0-3", "5: .*announces 4 calls, but its blocks have 3"),
    (SENDS, "calls - 1", "calls - 2", "18: call 2 has other counts"),
    (SENDS, "0, 2", "0, 0", "6: call 0 is listed twice"),
    (SENDS, "0, 2", "0-99999999999", "6: the list has more than"),
    (SENDS, "\n", "\r", "1: a line ends in CR alone"),
    (DURATIONS, "VERSION: 9", "VERSION: 10", "1: unknown format version 10"),
    (DURATIONS, "0.500000", "0,500000", "4: expected a time"),
    (DURATIONS, "2\n0.500000\n", "2\n", "11: call 2 has 1 times, but should have 2"),
    (DURATIONS, "2\n0.500000\n0.125000\n\n", "2\n0.500000\n0.1", "13: .*cut short"),
    (DURATIONS, "Call 2", "Call 0", "11: call 0 is listed twice"),
    (BARRIERS, "0.250000\n", "", "3: call 0 has 1 ranks here, but 2 elsewhere"),
    (LOCATIONS, "ranks: 0-1", "ranks: 0, 0", "5: a rank is listed twice"),
    (LOCATIONS, "100-101", "100", "6: there are 1 PIDs for 2 ranks"),
])
def test_faults_are_named_with_file_and_line(tmp_path, name, old, new, message):
    assert re.search(f"{name}:{message}",
                     refusal(tmp_path, FULL | {name: FULL[name].replace(old, new)}))


@pytest.mark.parametrize("files, message", [
    (FULL | {SENDS: FULL[SENDS].encode("utf-16")}, "UTF-16"),
    (FULL | {DURATIONS: FULL[DURATIONS].encode("utf-16-be")}, "UTF-16"),
    (FULL | {RECEIVES: ""}, "empty"),
    ({SENDS: FULL[SENDS]}, RECEIVES + " is missing"),
    (FULL | {RECEIVES: compact(0, [([0], A)])[RECEIVES]}, "not in its recv-counters"),
    ({"timings.job0.rank0.md": ""}, "older"),
    ({}, "no count, timing or location files")])
def test_unreadable_data_sets(tmp_path, files, message):
    assert message in refusal(tmp_path, files)


def test_damage_is_refused_or_gives_a_sound_trace(tmp_path):
    rng = random.Random(1)
    for attempt in range(60):
        name = rng.choice(sorted(FULL))
        at = rng.randrange(len(FULL[name]))
        rest = rng.choice(["", FULL[name][at:], FULL[name][at + 3:]])
        folder = write(tmp_path / str(attempt),
                       FULL | {name: FULL[name][:at] + rng.choice("09-,:\n\0x") + rest})
        result = collscope("import", folder, "-o", folder / "T", status=None)
        if result.returncode == 0:
            collscope("analyze", folder / "T")
        else:
            assert result.returncode == 1 and str(folder) in result.stderr


def step_matrix(step, size):
    return [[step % 2 + i + 2 * j for j in range(size)] for i in range(size)]


def capture(*options, **variables):
    return OPENMPI.run(4, OPENMPI.collscope, "run", *options, OPENMPI.program("exchange_steps"),
                       env=variables)


def test_export_of_a_captured_run(tmp_path):
    trace = tmp_path / "T"
    capture("-o", trace)
    files = export(trace, tmp_path / "out")
    expected = compact(0, [([i, i + 4], step_matrix(i // 2, 2 if i % 2 else 4)) for i in range(4)])
    expected |= compact(1, [([1, 5], step_matrix(0, 2)), ([3, 7], step_matrix(1, 2))])
    expected["alltoall/" + SENDS] = block([0], [[6]] * 4, 0, 1, "Alltoall")
    expected["allgatherv/" + SENDS] = block([0], [[1], [2], [3], [4]], 0, 1, "Allgatherv")
    expected["allgatherv/" + RECEIVES] = block([0], [[1, 2, 3, 4]] * 4, 0, 1, "Allgatherv")
    assert {name: files[name] for name in expected} == expected
    assert "Calls: 1, 3, 5, 7\nCOMM_WORLD ranks: 1, 3\n" in files[
        "alltoallv_locations_comm0_rank1.md"]
    lateness = [rank["lateness_s"] for rank in query("show", trace, "world:alltoallv:3")["ranks"]]
    assert [float(t) for t in files[BARRIERS].split("# Call 6\n")[1].split()] == pytest.approx(
        [max(lateness) - own for own in lateness], abs=1e-6)

    assert export(trace, tmp_path / "part", "--comm", "world", "--calls", 2)[SENDS] == \
        block([4], step_matrix(2, 4), 4, 1)
    command = ["export", trace, "--format", "collective-profiler", "-o"]
    assert "holds a data set" in collscope(*command, tmp_path / "out", status=1).stderr
    assert "no alltoallv" in collscope(*command, tmp_path / "x", "--calls", 9, status=1).stderr
    OPENMPI.run(2, OPENMPI.collscope, *command, tmp_path / "two")
    assert (tmp_path / "two" / SENDS).read_text() == expected[SENDS]

    collscope("import", tmp_path / "out", tmp_path / "out/alltoall", tmp_path / "out/allgatherv",
              "-o", tmp_path / "again")
    assert export(tmp_path / "again", tmp_path / "back") == files


def recorded(trace):
    return [call["id"] for call in
            query("calls", trace, "--comm", "world", "--op", "alltoallv")["calls"]]


def test_its_variables_are_other_names(tmp_path):
    theirs = {"MPI_COLLECTIVE_PROFILER_OUTPUT_DIR": tmp_path / "theirs",
              "A2A_NUM_CALL_START_PROFILING": 1, "A2A_LIMIT_ALLTOALLV_CALLS_ENVVAR": 2}
    capture("-o", tmp_path / "ours", "--calls", 3, **theirs)
    assert recorded(tmp_path / "ours") == ["world:alltoallv:3"]
    assert not (tmp_path / "theirs").exists()
    capture(**theirs)
    assert recorded(tmp_path / "theirs") == ["world:alltoallv:1", "world:alltoallv:2"]
    OPENMPI.run(4, "env", f"LD_PRELOAD={OPENMPI.library}", OPENMPI.program("exchange_steps"),
                env=theirs | {"A2A_PROFILING_OUTPUT_DIR": tmp_path / "older",
                              "A2A_LIMIT_ALLTOALLV_CALLS_ENVVAR": -1})
    assert recorded(tmp_path / "older") == [f"world:alltoallv:{n}" for n in (1, 2, 3)]
    assert "ALLGATHERV_LIMIT_CALLS_ENVVAR: 'ten'" in collscope(
        "run", "true", env={"ALLGATHERV_LIMIT_CALLS_ENVVAR": "ten"}, status=2).stderr
