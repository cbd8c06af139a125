"""Builds from the tarball and from a clone, installs, and uses what was installed.

`make check` makes one quick build. `make check-install` makes them all, and one more for each
path in OTHER_MPICC.
"""
import json
import os
import pwd
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from support.harness import BUILD, MPICH, OPENMPI, ROOT, run
from support.project import DEMO_BYTES, FRESH, VERSION, keeping, make

EVERY_BUILD = pytest.mark.skipif(not os.environ.get("EVERY_BUILD"),
                                 reason="slow: 'make check-install' runs it")
JOBS = f"-j{len(os.sched_getaffinity(0))}"


@pytest.fixture
def public():
    """A folder that every user can enter, unlike tmp_path."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder).resolve()


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if ".git" not in path.parts}


def tarball(tree, folder):
    return Path(make(tree, "dist", f"BUILD={folder}").stdout.splitlines()[-1])


def unpacked(folder):
    run("tar", "-xzf", tarball(ROOT, folder), "-C", folder)
    return folder / f"collscope-{VERSION}"


def cloned(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    run("git", "clone", "-q", ROOT.as_uri(), folder / "clone")
    return folder / "clone"


def install_and_move(source, folder, *settings, env=None):
    """Leaves only a moved tree, and a link to its command. Gives the tree."""
    make(source, JOBS, *settings, env=env)
    built = stamps(source)
    make(source, "install", f"DESTDIR={folder}/sta ge", "PREFIX=/opt/x", env=env, umask=0o077)
    assert stamps(source) == built, "installing must only read the source and the build"
    shutil.move(folder / "sta ge/opt/x", folder / "moved")
    shutil.copy(source / "doc/demo.c", folder)
    shutil.rmtree(source)
    (folder / "collscope").symlink_to("moved/bin/collscope")
    return folder / "moved"


def profile_the_demo(folder, mpicc, compiler):
    """Captures and analyzes without privileges. Gives a function that runs more commands so."""
    home = folder / "home"
    home.mkdir()
    user = {}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(home, nobody.pw_uid, nobody.pw_gid)
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    env = {"HOME": home, "TMPDIR": home, "OMPI_CC": compiler, "MPICH_CC": compiler,
           "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}

    def collscope(*words, ranks=0, **options):
        launcher = [mpicc.with_name(re.sub("mpicc(_abi)?", "mpiexec", mpicc.name)), "-n", ranks]
        return run(*(launcher if ranks else []), folder / "collscope", *words, cwd=home, env=env,
                   **user, **options)

    # Some wrappers leave it to the user to find the library. collscope must need no such help.
    run(mpicc, "-g", folder / "demo.c", "-o", "demo", f"-Wl,-rpath,{mpicc.parent.parent}/lib",
        cwd=home, env=env, **user)
    collscope("run", "-o", "T", "./demo", ranks=4)
    summary = json.loads(collscope("analyze", "T", "--json", ranks=2).stdout)
    assert summary["complete"] and summary["ranks"] == 4
    assert summary["operations"]["alltoallv"]["bytes"] == DEMO_BYTES
    assert collscope("check", "T").stdout.startswith("OK")
    return collscope


def compiled_by_clang(tree):
    return {"clang" in run("readelf", "-p", ".comment", tree / name).stdout
            for name in ("bin/collscope", "lib/libcollscope.so", "lib/collscope/core.so")}


def bare_system(folder):
    """The environment of a system whose pkg-config knows nothing, whose optional headers are
    unusable, and whose OTF2 is in a folder of its own that only otf2-config knows."""
    for header in ("cairo.h", "microhttpd.h", "elfutils/libdwfl.h"):
        (folder / "include" / header).parent.mkdir(parents=True, exist_ok=True)
        (folder / "include" / header).write_text("#error not installed\n")

    def otf2(option):
        return run("pkg-config", option, "otf2").stdout.strip()

    script = folder / "otf2-config"
    script.write_text(f"""#!/bin/sh
case $1 in
--cppflags) echo {otf2("--cflags")} ;;
--ldflags) echo -L{folder}/lib {otf2("--libs-only-L")} ;;
--libs) echo {otf2("--libs-only-l")} ;;
esac
""")
    script.chmod(0o755)
    return {"PKG_CONFIG_LIBDIR": folder, "PKG_CONFIG_PATH": "", "CPPFLAGS": f"-I{folder}/include",
            "PATH": f"{folder}:{os.environ['PATH']}"}


def test_the_tarball_with_clang_and_no_optional_library(public):
    if not shutil.which("clang"):
        pytest.skip("needs clang")
    mpicc = Path(shutil.which("mpicc.openmpi"))
    tree = install_and_move(unpacked(public), public, f"MPICC={mpicc}", "CC=clang", "CFLAGS=-O0",
                            "LDFLAGS=-Wl,-rpath,'$$ORIGIN/mark'", env=bare_system(public / "bare"))
    assert compiled_by_clang(tree) == {True}
    for name in ("bin/collscope", "lib/collscope/core.so"):
        headers = run("readelf", "-dS", tree / name).stdout
        assert f"$ORIGIN/mark:{public}/bare/lib" in headers and ".debug_info" not in headers
        assert not re.search("libdw|cairo|microhttpd", headers)
    collscope = profile_the_demo(public, mpicc, "clang")
    assert "demo+0x" in collscope("sites", "T").stdout
    assert "libcairo2-dev" in collscope("plot", "T", "-o", "P", status=1).stderr
    assert "libmicrohttpd-dev" in collscope("serve", "T", status=1).stderr
    collscope("report", "T", "-o", "T.html")


@EVERY_BUILD
@pytest.mark.parametrize("fetch, compiler, mpicc", [
    (cloned, "gcc", "mpicc.openmpi"), (unpacked, "clang", "mpicc.mpich"),
    *((unpacked, "gcc", path) for path in os.environ.get("OTHER_MPICC", "").split())])
def test_a_full_build(public, fetch, compiler, mpicc):
    mpicc = Path(shutil.which(mpicc))
    tree = install_and_move(fetch(public), public, f"MPICC={mpicc}", f"CC={compiler}")
    assert compiled_by_clang(tree) == {compiler == "clang"}
    collscope = profile_the_demo(public, mpicc, compiler)
    assert "exchange (demo.c:" in collscope("sites", "T").stdout
    collscope("plot", "T", "world:alltoallv:7", "-o", "P")
    assert (public / "home/P/world-alltoallv-7.png").read_bytes().startswith(b"\x89PNG")


def test_the_tarball_needs_no_git(tmp_path):
    source = unpacked(tmp_path)
    assert {path.name for path in source.glob("[!.]*")} == {
        "Makefile", "README.md", "CHANGELOG.md", "LICENSE",
        "analyzer", "bench", "doc", "formats", "libtrace", "tests"}
    (source / "tests/web/node_modules").mkdir()
    (source / "tests/web/node_modules/other.py").touch()
    with tarfile.open(tarball(ROOT, tmp_path)) as first, \
            tarfile.open(tarball(source, tmp_path / "again")) as second:
        assert first.getnames() == second.getnames()
    lint = make(source, "-n", "lint", "TIDY=").stdout
    assert all(name in lint for name in
               ("analyzer/main.c", "tests/support/harness.py", "testbed/hosts.sh"))


@pytest.mark.parametrize("setting, message", [
    ("MPICC=no-such-mpicc", "no-such-mpicc compiles no MPI 3 program"),
    ("CC=no-such-cc", "set MPICC or CC"),
    ("OTF2_CONFIG=no-such-config", "is no working otf2-config"),
    ("WITHOUT=cairo,libdw", "WITHOUT takes any of"),
    ("CPPFLAGS=-Iold", "OTF2 3 is missing"),
])
def test_a_build_that_cannot_work_says_why_at_once(tmp_path, setting, message):
    (tmp_path / "otf2").mkdir()
    (tmp_path / "otf2/OTF2_GeneralDefinitions.h").write_text("#define OTF2_VERSION_MAJOR 2\n")
    result = make(ROOT, f"BUILD={tmp_path}", setting.replace("old", str(tmp_path)), status=2)
    assert message in result.stderr and not list(tmp_path.rglob("*.o"))


def test_cc_may_be_the_mpi_wrapper(tmp_path):
    make(ROOT, f"BUILD={tmp_path}", "CC=mpicc.mpich", tmp_path / "doc/demo")
    assert "libmpich" in run("readelf", "-d", tmp_path / "doc/demo").stdout


@pytest.mark.parametrize("before", [[], ["p"], ["p", "p/bin", "p/share", "p/share/other"]])
def test_uninstall_leaves_what_was_there_and_nothing_else(tmp_path, before):
    for name in before:
        (tmp_path / name).mkdir()
    for goal in ("install", "install", "uninstall", "uninstall"):
        make(ROOT, *keeping(), goal, "PREFIX=~/p", env={"HOME": tmp_path})
        assert (tmp_path / "p/bin/collscope").exists() == (goal == "install")
    assert listing(tmp_path) == before


def test_builds_for_two_mpis_live_side_by_side_as_modules(tmp_path):
    if not shutil.which("modulecmd"):
        pytest.skip("needs environment-modules")
    modules = tmp_path / "modules/collscope"
    modules.mkdir(parents=True)
    for mpi in (OPENMPI, MPICH):
        make(ROOT, *keeping(mpi.build), "install", f"PREFIX={tmp_path}/first")
        shutil.move(tmp_path / "first", tmp_path / mpi.name)
        (modules / mpi.name).symlink_to(f"../../{mpi.name}/share/collscope/modulefile")
    script = """
        module() { eval "$(modulecmd sh "$@")"; }
        before=$PATH
        module load collscope/openmpi
        mpiexec.openmpi -n 2 collscope run -o T "$1"
        module switch collscope/openmpi collscope/mpich
        mpiexec.mpich -n 2 collscope run -o U "$2"
        collscope check T && collscope check U && command -v collscope && man -w collscope
        module unload collscope
        test "$PATH" = "$before"
    """
    lines = run(*FRESH, "sh", "-ec", script, "sh", BUILD / "doc/demo", MPICH.build / "doc/demo",
                cwd=tmp_path, env={"MODULEPATH": modules.parent}).stdout.splitlines()
    assert lines == ["OK: 2 ranks, 120 collectives."] * 2 + [
        f"{tmp_path}/mpich/bin/collscope", f"{tmp_path}/mpich/share/man/man1/collscope.1"]


def test_the_spack_recipe_is_for_this_version():
    recipe = (ROOT / "doc/packaging/spack_repo/collscope/packages/collscope/package.py").read_text()
    assert f'version("{VERSION}")' in recipe and f"/collscope-{VERSION}.tar.gz" in recipe
