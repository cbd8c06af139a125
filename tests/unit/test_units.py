"""Runs the cmocka programs in this folder."""
import pytest

from support.harness import BUILD, ROOT, needs_open_mpi, run

NAMES = sorted(path.stem for path in (ROOT / "tests/unit").glob("*.c"))


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[needs_open_mpi] * (name == "tune_replay")) for name in NAMES])
def test_unit(name, tmp_path):
    assert "[  PASSED  ]" in run(BUILD / "tests/unit" / name, cwd=tmp_path).stderr
