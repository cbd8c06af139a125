"""Runs under a real Slurm with two nodes."""
import json
import os
import shlex
import subprocess
import sys
import time

import pytest

from support.harness import MPICH, OPENMPI, ROOT, query, start
from support.steps import Steps, calls_by_rank, column, wait_for

PLUGIN = {"openmpi": "pmix", "mpich": "pmi2"}


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """Runs a command where it reaches the cluster, and gives its output and error output."""
    out, err = (tmp_path_factory.mktemp("slurm") / name for name in ("out", "err"))
    with start(ROOT / "tests/testbed/slurm.sh", "sh", "-c", "echo up; exec sh",
               stdin=subprocess.PIPE) as shell:
        if not shell.stdout.readline():
            assert shell.wait() == 77, shell.stderr.read()
            pytest.skip("this machine cannot run slurm.sh")

        def execute(*command, cwd, env=None):
            words = ["env", "-C", cwd, *(f"{k}={v}" for k, v in (env or {}).items()),
                     "timeout", 120, *command]
            print(shlex.join(map(str, words)), f"</dev/null >{out} 2>{err}; echo $?",
                  file=shell.stdin, flush=True)
            assert shell.stdout.readline() == "0\n", err.read_text()
            return out.read_text(), err.read_text()

        yield execute


def finalizing(mpi):
    """The environment in which MPI_Finalize returns although the nodes talk TCP."""
    return {"LD_PRELOAD": mpi.build / "tests/testbed/skip_flush.so"} if mpi is MPICH else {}


def test_run_and_analyze_under_srun(slurm, tmp_path, mpi):
    srun = ["srun", f"--mpi={PLUGIN[mpi.name]}", "-N2", "-n3", mpi.collscope]
    slurm(*srun, "run", "sh", "-c", 'env >env.$SLURM_PROCID; exec "$@"', "sh",
          mpi.program("steps"), 2, cwd=tmp_path, env=finalizing(mpi))
    tasks = [dict(line.partition("=")[::2] for line in (tmp_path / f"env.{i}").read_text().split())
             for i in range(3)]
    trace = tmp_path / "collscope-{SLURM_JOB_ID}.{SLURM_STEP_ID}".format(**tasks[0])
    out, err = slurm(*srun, "analyze", trace, "--json", cwd=tmp_path, env=finalizing(mpi))
    summary = json.loads(out)
    assert (summary["ranks"], summary["hosts"], summary["complete"]) == (3, 2, True)
    assert "collscope" not in err
    for rank, task in zip(query("hosts", trace)["ranks"], tasks):
        for name in "job_id", "step_id", "slurm_procid", "slurm_nodeid", "slurm_localid":
            assert str(rank[name]) == task["SLURM_" + name.removeprefix("slurm_").upper()]
        assert rank["clock_offset_s"] == 0
    assert calls_by_rank(trace) == {0: 4, 1: 4, 2: 4}


@pytest.mark.parametrize("plugin", ["none", "pmix"])
def test_singletons_share_one_archive(slurm, tmp_path, plugin):
    """Task i makes i + 1 steps, and task 0 starts after the last has ended."""
    srun = ["srun", f"--mpi={plugin}", "-N2", "-n3"]
    script = 'until [ $SLURM_PROCID != 0 ] || [ -e ended.2 ]; do sleep 0.1; done; ' \
             '"$@" $((SLURM_PROCID + 1)); touch ended.$SLURM_PROCID'
    steps = Steps(tmp_path, 3, MPICH)
    _, err = slurm(*srun, "sh", "-c", script, "sh", *steps.command(), cwd=tmp_path)
    assert err.count("collscope:") == 1 and "--mpi=pmi2" in err
    assert calls_by_rank(steps.trace) == {0: 2, 1: 4, 2: 6}
    out, err = slurm(*srun, MPICH.collscope, "analyze", steps.trace, "--json", cwd=tmp_path)
    assert json.loads(out)["complete"] and err.count("the first works alone") == 1
    assert column(steps.trace, "slurm_procid") == [0, 1, 2]
    assert query("check", steps.trace)["ok"]


def places(out):
    """The sorted (rank, size) that tools/launch printed, and the one id of them all."""
    rows = [[int(word) for word in line.split()] for line in out.splitlines()]
    [launch] = {row[3] for row in rows}
    assert launch
    return sorted((row[0], row[1]) for row in rows), launch


def test_each_launcher_in_an_allocation_gives_ranks_and_one_id(slurm, tmp_path):
    tool = OPENMPI.build / "tests/tools/launch"
    (tmp_path / "programs").write_text(f"0 {tool}\n1-2 env {tool}\n")
    launchers = ["srun --mpi=pmi2 -n3 {}", "srun --mpi=pmix -n3 {}",
                 "srun --mpi=pmix -n3 --multi-prog programs", "mpiexec.openmpi -n 3 {}",
                 "env SLURM_MPI_TYPE=pmi2 mpiexec.mpich -n 3 {}",
                 "env SLURM_MPI_TYPE=pmi2 mpiexec.mpich -pmi-port -n 3 {}",
                 "srun --mpi=pmi2 -N1 -n1 srun --overlap --mpi=pmix -N2 -n3 {}"]
    script = " && ".join(f"{line.format(tool)} >{i}" for i, line in enumerate(launchers))
    slurm("salloc", "-N2", "-n4", "sh", "-c", script, cwd=tmp_path)
    found = [places((tmp_path / str(i)).read_text()) for i in range(len(launchers))]
    for line, (ranks, _) in zip(launchers, found):
        assert ranks == [(rank, 0 if "-pmi-port" in line else 3) for rank in range(3)], line
    assert len({launch for _, launch in found}) == len(launchers)


def test_commands_in_the_shell_of_srun_pty(slurm, tmp_path, mpi):
    """A typed command works alone. A launcher that is typed there still joins its own tasks."""
    steps = Steps(tmp_path, 2, mpi)
    steps.run(1)
    (tmp_path / "typed").write_text(
        f"{mpi.collscope} analyze {steps.trace} --json >alone\n"
        f"{mpi.collscope} connectivity --json >links\n"
        f"srun --overlap --mpi={PLUGIN[mpi.name]} -n2 {mpi.collscope} analyze {steps.trace} --json"
        " >joined 2>notes\n")
    terminal = ("import os, pty, sys\n"
                "def read(fd):\n"
                "    if b'READY' in (shown := os.read(fd, 4096)):\n"
                "        os.write(fd, b'. ./typed; exit\\n')\n"
                "    return shown\n"
                "pty.spawn(sys.argv[1:], read)")
    slurm(sys.executable, "-c", terminal, "srun", f"--mpi={PLUGIN[mpi.name]}", "-N1", "-n2",
          "--pty", "env", "PS1=READY", "bash", "--norc", cwd=tmp_path)
    for name in "alone", "joined":
        assert json.loads((tmp_path / name).read_text())["ranks"] == 2
    assert json.loads((tmp_path / "links").read_text())
    assert "collscope" not in (tmp_path / "notes").read_text()


def submit(slurm, steps, folder, *words, options=()):
    env = {**steps.env, "PATH": f"{steps.mpi.collscope.parent}:{os.environ['PATH']}"}
    job = slurm("sbatch", "--parsable", *options, ROOT / "doc/profile.sbatch",
                steps.mpi.program("steps"), *words, cwd=folder, env=env)[0].strip()
    steps.trace = folder / f"trace-{job}"
    return job


def wait_until_gone(slurm, folder, job):
    wait_for(lambda: job not in slurm("squeue", "-h", "-o%i", cwd=folder)[0].split(), 200)


def test_the_batch_script_of_the_manual(slurm, tmp_path):
    steps = Steps(tmp_path, 4, OPENMPI)
    job = submit(slurm, steps, tmp_path, 3)
    wait_until_gone(slurm, tmp_path, job)
    assert "4 ranks on 2 hosts" in (tmp_path / f"slurm-{job}.out").read_text()
    assert steps.assert_kept() == dict.fromkeys(range(4), 6)


@pytest.mark.parametrize("end", ["scancel", "time limit"])
def test_a_job_that_slurm_ends(slurm, tmp_path, end):
    if end == "time limit" and not os.environ.get("SLOW_TESTS"):
        pytest.skip("Slurm's shortest time limit takes 90 s; set SLOW_TESTS=1")
    steps = Steps(tmp_path, 4, OPENMPI)
    job = submit(slurm, steps, tmp_path, 9, "stall", 2, 4, options=["--time=1"])
    wait_for(lambda: steps.hangs(2))
    time.sleep(0.3)  # from the log to the call
    if end == "scancel":
        slurm("scancel", job, cwd=tmp_path)
    wait_until_gone(slurm, tmp_path, job)
    [call] = query("analyze", steps.trace)["unfinished"]
    assert (call["call"], call["inside"], call["never_reached"]) == \
        ("world:allreduce:4", [0, 1, 3], [2])
    steps.assert_kept()
