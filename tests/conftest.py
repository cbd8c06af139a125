import pytest

from support.harness import EACH_MPI


@pytest.fixture(params=EACH_MPI, ids=lambda mpi: mpi.name, scope="session")
def mpi(request):
    """Runs the test under each MPI."""
    return request.param
