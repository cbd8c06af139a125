"""What each launcher tells a process before MPI_Init: its rank, and an id of the launch."""
import json
from collections import namedtuple

import pytest

from support.forge import random_run
from support.harness import MPICH, OPENMPI, run

Place = namedtuple("Place", "rank size wired launch mpi_rank")

# What a task of `srun --mpi=pmi2` passes on to a launcher that it starts.
STEP = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 4,
        "PMI_RANK": 0, "PMI_SIZE": 4, "PMI_JOBID": "7.0"}


def tool(mpi=OPENMPI):
    return mpi.build / "tests/tools/launch"


def places(done):
    return sorted(Place(*map(int, line.split())) for line in done.stdout.splitlines())


@pytest.mark.parametrize("mpi, options", [(OPENMPI, []), (MPICH, []), (MPICH, ["-pmi-port"])])
def test_ranks_are_those_of_mpi_behind_wrapper_scripts(mpi, options):
    wrapped = ["sh", "-c", '"$@"; true', "sh"] * 2
    launches = set()
    for env in {}, STEP:
        found = places(mpi.run(3, *options, *wrapped, tool(mpi), "mpi", env=env))
        assert [(p.rank, p.mpi_rank, p.wired) for p in found] == [(i, i, 1) for i in range(3)]
        [launch] = {p.launch for p in found}
        launches.add(launch)
    assert len(launches - {0}) == 2


@pytest.mark.parametrize("mpi, options", [(OPENMPI, []), (MPICH, []), (MPICH, ["-pmi-port"])])
def test_all_hosts_have_one_id(mpi, options):
    found = places(mpi.run_on_hosts(2, 2, *options, tool(mpi)))
    assert [(p.rank, p.launch) for p in found] == [(i, found[0].launch) for i in range(4)]
    assert found[0].launch


def test_a_spawned_job_has_its_own_id(mpi):
    done = mpi.run(1, tool(mpi), "spawn", status=None)
    if done.returncode and mpi is MPICH and "spawn" in done.stderr.lower():
        pytest.skip("this mpich cannot spawn")
    ids = [p.launch for p in places(done)]
    assert sorted(map(ids.count, set(ids) - {0})) == [1, 2]


@pytest.mark.parametrize("rank, launch, others, size", [
    ("PALS_RANKID", "PALS_APID", {"PMI_SIZE": 8}, 8),
    ("ALPS_APP_PE", "ALPS_APP_ID", {}, 0),
    ("FLUX_TASK_RANK", "FLUX_JOB_ID", {"FLUX_JOB_SIZE": 8}, 8),
    ("PMI_RANK", "I_MPI_HYDRA_UUID", {"PMI_SIZE": 8, "MPI_LOCALNRANKS": 4}, 8),
    ("OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", {"OMPI_COMM_WORLD_SIZE": 8}, 8),
    ("PMIX_RANK", "PMIX_NAMESPACE", {}, 0),
])
def test_launchers_by_their_variables(rank, launch, others, size):
    """Each may be inside a Slurm step on some hosts only."""
    first, second, later = (
        places(run(tool(), env={**outer, **others, rank: number, launch: name}))[0]
        for outer, number, name in [({}, 0, "a1"), (STEP, 5, "a1"), (STEP, 5, "b2")])
    assert (first[:3], second[:3]) == ((0, size, 1), (5, size, 1))
    assert 0 != first.launch == second.launch != later.launch


def test_no_launcher_has_no_id():
    for env in {}, {"SLURM_JOB_ID": 7, "SLURM_PROCID": 0}:
        assert places(run(tool(), env=env)) == [(0, 1, 0, 0, -1)]


def test_one_report_under_hydra_with_a_port(tmp_path):
    trace = random_run(6, 5, 40).write(tmp_path)
    done = MPICH.run(3, "-pmi-port", MPICH.collscope, "analyze", trace, "--json")
    assert json.loads(done.stdout) == json.loads(run(*done.args[4:]).stdout)
