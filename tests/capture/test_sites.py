"""Call sites and stacks, against the line numbers of tests/programs/call_sites.c."""
import re
import shutil
import signal
from collections import Counter

import pytest

from support.harness import BUILD, OPENMPI, ROOT, collscope, query, run

SOURCE = ROOT / "tests/programs/call_sites.c"
LINES = {match[1]: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         if (match := re.search(r"site: ([\w-]+)", line))}


def frame(function, mark):
    return f"{function} (call_sites.c:{LINES[mark]})"


BCAST, BARRIER = frame("exchange", "bcast"), frame("inlined", "inlined")


def capture(mpi, trace, program, *options):
    mpi.run(2, mpi.collscope, "run", "-o", trace, *options, program)
    return trace


def stacks(trace, op):
    """Calls by stack. An unrolled loop has several sites on one line."""
    calls = Counter()
    for site in query("sites", trace, "--op", op)["sites"]:
        calls[tuple(site["stack"])] += site["calls"]
    return calls


def test_names_outlive_the_binary_and_a_move(mpi, tmp_path):
    program = shutil.copy(mpi.program("call_sites"), tmp_path / "my program")
    capture(mpi, tmp_path / "T", program)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    program.unlink()
    trace = (tmp_path / "T").rename(tmp_path / "moved")
    sites = {site["op"]: site for site in query("sites", trace)["sites"]}
    assert {op: (site["site"], site["calls"], site["bytes"]) for op, site in sites.items()} == {
        "bcast": (BCAST, 4, 4 * 2 * 16), "barrier": (BARRIER, 1, 0)}
    assert (sites["bcast"]["module"], sites["bcast"]["build_id"]) == (str(program), build_id)
    assert BCAST in collscope("show", trace, "world:bcast:3").stdout


def test_stacks_tell_callers_apart(mpi, tmp_path):
    trace = capture(mpi, tmp_path / "T", mpi.program("call_sites"), "--stack", 3)
    assert stacks(trace, "bcast") == {
        (BCAST, frame("from_left", "left"), frame("main", "main-left")): 3,
        (BCAST, frame("from_right", "right"), frame("main", "main-right")): 1}


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    return capture(OPENMPI, tmp_path_factory.mktemp("deep") / "T", OPENMPI.program("call_sites"),
                   "--stack", 3)


LEFT = [frame("from_left", "left"), frame("main", "main-left")]
RIGHT = [frame("from_right", "right"), frame("main", "main-right")]


@pytest.mark.parametrize("options, rows", [
    ("--by line", [(0, [BCAST], 4)]),
    ("--by function", [(0, ["exchange"], 4)]),
    ("--by caller", [(0, LEFT[:1], 3), (0, RIGHT[:1], 1)]),
    ("--tree", [(0, [BCAST], 4), (1, LEFT, 3), (1, RIGHT, 1)]),
    ("--tree --limit 2", [(0, [BCAST], 4), (1, LEFT, 3)]),
    ("--tree --by function", [(0, ["exchange"], 4), (1, ["from_left", "main"], 3),
                              (1, ["from_right", "main"], 1)]),
])
def test_sites_are_rolled_up(deep, options, rows):
    got = query("sites", deep, "--op", "bcast", "--sort", "calls", *options.split())["sites"]
    assert [(row["depth"], row["stack"], row["calls"]) for row in got] == rows
    assert [row["bytes"] for row in got] == [calls * 2 * 16 for _, _, calls in rows]


def test_deep_stacks_are_a_tree_in_text_and_a_list_for_programs(deep):
    lines = collscope("sites", deep, "--op", "bcast", "--sort", "calls").stdout.splitlines()
    column = lines[0].index("where")
    assert [line[column:] for line in lines[1:]] == \
        [BCAST, "  < " + " < ".join(LEFT), "  < " + " < ".join(RIGHT)]
    assert {row["stack"][0] for row in query("sites", deep)["sites"]} == {BCAST, BARRIER}
    assert "2 more sites with --limit 0" in \
        collscope("sites", deep, "--op", "bcast", "--limit", 1).stdout
    assert "--tree needs" in collscope("sites", deep, "--tree", "--by", "stack", status=2).stderr


@pytest.mark.parametrize("key, field", [
    ("time", "time_s"), ("wait", "wait_s"), ("calls", "calls"), ("bytes", "bytes")])
def test_sites_are_sorted_and_limited(deep, key, field):
    figures = sorted((row[field] or 0 for row in query("sites", deep)["sites"]), reverse=True)
    assert [row[field] or 0 for row in query("sites", deep, "--sort", key, "-n", 2)["sites"]] == \
        figures[:2]


def test_callers_that_were_not_recorded_are_unknown(tmp_path):
    trace = capture(OPENMPI, tmp_path / "T", OPENMPI.program("call_sites"))
    [row] = query("sites", trace, "--by", "caller")["sites"]
    assert (row["site"], row["op"], row["calls"]) == ("unknown", None, 5)
    assert "--stack" in collscope("sites", trace, "--by", "caller").stdout


def test_the_hint_beside_a_bare_offset_leads_to_its_line(tmp_path):
    whole = compile_with("gcc", tmp_path / "whole", "-g")
    run("strip", whole, "-o", tmp_path / "program")
    trace = capture(OPENMPI, tmp_path / "T", tmp_path / "program")
    text = " ".join(collscope("sites", trace, "--op", "bcast").stdout.split())
    address = re.search(r"addr2line -f -e program (0x\w+)", text)[1]
    assert run("addr2line", "-s", "-f", "-e", whole, address).stdout.split() == \
        ["exchange", f"call_sites.c:{LINES['bcast']}"]


def test_the_deepest_stack_ends_at_the_start_of_the_program(tmp_path):
    trace = capture(OPENMPI, tmp_path / "T", OPENMPI.program("call_sites"), "--stack", 128)
    [stack] = stacks(trace, "barrier")
    assert stack[0] == BARRIER and stack[-1].startswith("_start")


def compile_with(compiler, program, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    run("mpicc.openmpi", "-O2", *flags, SOURCE, "-o", program, env={"OMPI_CC": compiler})
    return program


@pytest.mark.parametrize("compiler, flags, site", [
    ("gcc", "-g -no-pie", re.escape(BCAST)),
    ("clang", "-g", re.escape(BCAST)),
    ("gcc", "-Wl,--build-id=none", "exchange"),
    ("gcc", "-s", r"program\+0x[0-9a-f]+"),
], ids=["fixed address", "clang", "no debug information", "stripped"])
def test_other_builds(compiler, flags, site, tmp_path):
    program = compile_with(compiler, tmp_path / "program", *flags.split())
    [(name,)] = stacks(capture(OPENMPI, tmp_path / "T", program), "bcast")
    assert re.fullmatch(site, name)


def test_a_rebuilt_binary_gives_no_wrong_names(tmp_path):
    program = compile_with("gcc", tmp_path / "program", "-g")
    trace = capture(OPENMPI, tmp_path / "T", program, "--no-messages")  # names are looked up later
    compile_with("gcc", program, "-g", "-O0")
    [(name,)] = stacks(trace, "bcast")
    assert name.startswith("program+0x")


def test_a_program_whose_path_is_not_utf_8_gets_its_names_later(tmp_path):
    program = compile_with("gcc", tmp_path / "caf\udce9", "-g")
    trace = capture(OPENMPI, tmp_path / "T", program, "--no-messages")
    hidden = program.rename(tmp_path / "hidden")
    collscope("recover", trace)
    hidden.rename(program)
    assert list(stacks(trace, "bcast")) == [(BCAST,)]


HELPER = BUILD / "lib/collscope/symbols"
WATCHED = {"LD_PRELOAD": BUILD / "tests/testbed/watch_symbols.so"}


def varint(number):
    """A number as formats/base/bytes.h stores it."""
    extra = (max(number, 1).bit_length() - 1) // 7
    return ((number << 1 | 1) << extra).to_bytes(extra + 1, "little")


def test_the_work_of_naming_is_linear_in_the_sites(tmp_path):
    count, source, program = 1000, tmp_path / "many.c", tmp_path / "many"
    source.write_text("".join(f"void f{i}(void) {{}}\n" for i in range(count)) + "int main() {}\n")
    run("gcc", "-g", "-Wl,--build-id=none", source, "-o", program)
    starts = re.findall(r"^(\w+) T f(\d+)$", run("nm", program).stdout, re.M)
    frames = [(varint(1) + bytes(program) + b"\0\0" + varint(int(start, 16) + 1), int(i))
              for start, i in starts]
    nameless = b"\0\0" + varint(0)
    (tmp_path / "questions").write_bytes(b"".join(frame + nameless for frame, _ in frames))
    with open(tmp_path / "questions") as questions, open(tmp_path / "answers", "w") as answers:
        done = run(HELPER, stdin=questions, stdout=answers, env=WATCHED)
    assert (tmp_path / "answers").read_bytes() == b"".join(
        frame + b"f%d\0%b\0" % (i, bytes(source)) + varint(i + 1) for frame, i in frames)
    assert count <= int(re.search(r"steps (\d+)", done.stderr)[1]) < 3 * count


def test_the_helper_ends_itself_whatever_it_inherits():
    def shun_alarms():
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])

    done = run(HELPER, env={**WATCHED, "RING": 1}, preexec_fn=shun_alarms, status=-signal.SIGALRM)
    assert done.stderr == "alarm 60\n"
