"""`collscope plot`, judged by the pixels and files that it leaves."""
import os
import pty
import re
import signal
import struct
import sys
import time
import zlib
from itertools import groupby
from xml.etree import ElementTree

import numpy
import pytest

from support.forge import RECV, SEND, Mark, Run, square
from support.harness import OPENMPI, collscope, generate, query, run, start

WHITE, DARKEST, OVER = (255, 255, 255), (0x44, 0x01, 0x54), (0xd5, 0x5e, 0x00)
GREY, GREEN = (0xaa, 0xaa, 0xaa), (0x00, 0x9e, 0x73)
PURPLE, BLUE, ORANGE = (0xcc, 0x79, 0xa7), (0x00, 0x72, 0xb2), (0xe6, 0x9f, 0x00)
RUN = ["durations", "hosts", "ranks", "sizes", "waits"]
NAME = "</script><img src=x>"
BYTES = [[0, 1], [500_000, 1_000_000]]

PROGRAM = f"""
from mpi4py import MPI
comm = MPI.COMM_WORLD.Dup()
comm.Set_name({NAME!r})
sends, receives = {BYTES}[comm.rank], [row[comm.rank] for row in {BYTES}]
comm.Alltoallv([bytearray(sum(sends)), sends, MPI.BYTE],
               [bytearray(sum(receives)), receives, MPI.BYTE])
comm.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])
comm.Barrier()
"""

# A process inherits its parent's peak of memory, so a small parent has to measure it.
PEAK_KIB = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
assert status == 0
print(usage.ru_maxrss)
"""


class Picture:
    """A PNG, with every checksum verified."""

    def __init__(self, path):
        data, chunks, at = path.read_bytes(), {}, 8
        assert data[:at] == b"\x89PNG\r\n\x1a\n"
        while at < len(data):
            end = at + 8 + int.from_bytes(data[at:at + 4], "big")
            assert zlib.crc32(data[at + 4:end]) == int.from_bytes(data[end:end + 4], "big")
            chunks[data[at + 4:at + 8]], at = data[at + 8:end], end + 4
        assert list(chunks)[-1] == b"IEND"
        self.width, self.height = struct.unpack(">II", chunks[b"IHDR"][:8])
        self.palette = list(struct.iter_unpack("BBB", chunks[b"PLTE"]))
        rows = numpy.frombuffer(zlib.decompress(chunks[b"IDAT"]), numpy.uint8).reshape(
            self.height, self.width + 1)
        assert set(rows[:, 0]) == {2}  # the filter Up: each row is stored less the one above
        self.rows = rows.cumsum(axis=0, dtype=numpy.uint8).tobytes()

    def at(self, x, y):
        return self.palette[self.rows[int(y) * (self.width + 1) + 1 + int(x)]]

    def cells(self, size, left=84, top=112, side=584):
        """The colours of a matrix."""
        middles = [side * (i + 0.5) / size for i in range(size)]
        return [[self.at(left + x, top + y) for x in middles] for y in middles]

    def bars(self, colour):
        """The heights of the bars of one colour in a call's panels."""
        index, stride = self.palette.index(colour), self.width + 1
        heights = [self.rows[x::stride].count(index) for x in range(820, self.width)]
        return [max(group) for filled, group in groupby(heights, bool) if filled]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("dense"), "dense", 8, 30)


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("long"), "few", 4, 20_000)


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """A real trace, and the id of its Alltoallv."""
    pytest.importorskip("mpi4py")
    trace = tmp_path_factory.mktemp("named") / "trace"
    OPENMPI.run(2, OPENMPI.collscope, "run", "-o", trace, "/usr/bin/python3", "-c", PROGRAM)
    return trace, query("calls", trace, "--op", "alltoallv")["calls"][0]["id"]


def draw(trace, call, folder, *options):
    return folder / collscope("plot", trace, call, "-o", folder, *options).stdout.strip()


def test_colours_follow_the_bytes(named, tmp_path):
    (zero, one), (half, most) = Picture(draw(*named, tmp_path, "--colors", "linear")).cells(2)
    assert zero == WHITE and most == pytest.approx(DARKEST, abs=10)
    assert sum(WHITE) - 200 > sum(one) > sum(half) > sum(most)
    fixed = Picture(draw(*named, tmp_path, "--colors", "linear", "--max-message", "500000"))
    assert fixed.cells(2) == [[WHITE, one], [DARKEST, OVER]]


def test_summed_matrix_matches_the_program(named, tmp_path):
    collscope("plot", named[0], "-o", tmp_path, "--colors", "linear")
    summed = Picture(tmp_path / "ranks.png").cells(2, left=342, side=596)
    assert summed == Picture(draw(*named, tmp_path, "--colors", "linear")).cells(2)


def test_bars_follow_the_numbers(dense, tmp_path):
    call = "world:alltoallv:0"
    late = [rank["lateness_s"] for rank in query("show", dense, call)["ranks"]]
    heights = Picture(draw(dense, call, tmp_path, "--max-lateness", "1ms")).bars(PURPLE)
    assert heights == pytest.approx([87 * s / 1e-3 for s in late if s], abs=1.5)


def test_same_scales_make_bars_comparable(dense, tmp_path):
    collscope("plot", dense, "world:alltoallv:0-1", "-o", tmp_path, "--same-scales")
    calls = [query("show", dense, f"world:alltoallv:{i}") for i in (0, 1)]
    late = [max(rank["lateness_s"] for rank in call["ranks"]) for call in calls]
    heights = [max(Picture(tmp_path / f"world-alltoallv-{i}.png").bars(PURPLE)) for i in (0, 1)]
    assert late[0] > 2 * late[1]
    assert heights == pytest.approx([87, 87 * late[1] / late[0]], abs=1.5)


def test_the_late_rank_does_not_wait(dense, tmp_path):
    collscope("plot", dense, "--calls", "0", "-o", tmp_path)
    picture = Picture(tmp_path / "waits.png")
    waiting = [picture.at(700, 108 + 634 * (rank + 0.5) / 8) != WHITE for rank in range(8)]
    assert waiting == [rank != 4 for rank in range(8)]


def test_pictures_of_a_run_with_nothing_but_messages(tmp_path):
    """In the first half rank 0 waits for a late sender, and in the second rank 1 for a late
    receiver."""
    truth = Run(4, per_host=2)
    for rank, op, enter, leave, kind, peer in [
            (0, "recv", 1000, 51_100, RECV, 3), (3, "send", 51_000, 51_100, SEND, 0),
            (1, "ssend", 51_000, 101_100, SEND, 0), (0, "recv", 101_000, 101_100, RECV, 1)]:
        truth.event(rank, op, enter, leave, Mark(kind, peer=peer, bytes=100))
    collscope("plot", truth.write(tmp_path / "trace"), "-o", tmp_path)
    waits, ranks, hosts, sizes = (Picture(tmp_path / f"{name}.png")
                                  for name in ("waits", "ranks", "hosts", "sizes"))
    assert [[waits.at(x, 108 + 634 * (rank + 0.5) / 4) != WHITE for x in (300, 900)]
            for rank in range(4)] == [[True, False], [False, True], [False] * 2, [False] * 2]
    for picture, size, cells in (ranks, 4, {(3, 0), (1, 0)}), (hosts, 2, {(1, 0), (0, 0)}):
        colours = picture.cells(size, left=342, side=596)
        assert {(i, j) for i in range(size) for j in range(size) if colours[i][j] != WHITE} == cells
    assert sizes.rows.count(sizes.palette.index(GREEN)) > 10_000


def test_rows_that_are_left_out_do_not_look_like_zeros(tmp_path):
    trace = generate(tmp_path / "trace", "halo", 64, 3)  # on two hosts
    collscope("plot", trace, "--rank", "2-5", "-o", tmp_path)
    waits, ranks, hosts = (Picture(tmp_path / f"{name}.png")
                           for name in ("waits", "ranks", "hosts"))
    others = [rank not in range(2, 6) for rank in range(64)]
    assert [waits.at(700, 108 + 634 * (rank + 0.5) / 64) == GREY for rank in range(64)] == others
    assert [row[20] for row in ranks.cells(64, left=342, side=596)] == [
        GREY if other else WHITE for other in others]
    assert [row[0] == GREY for row in hosts.cells(2, left=342, side=596)] == [False, True]


def test_a_rank_without_a_journal_does_not_look_like_zeros(tmp_path):
    truth = Run(4, per_host=2)
    call = truth.step(square(4, lambda i, j: 100), late={1: 5000})
    whole = Picture(draw(truth.write(tmp_path / "whole"), call.id, tmp_path / "a"))
    truth.ranks[2].absent = truth.ranks[3].absent = True
    trace = truth.write(tmp_path / "trace")
    collscope("plot", trace, "-o", tmp_path)
    waits, ranks, hosts = (Picture(tmp_path / f"{name}.png")
                           for name in ("waits", "ranks", "hosts"))
    absent = [rank.absent for rank in truth.ranks]
    assert [waits.at(700, 108 + 634 * (rank + 0.5) / 4) == GREY for rank in range(4)] == absent
    assert [row[0] == GREY for row in ranks.cells(4, left=342, side=596)] == absent
    assert [row[0] == GREY for row in hosts.cells(2, left=342, side=596)] == [False, True]
    assert Picture(draw(trace, call.id, tmp_path / "b")).bars(OVER) and not whole.bars(OVER)


def test_memory_of_the_overview_does_not_grow_with_the_calls(tmp_path):
    def peak_bytes(calls):
        trace = generate(tmp_path / str(calls), "few", 1, calls)
        collscope("analyze", trace)
        done = run(sys.executable, "-Sc", PEAK_KIB,
                   OPENMPI.collscope, "plot", trace, "-o", tmp_path)
        return 1024 * int(done.stdout.split()[-1])

    assert peak_bytes(1_100_000) - peak_bytes(100_000) < 4_000_000


def test_sampled_durations_keep_the_order_of_starts(tmp_path):
    """The broadcasts come first in the index, but are the last quarter in time."""
    truth = Run(1)
    for call in range(72_000):
        if call < 54_000:
            truth.step(op="barrier", transfer=1000)
        else:
            truth.step([[8]], op="bcast", root=0, transfer=100)
    collscope("plot", truth.write(tmp_path / "trace"), "-o", tmp_path)
    picture = Picture(tmp_path / "durations.png")
    pixels = numpy.frombuffer(picture.rows, numpy.uint8).reshape(picture.height, -1)[:, 1:980]
    barriers, broadcasts = (numpy.nonzero(pixels == picture.palette.index(colour))[1]
                            for colour in (BLUE, ORANGE))
    assert broadcasts.min() == pytest.approx(barriers.max(), abs=6)
    assert numpy.ptp(barriers) == pytest.approx(3 * numpy.ptp(broadcasts), abs=15)


def test_a_name_stays_text_in_svg(named, tmp_path):
    root = ElementTree.parse(draw(*named, tmp_path, "--format", "svg")).getroot()
    assert NAME in root.find("{*}title").text
    assert not root.findall(".//{*}img") and not root.findall(".//{*}script")


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_every_format_draws_everything(named, tmp_path, kind):
    options = ["-o", tmp_path, "--format", kind, "--size", "1001x701"]
    calls = len(query("calls", named[0])["calls"])
    assert query("plot", named[0], *options)["drawn"] == len(RUN)
    assert query("plot", named[0], "--all", *options)["drawn"] == calls
    assert query("plot", named[0], "--all", *options)["kept"] == calls
    assert {f"{name}.{kind}" for name in RUN} < set(os.listdir(tmp_path))
    for path in tmp_path.iterdir():
        if kind == "png":
            assert (Picture(path).width, Picture(path).height) == (1001, 701)
        elif kind == "svg":
            assert ElementTree.parse(path).getroot().get("viewBox") == "0 0 1001 701"
        else:
            data = path.read_bytes()
            offset = int(re.search(rb"startxref\s+(\d+)\s+%%EOF\s*$", data)[1])
            assert data.startswith(b"%PDF") and re.match(rb"xref|\d+ 0 obj", data[offset:])


def test_ranks_share_the_work(dense, tmp_path):
    for words in (["--all", "--same-scales"], []):
        collscope("plot", dense, *words, "-o", tmp_path / "one")
        OPENMPI.run(3, OPENMPI.collscope, "plot", dense, *words, "-o", tmp_path / "three")
    assert len(contents(tmp_path / "one")) == 30 + len(RUN)
    assert contents(tmp_path / "one") == contents(tmp_path / "three")


def test_calls_and_filters_choose(dense, tmp_path):
    assert query("plot", dense, "world:alltoallv:1-2", "world:alltoallv:2", "-o",
                 tmp_path)["drawn"] == 2
    collscope("plot", dense, "--all", "--calls", "7", "-o", tmp_path)
    assert sorted(os.listdir(tmp_path)) == [f"world-alltoallv-{i}.png" for i in (1, 2, 7)]


def test_only_the_same_picture_is_kept(dense, tmp_path):
    def drawn(trace, *options):
        return query("plot", trace, "world:alltoallv:0-3", "-o", tmp_path / "out",
                     *options)["drawn"]
    assert [drawn(dense), drawn(dense)] == [4, 0]
    os.truncate(tmp_path / "out/world-alltoallv-2.png", 5000)
    assert [drawn(dense), drawn(dense, "--max-time", "1s"), drawn(dense)] == [1, 4, 4]
    assert drawn(generate(tmp_path / "other", "few", 8, 4)) == 4


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(long_run, tmp_path, how):
    with start(OPENMPI.collscope, "plot", long_run, "--all", "-o", tmp_path) as process:
        while process.poll() is None and len(os.listdir(tmp_path)) < 5:
            time.sleep(0.002)
        process.send_signal(how)
        message = process.communicate()[1]
    whole = [Picture(path) for path in tmp_path.glob("*.png")]
    if how == signal.SIGINT:
        assert (process.returncode, len(os.listdir(tmp_path))) == (1, len(whole))
        assert "interrupted" in message
    (tmp_path / f"world-alltoallv-9.png.{os.uname().nodename}-{process.pid}.part").touch()
    report = query("plot", long_run, "--all", "--calls", f"0-{len(whole) + 9}", "-o", tmp_path)
    assert (report["kept"], report["drawn"]) == (len(whole), 10)
    assert not list(tmp_path.glob("*.part"))


def test_progress_counts_pictures(long_run, tmp_path):
    terminal, side = pty.openpty()
    with start(OPENMPI.collscope, "plot", long_run, "--all", "-o", tmp_path,
               stderr=side) as process:
        os.close(side)
        shown = b""
        while not (match := re.search(rb"drawing ([\d,]+)/20,000, .* left", shown)):
            shown += os.read(terminal, 1000)
        process.terminate()
    os.close(terminal)
    assert 0 < int(match[1].replace(b",", b"")) <= len(os.listdir(tmp_path))


def test_progress_shows_under_a_launcher(long_run, tmp_path):
    with start(*OPENMPI.launcher(2), OPENMPI.collscope, "plot", long_run, "--all", "--size",
               "4000x2500", "-o", tmp_path) as process:
        line = next(line for line in process.stderr if "drawing" in line)
        process.terminate()
        process.communicate()
    done = re.search(r"drawing ([\d,]+)/20,000, .* left", line)[1]
    assert 0 < int(done.replace(",", "")) <= len(os.listdir(tmp_path))


def test_a_host_without_fonts_is_told_so(dense, tmp_path):
    (tmp_path / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>")
    result = collscope("plot", dense, "-o", tmp_path / "out", status=1,
                       env={"FONTCONFIG_FILE": tmp_path / "fonts.conf"})
    assert "fonts-dejavu-core" in result.stderr and not (tmp_path / "out").exists()


def test_other_commands_do_not_load_cairo_or_the_web_server():
    assert not re.search("cairo|microhttpd", run("ldd", OPENMPI.collscope).stdout)


@pytest.mark.parametrize("words, status, cause", [
    (["--size", "9000x800"], 2, "--size"),
    (["--max-time", "5"], 2, "such as 500us"),
    (["--max-bytes", "nan"], 2, "--max-bytes"),
    (["world:alltoallv:0", "--all"], 2, "either"),
    (["world:alltoallv:99"], 1, "no call"),
    (["--all", "--op", "bcast"], 1, "no call"),
    (["--op", "bcast"], 1, "no call"),
    (["--time", "100-"], 1, "no call"),
    (["-o", "/dev/null/pictures"], 1, "/dev/null"),
])
def test_bad_requests_name_the_cause(dense, tmp_path, words, status, cause):
    result = collscope("plot", dense, "-o", tmp_path, *words, status=status)
    assert cause in result.stderr and not os.listdir(tmp_path)


def test_the_tuner_draws_each_collective(tmp_path):
    lines = ["run,collective,ranks,hosts,bytes,matrix,calls,traced_s,algorithm,name,fanout,segment,"
             "round,iterations,seconds,failure"]
    for op, size in [("barrier", 0), ("bcast", 8), ("bcast", 4096)]:
        for choice, seconds in [("0,built-in", 1e-4), ("1,linear", 1e-5), ("6,tree", 1e-6)]:
            lines += [f"1,{op},4,1,{size},0,0,0,{choice},0,0,{i},9,{seconds:.9f},"
                      for i in range(5)]
    (tmp_path / "raw.csv").write_text("\n".join(lines) + "\n")
    collscope("tune", tmp_path / "raw.csv", "--plots", tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["barrier-4.png", "bcast-4.png"]
    picture = Picture(tmp_path / "out/bcast-4.png")
    column = [picture.at(500, y) for y in range(100, 750)]
    slow, middle, fast = (column.index(colour) for colour in ((0, 0, 0), BLUE, ORANGE))
    assert middle - slow == pytest.approx(fast - middle, abs=3) and fast - slow > 500
