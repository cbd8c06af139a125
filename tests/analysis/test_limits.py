"""Input past each limit of doc/limits.md is refused with little memory and little work."""
import json
import os

import _otf2
import pytest

from support.forge import Run, square
from support.harness import BUILD, OPENMPI, collscope, message, query, run
from support.profiler_files import A, compact, write

MOST_RANKS = 2 ** 22


def capped(*words, status=1):
    """Runs with 400 MB of address space, 20 s of CPU time and 64 descriptors."""
    return run("sh", "-c", 'ulimit -v 400000; ulimit -t 20; ulimit -n 64; exec "$@"', "sh",
               OPENMPI.collscope, *words, status=status)


def oversized(folder, what, amount):
    run(BUILD / "tests/tools/oversized", folder, what, amount)
    return folder


def sparse(path, size):
    path.touch()
    os.truncate(path, size)
    return path


def small_trace(folder):
    truth = Run(2)
    truth.step(square(2, lambda i, j: 8))
    return truth.write(folder)


@pytest.mark.parametrize("pieces, cause", [(2 ** 15 + 1, "more than the limit of 4 GiB"),
                                           (2 ** 15, "out of memory")])
def test_inflated_descriptions(tmp_path, pieces, cause):
    said = message(capped("analyze", oversized(tmp_path, "pieces", pieces)))
    assert "traces/0.def" in said and cause in said


@pytest.mark.parametrize("what, amount", [("ranks", MOST_RANKS + 1), ("threads", 4097)])
def test_journals(tmp_path, what, amount):
    assert "0000.journal" in message(capped("recover", oversized(tmp_path, what, amount)))
    assert os.listdir(tmp_path) == ["traces.journal"]


def test_ranks_of_an_archive(tmp_path):
    archive = _otf2.Archive_Open(str(tmp_path), "traces", _otf2.FILEMODE_WRITE, 2 ** 20, 2 ** 24,
                                 _otf2.SUBSTRATE_POSIX, _otf2.COMPRESSION_NONE)
    flushing = _otf2.FlushCallbacks(pre_flush=lambda *_: _otf2.FLUSH, post_flush=None)
    _otf2.Archive_SetFlushCallbacks(archive, flushing, None)
    _otf2.Archive_SetSerialCollectiveCallbacks(archive)
    writer = _otf2.Archive_GetGlobalDefWriter(archive)
    _otf2.GlobalDefWriter_WriteClockProperties(writer, 10 ** 9, 0, 1, 0)
    _otf2.GlobalDefWriter_WriteGroup(writer, 0, 0, _otf2.GROUP_TYPE_COMM_LOCATIONS,
                                     _otf2.PARADIGM_MPI, _otf2.GROUP_FLAG_NONE,
                                     [0] * (MOST_RANKS + 1))
    _otf2.Archive_Close(archive)
    assert f"reads from 1 to {MOST_RANKS}" in message(capped("analyze", tmp_path))


def test_more_locations_than_descriptors(tmp_path):
    """libotf2 takes a descriptor and a chunk of memory for each location that is open."""
    trace = tmp_path / "T"
    run(BUILD / "bench/generate", trace, "halo", 4096, 2)
    assert "4,096 ranks" in capped("analyze", trace, status=0).stdout
    assert json.loads(capped("check", trace, "--json", status=0).stdout)["calls"] == 2
    events = json.loads(capped("timeline", trace, "--op", "alltoallv", "--limit", 9000, "--json",
                               status=0).stdout)["events"]
    assert len(events) == 2 * 4096
    capped("export", trace, "-o", tmp_path / "T.json", status=0)
    assert (tmp_path / "T.json").read_text().count('"MPI_Alltoallv"') == 2 * 4096


def test_a_block(tmp_path):
    for size in 2 ** 48 - 1, 2 ** 48:
        truth = Run(2)
        truth.step(square(2, lambda i, j: size))
        truth.write(tmp_path / str(size))
    assert query("calls", tmp_path / str(2 ** 48 - 1))["calls"][0]["bytes"] == 4 * (2 ** 48 - 1)
    assert "2^48 bytes" in message(capped("analyze", tmp_path / str(2 ** 48)))


def test_an_anchor(tmp_path):
    sparse(small_trace(tmp_path) / "traces.otf2", 2 ** 33)
    assert "limit of 4194304 bytes" in message(capped("analyze", tmp_path))


def test_an_index_past_its_limit_is_built_anew(tmp_path):
    right = collscope("calls", small_trace(tmp_path)).stdout
    sparse(tmp_path / "traces.index/head", 2 ** 33)
    assert capped("calls", tmp_path, status=0).stdout == right


@pytest.mark.parametrize("changes, cause", [
    ({"ranks: 2": f"ranks: {MOST_RANKS + 1}"}, f"from 1 to {MOST_RANKS}"),
    ({"calls - 0": "calls - 0-50000000"}, "more than 50000000 calls"),
    ({"ranks: 2": f"ranks: {MOST_RANKS}", "1 calls - 0": "16385 calls - 0-16384"}, "2^36"),
    ({"size: 4": f"size: {2 ** 40}"}, "the count 300 is too large")])
def test_imports(tmp_path, changes, cause):
    files = compact(0, [([0], A)])
    for old, new in changes.items():
        files = {name: text.replace(old, new) for name, text in files.items()}
    assert cause in message(capped("import", write(tmp_path / "in", files), "-o", tmp_path / "T"))
    assert not (tmp_path / "T").exists()


def test_turns_of_windows(tmp_path):
    for first in 0, 1:
        window = ",".join(map(str, range(first, 130, 2)))
        OPENMPI.run(1, OPENMPI.collscope, "run", "--calls", window, "-o", tmp_path / str(first),
                    OPENMPI.program("growing"))
    assert "the limit is 64 times" in message(capped("merge", "-o", tmp_path / "m", tmp_path / "0",
                                                     tmp_path / "1"))


def test_files_of_the_tuner(tmp_path):
    huge = sparse(tmp_path / "huge", 2 ** 33)
    for words in ["--verify", huge], ["-o", tmp_path / "rules", huge]:
        assert "huge: larger than the limit" in message(capped("tune", *words))


def test_frames_of_a_site():
    assert "from 1 to 128" in message(capped("run", "--stack", 129, "true", status=2))
