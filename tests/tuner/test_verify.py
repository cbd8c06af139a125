"""`tune --verify` finds a rules file's faults, and proves that Open MPI obeys it."""
import json
import re

import pytest

from support.harness import BUILD, OPENMPI, collscope, query
from support.tuning import (HEADER, IDS, JSON_RULES, bcast_won, classic_only, launch,
                            needs_open_mpi_6, rows, rules_text, tempting_rules, tune, using, write)


def json_text(**collectives):
    return json.dumps({"rule_file_version": 3, "module": "tuned", "collectives": collectives},
                      indent=1)


@pytest.mark.parametrize("promises", [["--commutative"], ["--valid-types"], ["--regular"],
                                      ["--commutative", "--regular"]], ids=" ".join)
def test_verify_takes_the_promises_from_the_file(tmp_path, algorithms, promises):
    rules = tempting_rules(tmp_path, algorithms, 0, *promises, ranks=(2,))
    report = query("tune", "--verify", rules)
    assert not report["remarks"]
    assert (report["commutative"], report["regular"], report["valid_types"]) \
        == ("--commutative" in promises, "--regular" in promises, promises != ["--commutative"])
    assert f"promises: {' '.join(promises)}." in collscope("tune", "--verify", rules).stdout
    stripped = re.sub("--commutative|--regular|--valid-types", "", rules.read_text())
    assert query("tune", "--verify", write(rules, stripped), status=1)["faults"]


def test_a_promise_in_the_file_also_holds_when_it_is_run(tmp_path):
    raw = write(tmp_path / "raw.csv", HEADER + rows("reduce", 3, 64, 0, "built-in", 2)
                + rows("reduce", 3, 64, 5, "binomial", 1))
    collscope("tune", "-o", tmp_path / "rules", "--commutative", raw)
    assert tune(3, "--verify", tmp_path / "rules", "--op", "reduce", "--sizes", 64)["results_right"]


@needs_open_mpi_6
def test_open_mpi_6_is_not_given_classic_blocks(tmp_path):
    collscope("tune", "-o", tmp_path / "rules", "--format", "classic",
              write(tmp_path / "raw.csv", bcast_won()))
    [remark] = query("tune", "--verify", tmp_path / "rules", status=1)["remarks"]
    assert "Open MPI 6 applies each classic block of bcast" in remark["text"]


@needs_open_mpi_6
def test_verify_follows_the_first_match_in_json(tmp_path):
    rules = write(tmp_path / "rules", json_text(bcast=[
        {"comm_size_min": 3, "comm_rank_distribution": "one-per-node", "rules": [{"alg": 1}]},
        {"comm_size_min": 3, "comm_rank_distribution": "single-node", "rules": [
            {"msg_size_min": 64, "msg_size_max": 127, "alg": "Binomial"},
            {"msg_size_min": 70, "msg_size_max": 80, "alg": "pipeline"},
            {"msg_size_max": "inf", "alg": 5}]},
        {"comm_size_max": 64, "rules": [{"msg_size_min": 8, "alg": "knomial"}]}]))
    report = tune(3, "--verify", rules, "--op", "bcast", "--sizes", 8, "--time", 0.1)
    assert [(row["name"], row["proof"].split(":")[0]) for row in report["rules"]] == [
        ("basic_linear", "untested"), ("binomial", "obeyed"), ("pipeline", "untested"),
        ("binary_tree", "obeyed"), ("knomial", "obeyed")]
    assert report["results_right"] and not report["remarks"]


@needs_open_mpi_6
@pytest.mark.parametrize("op, block, words", [
    ("bcast", {"rules": [{"alg": "binomal"}]}, "no bcast algorithm binomal: it skips"),
    ("barrier", {"comm_size_max": 3, "rules": [{"alg": "two_proc"}]}, "comm_size_max to 2"),
    ("reduce", {"rules": [{"alg": "binomial"}]}, "--commutative"),
    ("gather", {"rules": [{"msg_size_max": 999, "alg": 1}]}, "--regular"),
    ("gather", {"rules": [{"msg_size_min": 8, "alg": 1}]}, "--regular"),
])
def test_unknown_and_unsafe_json_rules(tmp_path, op, block, words):
    rules = write(tmp_path / "rules", json_text(**{op: [block]}))
    [remark] = query("tune", "--verify", rules, "--valid-types", status=1)["remarks"]
    assert words in remark["text"]


@pytest.mark.parametrize("plain, changed, line, kind, words", [
    ('"alg": 6', '"alg": 6,', 4, "fault", "needs a string"),
    ('"alg": 6', '"alg": 6.0', 4, "fault", "needs a whole number"),
    ('"alg": 6', '"alg": 6, "alg": 5', 4, "fault", "second time"),
    ('"alg": 6', '"reqs": 6', 4, "fault", 'no "alg"'),
    ('"alg": 6', '"alg": 6, "segsize": [1e3, {"a": null}]', 4, "warning", 'the key "segsize"'),
    ('"alg": 6', '"alg": 6, "comment": ' + "[" * 9999, 4, "fault", "less nesting"),
    ('"alg": 6', '"alg": 6, "msg_size_max": "64K"', 4, "fault", "drops the whole file"),
    ('"alg": 6', '"alg": 6, "msg_size_max": 7', 4, "fault", "below msg_size_min"),
    ("2,", "-2,", 3, "fault", "needs a whole number"),
    ("2,", "4294967298,", 3, "fault", "above 2147483647"),
    ("2,", '2, "comm_rank_distribution": "node",', 3, "fault", 'for "any"'),
    ("2,", '2, "comm_size_max": "inf",', 3, "fault", "matches no communicator"),
    ('"bcast"', '"Bcast"', 2, "fault", "lower case"),
    ('"bcast"', '"gatherv"', 2, "fault", "no tuned algorithms"),
    ('"bcast"', '"b\\u0063ast": [], "bcast"', 2, "fault", "second time"),
    ("]}]}}", "]}]}", 5, "fault", "needs ',' or '}'"),
    ("]}]}}", "]}]}} 1", 5, "fault", "end of the file"),
], ids=lambda value: str(value)[:24])
def test_json_syntax(tmp_path, plain, changed, line, kind, words):
    text = ('{"collectives": {\n"bcast": [\n{"comm_size_min": 2, "rules": [\n'
            '{"msg_size_min": 8, "alg": 6}\n]}]}}').replace(plain, changed)
    report = query("tune", "--verify", write(tmp_path / "rules", text),
                   status=int(kind == "fault" or not JSON_RULES))
    assert [(row["line"], row["kind"], words in row["text"]) for row in report["remarks"]
            if JSON_RULES or "from version 6" not in row["text"]] == [(line, kind, True)]


def test_verify_proves_each_rule_and_times_it(tmp_path, algorithms):
    rules = tempting_rules(tmp_path, algorithms, 1, "--valid-types", ranks=(2, 3, 7))
    report = tune(3, "--verify", rules, "--valid-types", "--sizes", 8, "--time", 0.3)
    for row in report["rules"]:
        assert row["proof"] == ("untested: needs more ranks" if row["ranks"] == 7 else "obeyed")
    assert {row["collective"] for row in report["rules"] if row["ranks"] == 3} == set(IDS)
    assert report["results_right"]
    assert any(row["algorithm"] and row["speedup"] > 0 for row in report["best"])


@pytest.mark.parametrize("op", ["barrier", "alltoallv"])
def test_verify_notices_a_rule_that_is_loaded_but_bypassed(tmp_path, op):
    rules = write(tmp_path / "rules", rules_text({name: {2: [[0, 1, 0, 0]]}
                                                  for name in ("alltoallv", "barrier", "bcast")}))
    report = tune(2, "--verify", rules, status=1,
                  env={"LD_PRELOAD": BUILD / "tests/testbed/bypass_tuned.so", "BYPASS": op})
    assert report["loaded"]
    assert {row["collective"]: row["proof"] for row in report["rules"]} \
        == {"alltoallv": "obeyed", "barrier": "obeyed", "bcast": "obeyed", op: "ignored"}


def test_verify_tries_both_edges_of_a_rule(tmp_path):
    rules = write(tmp_path / "rules", rules_text({"bcast": {2: [
        [0, 1, 0, 0], [64, 6, 0, 0], [65, 5, 0, 0], [1002, 0, 0, 0], [1 << 40, 6, 0, 0]]}}))
    report = tune(2, "--verify", rules, status=1,
                  env={"LD_PRELOAD": BUILD / "tests/testbed/bypass_tuned.so", "BYPASS": "1001"})
    assert [row["proof"] for row in report["rules"]] \
        == ["obeyed", "obeyed", "ignored", "untested: over --memory"]


def test_verify_checks_every_case_whatever_the_budget(tmp_path):
    report = tune(2, "--verify", write(tmp_path / "rules", "1 7 1 2 1 0 6 0 0"), "--op", "bcast",
                  "--sizes", "4-64", "--time", 0.01,
                  env={"LD_PRELOAD": BUILD / "tests/testbed/rigged_bcast.so"})  # 2 ms a call
    assert (report["cases"], report["results_right"]) == (5, True) and report["out_of_time"] >= 4


def test_verify_does_not_vouch_for_rules_that_it_did_not_run(tmp_path):
    rules = write(tmp_path / "rules", "1 7 2  1 1 0 0 0 0  64 1 0 6 0 0" if not JSON_RULES else
                  json_text(bcast=[{"comm_size_min": 64, "rules": [{"alg": 6}]}]))
    report = tune(2, "--verify", rules, "--sizes", 8)
    assert report["cases"] == len(IDS) and report["results_right"] is None


def test_verify_warns_of_a_forced_algorithm(tmp_path):
    [remark] = query("tune", "--verify", write(tmp_path / "rules", "1 7 1 2 1 0 6 0 0"),
                     env={"OMPI_MCA_coll_tuned_bcast_algorithm": 1})["remarks"]
    assert "coll_tuned_bcast_algorithm is set" in remark["text"]


def test_verify_notices_wrong_results_and_rules_that_are_not_loaded(tmp_path):
    rules = write(tmp_path / "rules", "1 7 1 2 1 0 6 0 0\n")
    forced = launch(2, OPENMPI.collscope, "tune", "--verify", rules, "--op", "bcast", "--sizes", 8,
                    env={"LD_PRELOAD": BUILD / "tests/testbed/rigged_bcast.so",
                         "RIGGED_ALL": 1}, status=1)
    assert "wrong result" in forced.stdout and "checked calls failed" in forced.stderr

    write(rules, "rule-file-version-2\n1 7 1 2 1\n0 99 0 0\n")
    obeys = launch(2, OPENMPI.program("tune_call"), "probe", "bcast:2:8", env=using(rules)).stdout
    write(rules, "rule-file-version-2\n1 7 1 2 1\n0 6 0 0\n")
    report = tune(2, "--verify", rules, "--op", "bcast", "--sizes", 8, status=None)
    assert report["loaded"] == (obeys == "1\n")


@pytest.mark.parametrize("text, line, kind, words", [
    ("1\n7 1\n2 1\n8 6 0 0\n", 4, "fault", "drops the whole file"),
    ("1\n7 1\n2 2\n0 6 0 0\n", 4, "fault", "ends before"),
    ("", 1, "fault", "ends before"),
    ("1\n7 1\n2 1\n0 6 0 0\n64 1 0 0\n", 5, "fault", "count above is too small"),
    ("1\n7 1\n2 2\n0 6 0 0\n64K 1 0 0\n", 5, "fault", "skips 'K'"),
    ("1\n7 1\n2 2\n0 6 0 0\n010 1 0 0\n", 5, "fault", "octal"),
    ("1\n7 1\n2 3\n0 6 0 0\n64 1 0 0\n8 5 0 0\n", 6, "fault", "must rise"),
    ("1\n7 1\n2 1\n0 -1 0 0\n", 4, "fault", "not a number from 0"),
    ("1\n7 1\n2 1\n0 40 0 0\n", 4, "fault", "no bcast algorithm 40"),
    ("2\n7 0\n7 0\n", 3, "fault", "second time"),
    pytest.param("1\n3 2\n2 1\n0 5 0 0\n4 1\n0 0 0 0\n", 4, "fault", "add a block for 3",
                 marks=classic_only),
    ("1\n11 1\n2 1\n0 5 0 0\n", 4, "fault", "--commutative"),
    ("1\n15 1\n2 2\n0 1 0 0\n1000 2 0 0\n", 5, "fault", "--regular"),
    ("1\n9 1\n2 1\n0 3 0 1024\n", 4, "fault", "mix datatypes"),
    ("1\n3 1\n2 1\n0 0 0 0\n", 3, "fault", "--valid-types"),
    ('{"rule_file_version": 3}', 1, "fault", "JSON"),
    ("1\n7 1\n64 1\n0 6 0 0\n", 3, "warning", "smaller communicators"),
    ("0\r# none\r", 1, "warning", "CR alone"),
    ("1\n10 1\n2 1\n0 1 0 0\n", 2, "warning", "no tuned algorithms"),
    ("\ufeff1\r\n\r\n7 1 # bcast\r\n2 1\r\n0 2 0 0", 5, "warning", "is a pipeline"),
])
def test_lint(tmp_path, text, line, kind, words):
    report = query("tune", "--verify", write(tmp_path / "rules", text),
                   *["--valid-types"] * (words != "--valid-types"), status=int(kind == "fault"))
    assert [(row["line"], row["kind"], words in row["text"]) for row in report["remarks"]] \
        == [(line, kind, True)]
