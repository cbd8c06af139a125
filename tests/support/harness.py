"""Runs collscope and the test programs under either MPI."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
SHARED = ROOT.parent / "shared"

# Tests start more ranks than there are cores, often as root.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",  # probing for fabrics takes most of a short job's time
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def start(*command, env=None, **options):
    """Starts a command in a process group of its own, with its output captured."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "text": True, "errors": "replace", **options}
    variables = {**os.environ, **ENVIRONMENT, **{k: str(v) for k, v in (env or {}).items()}}
    return subprocess.Popen([str(word) for word in command], start_new_session=True,
                            env=variables, **options)


def run(*command, status=0, timeout=120, **options):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    with start(*command, **options) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            pytest.fail(f"hung: {process.args}\n{process.communicate(timeout=20)}")
    if process.returncode == 77 and str(command[0]).startswith(str(ROOT / "tests/testbed")):
        pytest.skip(f"this machine cannot run {Path(command[0]).name}")
    assert status in (None, process.returncode), \
        f"{process.args} gave {process.returncode}\n{(out or '')[-3000:]}\n{(err or '')[-3000:]}"
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def message(done):
    """The one thing that collscope said; a launcher may add its own lines."""
    [line] = [line for line in done.stderr.splitlines() if "collscope:" in line or "OTF2]" in line]
    return line


def shared(relative):
    """A sample that another tool wrote. Skips the test where the samples are absent."""
    if not (SHARED / relative).exists():
        pytest.skip(f"no sample {relative}")
    return SHARED / relative


class Mpi:
    """One MPI library with our build for it."""

    def __init__(self, name, build, mpiexec=None):
        self.name, self.build = name, build
        self.mpiexec = mpiexec or f"mpiexec.{name}"
        self.collscope = build / "bin/collscope"
        self.library = build / "lib/libcollscope.so"

    def program(self, name):
        return self.build / "tests/programs" / name

    def launcher(self, ranks):
        return [self.mpiexec, "-n", ranks]

    def run(self, ranks, *command, **options):
        return run(*self.launcher(ranks), *command, **options)

    def run_on_hosts(self, hosts, per_host, *command, **options):
        """Runs on simulated hosts h1, h2, ..., whose clocks are 1000 s apart."""
        names = ",".join(f"h{i + 1}:{per_host}" for i in range(hosts))
        placing = {
            "openmpi": f"--bind-to none --mca plm_rsh_agent $HOSTS_SHELL -H {names}",
            "mpich": f"-launcher ssh -launcher-exec $HOSTS_SHELL -hosts {names} "
                     f"-genv LD_PRELOAD {self.build}/tests/testbed/skip_flush.so",
        }[self.name]
        script = f'exec {self.mpiexec} {placing} -n {hosts * per_host} "$@"'
        return run(ROOT / "tests/testbed/hosts.sh", hosts, "sh", "-c", script, "sh", *command,
                   **options)


def only_mpi(mpiexec):
    """The MPI that BUILD is for. Every one but Open MPI is taken to derive from MPICH."""
    version = run(BUILD / "bin/collscope", "--version").stdout
    return Mpi("openmpi" if "Open MPI" in version else "mpich", BUILD, mpiexec)


OPENMPI = Mpi("openmpi", BUILD)
MPICH = Mpi("mpich", BUILD / "mpich")
# `make check-quick` has one MPI of any kind, whose launcher is ONLY_MPIEXEC. Its tests therefore
# name neither of the two above, but use the fixture `mpi`, or ANY_MPI where one is enough.
ONLY_MPIEXEC = os.environ.get("ONLY_MPIEXEC")
EACH_MPI = [only_mpi(ONLY_MPIEXEC)] if ONLY_MPIEXEC else [OPENMPI, MPICH]
ANY_MPI = EACH_MPI[0]
needs_open_mpi = pytest.mark.skipif(ANY_MPI.name != "openmpi", reason="needs Open MPI")


def collscope(*words, **options):
    """Runs the command without a launcher."""
    return run(ANY_MPI.collscope, *words, **options)


def query(*words, **options):
    """A command's JSON."""
    return json.loads(collscope(*words, "--json", **options).stdout)


def generate(folder, shape, ranks, calls):
    """Writes the archive of an imaginary run. bench/generate.c lists the shapes."""
    run(BUILD / "bench/generate", folder, shape, ranks, calls)
    return folder
