"""Every language binding gives the same records, and leaves the program's results alone.

Each path in OTHER_MPICC adds an MPI, for which a build is made. MPI4PY_4 names a folder with
mpi4py 4, which then runs on the MPI that it was built for.
"""
import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.harness import BUILD, MPICH, OPENMPI, ROOT, Mpi, query, run
from support.project import make

RANKS = range(3)
FORTRAN = ["bindings_mpif", "bindings_mpi", "bindings_f08"]


class OtherMpi(Mpi):
    def __init__(self, mpicc):
        name = mpicc.strip("/").replace("/", "-")
        super().__init__(name, BUILD / "other" / name)
        self.mpicc = Path(mpicc)

    def launcher(self, ranks):
        return ["env", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                f"LD_LIBRARY_PATH={self.mpicc.parent.parent}/lib",
                self.mpicc.with_name("mpiexec"), "-n", ranks]

    def has_fortran(self):
        return not self.name.endswith("_abi")

    def make(self):
        names = ["bindings", "plugin_host", *self.has_fortran() * [*FORTRAN, "bindings.so"]]
        make(ROOT, "-j2", f"MPICC={self.mpicc}", f"BUILD={self.build}", "CC=gcc", "CFLAGS=-O0",
             "WERROR=-Werror", "all", *map(self.program, [*names, "solver"]), env=COMPILERS)


COMPILERS = {f"{mpi}_{role}": compiler for mpi in ("OMPI", "MPICH")
             for role, compiler in (("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"))}
OTHERS = [OtherMpi(path) for path in os.environ.get("OTHER_MPICC", "").split()]


@pytest.fixture(params=[OPENMPI, MPICH, *(OTHERS or [None])], scope="session",
                ids=lambda mpi: mpi.name if mpi else "other")
def mpi(request):
    if not request.param:
        pytest.skip("OTHER_MPICC names no further MPI")
    if request.param in OTHERS:
        request.param.make()
    return request.param


def needs_fortran(mpi):
    if mpi in OTHERS and not mpi.has_fortran():
        pytest.skip("the standard ABI has no Fortran binding")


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
    needs_fortran(mpi)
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
    needs_fortran(mpi)
    assert results_of(mpi, tmp_path / "plain", mpi.program(program)) == in_c[0]


def test_array_sections_and_large_counts_in_mpi_f08(mpi, tmp_path):
    needs_fortran(mpi)
    mpifort = mpi.mpicc.with_name("mpifort") if mpi in OTHERS else f"mpifort.{mpi.name}"
    large = "MPI_Bcast_c" in run("nm", "-D", mpi.library).stdout
    run(mpifort, *large * ["-DLARGE"], ROOT / "tests/programs/linking/sections.F90", "-o", "app",
        cwd=tmp_path, env=COMPILERS)
    mpi.run(2, mpi.collscope, "run", "-o", "T", "--checksums", "./app", cwd=tmp_path)
    verdict = query("check", tmp_path / "T")
    assert verdict["ok"] and verdict["complete"] and verdict["checksummed_calls"] >= 2
    assert [query("show", tmp_path / "T", f"world:{call}")["send_bytes"]
            for call in ("bcast:0", "bcast:1", "alltoallv:0")] == [
        [[12, 12], [0, 0]], [[32, 32], [0, 0]], [[4, 12], [8, 16]]]


def test_the_analyzer_runs_on_several_ranks(mpi, in_c):
    assert mpi.run(2, mpi.collscope, "check", in_c[1]).stdout.startswith("OK: 3 ranks")


@pytest.mark.parametrize("program", ["bindings", "bindings_f08"])
def test_a_newer_open_mpi_than_the_builds(mpi, in_c, program, tmp_path):
    """Its MPI_Bcast_init was only an extension in Open MPI 4."""
    if mpi not in OTHERS or "libmpi.so.40" not in run("ldd", mpi.collscope).stdout:
        pytest.skip("needs a newer Open MPI in OTHER_MPICC")
    assert results_of(mpi, tmp_path / "traced", OPENMPI.collscope, "run", "-o", "T", "--p2p",
                      "--checksums", mpi.program(program)) == in_c[0]
    check_calls(tmp_path / "traced/T")
    check_events(tmp_path / "traced/T")


def test_mpi4py_4_which_prefers_large_counts(mpi, tmp_path):
    def libraries(path):
        return re.findall(r"\[libmpi.*\]", run("readelf", "-d", path).stdout)
    modules = Path(os.environ.get("MPI4PY_4", "/nowhere")).glob("mpi4py/MPI.*.so")
    if not any(libraries(module) == libraries(mpi.collscope) for module in modules):
        pytest.skip("MPI4PY_4 names no folder with an mpi4py 4 for this MPI")
    mpi.run(3, mpi.collscope, "run", "-o", "T", sys.executable,
            ROOT / "tests/programs/applications/exchange.py", cwd=tmp_path,
            env={"PYTHONPATH": os.environ["MPI4PY_4"]})
    assert query("check", tmp_path / "T")["complete"]
    assert query("show", tmp_path / "T", "world:alltoallv:0")["send_bytes"] == \
        matrix(lambda i, j: 2 * (1 + i + 2 * j))


def test_cpp_with_an_exception_and_finalize_in_a_destructor(mpi, tmp_path):
    trace = tmp_path / "T"
    mpi.run(2, mpi.collscope, "run", "-o", trace, "--stack", 8, mpi.program("solver"))
    assert query("check", trace)["complete"]
    assert {(site["op"], site["function"]) for site in query("sites", trace)["sites"]} == {
        ("allreduce", "physics::Solver<int>::step"), ("barrier", "physics::Runtime::~Runtime")}
