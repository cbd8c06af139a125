"""collscope in collective_profiler's place: the export to its files, and its variables."""
import re

import pytest

from support.harness import BUILD, OPENMPI, collscope, message, query, run
from support.profiler_files import BARRIERS, RECEIVES, SENDS, block, compact, export


def test_export_tells_its_size_first(tmp_path):
    run(BUILD / "bench/generate", tmp_path / "T", "sparse", 200, 10)
    done = collscope("export", tmp_path / "T", "--format", "collective-profiler", "-o",
                     tmp_path / "out")
    told = float(re.search(r"writing about ([\d.]+) MiB", message(done))[1])
    written = sum(path.stat().st_size for path in (tmp_path / "out").iterdir())
    assert told * 2 ** 20 == pytest.approx(written, rel=0.02)


def test_export_refuses_what_cannot_fit(tmp_path):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this machine cannot mount a small file system")
    run(BUILD / "bench/generate", tmp_path / "T", "sparse", 200, 10)
    (tmp_path / "disk").mkdir()
    done = run("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1M none disk; "$@"; ls disk',
               "sh", OPENMPI.collscope, "export", "T", "--format", "collective-profiler", "-o",
               "disk/a/b", cwd=tmp_path)
    assert re.search(r"would take about 1\.\d+ MiB.* free", message(done)) and not done.stdout


def step_matrix(step, size):
    return [[step % 2 + i + 2 * j for j in range(size)] for i in range(size)]


def capture(*options, **variables):
    return OPENMPI.run(4, OPENMPI.collscope, "run", *options, OPENMPI.program("exchange_steps"),
                       env=variables)


def test_export_of_a_captured_run(tmp_path):
    trace = tmp_path / "T"
    capture("-o", trace)
    files = export(trace, tmp_path / "out")
    expected = compact(0, [([i, i + 4], step_matrix(i // 2, 2 if i % 2 else 4)) for i in range(4)])
    expected |= compact(1, [([1, 5], step_matrix(0, 2)), ([3, 7], step_matrix(1, 2))])
    expected["alltoall/" + SENDS] = block([0], [[6]] * 4, 0, 1, "Alltoall")
    expected["allgatherv/" + SENDS] = block([0], [[1], [2], [3], [4]], 0, 1, "Allgatherv")
    expected["allgatherv/" + RECEIVES] = block([0], [[1, 2, 3, 4]] * 4, 0, 1, "Allgatherv")
    assert {name: files[name] for name in expected} == expected
    assert "Calls: 1, 3, 5, 7\nCOMM_WORLD ranks: 1, 3\n" in files[
        "alltoallv_locations_comm0_rank1.md"]
    lateness = [rank["lateness_s"] for rank in query("show", trace, "world:alltoallv:3")["ranks"]]
    assert [float(t) for t in files[BARRIERS].split("# Call 6\n")[1].split()] == pytest.approx(
        [max(lateness) - own for own in lateness], abs=1e-6)

    assert export(trace, tmp_path / "part", "--comm", "world", "--calls", 2)[SENDS] == \
        block([4], step_matrix(2, 4), 4, 1)
    command = ["export", trace, "--format", "collective-profiler", "-o"]
    assert "holds a data set" in collscope(*command, tmp_path / "out", status=1).stderr
    assert "no alltoallv" in collscope(*command, tmp_path / "x", "--calls", 9, status=1).stderr
    OPENMPI.run(2, OPENMPI.collscope, *command, tmp_path / "two")
    assert (tmp_path / "two" / SENDS).read_text() == expected[SENDS]

    collscope("import", tmp_path / "out", tmp_path / "out/alltoall", tmp_path / "out/allgatherv",
              "-o", tmp_path / "again")
    assert export(tmp_path / "again", tmp_path / "back") == files


def recorded(trace):
    return [call["id"] for call in
            query("calls", trace, "--comm", "world", "--op", "alltoallv")["calls"]]


def test_its_variables_are_other_names(tmp_path):
    theirs = {"MPI_COLLECTIVE_PROFILER_OUTPUT_DIR": tmp_path / "theirs",
              "A2A_NUM_CALL_START_PROFILING": 1, "A2A_LIMIT_ALLTOALLV_CALLS_ENVVAR": 2}
    capture("-o", tmp_path / "ours", "--calls", 3, **theirs)
    assert recorded(tmp_path / "ours") == ["world:alltoallv:3"]
    assert not (tmp_path / "theirs").exists()
    capture(**theirs)
    assert recorded(tmp_path / "theirs") == ["world:alltoallv:1", "world:alltoallv:2"]
    OPENMPI.run(4, "env", f"LD_PRELOAD={OPENMPI.library}", OPENMPI.program("exchange_steps"),
                env=theirs | {"A2A_PROFILING_OUTPUT_DIR": tmp_path / "older",
                              "A2A_LIMIT_ALLTOALLV_CALLS_ENVVAR": -1})
    assert recorded(tmp_path / "older") == [f"world:alltoallv:{n}" for n in (1, 2, 3)]
    assert "ALLGATHERV_LIMIT_CALLS_ENVVAR: 'ten'" in collscope(
        "run", "true", env={"ALLGATHERV_LIMIT_CALLS_ENVVAR": "ten"}, status=2).stderr
