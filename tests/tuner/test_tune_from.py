"""Tuning for a captured application. The expected cases are those of tune_traced.c."""
import json
import re

import pytest

from support.harness import BUILD, OPENMPI, query

RANKS, STEPS = 4, 10


def capture(path, *options, arguments=()):
    OPENMPI.run(RANKS, OPENMPI.collscope, "run", "-o", path, *options,
                OPENMPI.program("tune_traced"), *arguments)
    return path


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return capture(tmp_path_factory.mktemp("tune_from") / "trace")


def tune(ranks, trace, rules, *options, preload=(), status=0):
    return OPENMPI.run(ranks, *preload, OPENMPI.collscope, "tune", "--from", trace, "-o", rules,
                       *options, status=status)


def test_cases_are_those_of_the_application(trace, tmp_path):
    report = json.loads(tune(RANKS, trace, tmp_path / "rules", "--json").stdout)
    cases = {row["collective"]: (row["ranks"], row["bytes"], row["calls"], row["matrix"])
             for row in report["best"]}
    assert len(report["best"]) == 5
    assert cases.pop("allreduce") in [(4, 4 * (16 + step), STEPS, 0) for step in range(STEPS)]
    assert cases == {"alltoallv": (4, 400 * (1 + 2 + 3 + 4) // 16, STEPS, 1),
                     "bcast": (2, 1200, STEPS, 0), "alltoall": (4, 20, STEPS, 0),
                     "reduce_scatter_block": (4, 12, STEPS, 0)}
    assert [(row["reason"], row["calls"]) for row in report["left_out"]] == [
        ("rules do not reach them", 1)]
    operations = query("analyze", trace)["operations"]
    spent = sum(row["time_s"] for op, row in operations.items() if op != "ibarrier")
    assert report["traced_s"] == pytest.approx(spent / RANKS, abs=1e-7)
    assert 0 <= report["expected_saving_s"] < report["traced_s"]
    assert report["commutative"] and "--commutative" in (tmp_path / "rules").read_text()
    assert report["valid_types"] and "--valid-types" in (tmp_path / "rules").read_text()


@pytest.mark.parametrize("damaged", [False, True])
def test_the_real_matrix_is_replayed(trace, tmp_path, damaged):
    if damaged:
        query("analyze", trace)
        parts = list(trace.rglob("part-*"))
        assert parts
        for part in parts:
            part.write_bytes(bytes(part.stat().st_size))
    tune(RANKS, trace, tmp_path / "rules", "--op", "alltoallv", "--time", 0.3,
         preload=["env", f"LD_PRELOAD={BUILD}/tests/testbed/log_alltoallv.so",
                  f"ALLTOALLV_LOG={tmp_path}/log"])
    rows = sorted([*map(int, line.split())] for line in (tmp_path / "log").read_text().splitlines())
    assert rows == [[i] + [400 * (i + 1) * (j == (i + 1) % RANKS) for j in range(RANKS)]
                    for i in range(RANKS)]


def test_saving_and_job_line(trace, tmp_path):
    """All broadcasts but one are rigged to take 2 ms. A job of 2 fits only the pairs' calls."""
    rigged = ["env", f"LD_PRELOAD={BUILD}/tests/testbed/rigged_bcast.so"]
    said = tune(2, trace, tmp_path / "rules", preload=rigged).stdout
    assert re.search(rf"more ranks than this job +{4 * STEPS} ", said)
    assert 0 < float(re.search(r"Expected saving: .* \(([\d.]+)%\)", said)[1]) <= 100
    assert f"dynamic_rules_filename='{tmp_path}/rules'" in said
    again = query("tune", tmp_path / "rules.csv")
    best, = again["best"]
    assert best["name"] == "binomial"
    cost = min(STEPS * best["built_in_s"], again["traced_s"])
    assert again["expected_saving_s"] == pytest.approx(cost * (1 - 1 / best["speedup"]), rel=0.02)


@pytest.mark.parametrize("options, arguments", [((), ["ordered"]), (("--calls", "0-3"), ())])
def test_only_a_whole_trace_vouches_for_a_promise(tmp_path, options, arguments):
    capture(tmp_path / "t", *options, arguments=arguments)
    report = json.loads(tune(RANKS, tmp_path / "t", tmp_path / "rules", "--op", "allreduce",
                             "--time", 0.3, "--json").stdout)
    assert not report["commutative"] and "--commutative" not in (tmp_path / "rules").read_text()
    assert not report["valid_types"]
    assert {row["needs"] for row in report["detail"] if row["name"] == "ring"} == {"--commutative"}


def test_nothing_to_tune(trace, tmp_path):
    said = tune(2, trace, tmp_path / "rules", "--op", "alltoall", status=1).stderr
    assert f"{trace}: its collectives have up to 4 ranks" in said
    assert not list(tmp_path.iterdir())
