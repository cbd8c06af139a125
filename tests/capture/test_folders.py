"""Which folder a run writes to, and what becomes of what was there."""
import os
import re
import shutil

import pytest

from support.harness import OPENMPI, collscope, query
from support.steps import Steps, calls_by_rank, column, contents

NO_SCHEDULER = dict.fromkeys(["SLURM_JOB_ID", "SLURM_STEP_ID", "LSB_JOBID", "PBS_JOBID"], "")


def capture(count, *options, **more):
    return OPENMPI.run(1, OPENMPI.collscope, "run", *options, OPENMPI.program("steps"), count,
                       **more)


@pytest.fixture(scope="module")
def written_once(tmp_path_factory):
    trace = tmp_path_factory.mktemp("earlier") / "T"
    capture(1, "-o", trace)
    query("analyze", trace)
    return trace


@pytest.fixture
def earlier(written_once, tmp_path):
    return shutil.copytree(written_once, tmp_path / "T")


@pytest.mark.parametrize("env, name", [
    ({}, r"collscope-[0-9a-f]{12}"), ({"LSB_JOBID": "71"}, r"collscope-71-[0-9a-f]{8}"),
    ({"PBS_JOBID": "72[3].head/x"}, r"collscope-72-3-\.head-x-[0-9a-f]{8}")])
def test_default_names_never_collide(tmp_path, env, name):
    told = [capture(1, cwd=tmp_path, env={**NO_SCHEDULER, **env}).stderr for _ in range(2)]
    names = os.listdir(tmp_path)
    assert len(names) == 2 and all(re.fullmatch(name, found) for found in names)
    assert sorted(told) == sorted(f"collscope: the trace is in {tmp_path / n}\n" for n in names)


def test_an_earlier_trace_is_moved_aside(earlier, tmp_path):
    before = contents(earlier)
    for number in 1, 2:
        assert f"to {earlier}.{number}\n" in capture(1 + number, "-o", earlier).stderr
    assert contents(tmp_path / "T.1") == before
    assert [query("analyze", tmp_path / name)["calls"] for name in ("T.1", "T.2", "T")] == [2, 4, 6]


def test_a_run_that_captures_nothing_does_not_show_the_earlier_trace(earlier):
    assert "moved the earlier trace" in collscope("run", "-o", earlier, "true").stderr
    assert "no trace here" in collscope("analyze", earlier, status=1).stderr


def test_the_journals_of_a_killed_run_are_moved_aside_too(tmp_path):
    steps = Steps(tmp_path, 2)
    steps.run(9, "kill", 1, 5, status=None)
    OPENMPI.run(1, "env", f"LD_PRELOAD={OPENMPI.library}", f"COLLSCOPE_OUTPUT={steps.trace}",
                OPENMPI.program("steps"), 1)
    assert calls_by_rank(steps.trace) == {0: 2}
    steps.assert_kept(tmp_path / "T.1")


def test_other_files_stay_where_they_are(earlier, tmp_path):
    before = contents(earlier)
    (earlier / "notes").write_text("mine")
    capture(2, "-o", ".", cwd=earlier)
    assert (earlier / "notes").read_text() == "mine" and os.listdir(tmp_path) == ["T"]
    assert contents(earlier / "earlier-trace.1") == before
    assert calls_by_rank(earlier) == {0: 4}


def test_someone_elses_traces_folder_is_left_alone(tmp_path):
    (tmp_path / "T/traces").mkdir(parents=True)
    (tmp_path / "T/traces/notes").write_text("mine")
    before = contents(tmp_path / "T")
    assert "writing to" in capture(1, "-o", tmp_path / "T").stderr
    assert contents(tmp_path / "T") == before
    assert [calls_by_rank(other) for other in tmp_path.glob("T-*")] == [{0: 2}]


@pytest.mark.parametrize("no_messages", [0, 1])
def test_two_live_jobs_never_share_an_archive(tmp_path, no_messages):
    first, second = (Steps(tmp_path / name, 2, trace=tmp_path / "T") for name in "ab")
    with first.stalled(3, 0, 1) as job:
        told = second.run(5, env={"COLLSCOPE_NO_MESSAGES": no_messages}).stderr
        first.resume(0)
        job.communicate()
    assert told.count("a running job writes to it") == 1
    [other] = tmp_path.glob("T-*")
    assert (first.assert_kept(), second.assert_kept(other)) == ({0: 6, 1: 6}, {0: 10, 1: 10})


def test_the_rank_of_mpi_wins_over_a_misleading_procid(tmp_path, mpi):
    steps = Steps(tmp_path, 2, mpi)
    steps.run(1, before=["env", "SLURM_PROCID=3", "SLURM_STEP_NUM_TASKS=4", "SLURM_JOB_ID=9",
                         "SLURM_STEP_ID=0"])
    assert column(steps.trace, "pid") == [steps.log(0).pid, steps.log(1).pid]
    assert column(steps.trace, "slurm_procid") == [3, 3]
