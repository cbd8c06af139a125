"""The demo, installing, and the frame of the command line."""
import shutil

import pytest

from harness import BUILD, OPENMPI, ROOT, collscope, query, run


def test_the_demo_names_its_planted_faults(tmp_path):
    OPENMPI.run(4, OPENMPI.collscope, "run", "-o", tmp_path / "T", BUILD / "doc/demo")
    summary = query("analyze", tmp_path / "T")
    assert summary["operations"]["alltoallv"]["calls"] == 60
    assert summary["operations"]["alltoallv"]["bytes"] == sum(
        4 * 8 * (20000 + step) * (16 + 3) for step in range(60))
    assert summary["late_ranks"][0]["rank"] == 3
    assert len(collscope("analyze", tmp_path / "T").stdout.splitlines()) <= 45


def test_an_installed_tree_works_after_it_is_moved(tmp_path):
    make = ["make", "-s", "-C", ROOT, "-o", "all", f"BUILD={BUILD}", f"DESTDIR={tmp_path}"]
    run(*make, "PREFIX=/first", "install")
    shutil.move(tmp_path / "first", tmp_path / "second")
    command = tmp_path / "second/bin/collscope"
    OPENMPI.run(2, command, "run", "-o", tmp_path / "T", BUILD / "doc/demo")
    assert "exchange (demo.c:" in run(command, "sites", tmp_path / "T").stdout
    run(*make, "PREFIX=/second", "uninstall")
    assert not [path for path in (tmp_path / "second").rglob("*") if path.is_file()]


@pytest.mark.parametrize("words, hint", [
    (["analyse", "T"], "did you mean 'analyze'"),
    (["analyze", "T", "--jsno"], "did you mean --json"),
    (["show", "T"], "usage: collscope show TRACE CALL"),
    (["calls", "T", "--limit"], "--limit needs a value"),
    (["calls", "T", "--json", "--csv"], "either JSON or CSV"),
])
def test_wrong_usage_gets_one_hint_and_status_2(words, hint):
    result = collscope(*words, status=2)
    assert hint in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_every_command_has_help():
    lines = collscope("--help").stdout.splitlines()
    commands = [line.split()[0] for line in lines if line.startswith("  ")]
    assert {"run", "analyze", "show", "check"} <= set(commands)
    for command in commands:
        assert collscope(command, "--help").stdout.startswith(f"usage: collscope {command} ")
