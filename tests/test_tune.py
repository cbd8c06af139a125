"""The tuner. TUNE_MPIEXEC names the launcher of another Open MPI, for a BUILD made with that."""
import csv
import json
import math
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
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
RULE_KEYS = ["msg_size_min", "alg", "faninout", "seg_size"]
HEADER = ("run,collective,ranks,hosts,bytes,matrix,calls,traced_s,algorithm,name,fanout,segment,"
          "round,iterations,seconds,failure\n")


def open_mpi_major():
    said = run(Path(MPIEXEC).with_name("ompi_info"), "--version").stdout
    return int(re.search(r"Open MPI v(\d+)", said)[1])


JSON_RULES = open_mpi_major() >= 6
needs_open_mpi_6 = pytest.mark.skipif(not JSON_RULES, reason="needs a build for Open MPI 6")
classic_only = pytest.mark.skipif(JSON_RULES, reason="Open MPI 6 misreads such classic rules")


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
    if path.read_text().startswith("{"):
        return {op: {block["comm_size_min"]: [[rule[key] for key in RULE_KEYS]
                                              for rule in block["rules"]] for block in blocks}
                for op, blocks in json.loads(path.read_text())["collectives"].items()}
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


def json_text(**collectives):
    return json.dumps({"rule_file_version": 3, "module": "tuned", "collectives": collectives},
                      indent=1)


def selected(rules, op, ranks, key):
    block = rules[op][max(size for size in rules[op] if size <= ranks)]
    return [rule[1] for rule in block if rule[0] <= key][-1]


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
    checked = tune(3, "--verify", rules, "--sizes", "64", "--time", 0.1)
    proved = True if report["rules"] else None  # noise can hide every gain
    assert (checked["loaded"], checked["results_right"], checked["remarks"]) == (proved, proved, [])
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


BCAST_FEW = ["--op", "bcast", "--skip", "basic_linear,pipeline,split_binary_tree,binary_tree,"
             "knomial,scatter_allgather,scatter_allgather_ring"]
FAULTS = {  # the rigged calls that succeed first, the message, and the reason in the next report
    "deadlock": (0, "bcast chain hung: no answer", "hung: no answer"),
    "freeze": (4, "bcast chain hung: no answer", "hung: no answer"),
    "segv": (0, "bcast chain crashed in rank 1", "the job ended during its call"),
    "abort": (4, "bcast chain crashed in rank 1", "the job ended during its call"),
    "kill": (4, None, "the job ended during its call"),
}


def run_into(fault, folder, timeout=60):
    return launch(2, OPENMPI.collscope, "tune", "--json", "-o", folder / "rules", *BCAST_FEW,
                  "--sizes", "8,2K,16K", "--timeout", timeout, status=None,
                  env={**faulty(FAULTS[fault][0], chain=fault),
                       "TMPDIR": folder})  # launchers race to make a shared one


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    """{fault: (folder, ended job)}. These jobs mostly wait for timeouts, so they run at once."""
    folders = [tmp_path_factory.mktemp(fault) for fault in FAULTS]
    timeouts = [1 if "hung" in reason else 60 for _, _, reason in FAULTS.values()]
    with ThreadPoolExecutor(len(FAULTS)) as pool:
        return dict(zip(FAULTS, zip(folders, pool.map(run_into, FAULTS, folders, timeouts))))


def report_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_call_that_fails_later_does_not_count_as_fast(tmp_path):
    report = tune(2, "--raw", tmp_path / "raw", *BCAST_FEW, "--sizes", "2K",
                  env=faulty(3, chain="error"))
    assert reasons(report) == {"chain": "returned an error in a repeated call"}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_run_that_died_continues_without_the_culprit(ended, fault):
    folder, died = ended[fault]
    _, said, reason = FAULTS[fault]
    assert died.returncode
    if said:
        assert re.search(f"collscope: {said}.* 2 ranks .* 2.* KiB; run the same command again",
                         died.stderr), died.stderr
    kept = (folder / "rules.csv").read_text().partition("# unfinished")[0]
    assert {size for _, size, _ in timed(query("tune", folder / "rules.csv"))} == {8}

    report = report_of(run_into(fault, folder))
    assert list(reasons(report)) == ["chain"] and reasons(report)["chain"].startswith(reason)
    assert "chain" not in {row["name"] for row in report["best"]}
    assert {size for _, size, _ in timed(report)} == {8, 2048, 16384} and report["cases"] == 3
    text = (folder / "rules.csv").read_text()
    assert text.startswith(kept) and "#" not in text and ",2,1,8," not in text[len(kept):]


def test_a_rule_that_hangs_ends_its_verification(tmp_path):
    rules = write(tmp_path / "rules", "1 7 1 2 1 0 6 0 0")
    # No algorithm is forced on the communicators of a verification, so they all count as 0.
    done = launch(2, OPENMPI.collscope, "tune", "--verify", rules, "--op", "bcast", "--sizes", "2K",
                  "--timeout", 1, status=None, env={**faulty(1), "RIGGED_FAULT_0": "deadlock"})
    assert done.returncode and "bcast binomial hung" in done.stderr
    assert "same command" not in done.stderr


@pytest.mark.parametrize("tail", ["# unfinished 0123\n", ""], ids=["unfinished", "finished"])
def test_another_runs_measurements_are_put_aside(tmp_path, tail):
    text = bcast_won() + tail
    report = tune(2, "--raw", write(tmp_path / "raw", text), "--op", "barrier")
    assert {row["collective"] for row in report["detail"]} == {"barrier"}
    assert (tmp_path / "raw.old").read_text() == text


def test_more_communicator_sizes_than_are_kept_open(tmp_path):
    done = launch(10, OPENMPI.collscope, "tune", "--json", "--raw", tmp_path / "raw", "--op",
                  "allgather", "--sizes", "4,8", "--ranks", "2-10", "--time", 1000, "--skip",
                  "linear,bruck,recursive_doubling,neighbor")
    report = report_of(done)
    assert ("more ranks than processors" in done.stderr) == (os.cpu_count() < 10)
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
    [gap] = cut["undecided"]
    assert not cut["failures"] and gap["bytes"] == 4 << cut["cases"]

    def won(size):
        return (rows("scatter", 2, size, 0, "built-in", 2, run_id=size)
                + rows("scatter", 2, size, 2, "binomial", 1, run_id=size))

    line = (tmp_path / "cut.csv").read_text().splitlines(True)[-1]
    raw = tmp_path / "raw.csv"
    alone = query("tune", "--valid-types", write(raw, HEADER + won(4) + line))
    assert (alone["rules"], alone["undecided"]) == (0, [gap])
    filled = query("tune", "--valid-types", write(raw, HEADER + won(4) + line + won(gap["bytes"])))
    assert (filled["rules"], filled["undecided"], filled["failures"]) == (1, [], [])


@pytest.mark.skipif("TUNE_MPIEXEC" in os.environ, reason="the hosts use the system's launcher")
def test_placement_and_a_component_that_outranks_tuned(tmp_path):
    def measure(*words):
        return json.loads(OPENMPI.run_on_hosts(
            2, 2, "env", "OMPI_MCA_coll_han_priority=35", OPENMPI.collscope, "tune", "--json",
            "--raw", tmp_path / "raw.csv", "--op", "allreduce", "--sizes", 64, "--skip",
            "nonoverlapping,ring,segmented_ring,rabenseifner", *words).stdout)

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
    ("-o r --format yaml", "neither classic nor json"),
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
