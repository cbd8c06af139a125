"""Faulty and damaged files of collective_profiler are refused, with the file and the line."""
import random
import re

import pytest

from support.harness import collscope
from support.profiler_files import (A, BARRIERS, DURATIONS, FULL, RECEIVES, SENDS, compact, refusal,
                                    write)

LOCATIONS = "alltoallv_locations_comm0_rank0.md"


@pytest.mark.parametrize("name, old, new, message", [
    (SENDS, "300 4 ", "300 ", "11: the row has 1 counts, but should have 2"),
    (SENDS, "300 4 ", "300 4 5", "11: the row has 3 counts"),
    (SENDS, "300 4", "300 -4", "11: expected a count"),
    (SENDS, "300 4", "3.00 4", "11: expected a count"),
    (SENDS, "300 4", "300\u00a04", "11: .*not ASCII"),
    (SENDS, "300", "9" * 14, "11: the count 9+ is too large"),
    (SENDS, "300", "9" * 30, "11: expected a count"),
    (SENDS, "Rank(s) 1: 300 4 \n", "", "11: .*no row for rank 1"),
    (SENDS, "Rank(s) 1:", "Rank(s) 0:", "11: rank 0 has a row already"),
    (SENDS, "Rank(s) 1:", "Rank(s) 2:", "11: expected a number from 0 to 1"),
    (SENDS, "Count: 2", "Count: 3", "6: the count is 3 calls, but the list has 2"),
    (SENDS, "calls 0-2", "calls 0-3", "5: .*announces 4 calls, but its blocks have 3"),
    (SENDS, "calls - 1", "calls - 2", "18: call 2 has other counts"),
    (SENDS, "0, 2", "0, 0", "6: call 0 is listed twice"),
    (SENDS, "0, 2", "0-99999999999", "6: the list has more than"),
    (SENDS, "\n", "\r", "1: a line ends in CR alone"),
    (DURATIONS, "VERSION: 9", "VERSION: 10", "1: unknown format version 10"),
    (DURATIONS, "0.500000", "0,500000", "4: expected a time"),
    (DURATIONS, "2\n0.500000\n", "2\n", "11: call 2 has 1 times, but should have 2"),
    (DURATIONS, "2\n0.500000\n0.125000\n\n", "2\n0.500000\n0.1", "13: .*cut short"),
    (DURATIONS, "Call 2", "Call 0", "11: call 0 is listed twice"),
    (BARRIERS, "0.250000\n", "", "3: call 0 has 1 ranks here, but 2 elsewhere"),
    (LOCATIONS, "ranks: 0-1", "ranks: 0, 0", "5: a rank is listed twice"),
    (LOCATIONS, "100-101", "100", "6: there are 1 PIDs for 2 ranks"),
])
def test_faults_are_named_with_file_and_line(tmp_path, name, old, new, message):
    assert re.search(f"{name}:{message}",
                     refusal(tmp_path, FULL | {name: FULL[name].replace(old, new)}))


@pytest.mark.parametrize("files, message", [
    (FULL | {SENDS: FULL[SENDS].encode("utf-16")}, "UTF-16"),
    (FULL | {DURATIONS: FULL[DURATIONS].encode("utf-16-be")}, "UTF-16"),
    (FULL | {RECEIVES: ""}, "empty"),
    ({SENDS: FULL[SENDS]}, RECEIVES + " is missing"),
    (FULL | {RECEIVES: compact(0, [([0], A)])[RECEIVES]}, "not in its recv-counters"),
    ({"timings.job0.rank0.md": ""}, "older"),
    ({}, "no count, timing or location files")])
def test_unreadable_data_sets(tmp_path, files, message):
    assert message in refusal(tmp_path, files)


def test_damage_is_refused_or_gives_a_sound_trace(tmp_path):
    rng = random.Random(1)
    for attempt in range(60):
        name = rng.choice(sorted(FULL))
        at = rng.randrange(len(FULL[name]))
        rest = rng.choice(["", FULL[name][at:], FULL[name][at + 3:]])
        folder = write(tmp_path / str(attempt),
                       FULL | {name: FULL[name][:at] + rng.choice("09-,:\n\0x") + rest})
        result = collscope("import", folder, "-o", folder / "T", status=None)
        if result.returncode == 0:
            collscope("analyze", folder / "T")
        else:
            assert result.returncode == 1 and str(folder) in result.stderr
