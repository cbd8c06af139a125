"""Runs the cmocka programs in this folder."""
import pytest

from support.harness import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("*.c")))
def test_unit(name, tmp_path):
    assert "[  PASSED  ]" in run(BUILD / "tests/unit" / name, cwd=tmp_path).stderr
