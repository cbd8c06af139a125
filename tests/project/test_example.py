"""The example in doc/ reads the counts that a program used."""
import json
import sys

import pytest

from support.harness import OPENMPI, ROOT, collscope, query, run
from support.profiler_files import compact, write


def read_counts(trace, call, **options):
    pytest.importorskip("otf2")
    return run(sys.executable, ROOT / "doc/read_counts.py", trace / "traces.otf2", call, **options)


def test_counts_of_a_captured_call(tmp_path):
    OPENMPI.run(4, OPENMPI.collscope, "run", "-o", tmp_path, "--calls", "2-3",
                OPENMPI.program("exchange_steps"))
    assert json.loads(read_counts(tmp_path, "world:alltoallv:3").stdout) == {
        str(i): {"send": {str(j): 1 + i + 2 * j for j in range(4)},
                 "recv": {str(j): 1 + j + 2 * i for j in range(4)}} for i in range(4)}
    half = next(call["id"] for call in query("calls", tmp_path, "--rank", 3)["calls"]
                if call["id"].endswith("alltoallv:2") and not call["id"].startswith("world"))
    assert {rank: rows["send"] for rank, rows in
            json.loads(read_counts(tmp_path, half).stdout).items()} == {
        "1": {"0": 0, "1": 2}, "3": {"0": 1, "1": 3}}
    assert "no counts" in read_counts(tmp_path, "world:alltoallv:1", status=1).stderr


def test_a_call_whose_description_is_implied(tmp_path):
    write(tmp_path / "in", compact(0, [([0], [[5]]), (range(1, 50010), [[2 ** 40]])]))
    collscope("import", tmp_path / "in", "-o", tmp_path / "T")
    assert json.loads(read_counts(tmp_path / "T", "world:alltoallv:50009").stdout) == {
        "0": {"send": {"0": 2 ** 40}, "recv": {"0": 2 ** 40}}}
