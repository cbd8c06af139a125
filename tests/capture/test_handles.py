"""Capture of windows, files, polling loops and partitioned messages."""
import json
from collections import Counter

import otf2
import pytest

from support.harness import MPICH, OPENMPI, collscope, message, query, run

FRAME = {"MPI_Init", "MPI_Init_thread", "MPI_Comm_split", "MPI_Finalize"}


def capture(mpi, folder, *words, program="capture_handles", name="T", **options):
    """Runs a program on 2 ranks. The words are options of `run`, and last the scenario."""
    mpi.run(2, mpi.collscope, "run", "-o", name, *words[:-1], mpi.program(program), words[-1],
            cwd=folder, **options)
    return folder / name


def calls_of(trace, rank):
    """A rank's calls in the form of the program's truth."""
    def shown(event, key):
        return -1 if event[key] is None or event["function"] == "MPI_Barrier" else event[key]

    return [[e["function"], *(shown(e, key) for key in ("peer", "sent_bytes", "received_bytes"))]
            for e in query("timeline", trace)["events"]
            if e["rank"] == rank and e["function"] not in FRAME]


def truth_of(folder, rank):
    return [json.loads(line) for line in (folder / f"truth.{rank}").read_text().splitlines()]


def records_of(trace, rank):
    """(name of the record, record), as python3-otf2 reads them."""
    with otf2.reader.open(str(trace / "traces.otf2")) as archive:
        return [(type(event).__name__, event) for location, event in archive.events
                if location.group.name == f"MPI Rank {rank}"]


def slices_of(trace, rank):
    collscope("export", trace, "--format", "chrome", "-o", trace.parent / "chrome.json")
    return [event for event in json.loads((trace.parent / "chrome.json").read_text())["traceEvents"]
            if event["ph"] == "X" and event["pid"] == rank and event["cat"] != "arrow"]


def assert_valid(trace):
    assert query("check", trace)["complete"]
    assert not run("otf2-print", "-A", "-Werror", trace / "traces.otf2").stderr


def assert_standard_records(trace, rank):
    records = records_of(trace, rank)

    def values(name, *fields):
        return [tuple(getattr(event, field) for field in fields)
                for kind, event in records if kind == name]

    assert values("RmaPut", "remote", "bytes") == [(rank, 12), (rank, 4), (rank, 28)]
    assert values("RmaGet", "bytes") == [(8,), (36,)]
    assert values("RmaAtomic", "bytes_sent", "bytes_received") == [(20, 0), (4, 4), (8, 4), (0, 24)]
    started = [id for name in ("RmaPut", "RmaGet", "RmaAtomic")
               for id in values(name, "matching_id")]
    assert len(set(started)) == 9
    assert sorted(started) == sorted(values("RmaOpCompleteNonBlocking", "matching_id"))
    assert values("RmaRequestLock", "lock_type") == \
        [(otf2.LockType.EXCLUSIVE,), (otf2.LockType.SHARED,)]
    counts = Counter(name for name, _ in records)
    assert [counts[name] for name in ("RmaWinCreate", "RmaWinDestroy", "RmaCollectiveEnd",
                                      "IoDestroyHandle", "IoOperationIssued")] == [2, 2, 6, 2, 3]
    assert [(handle.file.name, len(handle.comm.group.members), mode)
            for handle, mode in values("IoCreateHandle", "handle", "mode")] == \
        [("shared.dat", 2, otf2.IoAccessMode.READ_WRITE),
         ("shared.dat", 1, otf2.IoAccessMode.READ_ONLY)]
    assert values("IoOperationBegin", "matching_id") == values("IoOperationComplete", "matching_id")
    assert values("IoOperationComplete", "bytes_result") == [(n,) for n in (40, 8, 12, 0, 16, 20)]
    assert [number for parameter, number in values("ParameterUnsignedInt", "parameter", "value")
            if parameter.name == "collscope::sync_number"] == \
        [0, 1, 2, 3] + [0, 1] + [0, 1, 2, 4, 5, 6] + [0, 1]


def test_windows_and_files(mpi, tmp_path):
    trace = capture(mpi, tmp_path, "handles")
    assert_valid(trace)
    for rank in range(2):
        assert calls_of(trace, rank) == truth_of(tmp_path, rank)
        assert_standard_records(trace, rank)
    slices = {event["name"]: event for event in slices_of(trace, 0)}
    assert [slices[f"MPI_{name}"]["cat"] for name in ("Rput", "Waitall", "File_sync", "Wait")] == \
        ["one-sided", "one-sided", "io", "io"]
    assert (slices["MPI_Rput"]["args"]["peer"], slices["MPI_Rput"]["args"]["bytes"]) == (1, 28)


def test_calls_inside_unrecorded_file_calls_do_not_show(mpi, tmp_path):
    trace = capture(mpi, tmp_path, "--ops", "put,allreduce,allgather,alltoall,bcast,barrier", "-",
                    program="handles_mpi", env={"OMPI_MCA_io": "^ompio"})
    assert calls_of(trace, 0) == [["MPI_Put", 1, 12, 0]]


def test_merge_keeps_windows_and_files(tmp_path):
    chunks = [capture(OPENMPI, tmp_path, "--calls", window, "handles", name=window)
              for window in ("0-1", "2")]
    collscope("merge", *chunks, "-o", tmp_path / "M")
    assert_valid(tmp_path / "M")
    assert calls_of(tmp_path / "M", 1) == truth_of(tmp_path, 1)
    assert_standard_records(tmp_path / "M", 1)


@pytest.mark.parametrize("binding", ["mpif", "mpi", "f08"])
def test_fortran(mpi, tmp_path, binding):
    trace = capture(mpi, tmp_path, "-", program=f"handles_{binding}")
    assert [(name[4:], *rest) for name, *rest in calls_of(trace, 0)] == [
        ("Win_allocate", -1, -1, -1), ("Win_post", 1, -1, -1), ("Win_start", 1, -1, -1),
        ("Put", 1, 12, 0), ("Win_complete", 1, -1, -1), ("Win_wait", 1, -1, -1),
        ("Win_fence", -1, -1, -1), ("Fetch_and_op", 1, 0, 4), ("Win_fence", -1, -1, -1),
        ("Win_free", -1, -1, -1), ("File_open", -1, -1, -1), ("File_write_at_all", -1, 20, 0),
        ("File_iread_at", -1, 0, 8), ("Wait", -1, -1, -1), ("File_close", -1, -1, -1),
        ("Isend", 1, 4, 0), ("Iprobe", 1, -1, -1), ("Recv", 1, 0, 4), ("Wait", -1, -1, -1)]
    assert [(event.handle.file.name, event.bytes_result) for name, event in records_of(trace, 0)
            if name == "IoOperationComplete"] == [("fortran.dat", 20), ("fortran.dat", 8)]


def test_a_polling_loop_is_one_call(mpi, tmp_path):
    trace = capture(mpi, tmp_path, "polls")
    assert_valid(trace)
    slices = slices_of(trace, 0)
    assert [event["name"][4:] for event in slices] == [
        "Init_thread", "Irecv", "Send", "Test", "Irecv", "Send", "Testany", "Send", "Iprobe",
        "Recv", "Improbe", "Finalize"]
    test, testany, iprobe, improbe, finalize = (slices[i] for i in (3, 6, 8, 10, 11))
    # On a crowded machine, spinning may not be told from stalls; it is never taken for work.
    assert {test["args"]["polling"], iprobe["args"]["polling"]} <= {"spinning", "unknown"}
    assert testany["args"]["polling"] == "working"
    assert min(test["dur"], testany["dur"], iprobe["dur"]) > 50_000
    assert (iprobe["args"]["peer"], iprobe["args"]["tag"], test["args"]["bytes_received"]) == \
        (1, 2, 20)
    assert finalize["ts"] - improbe["ts"] - improbe["dur"] > 150_000


def test_a_killed_rank_is_inside_mpi_only_if_it_was_spinning(tmp_path):
    trace = capture(OPENMPI, tmp_path, "killed_polling", status=None)
    assert [(e["rank"], e["duration_s"]) for e in query("timeline", trace)["events"]
            if e["function"] == "MPI_Iprobe"] == [(0, None)]


def test_a_partitioned_message_is_sent_with_its_last_partition(tmp_path):
    trace = capture(MPICH, tmp_path, "partitions")
    assert_valid(trace)
    for rank in range(2):
        assert calls_of(trace, rank) == truth_of(tmp_path, rank)


@pytest.mark.parametrize("words, env, recorded", [
    ([], {"COLLSCOPE_P2P": 0}, False), (["--calls", "0-9"], {}, False),
    (["--calls", "0-9", "--p2p"], {}, True)])
def test_when_messages_are_recorded(tmp_path, words, env, recorded):
    trace = capture(OPENMPI, tmp_path, *words, "-", program="handles_mpi", env=env)
    names = {call[0] for call in calls_of(trace, 0)}
    assert "MPI_Put" in names and ("MPI_Isend" in names) == ("MPI_Iprobe" in names) == recorded


def test_p2p_and_no_p2p_contradict():
    assert "contradict" in message(collscope("run", "--p2p", "--no-p2p", "true", status=2))
