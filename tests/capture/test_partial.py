"""Jobs in which the library, or one of its settings, reaches only some ranks."""
import os

import pytest

from support.guests import STEPS, assert_whole, capture, on_ranks, recorded, said, state
from support.harness import MPICH, OPENMPI, ROOT, query, run
from support.steps import Steps, calls_by_rank, column

SLURM = ROOT / "tests/testbed/slurm.sh"
HOSTS = ROOT / "tests/testbed/hosts.sh"

# What a job inherits from the step of a batch job in which it is started.
MISLEADING = ["env", "SLURM_JOB_ID=9", "SLURM_STEP_ID=0", "SLURM_PROCID=0",
              "SLURM_STEP_NUM_TASKS=1"]


def name_of(value):
    return getattr(value, "name", None)


def assert_partial(done, trace, ranks, captured, calls=STEPS):
    """The job said once that it is silent, and a report finds the calls of the captured ranks."""
    [line] = said(done, "no messages")
    assert "collscope recover" in line
    assert os.listdir(trace) == ["traces.journal"]
    summary = query("analyze", trace)
    assert (summary["ranks"], summary["complete"]) == (ranks, False)
    assert column(trace, "ending") == \
        ["finished" if rank in captured else "no journal" for rank in range(ranks)]
    assert calls_by_rank(trace) == dict.fromkeys(captured, calls)


@pytest.mark.parametrize("mpi, mode, calls, bare", [
    (MPICH, "dup", STEPS, 1), (MPICH, "bcast", 2 * STEPS, 0), (OPENMPI, "plain", STEPS, 0)],
    ids=name_of)
def test_one_of_two_programs_is_bare(tmp_path, mpi, mode, calls, bare):
    programs = [[*capture(mpi, tmp_path / "T"), *state(mpi, mode)]] * 2
    programs[bare] = state(mpi, mode)
    done = mpi.run(1, *programs[0], ":", "-n", 1, *programs[1])
    assert_partial(done, tmp_path / "T", 2, [1 - bare], calls)


def test_two_programs_that_both_have_the_library_are_a_whole_job(tmp_path, mpi):
    preload = ["env", f"LD_PRELOAD={mpi.library}", f"COLLSCOPE_OUTPUT={tmp_path / 'T'}"]
    done = mpi.run(1, *preload, *state(mpi, "plain"), ":", "-n", 1, *capture(mpi, tmp_path / "T"),
                   *state(mpi, "callbacks"))
    assert_whole(done, tmp_path / "T", STEPS)


def test_a_script_preloads_the_library_into_rank_0_only(tmp_path):
    preload = ["env", f"LD_PRELOAD={OPENMPI.library}", f"COLLSCOPE_OUTPUT={tmp_path / 'T'}"]
    done = OPENMPI.run(3, *on_ranks([0], *preload), *state(OPENMPI, "dup"))
    assert_partial(done, tmp_path / "T", 3, [0])


@pytest.mark.parametrize("mpi, hosts, per_host, captured", [
    (OPENMPI, 2, 2, [0, 1, 3]), (MPICH, 3, 1, [0, 2])], ids=["first-of-a-host", "alone-on-a-host"])
def test_one_bare_rank_among_hosts(tmp_path, mpi, hosts, per_host, captured):
    done = mpi.run_on_hosts(hosts, per_host, *on_ranks(captured, *capture(mpi, tmp_path / "T")),
                            *state(mpi, "dup"))
    assert_partial(done, tmp_path / "T", hosts * per_host, captured)


def test_run_before_a_launcher_that_does_not_pass_the_variables_on(tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\nexec env -u LD_PRELOAD -u COLLSCOPE_OUTPUT "$HOSTS_SHELL" "$@"\n')
    ssh.chmod(0o755)
    done = run(HOSTS, 2, *capture(OPENMPI, tmp_path / "T"), *OPENMPI.launcher(2), "--bind-to",
               "none", "--mca", "plm_rsh_agent", ssh, "-H", "h1,h2", *state(OPENMPI, "plain"))
    assert_partial(done, tmp_path / "T", 2, [0])


@pytest.mark.parametrize("mpi, plugin", [(OPENMPI, "pmix"), (MPICH, "pmi2")], ids=name_of)
def test_a_whole_step_and_then_srun_multi_prog_into_one_folder(tmp_path, mpi, plugin):
    bare = " ".join(map(str, state(mpi, "dup")))
    captured = f"{mpi.collscope} run -o T {bare}"
    (tmp_path / "programs").write_text(f"0 {captured}\n1 {bare}\n")
    srun = f"srun --mpi={plugin} -N1 -n2"
    done = run(SLURM, "sh", "-c", f"{srun} {captured} && {srun} --multi-prog programs",
               cwd=tmp_path)
    assert_partial(done, tmp_path / "T", 2, [0])
    assert calls_by_rank(tmp_path / "T.1") == {0: STEPS, 1: STEPS}


@pytest.mark.parametrize("mpi, end", [(OPENMPI, []), (MPICH, ["kill", 1, 2])],
                         ids=["finished", "killed"])
def test_the_ranks_of_an_earlier_whole_job_do_not_count(tmp_path, mpi, end):
    earlier = Steps(tmp_path, 2, mpi)
    earlier.run(3, *end, before=MISLEADING, status=None)
    done = mpi.run(2, *MISLEADING, *on_ranks([1], *capture(mpi, tmp_path / "T")),
                   *state(mpi, "dup"))
    assert_partial(done, tmp_path / "T", 2, [1])
    query("analyze", tmp_path / "T.1")
    earlier.assert_kept(tmp_path / "T.1")


def test_the_silence_of_an_earlier_job_does_not_count(tmp_path, mpi):
    trace = tmp_path / "T"
    mpi.run(2, *MISLEADING, *capture(mpi, trace, "--no-messages"), *state(mpi, "plain", steps=2))
    done = mpi.run(2, *MISLEADING, *capture(mpi, trace), *state(mpi, "plain"))
    assert len(said(done)) == len(said(done, f"{trace}.1")) == 1
    assert calls_by_rank(trace) == {0: STEPS, 1: STEPS}
    assert recorded(tmp_path / "T.1") == {0: 2, 1: 2}


def test_a_launch_with_the_id_of_an_earlier_one_is_another_run(tmp_path):
    """The first of two tasks runs three times, and the second never."""
    task = ["env", "SLURM_JOB_ID=9", "SLURM_STEP_ID=0", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=2"]
    for steps in 1, 2, 3:
        run(*task, *capture(MPICH, tmp_path / "T"), *state(MPICH, "plain", steps=steps))
    assert [recorded(tmp_path / name) for name in ("T.1", "T.2", "T")] == [{0: 1}, {0: 2}, {0: 3}]


def test_a_whole_job_on_several_hosts_talks(tmp_path, mpi):
    done = mpi.run_on_hosts(2, 2, *MISLEADING, *capture(mpi, tmp_path / "T"), *state(mpi, "dup"))
    assert_whole(done, tmp_path / "T", STEPS, ranks=4)
    assert query("analyze", tmp_path / "T")["clock_uncertainty_s"] > 0


@pytest.mark.parametrize("mpi, silenced", [(OPENMPI, 1), (MPICH, 0)], ids=name_of)
def test_no_messages_on_one_host_silences_the_job(tmp_path, mpi, silenced):
    trace = tmp_path / "T"
    mpi.run_on_hosts(2, 1, *on_ranks([silenced], "env", "COLLSCOPE_NO_MESSAGES=1"),
                     *capture(mpi, trace), *state(mpi, "dup"))
    assert os.listdir(trace) == ["traces.journal"]
    assert query("analyze", trace)["clock_uncertainty_s"] is None
    assert calls_by_rank(trace) == {0: STEPS, 1: STEPS}


@pytest.mark.parametrize("mpi, rank, setting, calls", [
    (OPENMPI, 0, "OPS=bcast", STEPS), (MPICH, 1, "OPS=bcast", 2 * STEPS),
    (MPICH, 0, "CALLS=0-1", 4), (OPENMPI, 1, "CALLS=0-1", 2 * STEPS),
    (OPENMPI, 1, "CHECKSUMS=1", 2 * STEPS), (OPENMPI, 1, "CONNECTIVITY=init", 2 * STEPS)],
    ids=name_of)
def test_all_hosts_follow_the_settings_of_rank_0(tmp_path, mpi, rank, setting, calls):
    trace = tmp_path / "T"
    done = mpi.run_on_hosts(2, 1, *on_ranks([rank], "env", f"COLLSCOPE_{setting}"),
                            *capture(mpi, trace), *state(mpi, "bcast"))
    assert len(said(done)) == len(said(done, "settings")) == 1
    assert calls_by_rank(trace) == {0: calls, 1: calls}
    verdict = query("check", trace)
    assert (verdict["ok"], verdict["partial_calls"], verdict["checksummed_calls"]) == (True, 0, 0)


@pytest.mark.parametrize("setting, complete", [("OPS=bcast", False), ("OPS=", True)])
def test_a_silent_job_is_incomplete_if_its_settings_differ(tmp_path, setting, complete):
    OPENMPI.run(2, *on_ranks([1], "env", f"COLLSCOPE_{setting}"),
                *capture(OPENMPI, tmp_path / "T", "--no-messages"), *state(OPENMPI, "bcast"))
    assert query("analyze", tmp_path / "T")["complete"] == complete
    assert query("check", tmp_path / "T", status=None)["complete"] == complete
