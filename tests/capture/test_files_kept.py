"""No run or command loses a file: a user's, another run's or another host's."""
import contextlib
import os
import shutil
import stat

import pytest

from support.guests import ARCHIVE, RANK, STEPS, assert_whole, capture, recorded, said, state
from support.harness import OPENMPI, ROOT, collscope, query, run, start
from support.steps import Steps, calls_by_rank, column, contents, wait_for

# A user's files in folders that we use, some with names like ours.
USERS = {"in-traces": ["traces/shot1.sgy", "traces/old/shot2.sgy", "traces/7.evt"],
         "in-journal": ["traces.journal/notes.txt", "traces.journal/lab.journal"],
         "in-part": ["traces.part/notes.txt", "traces.part/traces/7.evt"]}


@pytest.fixture(params=USERS)
def names(request):
    return USERS[request.param]


def put(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}")


def assert_in_place(folder, names):
    for name in names:
        assert (folder / name).read_text() == f"my {name}"


def run_into(trace, steps=STEPS):
    return OPENMPI.run(1, *capture(OPENMPI, trace), *state(OPENMPI, "plain", steps=steps))


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A finished run of one rank, and a killed one of two."""
    folder = tmp_path_factory.mktemp("earlier")
    run_into(folder / "finished")
    killed = Steps(folder, 2, trace=folder / "killed")
    killed.run(9, "kill", 1, 5, status=None)
    return folder, killed


def copy_of(earlier, name, tmp_path):
    return shutil.copytree(earlier[0] / name, tmp_path / "T")


# ---- A user's files

def test_files_written_during_the_run_stay(tmp_path, names):
    steps = Steps(tmp_path, 2)
    with steps.stalled(3, 0, 1) as job:
        put(steps.trace, names)
        steps.resume(0)
        job.communicate(timeout=60)
    assert job.returncode == 0
    assert_in_place(steps.trace, names)
    assert recorded(steps.trace) == {0: 6, 1: 6}
    assert_in_place(steps.trace, names)


def test_the_application_writes_into_traces_in_the_working_folder(tmp_path, monkeypatch, mpi):
    steps = Steps(tmp_path, 2, mpi, trace=".")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with steps.stalled(3, 0, 1) as job:
        put(tmp_path / "work", ["traces/shot1.sgy"])
        steps.resume(0)
        job.communicate(timeout=60)
    assert job.returncode == 0
    assert_in_place(tmp_path / "work", ["traces/shot1.sgy"])
    assert recorded(tmp_path / "work") == {0: 6, 1: 6}


@pytest.mark.parametrize("command", ["analyze", "recover"])
def test_files_added_after_a_kill_stay(earlier, tmp_path, names, command):
    trace = copy_of(earlier, "killed", tmp_path)
    put(trace, names)
    for _ in range(2):
        collscope(command, ".", cwd=trace)
        assert_in_place(trace, names)
    calls = recorded(trace)
    assert calls[1] == earlier[1].log(1).returned


def test_files_in_the_folder_that_recover_writes_to_stay(earlier, tmp_path, names):
    """It may refuse such a folder."""
    put(tmp_path / "out", names)
    collscope("recover", earlier[0] / "killed", "-o", tmp_path / "out", status=None)
    assert_in_place(tmp_path / "out", names)


@pytest.mark.parametrize("before", ["nothing", "finished", "killed"])
def test_files_that_are_there_before_a_run_survive_it(earlier, tmp_path, names, before):
    """They may move aside with the earlier trace, and the run may write to another folder."""
    if before != "nothing":
        copy_of(earlier, before, tmp_path)
    put(tmp_path / "T", names)
    run_into(tmp_path / "T", steps=2)
    everything = contents(tmp_path)
    for name in names:
        assert [str(path).endswith(name) for path, data in everything.items()
                if data == f"my {name}".encode()] == [True]
    [trace] = list(tmp_path.glob("T-*")) or [tmp_path / "T"]
    assert recorded(trace) == {0: 2}


# ---- Other runs

def test_a_folder_that_is_renamed_during_the_run_gets_the_trace(tmp_path, mpi):
    steps = Steps(tmp_path, 2, mpi)
    with steps.stalled(3, 0, 1) as job:
        journals = sorted(path.suffix or path.name for path in steps.trace.glob("traces.journal/*"))
        steps.trace.rename(tmp_path / "T.old")
        steps.resume(0)
        job.communicate(timeout=60)
    assert job.returncode == 0 and not steps.trace.exists()
    assert steps.assert_kept(tmp_path / "T.old") == {0: 6, 1: 6}
    assert journals == [".journal", "run"]


@pytest.mark.parametrize("away", ["renamed", "deleted"])
def test_a_job_leaves_a_later_one_under_the_same_name_alone(tmp_path, away):
    trace = tmp_path / "T"
    first, second = (Steps(tmp_path / name, 2, trace=trace) for name in "ab")
    with first.stalled(3, 0, 1) as first_job:
        if away == "renamed":
            trace.rename(tmp_path / "T.old")
        else:
            shutil.rmtree(trace)
        with second.stalled(5, 0, 2) as second_job:
            names = sorted(trace.rglob("*"))
            first.resume(0)
            first_job.communicate(timeout=60)
            assert sorted(trace.rglob("*")) == names
            second.resume(0)
            second_job.communicate(timeout=60)
    assert (first_job.returncode, second_job.returncode) == (0, 0)
    assert second.assert_kept() == {0: 10, 1: 10}
    if away == "renamed":
        assert first.assert_kept(tmp_path / "T.old") == {0: 6, 1: 6}


@pytest.mark.parametrize("before, mode", [("finished", 0o700), ("killed", 0o700),
                                          ("finished", 0o2750)])
def test_a_private_trace_stays_private_when_it_moves_aside(earlier, tmp_path, before, mode):
    trace = copy_of(earlier, before, tmp_path)
    trace.chmod(mode)
    run_into(trace)
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("T", "T.1")] == [mode] * 2


# ---- Hosts that see different things

# Each host finds at `disk` what is in the folder of its own name.
OWN_VIEW = ["unshare", "--mount", "sh", "-c", 'mount --bind "$(hostname)" disk && exec "$@"', "sh"]


@pytest.fixture
def views(tmp_path):
    for name in "h1", "h2", "disk":
        (tmp_path / name).mkdir()
    return [tmp_path / "h1", tmp_path / "h2"]


def test_hosts_with_disks_of_their_own_keep_their_calls(tmp_path, views, mpi):
    done = mpi.run_on_hosts(2, 2, *OWN_VIEW, *capture(mpi, tmp_path / "disk/T"), *state(mpi, "dup"),
                            cwd=tmp_path)
    assert ["collscope recover" in line for line in said(done, "no messages")] == [True, True]
    parts = [view / "T" for view in views]
    before = [contents(part) for part in parts]
    collscope("recover", *parts, "-o", tmp_path / "joined")
    assert [contents(part) for part in parts] == before
    assert calls_by_rank(tmp_path / "joined") == dict.fromkeys(range(4), STEPS)
    assert query("analyze", tmp_path / "joined")["complete"]
    assert column(tmp_path / "joined", "host") == ["h1", "h1", "h2", "h2"]
    assert column(parts[1], "ending") == ["no journal", "no journal", "finished", "finished"]


def test_a_joined_archive_survives_a_recovery_from_one_folder(tmp_path):
    for_rank = ["sh", "-c", f'exec "$0" run -o T{RANK} "$@"', OPENMPI.collscope]
    OPENMPI.run(2, *for_rank, *state(OPENMPI, "plain"), cwd=tmp_path)
    assert "recover T1 T2" in collscope("analyze", tmp_path / "T0").stdout
    collscope("recover", tmp_path / "T0", tmp_path / "T1")
    assert "earlier-trace.1" in collscope("recover", tmp_path / "T0").stderr
    assert recorded(tmp_path / "T0/earlier-trace.1") == {0: STEPS, 1: STEPS}


def test_a_recovered_archive_is_as_private_as_its_journals(earlier, tmp_path):
    trace = copy_of(earlier, "killed", tmp_path)
    run("chmod", "-R", "go=", *trace.iterdir())
    collscope("recover", trace)
    assert [path.stat().st_mode & 0o077 for path in trace.iterdir()] == [0] * 4


def test_a_folder_that_is_renamed_while_a_host_waits_in_finalize(tmp_path):
    """Slurm's name for the node makes two hosts of one."""
    node = ["sh", "-c", f'SLURMD_NODENAME=n{RANK} exec "$@"', "sh"]
    with start(*OPENMPI.launcher(2), *node, *capture(OPENMPI, tmp_path / "T"),
               *state(OPENMPI, "late", 4)) as job:
        wait_for(lambda: list(tmp_path.glob("T/traces.journal/*.end/*.ready")))
        (tmp_path / "T").rename(tmp_path / "T.old")
        job.communicate(timeout=60)
    assert job.returncode == 0
    assert sorted(os.listdir(tmp_path / "T.old")) == ARCHIVE
    assert recorded(tmp_path / "T.old") == {0: STEPS, 1: STEPS}


def test_the_folders_of_different_runs_are_not_joined(earlier, tmp_path):
    other = Steps(tmp_path, 2)
    other.run(9, "kill", 1, 5, status=None)
    done = collscope("recover", earlier[0] / "killed", other.trace, "-o", tmp_path / "joined",
                     status=1)
    assert len(said(done)) == 1 and not (tmp_path / "joined/traces.otf2").exists()


@pytest.fixture(scope="module")
def caching_fs(tmp_path_factory):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this machine has no /dev/fuse")
    flags = run("pkg-config", "--cflags", "--libs", "fuse3", status=None)
    if flags.returncode:
        pytest.skip("libfuse3-dev is not installed")
    program = tmp_path_factory.mktemp("fuse") / "caching_fs"
    run("cc", "-D_GNU_SOURCE", ROOT / "tests/testbed/sources/caching_fs.c", *flags.stdout.split(),
        "-o", program)
    return program


@pytest.fixture
def server(caching_fs, views, tmp_path):
    """The folder that both hosts have mounted, each with caches of its own."""
    (tmp_path / "server").mkdir()
    with contextlib.ExitStack() as mounts:
        for view in views:
            client = mounts.enter_context(start(caching_fs, view, cwd=tmp_path / "server"))
            mounts.callback(client.terminate)
            wait_for(lambda: view.is_mount() or client.poll() is not None)
            if not view.is_mount():
                pytest.skip(f"this machine cannot mount FUSE: {client.stderr.read()}")
        yield tmp_path / "server"


def test_a_job_is_whole_where_hosts_cache_that_its_folder_is_missing(tmp_path, views, server):
    assert not any((view / "T").exists() for view in views)
    done = OPENMPI.run_on_hosts(2, 2, *OWN_VIEW, *capture(OPENMPI, tmp_path / "disk/T"),
                                *state(OPENMPI, "plain"), cwd=tmp_path)
    assert_whole(done, server / "T", STEPS, ranks=4)


def test_a_rerun_after_a_finished_job_where_hosts_cache_names(tmp_path, server):
    for steps in 2, 3:
        done = OPENMPI.run_on_hosts(2, 1, *OWN_VIEW, *capture(OPENMPI, tmp_path / "disk/T"),
                                    *state(OPENMPI, "plain", steps=steps), cwd=tmp_path)
        assert said(done) == said(done, "T.1")
    assert [recorded(server / name) for name in ("T.1", "T")] == [{0: 2, 1: 2}, {0: 3, 1: 3}]


def test_a_rerun_after_a_crash_where_hosts_cache_names(tmp_path, server, mpi):
    def on_hosts(steps, *words, **options):
        return mpi.run_on_hosts(2, 1, *OWN_VIEW, *steps.command(*words), env=steps.env,
                                cwd=tmp_path, **options)

    crashed, rerun = (Steps(tmp_path / name, 2, mpi, trace=tmp_path / "disk/T") for name in "ab")
    on_hosts(crashed, 9, "kill", 1, 5, status=None)
    done = on_hosts(rerun, 3)
    assert said(done) == said(done, "T.1")
    assert rerun.assert_kept(server / "T") == {0: 6, 1: 6}
    assert query("analyze", server / "T")["complete"]
    crashed.assert_kept(server / "T.1")
