"""Each finding is planted in an otherwise healthy run, and must be the only one raised."""
import itertools
import random

import pytest

from support.forge import Run, random_run, square
from support.harness import collscope, query

RANKS, STEPS = 16, 30


def varied(rng, shape=lambda i, j: 1):
    return square(RANKS, lambda i, j: shape(i, j) * rng.randint(4000, 6000))


def forged(matrix=varied, late=lambda rng: {}, **more):
    """Steps of 1 ms of work and an Alltoallv from halo.c, which ranks enter within 20 us."""
    rng, truth = random.Random(7), Run(RANKS)
    for _ in range(STEPS):
        delays = {rank: rng.randrange(20_000) for rank in range(RANKS)}
        truth.step(matrix(rng), **{"work": 10 ** 6, "transfer": 300_000, "sites": [1] * RANKS,
                                   "late": {**delays, **late(rng)}, **more})
    return truth


def findings(truth, folder):
    return query("analyze", truth.write(folder))["findings"]


def kinds(truth, folder):
    return [found["kind"] for found in findings(truth, folder)]


def same_matrix(_):
    return varied(random.Random(1))


# kind: how to plant it, the rank that it names, and words of its evidence and its next step
PLANTED = {
    "straggler": ({"late": lambda rng: {5: 10 ** 6}}, 5, "Rank 5 on node1", "rank 5"),
    "slow-host": ({"late": lambda rng: {rng.randrange(8, 12): 10 ** 6}}, None, "node2", "host"),
    "imbalance": ({"late": lambda rng: {rng.randrange(RANKS): 10 ** 6}}, None, "late", "Balance"),
    "hot-receiver": ({"matrix": lambda rng: varied(rng, lambda i, j: 9 if j == 3 else 1)},
                     3, "Rank 3 receives", "Spread"),
    "hot-sender": ({"matrix": lambda rng: varied(rng, lambda i, j: 9 if i == 6 else 1)},
                   6, "Rank 6 sends", "Spread"),
    "uniform": ({"matrix": lambda rng: square(RANKS, lambda i, j: 4096)},
                None, "one size", "MPI_Alltoall,"),
    "sparse": ({"matrix": lambda rng: varied(rng, lambda i, j: j == (i + 1) % RANKS)},
               None, "6.2% of the pairs", "MPI_Neighbor_alltoallv"),
    "empty": ({"matrix": lambda rng: square(RANKS, lambda i, j: 0)}, None, "no rank", "Skip"),
    "tiny-messages": ({"matrix": lambda rng: square(RANKS, lambda i, j: rng.randint(1, 40))},
                      None, "latency", "Combine"),
    "fixed": ({"matrix": same_matrix, "work": 5000, "transfer": 5000,
               "late": lambda rng: dict.fromkeys(range(RANKS), 0)},
              None, "never change", "MPI_Alltoallv_init"),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_fault_is_found(kind, tmp_path):
    plant, rank, evidence, next_step = PLANTED[kind]
    [found] = findings(forged(**plant), tmp_path)
    assert (found["kind"], found["rank"], found["op"], found["site"]) == \
        (kind, rank, "alltoallv", "exchange (halo.c:20)")
    assert evidence in found["evidence"] and next_step in found["next_step"]
    assert f"1. {kind}: " in collscope("analyze", tmp_path).stdout


def test_a_healthy_run_has_none(tmp_path):
    assert kinds(forged(), tmp_path) == []
    assert "No findings" in collscope("analyze", tmp_path).stdout


@pytest.mark.parametrize("kind", PLANTED)
def test_a_fault_that_costs_little_is_not_raised(kind, tmp_path):
    assert kinds(forged(**{**PLANTED[kind][0], "work": 10 ** 8}), tmp_path) == []


def test_regular_and_rooted_operations_are_not_blamed_for_their_shape(tmp_path):
    truth = forged(lambda rng: square(RANKS, lambda i, j: 8), op="alltoall")
    for _ in range(STEPS):
        truth.step(square(RANKS, lambda i, j: (j == 0) * (i + 1)), "gatherv", root=0)
    assert kinds(truth, tmp_path) == []


@pytest.mark.parametrize("cores, key, words", [
    ({4: "0-3", 5: "0-3", 6: "0-3", 7: "0-3"}, "unbound_ranks", "Ranks 4-7 have no binding"),
    ({4: "0", 5: "0"}, "ranks_sharing_a_core", "Ranks 4-5 have to share cores")])
def test_bad_binding(cores, key, words, tmp_path):
    truth = forged()
    for rank, own in cores.items():
        truth.ranks[rank].cores = own
    [found] = findings(truth, tmp_path)
    assert found["kind"] == "binding" and words in found["evidence"]
    assert found["stake_s"] is found["share"] is found["saving_s"] is None
    text = collscope("analyze", tmp_path).stdout
    assert f"binding: {words}" in text and "at stake" not in text
    assert query("hosts", tmp_path)[key] == list(cores)


@pytest.mark.parametrize("kind", ["uniform", "sparse"])
def test_advice_covers_only_the_calls_for_which_it_holds(kind, tmp_path):
    matrices = itertools.cycle([PLANTED[kind][0]["matrix"], varied, varied])
    told = findings(forged(lambda rng: next(matrices)(rng)), tmp_path)
    if kind == "uniform":
        assert told == []
    else:
        [found] = told
        assert "In 10 of the 30 calls" in found["evidence"]
        assert "those calls only" in found["next_step"]


def test_findings_are_ranked_by_the_time_to_gain(tmp_path):
    hot = PLANTED["hot-receiver"][0]["matrix"]
    for delay, order in (10 ** 6, 1), (200_000, -1):
        assert kinds(forged(hot, lambda rng: {5: delay}), tmp_path / str(delay)) == \
            ["straggler", "hot-receiver"][::order]


def test_the_stake_of_a_straggler_is_the_waiting_that_it_causes(tmp_path):
    [found] = findings(forged(late=lambda rng: {**dict.fromkeys(range(RANKS), 0), 5: 10 ** 6}),
                       tmp_path)
    assert found["stake_s"] == pytest.approx(STEPS * (RANKS - 1) * 1e-3)


def test_fixed_counts_do_not_claim_the_transfer(tmp_path):
    assert kinds(forged(same_matrix, lambda rng: {5: 10 ** 6}, transfer=10 ** 7), tmp_path) == \
        ["straggler"]


def test_one_long_delay_is_a_cause_but_makes_no_usual_culprit(tmp_path):
    truth = forged(late=lambda rng: {rng.randrange(4) * 4: 30_000})
    truth.step(varied(random.Random(2)), late={5: 10 ** 8})
    [found] = findings(truth, tmp_path)
    assert (found["rank"], found["saving_s"]) == (5, pytest.approx(0.1, 0.01))
    assert query("timing", tmp_path)["culprit"] == "changing"


def test_the_tools_own_pauses_are_blamed_on_nobody(tmp_path):
    truth = forged(late=lambda rng: {5: 10 ** 6}, pause=[10 ** 6 * (i == 5) for i in range(RANKS)])
    assert kinds(truth, tmp_path) == []
    assert "caused by the tracing itself" in collscope("analyze", tmp_path).stdout


@pytest.mark.parametrize("kind, verdict", [
    ("straggler", ("same rank", 5, None)), ("slow-host", ("same host", None, "node2")),
    ("imbalance", ("changing", None, None))])
def test_timing_says_whether_the_culprit_stays(kind, verdict, tmp_path):
    got = query("timing", forged(**PLANTED[kind][0]).write(tmp_path))
    assert (got["culprit"], got["culprit_rank"], got["culprit_host"]) == verdict


def test_the_text_of_a_varied_run_is_one_screen(tmp_path):
    truth = random_run(3, 12, 200)
    truth.ranks[4].cores = truth.ranks[5].cores = "0"
    lines = collscope("analyze", truth.write(tmp_path)).stdout.splitlines()
    assert "Findings" in lines and len(lines) <= 45 and max(map(len, lines)) <= 100
