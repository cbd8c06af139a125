"""Faulty and damaged archives, and the index as a cache."""
import json
import os
import random
import shutil
import signal
import stat

import otf2
import pytest

from support.foreign import Archive, pad
from support.forge import Run, random_run, square
from support.harness import BUILD, OPENMPI, collscope, message, query

FILES = ["traces.otf2", "traces.def", "traces/0.def", "traces/0.evt", "traces/4.def",
         "traces/4.evt"]
QUERIES = [["calls"], ["patterns"], ["bins", "--edges", "100,1000"], ["timing", "--calls", "0-1"],
           ["sites"], ["hosts"], ["show", "world:alltoallv:0"], ["compare", "world:alltoallv:0"]]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    truth = random_run(6, 5, 40)
    truth.calls = [call for call in truth.calls if call.op != "alltoallv"]
    truth.now += 1000
    truth.step(square(5, lambda i, j: 100 * i + j), number=0)
    return truth.write(tmp_path_factory.mktemp("original"))


@pytest.fixture
def trace(original, tmp_path):
    return shutil.copytree(original, tmp_path / "T")


def answers(trace, **options):
    return [query(words[0], trace, *words[1:], **options) for words in QUERIES]


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 0x55
    path.write_bytes(data)


DAMAGES = {"missing": lambda path: path.unlink(),
           "empty": lambda path: path.write_bytes(b""),
           "truncated": lambda path: path.write_bytes(path.read_bytes()[:path.stat().st_size // 2]),
           "flipped": lambda path: flip(path, path.stat().st_size // 2)}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("file", FILES)
def test_a_damaged_file_gets_one_message(trace, file, damage):
    DAMAGES[damage](trace / file)
    for command in "analyze", "calls", "timeline", "check":
        done = collscope(command, trace, status=1)
        assert done.stderr == message(done) + "\n" and not done.stdout
        assert file in done.stderr or file == "traces.otf2" and "anchor" in done.stderr


@pytest.mark.parametrize("file, damage", [
    ("traces.otf2", "truncated"), ("traces.def", "flipped"), ("traces/0.evt", "flipped"),
    ("traces/4.def", "missing"), ("traces/4.evt", "truncated")])
def test_three_ranks_stop_together(trace, file, damage):
    DAMAGES[damage](trace / file)
    assert file in message(OPENMPI.run(3, OPENMPI.collscope, "analyze", trace, status=1))


@pytest.mark.parametrize("processes", [2, 3, 7])
def test_of_several_damaged_files_the_first_is_named(trace, processes):
    for rank in 2, 3, 4:
        DAMAGES["flipped"](trace / f"traces/{rank}.evt")
    done = OPENMPI.run(processes, OPENMPI.collscope, "analyze", trace, status=1)
    assert "traces/2.evt" in message(done)


@pytest.mark.parametrize("file", FILES[:4])
def test_no_flipped_byte_gives_a_wrong_answer(trace, file):
    """The anchor has bytes that mean nothing to us; every other file is sealed."""
    right, size = collscope("analyze", trace, "--json").stdout, (trace / file).stat().st_size
    for place in random.Random(8).sample(range(size), 60 if file == "traces.otf2" else 10):
        flip(trace / file, place)
        done = collscope("analyze", trace, "--json", status=None)
        if done.returncode == 0 and file == "traces.otf2":
            assert done.stdout == right, place
        else:
            assert (done.returncode, done.stderr) == (1, message(done) + "\n"), place
        flip(trace / file, place)


@pytest.mark.parametrize("filler", [b"\n", b"\r\n", bytes(511)], ids=["LF", "CRLF", "NULs"])
def test_filler_behind_the_end_marks_is_no_damage(trace, filler):
    right = query("analyze", trace)
    pad(trace, filler)
    assert query("analyze", trace) == right and query("check", trace)["ok"]


def test_filler_does_not_hide_a_cut(tmp_path):
    anchor = Archive().write(tmp_path)
    DAMAGES["truncated"](tmp_path / "traces/1.evt")
    pad(tmp_path, b"\n")
    assert "1.evt: the file is cut short" in message(collscope("analyze", anchor, status=1))


@pytest.mark.parametrize("function, status, words", [
    ("fread", 1, "libotf2 crashed on it, so the archive is probably damaged"),
    ("pread", -signal.SIGSEGV, "a bug in collscope"),
    ("realloc", -signal.SIGSEGV, "a bug in collscope")])
@pytest.mark.parametrize("command", ["analyze", "timeline"])
def test_a_crash_is_put_down_to_whose_it_is(trace, command, function, status, words):
    done = collscope(command, trace, status=status, cwd=trace,
                     env={"LD_PRELOAD": BUILD / "tests/testbed/crash.so", "CRASH_IN": function})
    assert words in message(done) and str(trace / "traces.otf2") in done.stderr


def test_a_wild_number_of_properties_is_refused_at_once(trace):
    flip(trace / "traces.otf2", (trace / "traces.otf2").read_bytes().index(b"COLLSCOPE::") - 1)
    assert "anchor file is damaged" in message(collscope("analyze", trace, status=1))


def test_a_newer_format_is_refused_by_name(trace):
    before, key, after = (trace / "traces.otf2").read_bytes().partition(b"FORMAT_VERSION\0")
    (trace / "traces.otf2").write_bytes(before + key + b"9" + after[1:])
    assert "format version 9 (from collscope" in message(collscope("analyze", trace, status=1))


def plant_counts(truth):
    truth.step(square(4, lambda i, j: 8), expected=square(4, lambda i, j: 8 + ((i, j) == (1, 2))))


def plant_roots(truth):
    truth.step(op="reduce", payload=8, root=0, roots=[0, 0, 0, 1])


def plant_order(truth):
    first, second = truth.step(op="barrier"), truth.step(op="allreduce", payload=8)
    first.entry[2], second.entry[2] = second.entry[2], first.entry[2]
    first.exit[2], second.exit[2] = second.exit[2], first.exit[2]


@pytest.mark.parametrize("plant, words", [
    (plant_counts, "world:alltoallv:0: rank 1 sends 8 bytes to rank 2, which expects 9"),
    (plant_roots, "world:reduce:0: ranks 0 and 3 name different roots"), (plant_order, "order")])
def test_check_finds_members_that_disagree(tmp_path, plant, words):
    truth = Run(4)
    plant(truth)
    assert words in message(collscope("check", truth.write(tmp_path), status=1))
    got = json.loads(collscope("check", tmp_path, "--json", status=1).stdout)
    assert got["ok"] is False and words in got["faults"][0]
    assert words in collscope("check", tmp_path, "--csv", status=1).stdout.splitlines()[1]


def write_with_otf2(folder, fault):
    """Two ranks and two barriers, with a fault on rank 1."""
    with otf2.writer.open(str(folder), timer_resolution=10 ** 9) as archive:
        define = archive.definitions
        node = define.system_tree_node("node")
        locations = [define.location("thread", group=define.location_group(
            f"rank {rank}", system_tree_parent=node)) for rank in range(2)]
        mpi = {"paradigm": otf2.Paradigm.MPI}
        define.group("all", group_type=otf2.GroupType.COMM_LOCATIONS, members=locations, **mpi)
        world = define.comm("MPI_COMM_WORLD", define.group(
            "world", group_type=otf2.GroupType.COMM_GROUP, members=[0, 1], **mpi))
        barrier, main = define.region("MPI_Barrier", **mpi), define.region("main")
        wait = define.region("MPI_Wait", **mpi)
        unknown = otf2.registry.DefinitionRegistry()
        for i in range(9):
            stray = unknown.region(f"stray {i}")
        for rank, location in enumerate(locations):
            events, own = archive.event_writer_from_location(location), fault * rank
            events.enter(1, main)
            for time in [10, 20][:1 if own == "member" else 2]:
                events.enter(time, barrier)
                events.mpi_collective_begin(time)
                events.mpi_collective_end(time + 5, otf2.CollectiveOp.BARRIER, world, 2 ** 32 - 1,
                                          0, 0)
                events.leave(time + 5, barrier)
            if own == "reference":
                events.enter(30, stray)
                events.leave(31, stray)
            if own == "unstarted":
                events.enter(30, wait)
                events.non_blocking_collective_complete(31, otf2.CollectiveOp.BARRIER, world,
                                                        2 ** 32 - 1, 0, 0, 7)
                events.leave(31, wait)
            if own != "unclosed":
                events.leave(40, barrier if own == "nesting" else main)
            location._number_of_events_written += own == "count"


@pytest.mark.parametrize("fault, words", [
    ("nesting", "other than the one entered"), ("unclosed", "1.evt"),
    ("reference", "region 8 is not defined"), ("count", "promise 11 events"),
    ("unstarted", "rank 1 completes a collective that it never started"),
    ("member", "ranks 0 and 1 do not make the same collectives")])
def test_check_finds_faults_of_the_events(tmp_path, fault, words):
    write_with_otf2(tmp_path / "sound", "")
    assert query("check", tmp_path / "sound")["calls"] == 2
    write_with_otf2(tmp_path / "faulty", fault)
    assert words in message(collscope("check", tmp_path / "faulty", status=1))


def test_a_stale_index_is_rebuilt(trace, tmp_path):
    assert query("calls", trace)["total"] > 1
    other = Run(3)
    other.step(op="barrier")
    shutil.copytree(other.write(tmp_path / "other"), trace, dirs_exist_ok=True)
    assert [call["id"] for call in query("calls", trace)["calls"]] == ["world:barrier:0"]


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("file", ["head", "part-*"])
def test_a_damaged_index_is_rebuilt(trace, file, damage):
    for words, right in zip(QUERIES, answers(trace)):
        collscope("analyze", trace)
        DAMAGES[damage](next((trace / "traces.index").glob(file)))
        assert query(words[0], trace, *words[1:]) == right


def test_queries_do_not_read_the_archive_again(trace):
    right = answers(trace)
    for path in [trace / "traces.def", *(trace / "traces").iterdir()]:
        before = path.stat()  # the index goes by each file's size and date
        path.write_bytes(bytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answers(trace) == right


def test_a_read_only_trace_is_indexed_elsewhere(original, trace, tmp_path):
    right, cache = answers(shutil.copytree(original, tmp_path / "copy")), tmp_path / "cache"
    files = sorted(trace.rglob("*"))
    for path in [trace, *files]:
        path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o555)
    assert answers(trace, env={"XDG_CACHE_HOME": cache}) == right
    assert sorted(trace.rglob("*")) == files and list(cache.glob("collscope/*/head"))
    assert {mode_of(path) for path in [cache, *cache.rglob("*")] if path.is_dir()} == {0o700}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("indexed_before", [False, True])
@pytest.mark.parametrize("mode, expected", [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_the_index_is_as_private_as_the_trace(trace, mode, expected, indexed_before):
    if indexed_before:
        collscope("analyze", trace, umask=0o022)
    (trace / "traces.def").chmod(mode)
    collscope("analyze", trace, umask=0o022)
    assert mode_of(trace / "traces.index") == expected


def test_rebuilding_removes_only_old_parts(trace):
    collscope("analyze", trace)
    [old] = (trace / "traces.index").glob("part-*")
    draft = old.with_name(old.name + ".host-1.part")
    draft.touch()
    others = [old.with_name(name) for name in ("part-1", "part-list.txt", old.name + ".bak", "x")]
    for path in others:
        path.write_text("mine")
    collscope("analyze", trace)
    assert not old.exists() and not draft.exists()
    assert [path.read_text() for path in others] == ["mine"] * len(others)


@pytest.mark.parametrize("name", ["traces.index", "traces.index/head", "linked"])
def test_a_users_file_under_the_name_of_the_index_stays(trace, tmp_path, name):
    mine = trace / name
    if name == "linked":
        collscope("analyze", trace)
        (trace / "traces.index/head").unlink()
        (trace / "traces.index/head").symlink_to(mine)
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    for _ in range(2):
        assert query("analyze", trace, env={"XDG_CACHE_HOME": tmp_path / "cache"})["ranks"] == 5
    assert mine.read_text() == "mine"


def test_any_file_that_changes_after_indexing_is_noticed(tmp_path):
    truth = Run(600)
    truth.step(op="barrier")
    trace = truth.write(tmp_path)
    collscope("show", trace, "world:barrier:0")
    os.truncate(trace / "traces/417.evt", 30)
    assert "417.evt: the file is cut short" in \
        message(collscope("show", trace, "world:barrier:0", status=1))


def test_names_that_are_not_utf_8(tmp_path):
    truth, bad = Run(2), b"caf\xe9 \xed\xa0\x80 \xc3\xa9"
    escaped, long = "caf\\xe9 \\xed\\xa0\\x80 \u00e9", "\u20ac" * 3000
    truth.hosts, truth.command, truth.world.name = [bad], bad, bad
    truth.sites = [(bad, bad, 1), (long, "long.c", 2)]
    truth.step(op="barrier")
    with otf2.reader.open(str(truth.write(tmp_path) / "traces.otf2")) as archive:
        found = archive.definitions
        assert [comm.name for comm in found.comms] == [f"MPI_COMM_WORLD ({escaped})"]
        assert escaped in [node.name for node in found.system_tree_nodes]
        assert (escaped, escaped) in [(r.name, r.source_file) for r in found.regions]
        assert any(r.name.startswith(long[:2000]) for r in found.regions)
    assert escaped.encode() in (tmp_path / "traces.otf2").read_bytes()
    assert query("analyze", tmp_path)["command"] == escaped
