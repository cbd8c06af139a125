"""The connectivity command, on one host and on simulated ones."""
import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.harness import MPICH, OPENMPI, ROOT, collscope, query, run

HOSTS = ROOT / "tests/testbed/hosts.sh"
FORCE_TCP = '[ "$(hostname)" = h1 ] || export OMPI_MCA_btl=self,tcp'


def probe(mpi, hosts, per_host, *options, first=":", **more):
    """Runs the command on simulated hosts, after the shell command `first` on every rank."""
    return mpi.run_on_hosts(hosts, per_host, "sh", "-c", f'{first}; exec "$@"', "sh",
                            mpi.collscope, "connectivity", *options, **more).stdout


def probe_json(*words, **more):
    return json.loads(probe(*words, "--json", **more))


def faults(result):
    """The odd links but for the slow ones, which a busy machine can cause."""
    return [(odd["reason"], result["hosts"][odd["a"]])
            for odd in result["odd"] if odd["reason"] != "slow"]


def test_shm_inside_and_tcp_between_hosts(mpi):
    result = probe_json(mpi, 3, 2)
    assert result["hosts"] == ["h1", "h2", "h3"]
    assert result["transport"] == [["shm" if a == b else "tcp" for b in range(3)] for a in range(3)]
    assert (result["ranks"], result["pairs"], result["pairs_probed"]) == (6, 3, 3)
    assert faults(result) == []
    for link in result["links"]:
        inside = link["a"] == link["b"]
        assert (link["rank_a"], link["rank_b"]) == (2 * link["a"], 2 * link["b"] + inside)
        assert link["evidence"] in (("inferred", "reported") if inside else ("observed",))
        assert link["latency_s"] > 0 and link["bytes_per_s"] > 0


def test_the_library_names_its_transports():
    folders = run("mpicc.openmpi", "--showme:incdirs").stdout.split()
    if not any((Path(folder) / "ompi/mca/bml/bml.h").exists() for folder in folders):
        pytest.skip("this Open MPI came without its internal headers")
    result = probe_json(OPENMPI, 2, 2)
    assert [(link["library_name"], link["evidence"]) for link in result["links"]] == \
        [("vader", "reported"), ("tcp", "observed"), ("vader", "reported")]


def test_tcp_inside_one_host_is_flagged():
    result = probe_json(OPENMPI, 2, 2, first=FORCE_TCP)
    assert result["transport"] == [["shm", "tcp"], ["tcp", "tcp"]]
    assert faults(result) == [("tcp-inside", "h2")]


def test_tcp_inside_a_host_is_flagged_under_mpich():
    text = probe(MPICH, 1, 2, env={"UCX_TLS": "self,tcp"})
    assert re.search(r"0 h1 +2 \| +tcp\*\n", text)
    assert "inside h1 (ranks 0 and 1): TCP inside a host" in text


def test_a_throttled_host_is_flagged():
    limit = 200e6 / 8
    throttle = "tc qdisc add dev eth0 root tbf rate 200mbit burst 64k latency 200ms"
    if not shutil.which("tc") or run(HOSTS, 1, *throttle.split(), status=None).returncode:
        pytest.skip("this machine cannot throttle a link")
    result = probe_json(OPENMPI, 3, 1, first=f'[ "$(hostname)" != h2 ] || {throttle}')
    assert ("slow", 1, 2) in [(odd["reason"], odd["host"], odd["links"]) for odd in result["odd"]]
    for link in result["links"]:
        if (link["a"] == 1) != (link["b"] == 1):
            assert link["bytes_per_s"] < 2.2 * limit  # one of the two directions is throttled


def test_a_sample_leaves_the_other_pairs_unknown():
    result = probe_json(OPENMPI, 6, 1, "--peers", 2)
    assert (result["pairs"], result["pairs_probed"]) == (15, 6)
    for a, row in enumerate(result["transport"]):
        assert (row[a], row.count("tcp"), row.count(None)) == ("self", 2, 3)


@pytest.mark.parametrize("options, present, absent", [
    ([], r"1 h2 +1 \| +tcp +self\n(.|\n)*Latency(.|\n)*Bandwidth", "Key"),
    (["--names", 1], r"1 h2 +1 \| +B +A\n(.|\n)*B = tcp between hosts", "Latency"),
    (["--names", 1, "--letters", 1], r"tcp between hosts, 1 link: .* MiB/s\n +observed", "|"),
    (["--brief"], "No odd links", "|"),
], ids=["names", "letters", "summary", "brief"])
def test_text_forms(options, present, absent):
    text = probe(OPENMPI, 2, 1, *options)
    assert re.search(present, text) and absent not in text


def test_csv_lists_the_links():
    text = OPENMPI.run(3, OPENMPI.collscope, "connectivity", "--csv").stdout
    assert [(row["rank_a"], row["rank_b"], row["transport"])
            for row in csv.DictReader(text.splitlines())] == [("0", "2", "shm")]


def test_the_web_page_shows_the_stored_map(tmp_path):
    if not (shutil.which("node") and shutil.which(os.environ.get("CHROMIUM", "chromium"))
            and (ROOT / "tests/web/node_modules/playwright-core").exists()):
        pytest.skip("needs node, chromium and 'make setup check'")
    OPENMPI.run_on_hosts(2, 2, "sh", "-c", f'{FORCE_TCP}; exec "$@"', "sh", OPENMPI.collscope,
                         "run", "--connectivity=init", "-o", tmp_path / "T",
                         OPENMPI.program("steps"), 1)
    collscope("report", tmp_path / "T", "-o", tmp_path / "run.html")
    shown = json.loads(run("node", ROOT / "tests/web/links.js", tmp_path / "run.html").stdout)
    assert shown["grid"] == [["0 h1", "shm", "tcp"], ["1 h2", "tcp", "tcp*"]]
    assert shown["links"][1][:4] == ["h1", "h2", "tcp", "observed"]
    assert ["inside h2" in text for text in shown["odd"]] == [True]


def test_one_rank_and_wrong_usage():
    assert query("connectivity")["transport"] == [["self"]]
    assert "--peers: '0'" in collscope("connectivity", "--peers", 0, status=2).stderr


def test_the_probe_survives_faults(mpi):
    ranks = 3 if mpi is OPENMPI else 2  # MPICH's waiting ranks never yield their core
    result = mpi.run(ranks, mpi.build / "tests/unit/links_probe", env={"CMOCKA_TEST_ABORT": 1})
    assert result.stderr.count("PASSED") == ranks


TRANSPORTS = pytest.mark.parametrize("btl, per_host",
                                     [("self,sm,tcp", 2), ("self,tcp", 2), ("self,sm,tcp", 1)])


def compare_with_open_mpis_table(version, mpirun, btl, per_host, *wrapper):
    names = ",".join(f"h{i}:{per_host}" for i in (1, 2, 3))
    text = run(HOSTS, 3, "sh", "-c", 'exec "$0" --prtemca plm_ssh_agent "$HOSTS_SHELL" "$@"',
               mpirun, "--bind-to", "none", "-H", names, "-n", 3 * per_host,
               "--mca", "btl", btl, "--mca", "ompi_display_comm", "mpi_init",
               *wrapper, OPENMPI.collscope, "connectivity", "--json").stdout
    theirs, brace, rest = text.partition("{")
    ours = json.loads(brace + rest)
    assert ours["library"].startswith(f"Open MPI v{version}")
    assert ours["hosts"] == re.findall(r"^Host \d+ \[(.*)\]", theirs, re.M)
    rows = re.findall(r"^ +\d+ : (.*)", theirs.replace("sm", "shm"), re.M)
    assert ours["transport"] == [row.split() for row in rows]


@TRANSPORTS
def test_open_mpi_5_shows_the_same_table(btl, per_host):
    """Open MPI 5 keeps the binary interface of 4, so our build runs on its library."""
    prefix = os.environ.get("OPENMPI5")
    if not prefix:
        pytest.skip("OPENMPI5 does not name the prefix of an Open MPI 5")
    compare_with_open_mpis_table(5, f"{prefix}/bin/mpirun", btl, per_host,
                                 "env", f"LD_PRELOAD={prefix}/lib/libmpi.so")


@TRANSPORTS
def test_open_mpi_6_shows_the_same_table(btl, per_host):
    if "Open MPI v6" not in collscope("--version").stdout:
        pytest.skip("needs a build for Open MPI 6")
    # Debian's package confines TCP to the loopback interface.
    compare_with_open_mpis_table(6, "mpiexec.openmpi", btl, per_host,
                                 "env", "OMPI_MCA_btl_tcp_if_include=10.77.0.0/24")
