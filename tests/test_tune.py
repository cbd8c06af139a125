"""The tuner. TUNE_MPIEXEC names the launcher of another Open MPI, for a BUILD made with that."""
import csv
import json
import os
import re
import shlex
from pathlib import Path

import pytest

from harness import BUILD, MPICH, OPENMPI, collscope, query, run

MPIEXEC = os.environ.get("TUNE_MPIEXEC", "mpiexec.openmpi")
IDS = {"allgather": 0, "allgatherv": 1, "allreduce": 2, "alltoall": 3, "alltoallv": 4, "barrier": 6,
       "bcast": 7, "exscan": 8, "gather": 9, "reduce": 11, "reduce_scatter": 12,
       "reduce_scatter_block": 13, "scan": 14, "scatter": 15}
BY_TOTAL = {"allgather", "alltoall", "gather", "scatter", "reduce_scatter", "reduce_scatter_block",
            "scan", "exscan"}
UNSIZED = {"alltoallv", "barrier"}
HEADER = ("run,collective,ranks,hosts,bytes,matrix,calls,traced_s,algorithm,name,fanout,segment,"
          "round,iterations,seconds,failure\n")


def launch(ranks, *command, **options):
    return run(MPIEXEC, "--oversubscribe", "-n", ranks, *command, **options)


def tune(ranks, *words, **options):
    return json.loads(launch(ranks, OPENMPI.collscope, "tune", "--json", *words, **options).stdout)


def using(rules):
    return {"OMPI_MCA_coll_tuned_use_dynamic_rules": 1,
            "OMPI_MCA_coll_tuned_dynamic_rules_filename": rules}


def rows(op, ranks, size, algorithm, name, seconds, rounds=7, run_id=1, hosts=1):
    return "".join(f"{run_id},{op},{ranks},{hosts},{size},0,0,0,{algorithm},{name},4,0,{i},10,"
                   f"{seconds},\n" for i in range(rounds))


def bcast_won(**options):
    return (HEADER + rows("bcast", 4, 1024, 0, "built-in", 2e-6, **options)
            + rows("bcast", 4, 1024, 6, "binomial", 1e-6, **options))


def write(path, text):
    path.write_bytes(text.encode())
    return path


def read_rules(path):
    """{collective: {ranks: [[size, algorithm, fan-out, segment], ...]}}"""
    numbers = map(int, re.sub("#.*", "", path.read_text()).split())
    names = {number: name for name, number in IDS.items()}
    rules = {names[next(numbers)]: {next(numbers): [[next(numbers) for _ in range(4)]
                                                    for _ in range(next(numbers))]
                                    for _ in range(next(numbers))}
             for _ in range(next(numbers))}
    assert next(numbers, None) is None
    return rules


def rules_text(rules):
    words = [len(rules)]
    for op, blocks in rules.items():
        words += [IDS[op], len(blocks)]
        for ranks, block in blocks.items():
            words += [ranks, len(block), *(number for rule in block for number in rule)]
    return "\n".join(map(str, words)) + "\n"


def selected(rules, op, ranks, key):
    block = rules[op][max(size for size in rules[op] if size <= ranks)]
    return [rule[1] for rule in block if rule[0] <= key][-1]


@pytest.fixture(scope="module")
def algorithms():
    found = {}
    for row in query("tune", "--list")["algorithms"]:
        found.setdefault(row["collective"], []).append((row["algorithm"], row["name"]))
    return found


def tempting_rules(folder, algorithms, turn, *promises, ranks=(2, 3, 4, 7)):
    """Rules from measurements in which every algorithm wins, and the best changes with size."""
    text = HEADER
    for op, choices in algorithms.items():
        for size in ranks:
            for step, block in enumerate([8, 64, 512, 4096, 32768]):
                text += rows(op, size, block, 0, "built-in", 1e-3)
                for place, (number, name) in enumerate(choices):
                    order = (place + turn) % len(choices)
                    seconds = 1e-6 if (place + turn + step) % len(choices) == 0 else 2e-6
                    text += rows(op, size, block, number, name, seconds * (1 + order / 10))
    collscope("tune", "-o", folder / "rules", *promises, write(folder / "raw.csv", text))
    return folder / "rules"


def test_the_algorithms_are_the_librarys(algorithms):
    info = Path(MPIEXEC).with_name("ompi_info")
    text = run(info, "--param", "coll", "tuned", "--level", "9", "--parsable").stdout
    expected = re.findall(r"coll_tuned_(\w+)_algorithm:enumerator:value:([1-9]\d*):(.*)", text)
    assert set(algorithms) == set(IDS)
    assert {(op, str(number), name) for op in algorithms for number, name in algorithms[op]} \
        == set(expected)


def test_one_job_measures_every_algorithm_and_its_file_verifies(tmp_path, algorithms):
    rules = tmp_path / "it's $here"
    report = tune(3, "-o", rules, "--sizes", "64")
    measured = {(row["collective"], row["name"]) for row in report["detail"] if row["rounds"]}
    failed = {(row["collective"], row["name"]) for row in report["failures"]}
    everything = {(op, name) for op in IDS for _, name in [(0, "built-in"), *algorithms[op]]}
    assert failed == {pair for pair in everything if pair[1] == "two_proc"}
    assert all("UNSUPPORTED" in row["reason"] for row in report["failures"])
    assert measured == everything - failed

    collscope("tune", "-o", tmp_path / "again", report["raw"])
    assert read_rules(tmp_path / "again") == read_rules(rules)
    checked = tune(3, "--verify", rules, "--sizes", "64", "--time", 1)
    assert checked["loaded"] and checked["results_right"] and not checked["remarks"]
    assert len(checked["rules"]) == report["rules"]
    assert shlex.split(checked["job_line"])[2].split("=", 1)[1] == str(rules)


def test_the_fastest_right_algorithm_wins_and_losers_go_early(tmp_path):
    report = tune(2, "-o", tmp_path / "rules", "--op", "MPI_Bcast", "--sizes", "1K,1M", "--memory",
                  "1M", "--skip", "bcast:knomial",
                  env={"LD_PRELOAD": BUILD / "tests/testbed/rigged_bcast.so"})
    assert [(row["name"], row["reason"]) for row in report["failures"]] \
        == [("pipeline", "wrong result on rank 0")]
    assert report["out_of_memory"] == 1
    rounds = {row["name"]: row["rounds"] for row in report["detail"]}
    assert rounds["chain"] < rounds["binomial"] and "knomial" not in rounds
    plain = [[0, 0, 0, 0]]
    assert read_rules(tmp_path / "rules") == {
        "bcast": {1: plain, 2: [*plain, [1024, 6, 4, 0], [2048, 0, 0, 0]], 4: plain}}


def faulty(after, **faults):
    """Rigs bcast algorithms, given by name, to go wrong in large calls on the last rank."""
    numbers = {"basic_linear": 1, "chain": 2, "pipeline": 3, "binary_tree": 5,
               "knomial": 7}
    return {"LD_PRELOAD": BUILD / "tests/testbed/rigged_bcast.so", "RIGGED_AFTER": after,
            **{f"RIGGED_FAULT_{numbers[name]}": fault for name, fault in faults.items()}}


def timed(report):
    return {(row["collective"], row["bytes"], row["name"]) for row in report["detail"]
            if row["rounds"]}


def reasons(report):
    return {row["name"]: row["reason"] for row in report["failures"]}


@pytest.mark.parametrize("after, faults, expected", [
    (0, {"basic_linear": "deadlock", "chain": "segv", "pipeline": "late"},
     {"basic_linear": "hung", "chain": "crashed on rank 2: Segmentation", "pipeline": "hung"}),
    (3, {"binary_tree": "stall", "knomial": "abort"},
     {"binary_tree": "hung", "knomial": "crashed on rank 2: Abort"}),
], ids=["checked", "timed"])
def test_candidates_that_hang_or_crash_do_not_end_the_run(tmp_path, algorithms, after, faults,
                                                          expected):
    report = tune(3, "-o", tmp_path / "rules", "--op", "bcast,scan", "--sizes", "8,2K,16K",
                  "--timeout", 0.5, env=faulty(after, **faults))
    assert {name: reason[:len(expected.get(name, ""))]
            for name, reason in reasons(report).items()} == expected
    assert timed(report) == {(op, size, name) for op in ("bcast", "scan")
                             for _, name in [(0, "built-in"), *algorithms[op]]
                             for size in (8, 2048, 16384) if size == 8 or name not in expected}
    assert not {row["name"] for row in report["best"]} & set(expected)


def test_a_call_that_fails_later_does_not_count_as_fast(tmp_path):
    report = tune(2, "--raw", tmp_path / "raw", "--op", "bcast", "--sizes", "2K",
                  env=faulty(3, chain="error"))
    assert reasons(report) == {"chain": "returned an error in a repeated call"}


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_a_run_that_died_continues_without_the_culprit(tmp_path, fault):
    words = ["-o", tmp_path / "rules", "--op", "bcast", "--sizes", "8,2K,16K", "--timeout", 0.5]
    rigged = faulty(4, chain=fault)
    died = launch(2, OPENMPI.collscope, "tune", *words, env=rigged, status=None)
    assert died.returncode and (fault == "kill" or "not recover from bcast chain" in died.stderr)
    kept = (tmp_path / "rules.csv").read_text().partition("# unfinished")[0]
    assert {size for _, size, _ in timed(query("tune", tmp_path / "rules.csv"))} == {8}

    report = tune(2, *words, env=rigged)
    assert reasons(report) == {"chain": "the job ended during its call"}
    assert {size for _, size, _ in timed(report)} == {8, 2048, 16384} and report["cases"] == 3
    text = (tmp_path / "rules.csv").read_text()
    assert text.startswith(kept) and "#" not in text and ",2,1,8," not in text[len(kept):]


def test_an_unfinished_run_of_another_plan_is_put_aside(tmp_path):
    text = bcast_won() + "# unfinished 0123\n"
    report = tune(2, "--raw", write(tmp_path / "raw", text), "--op", "barrier")
    assert {row["collective"] for row in report["detail"]} == {"barrier"}
    assert (tmp_path / "raw.old").read_text() == text


def test_more_communicator_sizes_than_are_kept_open(tmp_path):
    report = tune(10, "--raw", tmp_path / "raw", "--op", "allgather", "--sizes", "4,8", "--ranks",
                  "2-10", "--skip", "linear,bruck,recursive_doubling,neighbor", "--time", 1000)
    assert report["cases"] == 18
    assert [row["ranks"] for row in report["failures"]] == list(range(3, 11))


def test_the_budget_ends_the_run_and_keeps_its_results(tmp_path):
    report = tune(2, "--raw", tmp_path / "raw.csv", "--time", 0.05)
    assert report["out_of_time"] > 0 and report["cases"] + report["out_of_time"] == 13 * 21 + 1
    with open(tmp_path / "raw.csv") as raw:
        assert len({(row["collective"], row["bytes"]) for row in csv.DictReader(raw)
                    if row["seconds"]}) == report["cases"]


def test_small_sizes_alone_decide_no_rule_for_all_sizes(tmp_path):
    cut = tune(2, "--raw", tmp_path / "cut.csv", "--op", "scatter", "--sizes", "4-64M", "--time",
               0.02)
    [gap] = cut["failures"]
    assert "--time" in gap["reason"] and gap["bytes"] == 4 << cut["cases"]

    def won(size):
        return (rows("scatter", 2, size, 0, "built-in", 2, run_id=size)
                + rows("scatter", 2, size, 2, "binomial", 1, run_id=size))

    line = (tmp_path / "cut.csv").read_text().splitlines(True)[-1]
    raw = tmp_path / "raw.csv"
    assert query("tune", write(raw, HEADER + won(4) + line))["rules"] == 0
    assert query("tune", write(raw, HEADER + won(4) + line + won(gap["bytes"])))["rules"] == 1


@pytest.mark.skipif("TUNE_MPIEXEC" in os.environ, reason="the hosts use the system's launcher")
def test_placement_and_a_component_that_outranks_tuned(tmp_path):
    def measure(*words):
        return json.loads(OPENMPI.run_on_hosts(
            2, 2, "env", "OMPI_MCA_coll_han_priority=35", OPENMPI.collscope, "tune", "--json",
            "--raw", tmp_path / "raw.csv", "--op", "allreduce", "--sizes", 64, *words).stdout)

    def seen(report):
        assert not report["failures"]
        return {(row["ranks"], row["hosts"], row["name"] == "han") for row in report["detail"]}

    assert seen(measure("--ranks", "2,4")) == {(2, 1, False), (4, 2, False), (4, 2, True)}
    assert seen(measure("--per-host", 1)) == {(2, 2, False), (2, 2, True)}
    rules = write(tmp_path / "rules", "1 2 1 2 1 0 3 0 0")
    checked = json.loads(OPENMPI.run_on_hosts(
        2, 2, "env", "OMPI_MCA_coll_han_priority=35", OPENMPI.collscope, "tune", "--json",
        "--verify", rules, "--op", "bcast", "--sizes", 64).stdout)
    assert checked["rules"][0]["proof"] == "obeyed" and checked["other_component"] == "han"


def test_the_job_line_excludes_that_component_and_says_what_is_lost(tmp_path):
    raw = write(tmp_path / "raw.csv", bcast_won() + rows("bcast", 4, 1024, "other", "han", 5e-7))
    report = query("tune", "-o", tmp_path / "rules", raw, env={"OMPI_MCA_coll": "^sm"})
    assert shlex.split(report["job_line"])[-1] == "OMPI_MCA_coll=^sm,han"
    assert [row["other_s"] for row in report["other_wins"]] == [5e-7]


@pytest.mark.parametrize("turn", range(7))
def test_default_rules_keep_legal_programs_right(tmp_path, algorithms, turn):
    rules = tempting_rules(tmp_path, algorithms, turn, ranks=(2, 3, 4, 7) if turn else (2, 4))
    assert set(read_rules(rules)) == set(IDS)
    assert not query("tune", "--verify", rules)["remarks"]
    assert launch(7, OPENMPI.program("tune_legal"), env=using(rules), timeout=20).stdout \
        == "right\n"


def test_only_a_promise_lets_in_what_is_wrong_for_non_commutative_operations(tmp_path, algorithms):
    rules = tempting_rules(tmp_path, algorithms, 0, "--commutative")
    assert "wrong" in launch(4, OPENMPI.program("tune_legal"), env=using(rules)).stdout
    assert "non-commutative" in collscope("tune", "--verify", rules, status=1).stdout
    collscope("tune", "--verify", rules, "--commutative")


def edges(rules, op, most_ranks):
    """Calls just inside and outside each rule, on every communicator size: (ranks, block, key)."""
    for ranks in range(2, most_ranks + 1):
        step = 0 if op in UNSIZED else ranks if op in BY_TOTAL else 1
        starts = {rule[0] for block in rules[op].values() for rule in block}
        firsts = {-(-start // step) if step else 1 for start in starts}
        for block in sorted({max(first - back, 1) for first in firsts for back in (0, 1)}):
            yield ranks, block, block * step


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
                   env=using(write(tmp_path / "wired", rules_text(rules)))).stdout.split()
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


def test_verify_proves_each_rule_and_times_it(tmp_path, algorithms):
    rules = tempting_rules(tmp_path, algorithms, 1, ranks=(2, 3, 7))
    report = tune(3, "--verify", rules, "--sizes", 8, "--time", 1)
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
    ("1\n3 2\n2 1\n0 5 0 0\n4 1\n0 0 0 0\n", 4, "fault", "add a block for 3"),
    ("1\n11 1\n2 1\n0 5 0 0\n", 4, "fault", "--commutative"),
    ("1\n15 1\n2 2\n0 1 0 0\n1000 2 0 0\n", 5, "fault", "--regular"),
    ('{"rule_file_version": 3}', 1, "fault", "JSON"),
    ("1\n7 1\n64 1\n0 6 0 0\n", 3, "warning", "smaller communicators"),
    ("0\r# none\r", 1, "warning", "CR alone"),
    ("1\n10 1\n2 1\n0 1 0 0\n", 2, "warning", "no tuned algorithms"),
    ("\ufeff1\r\n\r\n7 1 # bcast\r\n2 1\r\n0 2 0 0", 5, "warning", "is a pipeline"),
])
def test_lint(tmp_path, text, line, kind, words):
    report = query("tune", "--verify", write(tmp_path / "rules", text), status=int(kind == "fault"))
    assert [(row["line"], row["kind"], words in row["text"]) for row in report["remarks"]] \
        == [(line, kind, True)]


def test_runs_combine(tmp_path):
    first = write(tmp_path / "a.csv", bcast_won(rounds=3))
    saved = "\ufeff" + bcast_won(rounds=3, run_id=2).upper().replace("\n", "\r\n\r\n") + "2,bca"
    assert query("tune", first, first)["rules"] == 0
    [best] = query("tune", first, write(tmp_path / "b.csv", saved))["best"]
    assert (best["name"], best["speedup"], best["latency_s"]) == ("binomial", 2, 1e-6)


@pytest.mark.parametrize("plain, saved", [(",", ";"), (",", "\t"), ("\n", "\r"),
                                          ("run,", "\ufeffrun,")])
def test_measurements_as_spreadsheets_save_them(tmp_path, plain, saved):
    text = bcast_won(rounds=3) + bcast_won(rounds=3, run_id=2)
    assert query("tune", write(tmp_path / "a.csv", text.replace(plain, saved)))["rules"] == 1


@pytest.mark.parametrize("text, words", [
    ("Monday\n" + bcast_won(), "line 1: no column 'run'"),
    (bcast_won().replace(",\n", ",NA\n"), "line 2: a time, and also the failure 'NA'"),
    (bcast_won().replace("failure", "failure,seconds"), "two columns are named 'seconds'"),
    (bcast_won().replace(",", ";").replace("2e-06", "0,000002"), "'0,000002' is not valid"),
    (bcast_won().replace("2e-06", "fast"), "line 2: 'fast' is not valid in column 'seconds'"),
    (bcast_won().replace("binomial", "$(x)"), "column 'name'"),
    (HEADER, "no measurements"),
    (bcast_won() + bcast_won(run_id=2, hosts=2), "one placement"),
])
def test_bad_measurements(tmp_path, text, words):
    raw = write(tmp_path / "raw.csv", text)
    assert words in collscope("tune", "-o", tmp_path / "rules", raw, status=1).stderr
    assert not (tmp_path / "rules").exists()


@pytest.mark.parametrize("words, message", [
    ("", "name the rules file"),
    ("-o r", "2 or more ranks"),
    ("-o r --op alreduce", "the nearest is 'allreduce'"),
    ("-o r --sizes 8-4", "--sizes: '8-4'"),
    ("-o r --verify r", "does not go with"),
    ("-o r r", "would overwrite"),
])
def test_usage(tmp_path, words, message):
    assert message in collscope("tune", *words.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("words, status, message", [
    ("-o r --ranks 4", 2, "more than the 2 ranks"),
    ("-o missing/r", 1, "missing/r"),
    ("--verify missing", 1, "missing"),
])
def test_a_job_refuses_with_one_message(tmp_path, words, status, message):
    text = launch(2, OPENMPI.collscope, "tune", *words.split(), status=status, cwd=tmp_path).stderr
    assert text.count("collscope: ") == 1 and message in text


def test_a_workloads_matrix_is_replayed():
    assert launch(4, BUILD / "tests/unit/tune_replay").stderr.count("[  PASSED  ] 1") == 4


@pytest.mark.skipif("TUNE_MPIEXEC" in os.environ, reason="this build is for Open MPI alone")
def test_mpich_is_refused(tmp_path):
    done = MPICH.run(2, MPICH.collscope, "tune", "-o", tmp_path / "rules", status=1)
    assert done.stderr.count("Open MPI rules only") == 1 and not list(tmp_path.iterdir())
