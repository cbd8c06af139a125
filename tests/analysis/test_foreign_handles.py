"""Windows and files in an archive that is laid out as Score-P's are."""
import otf2
import pytest

from support.harness import query

MS = 1_000_000
NONE = otf2.IoOperationFlag.NONE


def write_archive(folder):
    """Rank 1 comes 30 ms late to a fence, and 20 ms late to a collective write."""
    with otf2.writer.open(str(folder), timer_resolution=1000 * MS) as archive:
        define = archive.definitions
        node = define.system_tree_node("node")
        locations = [define.location("Master thread", group=define.location_group(
            f"MPI Rank {rank}", system_tree_parent=node)) for rank in range(2)]
        define.group("", group_type=otf2.GroupType.COMM_LOCATIONS, paradigm=otf2.Paradigm.MPI,
                     members=locations)
        world = define.comm("MPI_COMM_WORLD", define.group(
            "world", group_type=otf2.GroupType.COMM_GROUP, paradigm=otf2.Paradigm.MPI,
            members=[0, 1]))
        window = define.rma_win("Win 1", world)
        path = define.io_regular_file("out.dat", scope=node)
        file, inner = (define.io_handle(name, path, define.io_paradigm(
            name, name, otf2.IoParadigmClass.PARALLEL, otf2.IoParadigmFlag.NONE),
            otf2.IoHandleFlag.NONE, comm=world) for name in ("MPI-IO", "POSIX"))
        for rank, location in enumerate(locations):
            write_calls(define, archive.event_writer_from_location(location), rank, window, file,
                        inner)
    return folder / "traces.otf2"


def write_calls(define, events, rank, window, file, inner):
    def call(name, start, end):
        region = define.region(f"MPI_{name}", paradigm=otf2.Paradigm.MPI)
        events.enter(start * MS, region)
        yield start * MS, end * MS
        events.leave(end * MS, region)

    for start, _ in call("Put", 1, 2):
        events.rma_put(start, window, 1 - rank, 100 + rank, 5)
    for start, end in call("Win_fence", 10 + 30 * rank, 41):
        events.rma_collective_begin(start)
        events.rma_op_complete_non_blocking(end, window, 5)
        events.rma_collective_end(end, otf2.CollectiveOp.BARRIER, otf2.RmaSyncLevel.PROCESS, window,
                                  0, 0, 0)
    for start, end in call("File_write_all", 50 + 20 * rank, 75):
        events.io_operation_begin(start, file, otf2.IoOperationMode.WRITE,
                                  otf2.IoOperationFlag.COLLECTIVE, 4096, 6)
        events.io_operation_begin(start, inner, otf2.IoOperationMode.WRITE, NONE, 8192, 7)
        events.io_operation_complete(end, inner, 8192, 7)
        events.io_operation_complete(end, file, 4096, 6)


def test_transfers_writes_and_their_waits(tmp_path):
    trace = write_archive(tmp_path / "T")
    assert [(e["function"], e["peer"], e["sent_bytes"])
            for e in query("timeline", trace, "--rank", 1)["events"]] == \
        [("MPI_Put", 0, 101), ("MPI_Win_fence", None, None), ("MPI_File_write_all", None, 4096)]
    worst = query("causes", trace)["ranks"][0]
    assert (worst["rank"], worst["cost_s"]) == (1, pytest.approx(0.05))
