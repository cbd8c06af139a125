"""Writes collective_profiler's files, and imports and exports them."""
from support.harness import collscope, query

VERSION = "FORMAT_VERSION: 9\n\n"
SENDS, RECEIVES = "send-counters.job0.rank0.txt", "recv-counters.job0.rank0.txt"
DURATIONS = "alltoallv_execution_times.rank0_comm0_job0.md"
BARRIERS = "alltoallv_late_arrival_times.rank0_comm0_job0.md"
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


def led_by(lead, trace):
    """Each call that the rank leads, in full. Its list is in the order of the trace."""
    calls = [query("show", trace, call["id"]) for call in query("calls", trace)["calls"]]
    return [call for call in calls if call["ranks"][0]["rank"] == lead]
