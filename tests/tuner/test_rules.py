"""The rules that the tuner decides on are safe, and Open MPI applies them where they are meant."""
import json
import math
import re
import shlex

import pytest

from support.harness import OPENMPI, collscope, query
from support.tuning import (HEADER, IDS, bcast_won, classic_only, launch, needs_open_mpi_6,
                            read_rules, rows, rules_text, tempting_rules, using, write)

BY_TOTAL = {"allgather", "alltoall", "gather", "scatter", "reduce_scatter", "reduce_scatter_block",
            "scan", "exscan"}
UNSIZED = {"alltoallv", "barrier"}


def selected(rules, op, ranks, key):
    block = rules[op][max(size for size in rules[op] if size <= ranks)]
    return [rule[1] for rule in block if rule[0] <= key][-1]


def test_the_job_line_excludes_that_component_and_says_what_is_lost(tmp_path):
    raw = write(tmp_path / "raw.csv", bcast_won() + rows("bcast", 4, 1024, "other", "han", 5e-7))
    report = query("tune", "-o", tmp_path / "rules", raw, env={"OMPI_MCA_coll": "^sm"})
    assert shlex.split(report["job_line"])[-1] == "OMPI_MCA_coll=^sm,han"
    assert [row["other_s"] for row in report["other_wins"]] == [5e-7]


@pytest.mark.parametrize("turn", range(7))
def test_rules_keep_legal_programs_right(tmp_path, algorithms, turn):
    rules = tempting_rules(tmp_path, algorithms, turn, "--valid-types",
                           ranks=(2, 3, 4, 7) if turn else (2, 4))
    assert set(read_rules(rules)) == set(IDS)
    assert not query("tune", "--verify", rules, "--valid-types")["remarks"]
    assert launch(7, OPENMPI.program("tune_legal"), env=using(rules), timeout=20).stdout \
        == "right\n"


def test_default_rules_keep_even_unset_ignored_types_safe(tmp_path, algorithms):
    command = OPENMPI.program("tune_legal"), "unset"
    rules = tempting_rules(tmp_path, algorithms, 0)
    withheld = {row["collective"] for row in query("tune", tmp_path / "raw.csv")["withheld"]}
    assert withheld == {"allgather", "allgatherv", "alltoall", "gather", "scatter"}
    assert set(read_rules(rules)) == set(IDS) - withheld
    assert not query("tune", "--verify", rules)["remarks"]
    assert launch(7, *command, env=using(rules), timeout=20).stdout == "right\n"
    tempting_rules(tmp_path, algorithms, 0, "--valid-types")
    assert "--valid-types" in rules.read_text()
    assert "Segmentation fault" in launch(2, *command, env=using(rules), status=None).stderr


def test_only_a_promise_lets_in_what_is_wrong_for_non_commutative_operations(tmp_path, algorithms):
    rules = tempting_rules(tmp_path, algorithms, 0, "--commutative", "--valid-types")
    assert "wrong" in launch(4, OPENMPI.program("tune_legal"), env=using(rules)).stdout
    unpromised = write(tmp_path / "unpromised", rules.read_text().replace("--commutative", ""))
    assert "non-commutative" in collscope("tune", "--verify", unpromised, status=1).stdout
    collscope("tune", "--verify", unpromised, "--commutative")


def test_a_speedup_within_the_noise_is_explained(tmp_path):
    text = HEADER + rows("bcast", 4, 8, 0, "built-in", 1, rounds=5) + "".join(
        f"1,bcast,4,1,8,0,0,0,6,binomial,4,0,{i},10,{math.exp(log)},\n"
        for i, log in enumerate([-3, -2, -1, 0, 1]))
    raw = write(tmp_path / "raw.csv", text)
    row = query("tune", raw)["detail"][1]
    standard_error = 1.2533 * 1.4826 / math.sqrt(5)  # of a median, where the median deviation is 1
    assert (row["speedup"], row["verdict"]) == (2.72, "same")
    assert row["threshold"] == pytest.approx(math.exp((3 + 10 / 5) * standard_error), abs=0.01)
    assert "no difference was proven" in collscope("tune", raw, "--detail").stdout
    assert "was proven" not in collscope("tune", write(raw, bcast_won()), "--detail").stdout


def test_json_rules_state_each_range(tmp_path):
    collscope("tune", "-o", tmp_path / "rules", "--format", "json",
              write(tmp_path / "raw.csv", bcast_won()))
    written = json.loads((tmp_path / "rules").read_text())
    assert (written["rule_file_version"], written["module"]) == (3, "tuned")
    assert [(block["comm_size_min"], block["comm_size_max"], rule["msg_size_min"],
             rule["msg_size_max"], rule["alg"]) for block in written["collectives"]["bcast"]
            for rule in block["rules"] if rule["alg"]] == [(4, 7, 1024, 2047, 6)]


@needs_open_mpi_6
def test_a_rule_for_4_to_7_ranks_fires_there_under_open_mpi_6(tmp_path):
    """Open MPI 6 logs the rule that each call selects. Each call here has a size of its own."""
    collscope("tune", "-o", tmp_path / "rules", write(tmp_path / "raw.csv", bcast_won()))
    calls = {1024 + ranks: ranks for ranks in (2, 3, 4, 7, 8)}
    calls.update({1023: 4, 1024: 4, 2047: 4, 2048: 4})
    log = launch(8, OPENMPI.program("tune_call"), "probe",
                 *(f"bcast:{ranks}:{size}" for size, ranks in calls.items()),
                 env={**using(tmp_path / "rules"), "OMPI_MCA_coll_tuned_verbose": 25}).stderr
    selections = re.findall(r"For bcast with msg_size=(\d+): selected rule number (\d)", log)
    assert {int(size) for size, _ in selections} >= set(calls)
    assert {int(size) for size, rule in selections if rule == "2"} == {1024, 1028, 1031, 2047}


def edges(rules, op, most_ranks):
    """Calls just inside and outside each rule, on every communicator size: (ranks, block, key)."""
    for ranks in range(2, most_ranks + 1):
        step = 0 if op in UNSIZED else ranks if op in BY_TOTAL else 1
        starts = {rule[0] for block in rules[op].values() for rule in block}
        firsts = {-(-start // step) if step else 1 for start in starts}
        for block in sorted({max(first - back, 1) for first in firsts for back in (0, 1)}):
            yield ranks, block, block * step


@classic_only
@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("inner", [True, False])
def test_each_rule_fires_at_its_edges(tmp_path, algorithms, inner, half):
    """Every second rule becomes an algorithm that does not exist. Collectives that others call
    are tried apart from those."""
    rules = read_rules(tempting_rules(tmp_path, algorithms, 0, "--regular", ranks=(2, 3)))
    called = {"bcast", "reduce", "gather", "scatter"}
    rules = {op: rules[op] for op in IDS if (op in called) == inner}
    for blocks in rules.values():
        for rule in [rule for block in blocks.values() for rule in block if rule[1]][half::2]:
            rule[1] = 99
    calls = [(op, *edge) for op in rules for edge in edges(rules, op, 4)]
    fired = launch(4, OPENMPI.program("tune_call"), "probe",
                   *(f"{op}:{ranks}:{block}" for op, ranks, block, _ in calls),
                   env=using(write(tmp_path / "invalid", rules_text(rules)))).stdout.split()
    assert fired == [str(int(selected(rules, op, ranks, key) == 99)) for op, ranks, _, key in calls]
    assert {call[0] for call, flag in zip(calls, fired) if flag == "1"} == set(rules)


def test_rules_stand_at_the_lookup_size_of_what_was_measured(tmp_path):
    sized = set(IDS) - UNSIZED - {"scan", "exscan"}
    text = HEADER + "".join(rows(op, 8, 1024, 0, "built-in", 2) + rows(op, 8, 1024, 1, "first", 1)
                            for op in sized)
    collscope("tune", "-o", tmp_path / "rules", "--regular", "--commutative",
              write(tmp_path / "raw.csv", text))
    rules = read_rules(tmp_path / "rules")
    assert {op: rules[op][8][1][:2] for op in sized} \
        == {op: [8192 if op in BY_TOTAL else 1024, 1] for op in sized}
