"""Communicators are known by the call that made them, as in tests/programs/comm_origins.c."""
import re

import pytest

from support.harness import OPENMPI, ROOT, collscope, query, run

SOURCE = (ROOT / "tests/programs/comm_origins.c").read_text().splitlines()
MADE = {match[2]: (match[1], f"main (comm_origins.c:{number})")
        for number, line in enumerate(SOURCE, 1)
        if (match := re.search(r"(MPI_\w+)\(.*makes: (\w+)", line))}
PARENTS = {"copy": "", "row": "copy", "grid": "row", "group": "row"}
TRUTH = {"": (None, None, None), **{name: (*MADE[name], PARENTS[name]) for name in PARENTS}}


def capture(mpi, trace, *options):
    mpi.run(2, mpi.collscope, "run", "-o", trace, *options, mpi.program("comm_origins"))
    return trace


def origins(trace):
    comms = query("analyze", trace)["communicators"]
    names = {comm["id"]: comm["name"] for comm in comms}
    return {comm["name"]: (comm["made_by"], comm["made_at"], names.get(comm["parent"]))
            for comm in comms}


def test_the_call_the_site_and_the_parent(mpi, tmp_path):
    trace = capture(mpi, tmp_path / "T")
    assert origins(trace) == TRUTH
    ids = {comm["name"]: comm["id"] for comm in query("analyze", trace)["communicators"]}
    said = f"MPI_Comm_split of {ids['copy']} at {MADE['row'][1]}"
    assert said in collscope("show", trace, f"{ids['row']}:barrier:0").stdout
    assert said in collscope("analyze", trace, "--comm", ids["row"]).stdout


def test_they_outlast_a_merge_and_need_no_record_of_the_call(tmp_path):
    chunks = [capture(OPENMPI, tmp_path / op, "--ops", op) for op in ("bcast", "barrier")]
    collscope("merge", *chunks, "-o", tmp_path / "T")
    assert origins(tmp_path / "T") == TRUTH


@pytest.mark.parametrize("fixture", ["archive-1", "journal-1"])
def test_an_older_trace_does_not_say(fixture, tmp_path):
    run("tar", "-xf", ROOT / f"tests/fixtures/{fixture}.tar.xz", "-C", tmp_path)
    assert origins(tmp_path / "T")["reversed"] == (None, None, "")
