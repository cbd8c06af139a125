"""Debian's own MPI programs, which use Open MPI, give the same results under capture."""
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.harness import OPENMPI, ROOT, collscope, query, run, shared

APPLICATIONS = ROOT / "tests/programs/applications"


def need(program):
    return shutil.which(program) or pytest.skip(f"no {program}")


def without_and_with(tmp_path, ranks, *command, options=(), plainly=(), prepare=None):
    """Runs a program in the folders plain/ and traced/. Returns both outputs and the trace.
    The words `plainly` stand before the program in the run without capture."""
    outputs = []
    capture = [OPENMPI.collscope, "run", "-o", "T", *options]
    for name, start in ("plain", plainly), ("traced", capture):
        (tmp_path / name).mkdir()
        if prepare:
            prepare(tmp_path / name)
        result = OPENMPI.run(ranks, *start, *command, cwd=tmp_path / name, timeout=300,
                             env={"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1})
        assert "collscope:" not in result.stderr
        outputs.append(result.stdout)
    verdict = query("check", tmp_path / "traced/T")
    assert verdict["complete"] and verdict["partial_calls"] == 0
    return *outputs, tmp_path / "traced/T"


def assert_lammps_is_captured(tmp_path, *arguments):
    """Returns the lines of LAMMPS's table, and how often its ranks called MPI_Alltoallv."""
    otf2 = pytest.importorskip("otf2")
    *outputs, trace = without_and_with(
        tmp_path, 4, need("lmp"), "-log", "none", "-in", *arguments,
        plainly=["env", f"LD_PRELOAD={OPENMPI.build}/tests/testbed/count_alltoallv.so"])
    plain, traced = (re.search(r"^ *Step .*?(?=^Loop time)", text, re.M | re.S)[0]
                     for text in outputs)
    assert traced == plain
    made = sum(int((tmp_path / f"plain/alltoallv.{rank}").read_text()) for rank in range(4))
    assert sum(call["size"] for call in query("calls", trace, "--op", "alltoallv")["calls"]) == made
    printed = run(need("otf2-print"), trace / "traces.otf2").stdout
    assert len(re.findall(r'^ENTER .*"MPI_Alltoallv"', printed, re.M)) == made
    with otf2.reader.open(str(trace / "traces.otf2")) as archive:
        assert sum(isinstance(event, otf2.events.Enter) and event.region.name == "MPI_Alltoallv"
                   for _, event in archive.events) == made
    return len(plain.splitlines()), made


def test_lammps(tmp_path):
    script = ROOT / "bench/salt.lammps"
    lines, made = assert_lammps_is_captured(tmp_path, script, "-var", "steps", 5)
    assert lines == 3 and made >= 4 * 5


def test_lammps_on_an_outside_sample(tmp_path):
    assert assert_lammps_is_captured(tmp_path, shared("inputs/lammps-slab.in")) == (6, 7236)


def test_hpcc(tmp_path):
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    if not example.exists():
        pytest.skip("no example input of hpcc")
    small = re.sub(r"(?m)^\d+( +Ns)$", r"200\1", example.read_text())
    small = re.sub(r"(?m)^\d+( +Ps)$", r"1\1", small)
    *_, trace = without_and_with(tmp_path, 2, need("hpcc"),
                                 prepare=lambda folder: (folder / "hpccinf.txt").write_text(small))
    plain, traced = (dict(re.findall(r"(?m)^(Success|HPL_\w*norm\w|\w+_(?:Errors|maxErr|residual))"
                                     r"=(.*)$", (tmp_path / name / "hpccoutf.txt").read_text()))
                     for name in ("plain", "traced"))
    assert traced == plain and plain["Success"] == "1" and "MPIFFT_maxErr" in plain
    assert query("analyze", trace)["operations"]["alltoall"]["bytes"] > 0


def test_fftw(tmp_path):
    if not all(Path("/usr/include", name).exists() for name in ("fftw3.h", "fftw3-mpi.h")):
        pytest.skip("no libfftw3-dev or libfftw3-mpi-dev")
    run("mpicc.openmpi", APPLICATIONS / "transform.c", "-lfftw3_mpi", "-lfftw3", "-o",
        tmp_path / "transform")
    plain, traced, trace = without_and_with(tmp_path, 2, tmp_path / "transform", options=["--p2p"])
    assert traced == plain and plain.startswith(f"{sum(i % 7 for i in range(120))} 0\n")
    # Its plan transposes twice by pairwise exchanges, and each time half the grid changes rank.
    sites = query("sites", trace)["sites"]
    assert sum(site["bytes"] for site in sites if site["op"] == "sendrecv") == 2 * 60 * 16
    assert any(site["collective"] and "libfftw3_mpi" in site["module"] for site in sites)


def test_mpi4py(tmp_path):
    pytest.importorskip("mpi4py")
    plain, traced, trace = without_and_with(tmp_path, 3, sys.executable,
                                            APPLICATIONS / "exchange.py")
    assert traced == plain != ""
    assert query("show", trace, "world:alltoallv:0")["send_bytes"] == [
        [8 * (1 + i + 2 * j) for j in range(3)] for i in range(3)]
    operations = query("analyze", trace)["operations"]
    assert operations["iallreduce"]["calls"] == operations["gatherv"]["calls"] == 1


@pytest.mark.parametrize("system", ["salt", "slab"])
def test_the_summary_of_lammps_fits_a_screen_and_explains_alltoallv(tmp_path, system):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not installed")
    script = ROOT / "bench/salt.lammps" if system == "salt" else shared("inputs/lammps-slab.in")
    (tmp_path / "in").write_text(re.sub(r"(?m)^run .*", "run 20", script.read_text()))
    OPENMPI.run(4, OPENMPI.collscope, "run", "-o", "T", "lmp", "-in", "in", cwd=tmp_path)
    text = collscope("analyze", tmp_path / "T", "--op", "alltoallv").stdout
    assert "MPI_Alltoallv has 100.0% of their time" in text and "waiting for late ranks" in text
    lines = collscope("analyze", tmp_path / "T").stdout.splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 100
    assert "fixed" not in [found["kind"] for found in query("analyze", tmp_path / "T")["findings"]]
