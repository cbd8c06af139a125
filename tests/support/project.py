"""What the tests of the build, the installation and the manual share."""
import re

from support.harness import BUILD, ROOT, collscope, run

VERSION = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]

# What doc/demo.c sends through MPI_Alltoallv on four ranks.
DEMO_BYTES = sum(4 * 8 * (60000 + step) * (16 + 3) for step in range(60))

# Without what the make that started the tests would hand down.
FRESH = ["env", *(f"--unset={name}" for name in (
    "MAKEFLAGS", "MAKELEVEL", "BUILD", "PREFIX", "DESTDIR", "MPICC", "CC", "CFLAGS", "LDFLAGS",
    "OMPI_CC", "MPICH_CC", "WITHOUT"))]


def make(folder, *words, **options):
    return run(*FRESH, "make", "-s", "-C", folder, *words, timeout=1800, **options)


def keeping(build=BUILD):
    """Arguments with which make uses a build that is under test, and leaves it as it is."""
    return ["-o", "all", "-o", f"{build}/obj/flags", f"BUILD={build}"]


def commands():
    lines = collscope("--help").stdout.splitlines()
    return [line.split()[0] for line in lines if line.startswith("  ")]
