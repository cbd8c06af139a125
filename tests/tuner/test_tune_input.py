"""What the tuner accepts and refuses: saved measurements, options and MPI libraries."""
import os

import pytest

from support.harness import MPICH, OPENMPI, collscope, query
from support.tuning import HEADER, bcast_won, launch, write


def test_runs_combine(tmp_path):
    first = write(tmp_path / "a.csv", bcast_won(rounds=3))
    saved = "\ufeff" + bcast_won(rounds=3, run_id=2).upper().replace("\n", "\r\n\r\n") + "2,bca"
    assert query("tune", first, first)["rules"] == 0
    [best] = query("tune", first, write(tmp_path / "b.csv", saved))["best"]
    assert (best["name"], best["speedup"], best["latency_s"]) == ("binomial", 2, 1e-6)


@pytest.mark.parametrize("plain, saved", [(",", ";"), (",", "\t"), ("\n", "\r"),
                                          ("run,", "\ufeffrun,")])
def test_measurements_as_spreadsheets_save_them(tmp_path, plain, saved):
    text = bcast_won(rounds=3) + bcast_won(rounds=3, run_id=2)
    assert query("tune", write(tmp_path / "a.csv", text.replace(plain, saved)))["rules"] == 1


@pytest.mark.parametrize("text, words", [
    ("Monday\n" + bcast_won(), "line 1: no column 'run'"),
    (bcast_won().replace(",\n", ",NA\n"), "line 2: a time, and also the failure 'NA'"),
    (bcast_won().replace("failure", "failure,seconds"), "two columns are named 'seconds'"),
    (bcast_won().replace(",", ";").replace("2e-06", "0,000002"), "'0,000002' is not valid"),
    (bcast_won().replace("2e-06", "fast"), "line 2: 'fast' is not valid in column 'seconds'"),
    (bcast_won().replace("binomial", "$(x)"), "column 'name'"),
    (HEADER, "no measurements"),
    (bcast_won() + bcast_won(run_id=2, hosts=2), "one placement"),
])
def test_bad_measurements(tmp_path, text, words):
    raw = write(tmp_path / "raw.csv", text)
    assert words in collscope("tune", "-o", tmp_path / "rules", raw, status=1).stderr
    assert not (tmp_path / "rules").exists()


@pytest.mark.parametrize("words, message", [
    ("", "name the rules file"),
    ("-o r", "2 or more ranks"),
    ("-o r --op alreduce", "the nearest is 'allreduce'"),
    ("-o r --sizes 8-4", "--sizes: '8-4'"),
    ("-o r --format yaml", "neither classic nor json"),
    ("-o r --verify r", "does not go with"),
    ("-o r r", "would overwrite"),
])
def test_usage(tmp_path, words, message):
    assert message in collscope("tune", *words.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("words, status, message", [
    ("-o r --ranks 4", 2, "more than the 2 ranks"),
    ("-o missing/r", 1, "missing/r"),
    ("--verify missing", 1, "missing"),
])
def test_a_job_refuses_with_one_message(tmp_path, words, status, message):
    text = launch(2, OPENMPI.collscope, "tune", *words.split(), status=status, cwd=tmp_path).stderr
    assert text.count("collscope: ") == 1 and message in text


@pytest.mark.skipif("TUNE_MPIEXEC" in os.environ, reason="this build is for Open MPI alone")
def test_mpich_is_refused(tmp_path):
    done = MPICH.run(2, MPICH.collscope, "tune", "-o", tmp_path / "rules", status=1)
    assert done.stderr.count("Open MPI rules only") == 1 and not list(tmp_path.iterdir())
