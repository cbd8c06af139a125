"""The tuner's measurements: algorithms that fail, hang or crash, the budget, and placement."""
import csv
import json
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.harness import BUILD, OPENMPI, collscope, query, run
from support.tuning import HEADER, IDS, MPIEXEC, bcast_won, launch, read_rules, rows, tune, write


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


def test_a_workloads_matrix_is_replayed():
    assert launch(4, BUILD / "tests/unit/tune_replay").stderr.count("[  PASSED  ] 1") == 4
