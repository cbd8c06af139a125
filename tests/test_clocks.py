"""Runs on simulated hosts, whose clocks are 1000 s apart."""
import pytest

from harness import OPENMPI, collscope, query
from steps import Steps, column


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
    (steps.trace / "traces.journal/2.process").unlink()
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
