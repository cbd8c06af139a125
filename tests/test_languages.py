"""Every language binding gives the same records, and leaves the program's results alone."""
import re
import shutil
from collections import Counter

import pytest

from harness import query, run

RANKS = range(3)
FORTRAN = ["bindings_mpif", "bindings_mpi", "bindings_f08"]


def matrix(cell):
    return [[4 * cell(i, j) for j in RANKS] for i in RANKS]


def from_root(root, count):
    return matrix(lambda i, j: count * (i == root))


# What tests/programs/bindings.c does, in order: operation, in place, matrix.
CALLS = [
    ("barrier", False, None),
    ("alltoallv", False, matrix(lambda i, j: 1 + i + 2 * j)),
    ("alltoallv", True, matrix(lambda i, j: 1 + i + j)),
    ("allreduce", True, None),
    ("allgather", True, matrix(lambda i, j: 2)),
    ("bcast", False, from_root(2, 6)),
    ("alltoallw", False, matrix(lambda i, j: (1 + i + 2 * j) * (1 + (i + j) % 2))),
    ("alltoallw", True, matrix(lambda i, j: (1 + i + j) * (1 + (i + j) % 2))),
    ("alltoallw", False, matrix(lambda i, j: (i + j) * (i * j == 0))),
    ("ialltoallv", False, matrix(lambda i, j: 1 + i + 2 * j)),
    *[("ibcast", False, from_root(0, count)) for count in (1, 2, 3, 4)],
    *[("bcast_init", False, from_root(1, 7))] * 2,
    ("neighbor_alltoallw", False, matrix(lambda i, j: (1 + i) * (j == (i + 1) % 3))),
]
REGIONS = Counter({
    "Init": 1, "Comm_split": 2, "Intercomm_create": 1, "Wait": 3, "Waitany": 1, "Waitsome": 1,
    "Testany": 1, "Testsome": 1, "Sendrecv": 1, "Isend": 2, "Irecv": 2, "Waitall": 2,
    "Comm_idup": 1, "Bcast_init": 1, "Start": 2, "Dist_graph_create_adjacent": 1, "Pcontrol": 1,
    "Finalize": 1}) + Counter(op.capitalize() for op, _, _ in CALLS if op != "bcast_init")


def results_of(mpi, folder, *command):
    folder.mkdir()
    assert "collscope" not in mpi.run(len(RANKS), *command, cwd=folder).stderr
    return [(folder / f"result.{rank}").read_text() for rank in RANKS]


def capture(mpi, folder, *program):
    return results_of(mpi, folder, mpi.collscope, "run", "-o", "T", "--p2p", "--checksums",
                      "--stack", 2, *program)


@pytest.fixture(scope="session")
def in_c(mpi, tmp_path_factory):
    """The C program's results without capture, and its trace."""
    folder = tmp_path_factory.mktemp("c")
    plain = results_of(mpi, folder / "plain", mpi.program("bindings"))
    assert capture(mpi, folder / "traced", mpi.program("bindings")) == plain
    return plain, folder / "traced/T"


def check_calls(trace):
    verdict = query("check", trace)
    assert verdict["complete"] and verdict["partial_calls"] == 0
    assert verdict["checksummed_calls"] >= sum(bool(cells) for _, _, cells in CALLS)
    shown = [query("show", trace, call["id"]) for call in query("calls", trace)["calls"]]
    assert sorted([(call["op"], call["in_place"], call["send_bytes"]) for call in shown],
                  key=repr) == sorted(CALLS, key=repr)
    assert {call["comm_name"] for call in shown} >= {"reversed", "inter"}
    return shown


def check_events(trace):
    """By an independent reader: each call once, each request completed, and wildcards resolved."""
    if not shutil.which("otf2-print"):
        pytest.skip("no otf2-print")
    text = run("otf2-print", trace / "traces.otf2").stdout
    regions = Counter(re.findall(r'^ENTER .*Region: "MPI_(\w+)"', text, re.M))
    assert regions == {name: count * len(RANKS) for name, count in REGIONS.items()}
    received = re.findall(r"^MPI_I?RECV .*Sender: (\d+).*Tag: (\d+), Length: (\d+)", text, re.M)
    assert sorted(tuple(map(int, message)) for message in received) == [
        (sender, tag, 4 * (sender + tag)) for sender in RANKS for tag in (1, 2, 3)]


def test_c(in_c):
    check_calls(in_c[1])
    check_events(in_c[1])


@pytest.mark.parametrize("program", FORTRAN + ["bindings.so"])
def test_fortran_equals_c(mpi, in_c, program, tmp_path):
    host = [mpi.program("plugin_host")] if program.endswith(".so") else []
    assert capture(mpi, tmp_path / "traced", *host, mpi.program(program)) == in_c[0]
    trace = tmp_path / "traced/T"
    for call in check_calls(trace):
        assert re.fullmatch(r"(blocking|between_groups|older_alltoallw|nonblocking|lasting) "
                            r"\(bindings.F90:\d+\)", call["site"])
        assert re.match(r"(plugin_main|between_groups) \(bindings.F90:", call["stack"][1])
    query("check", trace, "--against", in_c[1])
    check_events(trace)


@pytest.mark.parametrize("program", FORTRAN)
def test_fortran_results_without_capture(mpi, in_c, program, tmp_path):
    assert results_of(mpi, tmp_path / "plain", mpi.program(program)) == in_c[0]


def test_cpp_with_an_exception_and_finalize_in_a_destructor(mpi, tmp_path):
    trace = tmp_path / "T"
    mpi.run(2, mpi.collscope, "run", "-o", trace, "--stack", 8, mpi.program("solver"))
    assert query("check", trace)["complete"]
    assert {(site["op"], site["function"]) for site in query("sites", trace)["sites"]} == {
        ("allreduce", "physics::Solver<int>::step"), ("barrier", "physics::Runtime::~Runtime")}
