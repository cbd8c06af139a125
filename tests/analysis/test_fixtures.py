"""Every later version must read what each format version wrote. fixtures/make.sh adds a version.
The truth is what fixtures/program.c said as it ran."""
import base64
import json
import re
import zlib
from collections import Counter, defaultdict

import pytest

from support.harness import ROOT, collscope, query, run
from support.steps import contents

FIXTURES = ROOT / "tests/fixtures"
RANKS = 3


def versions_of(kind):
    return sorted(path.name for path in FIXTURES.glob(f"{kind}-*.tar.xz"))


@pytest.fixture(scope="module", params=versions_of("archive") + versions_of("journal"))
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.split("-")[0])
    run("tar", "-xf", FIXTURES / request.param, "-C", folder)
    return folder


def told_by(folder):
    return [(rank, json.loads(line)) for rank in range(RANKS)
            for line in (folder / f"truth.{rank}").read_text().splitlines()]


def test_the_present_version_has_its_fixtures():
    version = re.search(r"archive format (\d+)", collscope("--version").stdout)[1]
    for kind in "archive", "journal", "long":
        assert f"{kind}-{version}.tar.xz" in versions_of(kind)


@pytest.mark.parametrize("name", versions_of("long"))
def test_descriptions_that_are_left_implied(tmp_path, name):
    run("tar", "-xf", FIXTURES / name, "-C", tmp_path)
    assert query("check", tmp_path / "T")["ok"]
    assert [call["bytes"] for call in query("calls", tmp_path / "T")["calls"]] == \
        [4] * 50005 + [8] * 5


def test_they_name_no_machine(unpacked):
    data = list(contents(unpacked).values())
    deflated = [zlib.decompress(base64.b64decode(piece)) for path in unpacked.glob("T/traces/*.def")
                for piece in re.findall(rb"eA[\w+/=]{10,}", path.read_bytes())]
    assert deflated or unpacked.name.startswith("journal")
    assert set(re.findall(rb"(?<![\w+/.])/[a-z]{3,}/[\w./-]+", b"\0".join(data + deflated))) <= \
        {b"/mnt/program", b"/mnt/program.c"}
    assert {rank["host"] for rank in query("hosts", unpacked / "T")["ranks"]} == {"localhost"}


def test_every_call_and_cell(unpacked):
    trace, killed = unpacked / "T", unpacked.name.startswith("journal")
    verdict = query("check", trace)
    assert verdict["ok"] and verdict["complete"] != killed
    assert verdict["checksummed_calls"] == (0 if killed else 5)
    ids = {"": "world", "self": "self1"} | {
        comm["name"]: comm["id"] for comm in query("analyze", trace)["communicators"]
        if comm["name"]}
    numbers, members, sent = Counter(), defaultdict(dict), 0
    for rank, told in told_by(unpacked):
        series = f"{ids[told['comm']]}:{told['op']}"
        if told["op"] == "sendrecv":
            sent += told["send"][0]
            continue
        for _ in range(told["calls"]):
            members[f"{series}:{numbers[rank, series]}"][rank] = told
            numbers[rank, series] += 1
    assert sorted(call["id"] for call in query("calls", trace)["calls"]) == sorted(members)
    for call in [call for call in members if int(call.split(":")[2]) < 3]:
        shown, told = query("show", trace, call), members[call]
        ranks = [row["rank"] for row in shown["ranks"]]
        first = next(iter(told.values()))
        assert killed or shown["site"].endswith(f"(program.c:{first['line']})"), call
        if first["send"]:
            assert ranks == sorted(told, reverse=first["comm"] == "reversed")
            assert shown["send_bytes"] == [told[rank]["send"] for rank in ranks], call
            assert shown["recv_bytes"] == [list(row) for row in zip(*shown["send_bytes"])], call
    collscope("export", trace, "-o", unpacked / "events.json")
    events = json.loads((unpacked / "events.json").read_text())["traceEvents"]
    assert sum(event["args"]["bytes"] for event in events
               if event["name"] == "MPI_Sendrecv") == sent


def test_who_was_late_and_how_it_ended(unpacked):
    summary = query("analyze", unpacked / "T")
    assert summary["late_ranks"][0]["rank"] == 1
    lateness = query("show", unpacked / "T", "world:allreduce:0")["ranks"][1]["lateness_s"]
    assert 0.19 < lateness < 0.5
    assert [(call["call"], call["inside"], call["never_reached"])
            for call in summary["unfinished"]] == \
        [("world:barrier:0", [1, 2], [0])] * unpacked.name.startswith("journal")
