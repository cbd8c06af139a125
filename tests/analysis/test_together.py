"""Several commands at once on one trace: each gives the answer that it gives alone."""
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from support.harness import BUILD, OPENMPI, collscope, generate, query, run, start
from support.server import serving
from support.steps import Steps

ROUNDS = 12


def assert_undisturbed(*commands):
    """Each command is a function. All are repeated side by side."""
    alone = [command() for command in commands]
    with ThreadPoolExecutor(len(commands)) as pool:
        answers = pool.map(lambda command: [command() for _ in range(ROUNDS)], commands)
        assert list(answers) == [[answer] * ROUNDS for answer in alone]


def asking(*words):
    return lambda: collscope(*words).stdout


def test_analyses_and_queries(tmp_path):
    trace = generate(tmp_path, "dense", 16, 100)
    assert_undisturbed(asking("analyze", trace), asking("analyze", trace), asking("check", trace),
                       asking("calls", trace, "--json"), asking("export", trace, "-o", "-"))
    collscope("analyze", trace)
    assert len(list(trace.glob("traces.index/part-*"))) == 1


def test_first_queries_share_one_build(tmp_path):
    trace = generate(tmp_path, "dense", 16, 100)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: query("patterns", trace), range(4)))
    assert answers == [query("patterns", trace)] * 4
    assert len(list(trace.glob("traces.index/part-*"))) == 1


def test_a_long_listing_outlives_its_index(tmp_path):
    """It is held up by its pipe, before it has opened the second part."""
    trace = tmp_path / "T"
    run(BUILD / "bench/generate", trace, "halo", 8, 20000)
    OPENMPI.run(2, OPENMPI.collscope, "analyze", trace)
    right = query("calls", trace)
    with start(OPENMPI.collscope, "calls", trace, "--json") as listing:
        first = listing.stdout.read(1)
        collscope("analyze", trace)
        assert json.loads(first + listing.stdout.read()) == right
    assert listing.returncode == 0


def test_a_server_and_analyses(tmp_path):
    trace = generate(tmp_path, "dense", 16, 100)
    with serving(trace) as server:
        assert_undisturbed(asking("analyze", trace), lambda: server.ask("calls"),
                           lambda: server.ask("timing?calls=3-50"))


def test_recoveries_of_a_running_and_a_killed_job(tmp_path):
    steps = Steps(tmp_path, 2, ballast=500)
    commands = [asking(name, steps.trace) for name in ("recover", "recover", "analyze", "timeline")]
    commands += [asking("export", steps.trace, "-o", "-"),
                 asking("merge", steps.trace, "-o", tmp_path / "merged")]
    with steps.stalled(9, 0, 4) as job:
        assert_undisturbed(*commands)
        steps.kill()
        job.communicate()
    shutil.rmtree(steps.trace / "traces.snapshot")
    assert_undisturbed(*commands)
    steps.assert_kept()
