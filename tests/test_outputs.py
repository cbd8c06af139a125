"""Where export and report write: standard output, links, and names that they must not take."""
import json

import pytest

from forge import random_run
from harness import OPENMPI, collscope, message, run
from steps import contents


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return random_run(6, 5, 40).write(tmp_path_factory.mktemp("trace"))


def test_a_dash_is_standard_output(trace, tmp_path):
    collscope("export", trace, "-o", tmp_path / "file")
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "a") as log:
        collscope("export", trace, "-o", "-", stdout=log, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "before\n" + (tmp_path / "file").read_text()
    for more in ["--json"], ["--format", "collective-profiler"]:
        collscope("export", trace, "-o", "-", *more, cwd=tmp_path, status=2)
    assert not (tmp_path / "-").exists()


@pytest.mark.parametrize("name", ["traces.otf2", "traces.def", "traces/0.evt"])
def test_export_spares_the_files_of_a_trace(trace, tmp_path, name):
    before = contents(trace)
    (tmp_path / "link").symlink_to(trace / name)
    for output in trace / name, tmp_path / "link":
        assert "part of a trace" in message(collscope("export", trace, "-o", output, status=2))
    assert contents(trace) == before


@pytest.mark.parametrize("earlier", [True, False])
def test_a_link_stays_and_its_target_is_written(trace, tmp_path, earlier):
    link, target = tmp_path / "link", tmp_path / "target"
    if earlier:
        target.write_text("earlier")
    link.symlink_to("target")
    collscope("export", trace, "-o", link)
    assert link.is_symlink() and json.loads(target.read_text())["traceEvents"]
    assert sorted(tmp_path.iterdir()) == [link, target]


@pytest.mark.parametrize("command", ["export", "report"])
def test_a_failed_write_leaves_the_target_of_a_link(trace, tmp_path, command):
    link, target = tmp_path / "link", tmp_path / "target"
    target.write_text("earlier")
    link.symlink_to("target")
    collscope("analyze", trace)
    done = run("sh", "-c", 'ulimit -f 1; exec "$@"', "sh", OPENMPI.collscope, command, trace, "-o",
               link, status=1)
    assert "File too large" in message(done) and target.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [link, target]
