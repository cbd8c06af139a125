"""Jobs that die, hang or cannot write, and what `recover` makes of their journals."""
import itertools
import os
import random
import shutil
import signal

import pytest

from support.guests import on_rank
from support.harness import OPENMPI, ROOT, collscope, query, run
from support.journals import HEADER, place_of, read_stream, spoil
from support.steps import Steps, calls_by_rank, column, contents, wait_for

DISK = ROOT / "tests/testbed/disk.sh"
FAULTS = OPENMPI.build / "tests/testbed/file_faults.so"
SPILLING = 17000  # barriers a step, so that two steps overflow a journal's window


def fault(rank, name):
    return on_rank(rank, "env", f"LD_PRELOAD={FAULTS}", f"FILE_FAULT={name}")


@pytest.mark.parametrize("death, status", [
    ("exit", 3), ("abort", 3), ("crash", 128 + signal.SIGSEGV), ("term", 128 + signal.SIGTERM),
    ("kill", 128 + signal.SIGKILL)])
def test_every_death_keeps_the_calls(tmp_path, death, status):
    steps = Steps(tmp_path, 2)
    steps.run(9, death, 1, 5, status=status)
    assert steps.assert_kept()[1] == 10
    assert not query("analyze", steps.trace)["complete"]


def test_a_hang_is_diagnosed_while_it_lasts_and_after_the_kill(tmp_path, mpi):
    steps = Steps(tmp_path, 3, mpi)
    with steps.stalled(9, 1, 4) as job:
        live = query("analyze", steps.trace)
        steps.kill()
        job.communicate()
    for summary in live, query("analyze", steps.trace):
        assert [(call["call"], call["inside"], call["returned"], call["never_reached"])
                for call in summary["unfinished"]] == [("world:allreduce:4", [0, 2], [], [1])]
        assert [(end["ranks"], end["function"], end["inside"]) for end in summary["endings"]] == \
            [([0, 2], "MPI_Allreduce", True), ([1], "MPI_Bcast", False)]
    assert steps.assert_kept() == {0: 9, 1: 8, 2: 9}
    assert "were inside; never reached by 1" in collscope("analyze", steps.trace).stdout


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_KILLS", 4))))
def test_a_kill_at_a_random_moment(tmp_path, seed):
    """One in four comes around the first spill of a journal. One in four comes around
    MPI_Finalize, where it may be too late."""
    draw = random.Random(seed)
    count = draw.randint(2, 8)
    ballast, step, longest_fuse = draw.randrange(500), draw.randrange(count), 300
    if seed % 4 == 1:
        count, ballast, step = 9, 8100, 4
    elif seed % 4 == 3:
        step, longest_fuse = count, 20000
    steps = Steps(tmp_path, draw.randint(2, 3), ballast=ballast)
    steps.run(count, "fuse", draw.randrange(steps.ranks), step, draw.randint(1, longest_fuse),
              status=None)
    collscope("recover", steps.trace)
    steps.assert_kept()


@pytest.mark.parametrize("moment", [1, 4, 5, 6, 7])
def test_a_kill_during_the_final_write(tmp_path, moment):
    steps = Steps(tmp_path, 2)
    steps.run(3, before=fault(0, f"kill={moment}"), status=128 + signal.SIGKILL)
    assert steps.assert_kept() == {0: 6, 1: 6}


@pytest.fixture(scope="module")
def killed_once(tmp_path_factory):
    steps = Steps(tmp_path_factory.mktemp("killed"), 3, ballast=2)
    with steps.stalled(9, 1, 4) as job:
        steps.kill()
        job.communicate()
    return steps.trace


@pytest.fixture
def killed(killed_once, tmp_path):
    """The journals of a hang: ranks 0 and 2 are in their 17th call, and rank 1 is not."""
    return shutil.copytree(killed_once, tmp_path / "killed")


def test_recover_is_parallel_and_repeatable(killed, mpi):
    collscope("recover", killed)
    journals, alone = contents(killed / "traces.journal"), query("calls", killed)
    for ranks in 2, 4:
        result = mpi.run(ranks, mpi.collscope, "recover", killed / "traces.otf2")
        assert result.stderr.count("recovered") == 1 and "3 ranks, incomplete" in result.stdout
        assert query("calls", killed) == alone
    assert contents(killed / "traces.journal") == journals


def test_recover_can_be_interrupted_anywhere(killed):
    collscope("recover", killed)
    expected = query("calls", killed)
    for moment in itertools.count(1):
        env = {"LD_PRELOAD": FAULTS, "FILE_FAULT": f"kill={moment}"}
        if collscope("recover", killed, env=env, status=None).returncode != -signal.SIGKILL:
            break
        assert query("calls", killed) == expected
    assert moment > 4


def test_recover_into_another_folder(killed, tmp_path):
    before = contents(killed)
    collscope("recover", killed, "-o", tmp_path / "out")
    assert calls_by_rank(tmp_path / "out") == {0: 17, 1: 16, 2: 17}
    assert contents(killed) == before
    assert "no journals" in collscope("recover", tmp_path / "out", "-o", killed, status=1).stderr


def test_a_read_only_folder_never_shows_an_earlier_run(killed, tmp_path):
    env = {"XDG_CACHE_HOME": tmp_path / "cache"}
    killed.chmod(0o555)
    assert query("analyze", killed, env=env)["ranks"] == 3
    killed.chmod(0o755)
    Steps(tmp_path, 2, trace=killed).run(9, "kill", 1, 5, status=None)
    killed.chmod(0o555)
    assert query("analyze", killed, env=env)["ranks"] == 2
    assert os.listdir(killed) == ["traces.journal"]


@pytest.mark.parametrize("thread, ending", [(None, "no journal"), (0, "damaged journal")])
def test_a_rank_without_a_record_is_not_blamed(killed, thread, ending):
    spoil(place_of(killed, 2, thread))
    [call] = query("analyze", killed)["unfinished"]
    assert (call["inside"], call["never_reached"], call["unknown"]) == ([0], [1], [2])
    assert column(killed, "ending") == ["cut off", "cut off", ending]
    assert query("check", killed)["ok"]


def test_a_damaged_journal_of_a_finished_rank_is_read_up_to_the_damage(tmp_path):
    steps = Steps(tmp_path, 2, ballast=SPILLING)
    steps.run(2, env={"COLLSCOPE_NO_MESSAGES": 1})
    spoil(place_of(steps.trace, 1, 0), HEADER)  # the window: the calls after the first 32,000 or so
    assert column(steps.trace, "ending") == ["finished", "damaged journal"]
    calls = steps.assert_kept(ranks=[0])
    assert SPILLING < calls[1] < 2 * SPILLING


def test_a_running_job_and_its_copy_are_read_without_harm(tmp_path):
    steps = Steps(tmp_path, 2, ballast=50)
    with steps.running(60, "stall", 0, 59) as job:
        wait_for(lambda: all(steps.log(rank).returned for rank in range(2)))
        returned = [steps.log(rank).returned for rank in range(2)]
        shutil.copytree(steps.trace, tmp_path / "copy")
        wait_for(lambda: steps.hangs(0))
        journal = list(read_stream(place_of(steps.trace, 0, 0))[0])
        assert "may still be running" in collscope("recover", steps.trace).stderr
        assert list(read_stream(place_of(steps.trace, 0, 0))[0]) == journal
        assert not (steps.trace / "traces.otf2").exists()
        steps.assert_kept(steps.trace / "traces.snapshot")
        steps.resume(0)
        assert (job.communicate()[1], job.returncode) == ("", 0)
    assert query("check", tmp_path / "copy")["ok"]
    assert all(calls >= returned[rank] for rank, calls in calls_by_rank(tmp_path / "copy").items())
    assert query("analyze", steps.trace)["complete"]
    steps.assert_kept()


def finish(steps, *wrapper, before=()):
    """Runs two steps, and sees that the application made all calls and has its own exit status."""
    result = run(*wrapper, *OPENMPI.launcher(2), "sh", "-c", '"$@"; echo $?', "sh", *before,
                 *steps.command(2), env={**steps.env, "STEPS_STATUS": 5})
    assert result.stdout.split() == ["5", "5"], result.stderr
    return result.stderr


@pytest.mark.parametrize("size, message", [
    ("4k", "nothing is captured"), ("1500k", "stops recording"), ("4m", "journals are kept")])
def test_a_full_disk(tmp_path, size, message):
    steps = Steps(tmp_path, 2, ballast=SPILLING)
    steps.trace.mkdir()
    told = finish(steps, DISK, size, steps.trace)
    assert message in told
    if size != "4k":
        verdict = query("check", steps.trace)
        assert verdict["ok"] and verdict["complete"] == (size == "4m")
        assert verdict["calls"] > 2 * SPILLING


@pytest.mark.parametrize("name, rank, cause, endings", [
    ("full", 1, "No space left", ["finished", "capture failed"]),
    ("limit=700000", 0, "File too large", ["capture failed", "finished"]),
    ("limit=700000", None, "File too large", ["capture failed"] * 2),
    ("limit=1000", 0, "File too large", ["no journal", "finished"]),
    ("limit=1000", None, "nothing is captured", None),
    ("no-mmap", 1, "cannot map files", ["finished"] * 2),
    ("no-mmap", None, "cannot map files", ["finished"] * 2)])
def test_files_that_fail(tmp_path, name, rank, cause, endings):
    steps = Steps(tmp_path, 2, ballast=SPILLING)
    assert cause in finish(steps, before=fault(rank, name))
    if endings:
        assert column(steps.trace, "ending") == endings
        comms = query("analyze", steps.trace)["communicators"]
        calls = {comm["id"]: comm["calls"] for comm in comms}
        assert all(calls[f"self{i}"] == 2 * SPILLING for i in (0, 1) if endings[i] == "finished")
        assert query("check", steps.trace)["ok"]


@pytest.mark.parametrize("rank", [0, 1, None])
def test_an_unwritable_folder(tmp_path, rank):
    steps = Steps(tmp_path, 2)
    steps.trace.mkdir()
    run(DISK, "read-only", steps.trace, "true")
    assert "Read-only file system" in finish(steps, before=on_rank(rank, DISK, "read-only",
                                                                   steps.trace))
    if rank == 1:
        assert steps.assert_kept(ranks=[0]) == {0: 4}


def test_a_partly_instrumented_job(tmp_path, mpi):
    steps = Steps(tmp_path, 3, mpi)
    result = mpi.run(1, mpi.program("steps"), 3, ":", "-n", 2,
                     *steps.command(3, options=["--no-messages"]), env=steps.env)
    assert result.stderr.count("collscope recover") == 1
    assert steps.assert_kept(ranks=[1, 2]) == {1: 6, 2: 6}
    assert column(steps.trace, "ending") == ["no journal", "finished", "finished"]


def test_open_mpi_needs_no_option_for_several_programs(tmp_path):
    steps = Steps(tmp_path, 2)
    OPENMPI.run(1, *steps.command(3), ":", "-n", 1, OPENMPI.program("steps"), 3, env=steps.env)
    assert steps.assert_kept(ranks=[0]) == {0: 6}


def test_no_messages_gives_the_same_calls(tmp_path):
    loud, silent = Steps(tmp_path / "loud", 3), Steps(tmp_path / "silent", 3)
    loud.run(3)
    silent.run(3, env={"COLLSCOPE_NO_MESSAGES": 1})
    assert query("recover", silent.trace)["complete"]
    collscope("check", silent.trace, "--against", loud.trace)
