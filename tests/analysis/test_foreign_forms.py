"""Generated archives in every form that OTF2 allows, against otf2-print and the generator."""
import re
from collections import Counter

import pytest

from support.foreign import FORMS, HAS_3_2, OPS, Archive, random_forms
from support.harness import OPENMPI, collscope, query, run


def printed_totals(anchor):
    """By operation, from otf2-print: how many records, and the bytes sent and received."""
    totals = {}
    for kind, op, sent, received in re.findall(
            r"^(MPI_COLLECTIVE_END|NON_BLOCKING_COLLECTIVE_COMPLETE) .*Operation: (\w+),"
            r".*Sent: (\d+), Received: (\d+)", run("otf2-print", anchor).stdout, re.M):
        totals.setdefault("i" * kind.startswith("NON") + op.lower(), Counter()).update(
            records=1, sent=int(sent), received=int(received))
    return totals


def check(archive, anchor):
    printed, got = printed_totals(anchor), query("analyze", anchor.parent)
    assert got["ranks"] == archive.size
    assert {op: row["calls"] for op, row in got["operations"].items()} == archive.calls
    assert {op: row["bytes"] for op, row in got["operations"].items() if "reduce" not in op} == \
        {op: total["sent"] for op, total in printed.items() if "reduce" not in op}
    calls = query("calls", anchor, "--limit", 999)["calls"]
    assert sum(call["size"] for call in calls) == sum(t["records"] for t in printed.values())
    assert all(call["complete"] for call in calls)

    events = query("timeline", anchor, "--limit", 9999)["events"]
    carried = sum(size * count for (_, _, size), count in archive.messages.items())
    for side in "sent", "received":
        assert sum(e[f"{side}_bytes"] or 0 for e in events) == \
            carried + sum(total[side] for op, total in printed.items() if op in OPS)
    assert Counter((e["rank"], e["peer"], e["sent_bytes"]) for e in events
                   if e["function"] == "MPI_Send") == archive.messages
    assert Counter((e["peer"], e["rank"], e["received_bytes"]) for e in events
                   if e["function"] in ("MPI_Recv", "MPI_Mrecv", "MPI_Wait") and not e["call"]
                   and e["peer"] is not None and e["received_bytes"]) >= archive.messages
    roots = {e["call"]: e["peer"] for e in events if e["call"] and e["peer"] is not None
             and not e["function"].startswith(("MPI_I", "MPI_Wait", "MPI_Start"))}
    assert Counter(roots.values()) == +archive.roots


@pytest.mark.parametrize("form", FORMS)
def test_each_form(tmp_path, form):
    if form == "matched" and not HAS_3_2:
        pytest.skip("needs OTF2 3.2")
    archive = Archive({form}, seed=len(form))
    anchor = archive.write(tmp_path)
    check(archive, anchor)
    if form != "bare":
        assert query("check", anchor)["ok"]


@pytest.mark.parametrize("seed", range(12))
def test_forms_together(tmp_path, seed):
    archive = Archive(random_forms(seed), seed, ranks=4 + seed % 5, steps=60)
    check(archive, archive.write(tmp_path))


def test_three_analyzer_ranks_give_the_same(tmp_path):
    anchor = Archive({"self", "global", "inter_self", "contexts", "threads", "mapped"}) \
        .write(tmp_path)
    words = OPENMPI.collscope, "analyze", anchor, "--json"
    assert OPENMPI.run(3, *words).stdout == run(*words).stdout


def test_a_calling_context_names_the_caller(tmp_path):
    anchor = Archive({"contexts"}).write(tmp_path)
    assert {site["site"] for site in query("sites", anchor)["sites"]} == {"main"}


def test_a_location_without_events_needs_no_file(tmp_path):
    anchor = Archive({"bystanders"}).write(tmp_path)
    right = query("analyze", anchor)
    (tmp_path / f"traces/{13 << 32}.evt").unlink()
    assert query("analyze", anchor) == right
    (tmp_path / f"traces/{12 << 32}.evt").unlink()
    assert f"{12 << 32}.evt" in collscope("analyze", anchor, status=1).stderr


def test_an_archive_that_ends_inside_a_call_keeps_its_records(tmp_path):
    archive = Archive()
    archive.closed = False
    for threads in archive.threads:
        events = threads[0].events
        del events[max(i for i, event in enumerate(events) if "Collective" in event[0]) + 1:]
    got = query("analyze", archive.write(tmp_path))
    assert {op: row["calls"] for op, row in got["operations"].items()} == archive.calls


def test_an_archive_of_a_newer_otf2_gets_a_note(tmp_path):
    anchor = Archive().write(tmp_path)
    assert "newer kinds of record" not in collscope("analyze", anchor).stdout
    data = bytearray(anchor.read_bytes())
    data[10] = 99  # the minor version
    anchor.write_bytes(data)
    assert "OTF2 3.99 wrote this archive" in collscope("analyze", anchor).stdout
