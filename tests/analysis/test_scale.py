"""The answers depend neither on the number of analyzer processes nor on the limit of open files."""
import json

from support.agree import agree
from support.forge import random_run
from support.harness import ANY_MPI, BUILD, collscope, run


def test_any_number_of_analyzer_ranks_gives_the_same(tmp_path):
    trace = random_run(4, 35, 60).write(tmp_path)

    def indexed():
        return [collscope(command, trace, "--json").stdout
                for command in ("calls", "patterns", "timing", "bins", "hosts", "sites",
                                "messages")]

    alone = collscope("analyze", trace, "--json").stdout, indexed()
    for ranks in 1, 2, 3, 7:
        summary = ANY_MPI.run(ranks, ANY_MPI.collscope, "analyze", trace, "--json").stdout
        assert (summary, indexed()) == alone, ranks


def test_many_locations_need_few_open_files(tmp_path):
    def limited(*words):
        return json.loads(run("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", ANY_MPI.collscope,
                              *words, "--json").stdout)

    run(BUILD / "bench/generate", tmp_path, "halo", 4096, 2)
    agree(limited("analyze", tmp_path), {"ranks": 4096, "calls": 2})
    assert len(limited("timeline", tmp_path)["events"]) == 2 * 4096
