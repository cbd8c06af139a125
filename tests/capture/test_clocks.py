"""Clocks: runs on simulated hosts, whose clocks are 1000 s apart, and forged runs."""
import datetime
import random
import re
import time

import pytest

from support.forge import Call, Run, random_run, square
from support.harness import OPENMPI, ROOT, collscope, query, run
from support.journals import place_of, spoil
from support.steps import Steps, column

UNSTEADY = OPENMPI.build / "tests/testbed/unsteady_clock.so"
CLOCK_SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"


def test_a_late_rank_is_found_across_skewed_clocks(tmp_path, mpi):
    """The hosts share the date, so the program's log has the true arrivals. On a loaded machine
    another rank may really be later than the planted one; such a run is repeated."""
    for attempt in range(8):
        steps = Steps(tmp_path / str(attempt), 2, mpi)
        mpi.run_on_hosts(2, 1, *steps.command(1, "late", 1, 0, 20000), env=steps.env)
        delay = (steps.log(1).arrival_ns - steps.log(0).arrival_ns) / 1e9
        if delay > 0.01:
            break
    summary = query("analyze", steps.trace)
    worst = summary["late_ranks"][0]
    assert (worst["rank"], worst["host"]) == (1, "h2")
    assert 0 < summary["clock_uncertainty_s"] < 1
    assert worst["caused_wait_s"] == pytest.approx(delay, abs=1e-3 + summary["clock_uncertainty_s"])


def test_offsets_travel_down_a_tree_and_are_shared_by_a_host(tmp_path):
    steps = Steps(tmp_path, 8)
    OPENMPI.run_on_hosts(4, 2, *steps.command(1))
    ranks = query("hosts", steps.trace)["ranks"]
    offsets = [rank["clock_offset_s"] for rank in ranks]
    assert offsets[0] == 0 and offsets[::2] == offsets[1::2]
    for number, rank in enumerate(ranks):
        assert rank["clock_offset_s"] == pytest.approx(-1000 * (number // 2),
                                                       abs=1e-4 + rank["clock_uncertainty_s"])
    assert query("analyze", steps.trace)["duration_s"] < 100


def test_a_killed_run_keeps_its_offsets_without_the_journal_of_a_leader(tmp_path):
    steps = Steps(tmp_path, 4)
    OPENMPI.run_on_hosts(2, 2, *steps.command(9, "kill", 0, 5), status=None)
    spoil(place_of(steps.trace, 2))
    last = query("hosts", steps.trace)["ranks"][3]
    assert last["clock_offset_s"] == pytest.approx(-1000, abs=1e-4 + last["clock_uncertainty_s"])


def test_without_messages_the_dates_align_the_hosts(tmp_path):
    steps = Steps(tmp_path, 2)
    OPENMPI.run_on_hosts(2, 1, *steps.command(1, options=["--no-messages"]))
    assert column(steps.trace, "clock_offset_s") == pytest.approx([0, -1000], abs=0.1)
    assert "clocks were not compared" in collscope("analyze", steps.trace).stdout


@pytest.mark.parametrize("moment", ["init", "finalize"])
def test_a_run_maps_its_links(tmp_path, moment):
    steps = Steps(tmp_path, 4)
    force = '[ "$(hostname)" = h1 ] || export OMPI_MCA_btl=self,tcp; exec "$@"'
    OPENMPI.run_on_hosts(2, 2, "sh", "-c", force, "sh",
                         *steps.command(2, options=[f"--connectivity={moment}"]), env=steps.env)
    assert query("hosts", steps.trace)["connectivity"]["transport"] == \
        [["shm", "tcp"], ["tcp", "tcp"]]
    [odd] = [f for f in query("analyze", steps.trace)["findings"] if f["kind"] == "odd-link"]
    assert "inside h2" in odd["evidence"] and "TCP inside a host" in odd["evidence"]
    assert steps.assert_kept() == dict.fromkeys(range(4), 4)


def events(trace):
    """What otf2-print reads: the clock's properties, and each location's times in file order."""
    anchor = trace / "traces.otf2"
    clock = re.search(r"Ticks per Seconds: (\d+), Global Offset: (\d+), Length: (\d+), Date: (.*)",
                      run("otf2-print", "-G", anchor, env={"TZ": "UTC"}).stdout)
    times = {}
    for location, stamp in re.findall(r"^[A-Z_]+ +(\d+) +(\d+) ", run("otf2-print", anchor).stdout,
                                      re.M):
        times.setdefault(location, []).append(int(stamp))
    return clock.groups(), times


def assert_times_are_sound(trace, ranks, before, after):
    """Times rise, fill the archive's period, and have a date between the two given ones."""
    (ticks, offset, length, date), times = events(trace)
    assert len(times) == ranks and all(own == sorted(own) for own in times.values())
    stamps = sum(times.values(), [])
    assert (min(stamps), max(stamps)) == (int(offset), int(offset) + int(length))
    assert 0 < int(length) / int(ticks) <= after - before
    start = datetime.datetime.fromisoformat(date[:19] + "+00:00").timestamp()
    assert int(before) <= start <= after


@pytest.mark.parametrize("step", [0, -86400, 86400])
def test_a_sleep_has_its_length_whatever_the_date_does(tmp_path, step):
    """Rank 1 sleeps 100 ms, and the date of its host steps in the first allreduce before that."""
    steps, before = Steps(tmp_path, 2), time.time()
    on_h2 = f'[ "$(hostname)" = h1 ] || export LD_PRELOAD={UNSTEADY} DATE_STEP={step}; exec "$@"'
    OPENMPI.run_on_hosts(2, 1, "sh", "-c", on_h2, "sh", *steps.command(3, "late", 1, 1, 100_000),
                         env=steps.env)
    after = time.time()
    assert before < steps.log(1).arrival_ns / 1e9 - step < after
    assert_times_are_sound(steps.trace, 2, before, after)
    left = query("show", steps.trace, "world:allreduce:0")["ranks"][1]["exit_s"]
    entries = [rank["entry_s"] for rank in query("show", steps.trace, "world:allreduce:1")["ranks"]]
    assert 0.0999 <= entries[1] - left < after - before
    # Each rank logs the date just before it enters, but may lose its core in between.
    logged = (steps.log(1).arrival_ns - steps.log(0).arrival_ns) / 1e9 - step
    assert entries[1] - entries[0] == pytest.approx(logged, abs=0.02)


def test_merged_chunks_stay_in_order(tmp_path):
    """The later calls are recorded first, and on a host whose clock is far ahead."""
    before = time.time()
    for name, window, hosts in ("late", "2-", "h2:2"), ("early", "0-1", "h1:2"):
        run(ROOT / "tests/testbed/hosts.sh", 2, "sh", "-c",
            'exec mpiexec.openmpi --bind-to none --mca plm_rsh_agent $HOSTS_SHELL "$@"', "sh",
            "-H", hosts, "-n", 2, OPENMPI.collscope, "run", "--calls", window,
            "-o", tmp_path / name, OPENMPI.program("steps"), 4)
    after = time.time()
    collscope("merge", "-o", tmp_path / "merged", tmp_path / "late", tmp_path / "early")
    assert_times_are_sound(tmp_path / "merged", 2, before, after)
    calls = query("calls", tmp_path / "merged", "--op", "allreduce", "--sort", "start")["calls"]
    assert [call["number"] for call in calls] == [0, 1, 2, 3]


def test_the_bound_covers_a_clock_that_slews_and_comes_back(tmp_path):
    """The clock of h2 is 100 ms ahead in the middle of the run, and right at both ends. The cycle
    counter cannot be slewed, so that host's own /sys names another clock source."""
    (tmp_path / "source").write_text("hpet\n")
    steps = Steps(tmp_path, 2)
    on_h2 = (f'[ "$(hostname)" = h1 ] || {{ mount --bind {tmp_path}/source {CLOCK_SOURCE}; '
             f'export LD_PRELOAD={UNSTEADY} SLEW_CALLS=100; }}; exec "$@"')
    OPENMPI.run_on_hosts(2, 1, "sh", "-c", on_h2, "sh", *steps.command(202))
    summary = query("analyze", steps.trace)
    assert 0.1 <= summary["clock_uncertainty_s"] < 0.3 and summary["clock_suspects"] == ["h2"]
    assert column(steps.trace, "clock_uncertainty_s") == [0, summary["clock_uncertainty_s"]]
    assert "widened for h2" in collscope("analyze", steps.trace).stdout


def one_early_exit(op, early, late, error=0, **arguments):
    """Of three ranks on a host each, `early` leaves 5 us before `late` enters."""
    truth = Run(3, per_host=1)
    for rank in truth.ranks[1:]:
        rank.clock_error = error
    entry = [10_000 if rank == late else 2000 for rank in range(3)]
    leave = [5000 if rank == early else 20_000 for rank in range(3)]
    begin = [time + 100 for time in entry] if op.startswith("i") else None
    truth.add(Call(truth.world, op, entry, leave, begin=begin, **arguments))
    return truth


FULL = square(3, lambda i, j: 8)
FROM_1, TO_1 = square(3, lambda i, j: 8 * (i == 1)), square(3, lambda i, j: 8 * (j == 1))


@pytest.mark.parametrize("op, early, late, arguments, widened", [
    ("barrier", 0, 1, {}, [1]), ("barrier", 1, 0, {}, [1]), ("ibarrier", 1, 2, {}, [1, 2]),
    ("allreduce", 0, 2, {"payload": 8}, [2]), ("allreduce", 0, 2, {"payload": 0}, []),
    ("bcast", 0, 1, {"matrix": FROM_1, "root": 1}, [1]),
    ("bcast", 1, 0, {"matrix": FROM_1, "root": 1}, []),
    ("bcast", 0, 2, {"matrix": FROM_1, "root": 1}, []),
    ("gather", 1, 0, {"matrix": TO_1, "root": 1}, [1]),
    ("gather", 0, 1, {"matrix": TO_1, "root": 1}, []),
    ("reduce", 1, 0, {"payload": 8, "root": 1}, [1]),
    ("reduce", 0, 1, {"payload": 8, "root": 1}, []),
    ("scan", 1, 0, {"payload": 8}, [1]), ("scan", 0, 1, {"payload": 8}, []),
    ("alltoallv", 0, 1, {"matrix": FROM_1}, [1]), ("alltoallv", 0, 1, {"matrix": TO_1}, []),
    ("alltoallv", 0, 1, {"matrix": TO_1, "expected": FULL}, [])])
def test_only_an_exit_before_a_needed_entry_widens(tmp_path, op, early, late, arguments, widened):
    trace = one_early_exit(op, early, late, **arguments).write(tmp_path)
    got = query("hosts", trace)
    assert [rank["clock_uncertainty_s"] for rank in got["ranks"]] == \
        [10e-6 * (rank in widened) for rank in range(3)]
    assert got["clock_suspects"] == [f"node{rank}" for rank in widened]
    assert ("widened" in collscope("hosts", trace).stdout) == bool(widened)


@pytest.mark.parametrize("error, bound, excess, words", [
    (2500, 2.5e-6, 0, "within 2.50 us"), (2000, 4e-6, 1e-6, "widened for node1, node2"),
    (-1, None, 5e-6, "differ by at least 5.00 us")])
def test_every_report_states_the_same_bound(tmp_path, error, bound, excess, words):
    trace = one_early_exit("barrier", 1, 2, error).write(tmp_path)
    for command in ["analyze"], ["timing"], ["hosts"], ["show", "world:barrier:0"]:
        got = query(command[0], trace, *command[1:])
        assert (got["clock_uncertainty_s"], got["clock_excess_s"]) == (bound, excess)
        assert words in " ".join(collscope(command[0], trace, *command[1:]).stdout.split())


def depends_on(call, member):
    peers = call.comm.peers(member)
    if call.matrix:
        return [peer for peer in peers if call.matrix[peer][member]]
    if call.blocking in ("scan", "exscan"):
        return range(member)
    return peers if call.root in (None, member) else []


@pytest.mark.parametrize("seed", range(3))
def test_bounds_follow_their_definition_on_any_number_of_processes(tmp_path, seed):
    truth, rng = random_run(seed, 70, 12), random.Random(seed)
    truth.hosts = [f"node{rank}" for rank in truth.world.ranks]
    for number, rank in enumerate(truth.ranks):
        rank.host, rank.clock_error = number, number and rng.randrange(20_000)
    errors, excess = [rank.clock_error for rank in truth.ranks], [0] * 70
    for call in truth.calls:
        for member, rank in enumerate(call.comm.ranks):
            for source in depends_on(call, member):
                other = call.comm.ranks[source]
                lead = call.entry[source] - call.exit[member] - errors[rank] - errors[other]
                excess[rank], excess[other] = max(excess[rank], lead), max(excess[other], lead)
    expected = [0] + [(error + 2 * more) / 1e9 for error, more in zip(errors[1:], excess[1:])]
    assert len(set(excess)) > 10
    trace = truth.write(tmp_path)
    for launcher in [], OPENMPI.launcher(3):
        run(*launcher, OPENMPI.collscope, "analyze", trace)
        assert column(trace, "clock_uncertainty_s") == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("early, properties, widened", [
    ([], {}, False), ([3], {}, True), (range(900, 920), {}, True),
    ([3], {"OPS": "send,recv"}, False)])
def test_a_message_that_arrives_before_it_is_sent_widens(tmp_path, early, properties, widened):
    """Ranks 1 and 2 trade messages, and no collective tells on their clocks."""
    truth = Run(4, per_host=1)
    truth.properties, truth.now = properties, 10**7
    truth.messages = [(1, 2, 8, 5000 * (k + 1)) for k in range(1000)] + \
        [(2, 1, 8, 5000 * (k + 1) + 100) for k in range(1000)]
    truth.received_at = {k: truth.messages[k][3] - 1010 for k in early}
    trace = truth.write(tmp_path)
    for launcher in [[], OPENMPI.launcher(3)][:1 + widened]:
        run(*launcher, OPENMPI.collscope, "analyze", trace)
        assert column(trace, "clock_uncertainty_s") == [0, 2e-6 * widened, 2e-6 * widened, 0]


def test_steady_clocks_are_not_widened_by_real_messages(tmp_path):
    OPENMPI.run_on_hosts(2, 2, OPENMPI.collscope, "run", "--p2p", "-o", tmp_path / "T",
                         OPENMPI.program("chunked"), 12)
    summary = query("analyze", tmp_path / "T")
    assert any(row["bytes"] for row in summary["other_calls"])
    assert (summary["clock_excess_s"], summary["clock_suspects"]) == (0, [])


def test_steady_clocks_are_not_widened_by_any_collective(tmp_path):
    """The program calls every collective in every form, also with empty blocks."""
    OPENMPI.run_on_hosts(2, 2, OPENMPI.collscope, "run", "-o", tmp_path / "T",
                         OPENMPI.program("capture_random"), "everything", cwd=tmp_path)
    summary = query("analyze", tmp_path / "T")
    assert len(summary["operations"]) > 40
    assert (summary["clock_excess_s"], summary["clock_suspects"]) == (0, [])
