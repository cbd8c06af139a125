"""The fixtures that the tuner's tests share."""
import re
from pathlib import Path

import pytest

from support.harness import query, run
from support.tuning import MPIEXEC


@pytest.fixture(scope="module", autouse=True)
def without_fabrics(tmp_path_factory):
    """MPI_T loads every component, and the libraries of these sleep for 0.2 s when loaded."""
    said = run(Path(MPIEXEC).with_name("ompi_info"), "--path", "pkglibdir", "--parsable").stdout
    folder = tmp_path_factory.mktemp("components")
    for component in Path(said.strip().split(":")[-1]).glob("mca_*.so"):
        if not re.search("psm|ofi", component.name):
            (folder / component.name).symlink_to(component)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMPI_MCA_mca_base_component_path", str(folder))
        yield


@pytest.fixture(scope="module")
def algorithms():
    found = {}
    for row in query("tune", "--list")["algorithms"]:
        found.setdefault(row["collective"], []).append((row["algorithm"], row["name"]))
    return found
