"""The demo, and the frame of the command line."""
import pytest

from support.harness import ANY_MPI, BUILD, collscope, query, run
from support.project import DEMO_BYTES, VERSION, commands


def test_the_demo_names_its_planted_faults(tmp_path):
    ANY_MPI.run(4, ANY_MPI.collscope, "run", "-o", tmp_path / "T", BUILD / "doc/demo")
    summary = query("analyze", tmp_path / "T")
    assert summary["operations"]["alltoallv"]["calls"] == 60
    assert summary["operations"]["alltoallv"]["bytes"] == DEMO_BYTES
    assert (3, "send") in [(found["rank"], found["op"]) for found in summary["findings"]]
    assert len(collscope("analyze", tmp_path / "T").stdout.splitlines()) <= 45


@pytest.mark.parametrize("words, hint", [
    (["analyse", "T"], "did you mean 'analyze'"),
    (["help", "shwo"], "did you mean 'show'"),
    (["analyze", "T", "--jsno"], "did you mean --json"),
    (["calls", "T", "--limt=3"], "unknown option --limt; did you mean --limit"),
    (["version"], "did you mean '--version'"),
    (["./app"], "'collscope --help' lists the commands"),
    (["hosts", "T", "--skip", "3"], "unknown option --skip; 'collscope hosts --help' lists"),
    (["run", "-n", "4", "./app"], "unknown option -n; 'collscope run --help' lists"),
    (["show", "T"], "usage: collscope show TRACE CALL"),
    (["calls", "T", "--limit"], "--limit needs a value"),
    (["calls", "T", "--json", "--csv"], "either JSON or CSV"),
])
def test_wrong_usage_gets_one_hint_and_status_2(words, hint):
    result = collscope(*words, status=2)
    assert hint in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_every_command_has_help():
    assert {"run", "analyze", "show", "check"} <= set(commands())
    for command in commands():
        assert collscope(command, "--help").stdout.startswith(f"usage: collscope {command} ")


def test_version_names_the_mpi_otf2_and_the_format_once(mpi):
    launcher = run(mpi.mpiexec, "--version").stdout
    ours, layout, otf2, library = mpi.run(2, mpi.collscope, "--version").stdout.splitlines()
    assert (ours, layout) == (f"collscope {VERSION}", "archive format 2")
    assert otf2.removeprefix("OTF2 ") in run("otf2-print", "--version").stdout.split()
    assert library.replace(" ", "").lower().startswith(mpi.name)
    assert library.split()[-1].lstrip("v") in launcher.split()
