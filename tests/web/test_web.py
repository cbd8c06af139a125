"""The web server, the report, and both in a browser."""
import base64
import csv
import json
import os
import random
import re
import shutil
import signal
import sys
import zlib
from pathlib import Path

import pytest

from support.forge import Call, Run
from support.harness import OPENMPI, ROOT, collscope, generate, query, run
from support.server import serving

WEB = ROOT / "tests/web"
NAME = "</script><img src=x>"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    pytest.importorskip("mpi4py")
    folder = tmp_path_factory.mktemp("web") / "trace"
    OPENMPI.run(4, OPENMPI.collscope, "run", "-o", folder, sys.executable, WEB / "exchange.py")
    return folder


@pytest.fixture(scope="module")
def server(trace):
    with serving(trace) as running:
        yield running


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("wide"), "halo", 16384, 2)


def bundled(path):
    """The answers in a report, as (command, parameters, answer)."""
    found = map(json.loads, re.findall(r'class="answer">(.*?)</script>', path.read_text()))
    return [(name, given, json.loads(zlib.decompress(base64.b64decode(packed))))
            for name, given, packed in found]


def test_needs_the_token(server):
    token = server.root.strip("/")
    wrong = token[:-1] + ("0" if token[-1] != "0" else "1")
    for path in ("/", "/api/analyze", f"/{wrong}/", f"/{wrong}/api/analyze", f"/{token[:-1]}/",
                 f"/{token}0/"):
        assert server.request(path)[0] == 403, path
    assert server.request(server.root)[0] == 200


def test_checks_the_host(server):
    for host, status in (("localhost:9000", 200), ("127.0.0.1", 200), ("[::1]:80", 200), ("", 403),
                         ("other.test", 403), ("localhost.other.test", 403),
                         ("127.0.0.1:80.other.test", 403)):
        assert server.request(server.root, Host=host)[0] == status, host


def test_only_reads_the_index(server):
    for method in ("POST", "PUT", "DELETE"):
        assert server.request(server.root + "api/analyze", method)[0] == 405
    for path in ("traces.otf2", "../trace/traces.otf2", "%2e%2e/trace/traces.otf2"):
        assert server.request(server.root + path)[0] == 404
    for question, cause in (("recover", "no report"), ("check", "no report"), ("show", "too few"),
                            ("calls?table=calls", "no option"), ("calls?limit=x", "--limit"),
                            ("matrix?call=world:scan:0", "no call"), ("lanes?top=4", "--top")):
        status, text = server.request(f"{server.root}api/{question}")
        assert status == 400 and cause in text, question


def test_listens_on_loopback_only(server):
    sockets = [line.split() for name in ("tcp", "tcp6") if Path("/proc/net", name).exists()
               for line in Path("/proc/net", name).read_text().splitlines()]
    listening = [s[1] for s in sockets if s[3] == "0A" and s[1].endswith(f":{server.port:04X}")]
    assert listening == [f"{int.from_bytes(bytes([127, 0, 0, 1]), sys.byteorder):08X}"
                         f":{server.port:04X}"]


def test_starts_and_stops(trace, server):
    assert "in use" in collscope("serve", trace, "--port", server.port, status=1).stderr
    assert "missing" in collscope("serve", trace / "missing", status=1).stderr
    with serving(trace) as second:
        assert second.root != server.root
        second.process.send_signal(signal.SIGINT)
        assert f"ssh -N -L {second.port}:127.0.0.1:{second.port} " in second.process.stdout.read()
        assert second.process.wait() == 0


def test_answers_as_the_command_line(trace, server):
    for command in ("analyze", "calls", "patterns", "bins", "timing", "hosts", "sites"):
        assert server.ask(command) == query(command, trace)
        assert server.ask(f"{command}?calls=5-9") == query(command, trace, "--calls", "5-9")
    for command in ("show", "compare"):
        assert server.ask(f"{command}?call=world:bcast:0") == query(command, trace, "world:bcast:0")


def test_matrix_windows_keep_the_largest(wide):
    call = "world:alltoallv:0"
    text = collscope("show", wide, call, "--table", "cells").stdout
    messages = [tuple(map(int, row)) for row in csv.reader(text.splitlines()[1:])]
    assert len(messages) == 6 * 16384
    dice = random.Random(1)
    windows = [(0, 0, 16384), (16383, 0, 1)] + [
        (first := dice.randrange(8000), first + dice.randrange(60), span)
        for span in (100, 256, 257, 1001, 7777)]
    with serving(wide) as server:
        for row, column, span in windows:
            shown = server.ask(f"matrix?call={call}&row={row}&column={column}&span={span}")
            step = -(-span // 256)
            expected = [[0] * -(-span // step) for _ in range(0, span, step)]
            for sender, receiver, size in messages:
                if 0 <= sender - row < span and 0 <= receiver - column < span:
                    line, place = expected[(sender - row) // step], (receiver - column) // step
                    line[place] = max(line[place], size)
            assert shown["cells"] == expected


def test_lanes_follow_each_ranks_times(tmp_path):
    trace = generate(tmp_path, "few", 300, 3)
    calls = [query("show", trace, f"world:alltoallv:{n}", "--no-matrix")["ranks"] for n in range(3)]
    begin, width = 2_100_000, 2_000
    with serving(trace) as server:
        lanes = server.ask(f"lanes?from={begin}&to={begin + 1000 * width}&top=1")
    assert (lanes["ops"], lanes["step"], len(lanes["rows"])) == (["alltoallv"], 2, 150)
    for row in (0, 74, 149):
        ranks = range(1 + 2 * row, min(3 + 2 * row, 300))
        for column, letter in enumerate(lanes["rows"][row]["busy"]):
            left = begin + column * width
            busy = sum(max(0, min(call[rank]["exit_s"] * 1e9, left + width)
                           - max(call[rank]["entry_s"] * 1e9, left))
                       for call in calls for rank in ranks) / width / len(ranks)
            assert abs(ord(letter) - ord("A") - 25 * busy) <= (0.51 if busy > 0.04 else 1)


def test_report_holds_the_command_lines_answers(trace, tmp_path):
    collscope("report", trace, "-o", tmp_path / "run.html")
    answers = bundled(tmp_path / "run.html")
    assert NAME not in (tmp_path / "run.html").read_text()
    assert answers[0] == ("analyze", {}, query("analyze", trace))
    shown = [answer for name, _, answer in answers if name == "show"]
    assert shown[0]["id"] == query("calls", trace, "--sort", "wait")["calls"][0]["id"]
    assert {call["pattern"] for call in shown} == \
        {pattern["id"] for pattern in query("patterns", trace)["patterns"]}


def test_report_to_standard_output(trace, tmp_path):
    collscope("report", trace, "-o", tmp_path / "run.html")
    assert collscope("report", trace, "-o", "-").stdout == (tmp_path / "run.html").read_text()


def test_report_stays_small(wide, tmp_path):
    collscope("report", wide, "-o", tmp_path / "run.html")
    assert (tmp_path / "run.html").stat().st_size <= 4_000_000
    assert {"analyze", "patterns", "show", "matrix"} <= \
        {name for name, _, _ in bundled(tmp_path / "run.html")}


def test_report_names_its_fault(trace, tmp_path):
    assert "-o FILE" in collscope("report", trace, status=2).stderr
    assert "absent" in collscope("report", trace, "-o", tmp_path / "absent/a", status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("server")
def test_every_view_in_a_browser(trace, tmp_path):
    if not (shutil.which("node") and shutil.which(os.environ.get("CHROMIUM", "chromium"))
            and (WEB / "node_modules/playwright-core").exists()):
        pytest.skip("needs node, chromium and 'make setup check'")
    collscope("report", trace, "-o", tmp_path / "run.html")
    run("node", WEB / "views.js", OPENMPI.collscope, trace, tmp_path / "run.html", timeout=280)


def test_the_overview_tells_of_missed_calls_and_of_clocks(tmp_path):
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        pytest.skip("needs chromium")
    truth = Run(2, per_host=1)
    truth.properties["MISSED"] = "a plugin calls MPI past the library"
    truth.add(Call(truth.world, "barrier", [2000, 10_000], [5000, 20_000]))
    collscope("report", truth.write(tmp_path / "T"), "-o", tmp_path / "run.html")
    page = run(chromium, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile",
               "--disable-background-networking", "--virtual-time-budget=20000", "--dump-dom",
               (tmp_path / "run.html").as_uri()).stdout
    shown = re.search(r"<main.*?</main>", page, re.S)[0]
    assert truth.properties["MISSED"] in shown and "did not finish" not in shown
    assert "node1 may be off" in shown and "widened" in shown
