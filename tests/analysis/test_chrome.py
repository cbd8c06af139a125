"""The Chrome export, against otf2-print and what the program is known to do."""
import json
import re
import shutil
import zlib
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from support.foreign import Archive
from support.harness import ANY_MPI, BUILD, collscope, needs_open_mpi, query, run, shared

RANKS, STEPS = 3, 6


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("chrome") / "trace"
    ANY_MPI.run(RANKS, ANY_MPI.collscope, "run", "--p2p", "-o", path, ANY_MPI.program("chunked"),
                STEPS)
    return path


def parse(data):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)
    return json.loads(data.decode(), parse_float=Decimal, parse_constant=pytest.fail,
                      object_pairs_hook=unique)["traceEvents"]


def export(trace, path, *options):
    collscope("export", trace, "--format", "chrome", "-o", path, *options)
    return parse(path.read_bytes())


def phase(events, letter):
    """Without the slices that only take the heads of arrows."""
    return [event for event in events if event["ph"] == letter and event.get("cat") != "arrow"]


def arrows(events):
    """{id: {"s" or "f": the slice that this end binds to}}"""
    found = defaultdict(dict)
    for end in phase(events, "s") + phase(events, "f"):
        around, = (one for one in phase(events, "X") if one["tid"] == end["tid"]
                   and one["ts"] <= end["ts"] < one["ts"] + one["dur"])
        assert end["ph"] not in found[end["id"]]
        found[end["id"]][end["ph"]] = around
    return found


def test_slices_are_the_archives_calls_and_nest(trace, tmp_path):
    events = export(trace, tmp_path / "t.json")
    lines = [line.split() for line in run("otf2-print", trace / "traces.otf2").stdout.splitlines()]
    entries = [(int(line[1]), line[4].strip('"'), int(line[2])) for line in lines
               if line[:1] == ["ENTER"]]
    origin = min(time for _, _, time in entries)
    assert Counter((one["pid"], one["name"], one["ts"] * 1000 + origin)
                   for one in phase(events, "X")) == Counter(entries)
    ends = defaultdict(int)
    for one in sorted(phase(events, "X"), key=lambda one: (one["ts"], one["dur"])):
        assert one["ts"] >= ends[one["tid"]]
        ends[one["tid"]] = one["ts"] + one["dur"]
    host = run("hostname").stdout.strip()
    assert [(one["pid"], one["args"]["name"]) for one in events if one["name"] == "process_name"] \
        == [(rank, f"rank {rank} ({host})") for rank in range(RANKS)]


def test_arguments(trace, tmp_path):
    slices = export(trace, tmp_path / "t.json", "--op", "alltoallv", "--calls", "2-3")
    by_call = defaultdict(dict)
    for one in phase(slices, "X"):
        by_call[one["args"]["call"]][one["pid"]] = one
    assert sorted(by_call) == ["world:alltoallv:2", "world:alltoallv:3"]
    for step in (2, 3):
        members = by_call[f"world:alltoallv:{step}"]
        assert len(members) == RANKS
        for i, one in members.items():
            args = one["args"]
            assert args["bytes"] == sum(4 * (1 + (step + i + 2 * j) % 7) for j in range(RANKS))
            assert args["class"] == "N->N" and "exchange" in args["site"]
            latest = max(other["ts"] for other in members.values()
                         if other["ts"] <= one["ts"] + one["dur"])
            assert args["wait_us"] == latest - one["ts"]
    starts = [one["args"] for one in export(trace, tmp_path / "t.json", "--op", "iallreduce")
              if one["name"] == "MPI_Iallreduce"]
    assert [(args["bytes"], "wait_us" in args) for args in starts] == [(4, True)] * RANKS * STEPS


def test_arrows_follow_the_order_of_posting(trace, tmp_path):
    found = arrows(export(trace, tmp_path / "t.json"))
    assert len(found) == 2 * STEPS * RANKS
    for ends in found.values():
        assert ends["f"]["pid"] == (ends["s"]["pid"] + 1) % RANKS
        assert ends["f"]["args"]["bytes_received"] == ends["s"]["args"]["bytes"]
    # Filters leave out earlier messages, and must not shift the matching of later ones.
    since = sorted(ends["f"]["ts"] for ends in found.values())[len(found) // 2]
    later = arrows(export(trace, tmp_path / "t.json", "--time", f"{since / 10 ** 6:f}-"))
    assert 0 < len(later) < len(found)
    assert all(ends.items() <= found[key].items() for key, ends in later.items())
    pair = arrows(export(trace, tmp_path / "t.json", "--rank", "1-2"))
    assert len(pair) == 2 * STEPS and all(len(ends) == 2 for ends in pair.values())


def test_an_arrow_from_a_late_sender_starts_at_the_slice_that_began_first(trace, tmp_path):
    """Perfetto binds each end to the innermost slice, and orders the two by their starts."""
    events = export(trace, tmp_path / "t.json")
    starts = defaultdict(dict)
    for end in phase(events, "s") + phase(events, "f"):
        starts[end["id"]][end["ph"]] = max(
            one["ts"] for one in events if one["ph"] == "X" and one["tid"] == end["tid"]
            and one["ts"] <= end["ts"] < one["ts"] + one["dur"])
    assert any(ends["f"]["ts"] < ends["s"]["ts"] for ends in arrows(events).values())
    assert all(ends["s"] < ends["f"] for ends in starts.values())


@pytest.mark.parametrize("name", ["t.json", "t.json.gz"])
def test_many_analyzer_ranks_write_one_file(tmp_path, name):
    run(BUILD / "bench/generate", tmp_path / "t", "p2p", 5, 200)
    assert query("export", tmp_path / "t", "-o", tmp_path / "alone.json")["slices"] == 5 * 200 * 10
    ANY_MPI.run(3, ANY_MPI.collscope, "export", tmp_path / "t", "-o", tmp_path / name)
    data = (tmp_path / name).read_bytes()
    if name.endswith(".gz"):
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        data = member.decompress(data)
        assert member.eof and not member.unused_data
    together, alone = parse(data), parse((tmp_path / "alone.json").read_bytes())
    assert sorted(map(str, together)) == sorted(map(str, alone))
    ends = [sorted(end["id"] for end in phase(together, letter)) for letter in "sf"]
    assert ends[0] == ends[1] and len(set(ends[0])) == 5 * 200 * 4


def test_a_filter_may_leave_analyzer_ranks_idle(trace, tmp_path):
    ANY_MPI.run(4, ANY_MPI.collscope, "export", trace, "--rank", 2, "-o", tmp_path / "t.json")
    assert {event["pid"] for event in parse((tmp_path / "t.json").read_bytes())} == {2}


def test_a_damaged_index_is_rebuilt_before_anything_is_written(trace, tmp_path):
    copy = shutil.copytree(trace, tmp_path / "copy")
    right = collscope("export", copy, "-o", "-").stdout
    part, = (copy / "traces.index").glob("part-*")
    part.write_bytes(bytes(part.stat().st_size))
    assert collscope("export", copy, "-o", "-").stdout == right
    assert any(next((copy / "traces.index").glob("part-*")).read_bytes())


@needs_open_mpi
def test_failures(trace, tmp_path):
    assert "chrome" in collscope("export", trace, "--format", "x", "-o", "x", status=2).stderr
    missing = tmp_path / "no/t.json"
    assert str(missing) in collscope("export", trace, "-o", missing, status=1).stderr
    run(BUILD / "bench/generate", tmp_path / "t", "p2p", 4, 500)
    collscope("analyze", tmp_path / "t")
    limited = ["sh", "-c", 'ulimit -f 2000; exec "$@"', "sh", ANY_MPI.collscope]
    said = ANY_MPI.run(2, *limited, "export", tmp_path / "t", "-o", tmp_path / "t.json", status=1,
                       env={"OMPI_MCA_btl": "self,tcp", "PMIX_MCA_gds": "hash"}).stderr
    assert said.count("t.json: File too large") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["t"]


@pytest.mark.parametrize("source", ["generated", "pipit-ping-pong"])
def test_another_tools_archive(tmp_path, source):
    if source == "generated":
        archive = Archive({"mapped"}, ranks=2, steps=0)
        for _ in range(8):
            archive.message(archive.comms[0], archive.comms[0].sides)
        archive.write(tmp_path / "t")
    else:
        shutil.copytree(shared(f"data/otf2/{source}"), tmp_path / "t")
    events = export(tmp_path / "t", tmp_path / "t.json")
    printed = run("otf2-print", tmp_path / "t/traces.otf2").stdout
    assert len(phase(events, "X")) == len(re.findall(r'^ENTER .* Region: "MPI_', printed, re.M))
    found = arrows(events)
    assert len(found) == len(re.findall("^MPI_SEND ", printed, re.M)) > 0
    assert all(ends["s"]["args"]["bytes"] == ends["f"]["args"]["bytes_received"]
               for ends in found.values())
