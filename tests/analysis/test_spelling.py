"""How reports spell names, tables, plurals and errors, in text, JSON and CSV."""
import io
import json
import re

import pandas
import pytest

from support.forge import Run, random_run, square
from support.harness import collscope, query

HOSTILE = '=1+1,"a"\n</script>\x1b[31m %s%n \u00e9\\'
COMMANDS = {"analyze": [], "calls": [], "show": ["world:alltoallv:0"], "patterns": [], "bins": [],
            "compare": ["world:alltoallv:0"], "timing": [], "sites": [], "hosts": [],
            "messages": [], "timeline": []}


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    truth = Run(4, 2)
    truth.hosts[0] = truth.world.name = truth.command = HOSTILE
    truth.sites[0] = (HOSTILE, "a.c", 1)
    for _ in range(3):
        truth.step(square(4, lambda i, j: 100 * i + j), late={0: 10 ** 6})
    truth.messages.append((0, 1, 8, truth.now + 5))
    truth.now += 100
    return truth.write(tmp_path_factory.mktemp("hostile"))


@pytest.mark.parametrize("command", COMMANDS)
def test_names_stay_text_and_every_table_loads_in_pandas(hostile, command):
    def output(*words):
        return collscope(command, hostile, *COMMANDS[command], *words).stdout

    assert "\x1b" not in output() and "\n</script>" not in output()
    assert "</script>" not in output("--json")
    report = json.loads(output("--json"))
    tables = {key: rows for key, rows in report.items()
              if isinstance(rows, list) and rows and isinstance(rows[0], dict)}
    assert tables
    for key, rows in tables.items():
        frame = pandas.read_csv(io.StringIO(output("--csv", "--table", key)))
        assert list(frame.columns) == list(rows[0]) and len(frame) == len(rows)
        for cell, value in zip(frame.iloc[0], rows[0].values()):
            assert not str(cell).startswith("=")
            if type(value) in (int, float):
                assert cell == pytest.approx(value)


def test_json_keeps_names_whole(hostile):
    got = query("analyze", hostile)
    assert got["command"] == got["communicators"][0]["name"] == got["late_ranks"][0]["host"] == \
        HOSTILE
    assert query("calls", hostile, "--comm", HOSTILE)["total"] == 3


@pytest.mark.parametrize("command, words, note", [
    ("analyze", [], r"\d+ more operations"), ("analyze", [], "2 more communicators"),
    ("analyze", ["--calls", "0-1"], r"\d+ more late ranks"), ("calls", [], r"\d+ more calls"),
    ("patterns", [], r"\d+ more patterns"), ("timing", [], "30 more ranks"),
    ("hosts", [], "8 more ranks"), ("messages", ["-n", 1], r"\d+ more pairs"),
    ("sites", [], r"\d+ more sites")])
def test_text_says_what_it_leaves_out(tmp_path_factory, command, words, note):
    trace = tmp_path_factory.getbasetemp() / "long-tables"
    if not trace.exists():
        random_run(5, 40, 120).write(trace)
    assert re.search(note, collscope(command, trace, *words).stdout)


def test_one_of_a_thing_is_singular(tmp_path):
    truth = Run(1)
    truth.step([[8]])
    truth.write(tmp_path)
    for command, words in {**COMMANDS, "check": []}.items():
        text = collscope(command, tmp_path, *words).stdout
        assert not re.search(r"\b1 (ranks|calls|hosts|patterns|messages|collectives)", text), text


@pytest.mark.parametrize("words, status, message", [
    (["calls", "--op", "alltoalv"], 2, "alltoalv"), (["calls", "--comm", "rows"], 1, "rows"),
    (["calls", "--rank", "4"], 2, "ranks 0 to 3"), (["calls", "--time", "2-1"], 2, "2-1"),
    (["calls", "--site", "nowhere"], 1, "nowhere"), (["calls", "--pattern", "ring"], 2, "ring"),
    (["bins", "--edges", "9,3"], 2, "rising"), (["show", "7"], 2, "world:alltoallv:7"),
    (["show", "world:alltoallv:3"], 1, "no call"), (["hosts", "--table", "x"], 2, "ranks")])
def test_bad_arguments_get_one_message(hostile, words, status, message):
    done = collscope(words[0], hostile, *words[1:], status=status)
    assert message in done.stderr and done.stderr.count("collscope:") == 1 and not done.stdout
