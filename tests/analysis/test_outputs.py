"""Where commands write, what they must not write over, and what an interruption leaves."""
import json
import os
import signal

import pytest

from support.forge import random_run
from support.harness import ANY_MPI, BUILD, collscope, message, needs_open_mpi, query, run
from support.steps import Steps, contents


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return random_run(6, 5, 40).write(tmp_path_factory.mktemp("trace"))


def test_a_dash_is_standard_output(trace, tmp_path):
    collscope("export", trace, "-o", tmp_path / "file")
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "a") as log:
        collscope("export", trace, "-o", "-", stdout=log, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "before\n" + (tmp_path / "file").read_text()
    for more in ["--json"], ["--format", "collective-profiler"]:
        collscope("export", trace, "-o", "-", *more, cwd=tmp_path, status=2)
    assert not (tmp_path / "-").exists()


@pytest.mark.parametrize("earlier", [True, False])
def test_a_link_stays_and_its_target_is_written(trace, tmp_path, earlier):
    link, target = tmp_path / "link", tmp_path / "target"
    if earlier:
        target.write_text("earlier")
    link.symlink_to("target")
    collscope("export", trace, "-o", link)
    assert link.is_symlink() and json.loads(target.read_text())["traceEvents"]
    assert sorted(tmp_path.iterdir()) == [link, target]


@pytest.mark.parametrize("command", ["export", "report"])
def test_a_failed_write_leaves_the_target_of_a_link(trace, tmp_path, command):
    link, target = tmp_path / "link", tmp_path / "target"
    target.write_text("earlier")
    link.symlink_to("target")
    collscope("analyze", trace)
    done = run("sh", "-c", 'ulimit -f 1; exec "$@"', "sh", ANY_MPI.collscope, command, trace, "-o",
               link, status=1)
    assert "File too large" in message(done) and target.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [link, target]


def writing(command, trace, output):
    """The words that make a command write to `output`."""
    return {"export": ["export", trace, "-o", output],
            "data set": ["export", trace, "--format", "collective-profiler", "-o", output],
            "report": ["report", trace, "-o", output],
            "plot": ["plot", trace, "-o", output],
            "merge": ["merge", trace, "-o", output],
            "import": ["import", trace.parent / "data", "-o", output],
            "recover": ["recover", trace, "-o", output],
            "rules": ["tune", trace.parent / "times.csv", "-o", output],
            "latencies": ["tune", trace.parent / "times.csv", "--plots", output]}[command]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """A trace with its index, and beside it its data set."""
    trace = tmp_path_factory.mktemp("indexed") / "T"
    run(BUILD / "bench/generate", trace, "few", 4, 8)
    collscope(*writing("data set", trace, trace.parent / "data"))
    return trace


@pytest.mark.parametrize("command", ["export", "data set", "report", "plot", "merge", "import",
                                     "recover", "rules", "latencies"])
def test_no_command_writes_over_a_part_of_a_trace(indexed, trace, tmp_path, command):
    before = contents(indexed), contents(trace)
    (tmp_path / "folder").symlink_to(indexed / "traces")
    (tmp_path / "dangling").symlink_to(indexed / "traces/new")
    (tmp_path / "twice").symlink_to("dangling")
    parts = map(indexed.joinpath, ["traces.otf2", "traces.def", "traces", "traces.index/head"])
    for output in *parts, trace / "traces.otf2", tmp_path / "folder/0.evt", tmp_path / "twice":
        assert "part of a trace" in message(collscope(*writing(command, indexed, output), status=2))
    assert (contents(indexed), contents(trace)) == before


def test_a_link_among_the_pictures_is_not_followed_into_a_trace(indexed, tmp_path):
    collscope("plot", indexed, "world:alltoallv:0", "-o", tmp_path)
    [picture] = tmp_path.iterdir()
    picture.unlink()
    picture.symlink_to(indexed / "traces.def")
    before = contents(indexed)
    done = collscope("plot", indexed, "world:alltoallv:0", "-o", tmp_path, status=2)
    assert "part of a trace" in message(done) and contents(indexed) == before


def test_outputs_may_lie_beside_a_trace(tmp_path):
    trace = random_run(1, 6, 3).write(tmp_path)
    collscope("report", trace, "-o", trace / "traces.html")
    assert "<script" in (trace / "traces.html").read_text()


@needs_open_mpi
def test_tune_spares_its_input_behind_a_link(tmp_path):
    (tmp_path / "times.csv").write_text("measured")
    (tmp_path / "rules").symlink_to("times.csv")
    for words in ["times.csv", "-o", "rules"], ["--raw", "times.csv", "-o", "rules"]:
        assert "would overwrite" in message(collscope("tune", *words, cwd=tmp_path, status=2))
    assert (tmp_path / "times.csv").read_text() == "measured"


@needs_open_mpi
def test_a_dash_is_never_a_name(indexed, tmp_path):
    assert "<script" in collscope(*writing("report", indexed, "-"), cwd=tmp_path).stdout
    refused = [writing(command, indexed, "-")
               for command in ("plot", "merge", "import", "recover", "rules", "latencies")]
    for words in *refused, ["tune", "--raw", "-"], ["run", "-o", "-", "true"]:
        assert "standard output" in message(collscope(*words, cwd=tmp_path, status=2))
    assert not list(tmp_path.iterdir())


def signalled(number, pattern):
    return {"LD_PRELOAD": BUILD / "tests/testbed/signal_at_rename.so", "SIGNAL_AT": pattern,
            "SIGNAL_NUMBER": int(number)}


@pytest.mark.parametrize("command", ["export", "report"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_rewritten_file_keeps_its_mode_and_group(indexed, tmp_path, command, mode):
    path = tmp_path / "out"
    path.write_text("earlier")
    group = os.getegid() + 1 if os.geteuid() == 0 else (os.getgroups() or [os.getegid()])[-1]
    os.chown(path, -1, group)
    path.chmod(mode)
    words = writing(command, indexed, path)
    collscope(*words, env=signalled(signal.SIGKILL, f"{path}.*"), status=-signal.SIGKILL)
    collscope(*words)
    assert path.read_text() != "earlier"
    assert [(found.stat().st_mode & 0o777, found.stat().st_gid)
            for found in tmp_path.iterdir()] == [(mode, group)] * 2  # the killed one's draft too


WRITING = "mkdir */traces.part-*/*"  # when an archive is begun


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command, pattern", [
    ("export", "*"), ("report", "*"), ("data set", "*/recv-counters*"),
    ("merge", WRITING), ("import", WRITING), ("merge", "*"), ("import", "*")])
def test_an_interrupted_command_leaves_nothing(indexed, tmp_path, command, pattern, number):
    done = collscope(*writing(command, indexed, tmp_path / "out"), env=signalled(number, pattern),
                     status=-number)
    assert done.stderr.splitlines()[-1] == "collscope: interrupted"
    assert not list(tmp_path.iterdir())


def test_an_interrupt_while_an_archive_gets_its_name_leaves_it_whole(indexed, tmp_path):
    collscope(*writing("merge", indexed, tmp_path / "out"), status=-signal.SIGINT,
              env=signalled(signal.SIGINT, "*/traces.part-*/*"))
    assert sorted(os.listdir(tmp_path / "out")) == ["traces", "traces.def", "traces.otf2"]
    collscope("check", tmp_path / "out")


def test_a_hangup_among_pictures_leaves_no_draft(indexed, tmp_path):
    words, env = writing("plot", indexed, tmp_path), signalled(signal.SIGHUP, "*")
    collscope(*words, env=env, status=-signal.SIGHUP)
    assert not list(tmp_path.iterdir())
    run("nohup", ANY_MPI.collscope, *words, env=env)
    assert list(tmp_path.glob("*.png"))


def test_an_interrupted_recovery_leaves_only_the_journals(tmp_path):
    def interrupt_each():
        for command in "recover", "timeline":
            collscope(command, steps.trace, env=signalled(signal.SIGINT, WRITING),
                      status=-signal.SIGINT)
            assert not [*steps.trace.rglob("*.part*"), *steps.trace.rglob("*.copy*")]

    steps = Steps(tmp_path, 2)
    with steps.stalled(9, 0, 4) as job:
        interrupt_each()
        steps.kill()
        job.communicate()
    interrupt_each()
    steps.assert_kept()


def test_a_stored_password_is_neither_shown_nor_copied(tmp_path):
    truth = random_run(1, 6, 3)
    truth.command = "app --db-password=hunter2 --keyframes 3"
    trace = truth.write(tmp_path)
    assert b"hunter2" in (trace / "traces.otf2").read_bytes()
    assert query("analyze", trace)["command"] == "app --db-password=*** --keyframes 3"
    collscope("merge", trace, "-o", tmp_path / "merged")
    assert b"hunter2" not in (tmp_path / "merged/traces.otf2").read_bytes()
    assert "hunter2" not in collscope("report", trace, "-o", "-").stdout
