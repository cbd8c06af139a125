import pytest

from harness import MPICH, OPENMPI


@pytest.fixture(params=[OPENMPI, MPICH], ids=lambda mpi: mpi.name, scope="session")
def mpi(request):
    """Runs the test under each MPI."""
    return request.param
