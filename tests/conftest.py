import signal

import pytest

from support.harness import EACH_MPI

# A shell's background job ignores SIGINT, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=EACH_MPI, ids=lambda mpi: mpi.name, scope="session")
def mpi(request):
    """Runs the test under each MPI."""
    return request.param
