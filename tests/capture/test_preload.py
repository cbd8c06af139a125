"""The library is harmless where it cannot help, and says when it captured nothing."""
import re

import pytest

from support.harness import MPICH, OPENMPI, collscope, query, run


def capture(mpi, folder, *program, ranks=2, **options):
    return mpi.run(ranks, mpi.collscope, "run", "-o", folder / "T", *program, cwd=folder, **options)


def barriers(trace):
    assert query("check", trace)["complete"]
    return query("analyze", trace)["operations"]["barrier"]["calls"]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def notes(result):
    return [line for line in result.stderr.splitlines() if line.startswith("collscope")]


def test_only_entry_points_are_exported_and_only_libc_is_needed(mpi):
    def symbols(library, which):
        return run("nm", "-D", "--format=just-symbols", which, library).stdout.split()
    exported = symbols(mpi.library, "--defined-only")
    assert {"MPI_Alltoallv", "mpi_alltoallv_", "mpi_barrier_f08_"} <= set(exported)
    assert {name for name in exported if not re.match("MPIX?_|mpix?_", name)} == {
        "dlclose", "__asan_default_options", "sigaction", "signal", "__sysv_signal",
        "sigprocmask", "pthread_sigmask"}
    assert not re.search("libmpi|otf2|open-trace|hwloc", run("ldd", mpi.library).stdout)
    core = mpi.build / "lib/collscope/core.so"
    assert symbols(core, "--defined-only") == ["cs_core"]
    assert {name.split("@")[0] for name in symbols(core, "--undefined-only")} & set(exported) <= {
        "sigaction", "pthread_sigmask"}
    isolated = mpi.build / "lib/collscope/isolated.so"
    assert symbols(isolated, "--defined-only") == ["cs_isolated"]
    assert "libmpi" not in run("ldd", isolated).stdout
    assert not re.search(r"NEEDED.*(otf2|open-trace|hwloc|libz)", run("readelf", "-d", core).stdout)


@pytest.mark.parametrize("command, status, out", [
    (["/bin/true"], 0, ""), (["bash", "-c", "echo $(/bin/echo a) | cat; exit 3"], 3, "a\n")])
def test_programs_without_mpi_are_left_alone(mpi, command, status, out, tmp_path):
    result = run(*command, status=status, cwd=tmp_path,
                 env={"LD_PRELOAD": mpi.library, "COLLSCOPE_OUTPUT": "T"})
    assert (result.stdout, result.stderr, names(tmp_path)) == (out, "", [])


@pytest.mark.parametrize("habit, count", [("children", 2), ("atexit", 2), ("callback", 3)])
def test_habits(mpi, habit, count, tmp_path):
    assert notes(capture(mpi, tmp_path, mpi.program("habits"), habit)) == []
    assert barriers(tmp_path / "T") == count
    assert names(tmp_path) == ["T"]


def test_first_calls_keep_errno_and_dlerror(mpi, tmp_path):
    program = mpi.program("first_calls")
    result = capture(mpi, tmp_path, program, "state", ranks=1)
    assert result.stdout.startswith("errno kept: 1; /no/such/plugin.so: cannot open")


@pytest.mark.parametrize("options, again, calls, most", [
    (["--ops", "barrier"], [], 0, 1024), (["--checksums"], [], 1, 4096),
    (["--checksums"], ["again"], 2, 4096)],
    ids=["binding", "first", "checksums"])
def test_little_of_a_fibers_stack_is_taken(mpi, options, again, calls, most, tmp_path):
    """Lazy binding is off, as the loader's own use of the stack would hide ours."""
    words, env = [mpi.program("first_calls"), "fiber", *again], {"LD_BIND_NOW": 1}
    bare = int(mpi.run(1, *words, env=env).stdout)
    assert int(capture(mpi, tmp_path, *options, *words, ranks=1, env=env).stdout) < bare + most
    assert query("check", tmp_path / "T")["checksummed_calls"] == calls


def test_a_relative_preload_outlasts_a_change_of_folder(tmp_path):
    script = ("import ctypes, os; os.chdir('/'); ctypes.CDLL('libmpi.so.40', os.RTLD_GLOBAL); "
              "mpi = ctypes.CDLL(None); mpi.MPI_Init(None, None); mpi.MPI_Finalize()")
    OPENMPI.run(1, "env", "LD_PRELOAD=./libcollscope.so", f"COLLSCOPE_OUTPUT={tmp_path}/T",
                "/usr/bin/python3", "-c", script, cwd=OPENMPI.library.parent)
    assert query("analyze", tmp_path / "T")["complete"]


def test_a_script_between_run_and_the_program(mpi, tmp_path):
    result = capture(mpi, tmp_path, "bash", "-c", 'cd /; "$0"; /bin/true; exit 5',
                     mpi.program("habits"), ranks=1, status=5)
    assert notes(result) == []
    assert barriers(tmp_path / "T") == 2


def test_run_in_front_of_the_launcher(mpi, tmp_path):
    result = run(mpi.collscope, "run", "-o", "T", *mpi.launcher(2), mpi.program("habits"),
                 cwd=tmp_path)
    assert notes(result) == []
    assert barriers(tmp_path / "T") == 2


def test_spawned_children_get_their_own_archive(mpi, tmp_path):
    result = run(mpi.collscope, "run", "-o", "T", *mpi.launcher(1), mpi.program("habits"), "spawn",
                 cwd=tmp_path)
    assert query("check", tmp_path / "T")["ok"]
    if "cannot spawn" in result.stdout:
        pytest.skip(f"this {mpi.name} cannot spawn")
    [child] = tmp_path.glob("T-spawned-*")
    for trace, count in (tmp_path / "T", 2), (child, 3):
        assert query("check", trace)["ok"]
        assert query("calls", trace, "--comm", "world")["total"] == count


def test_a_spawned_child_that_is_not_instrumented(tmp_path):
    capture(OPENMPI, tmp_path, OPENMPI.program("habits"), "spawn", ranks=1)
    assert query("calls", tmp_path / "T", "--comm", "world")["total"] == 2
    assert names(tmp_path) == ["T"]


def test_sessions_alone_run_and_are_explained(tmp_path):
    result = capture(MPICH, tmp_path, MPICH.program("habits"), "session")
    assert result.stdout.count("sum 2") == 2
    [note] = notes(result)
    assert "nothing was captured" in note and "sessions" in note


def test_a_session_beside_the_world(tmp_path):
    result = capture(MPICH, tmp_path, MPICH.program("habits"), "session-and-world")
    assert result.stdout.count("sum 2") == 2 and notes(result) == []
    assert barriers(tmp_path / "T") == 1
    assert query("calls", tmp_path / "T", "--op", "allreduce")["total"] == 1


def test_another_tool_after_ours(mpi, tmp_path):
    result = capture(mpi, tmp_path, mpi.program("habits"), "region", ranks=1,
                     env={"LD_PRELOAD": mpi.build / "tests/testbed/other_tool.so"})
    assert result.stdout == "region solver 42\nthe other tool saw 2 barriers\n"
    assert barriers(tmp_path / "T") == 2


@pytest.mark.parametrize("tool, message", [
    ("other_tool.so", "nothing was captured: MPI was started past collscope"),
    ("other_tool_without_init.so", "other_tool_without_init.so defines MPI_Barrier ahead of")])
def test_another_tool_before_ours(mpi, tool, message, tmp_path):
    result = mpi.run(2, "env", f"LD_PRELOAD={mpi.build}/tests/testbed/{tool}:{mpi.library}",
                     "COLLSCOPE_OUTPUT=T", mpi.program("habits"), cwd=tmp_path)
    assert result.stdout.count("the other tool saw 2 barriers") == 2
    [note] = notes(result)
    assert message in note
    assert not (tmp_path / "T").exists() or not query("analyze", tmp_path / "T")["complete"]


@pytest.mark.parametrize("program", ["bindings", "bindings_mpi", "bindings_f08"])
def test_the_build_for_the_other_mpi(mpi, program, tmp_path):
    other = MPICH if mpi is OPENMPI else OPENMPI
    result = mpi.run(3, other.collscope, "run", "-o", "T", mpi.program(program), cwd=tmp_path)
    [note] = notes(result)
    assert "nothing was captured: this collscope was built for" in note
    assert names(tmp_path) == ["result.0", "result.1", "result.2"]


def test_functions_taken_from_the_library_itself(mpi, tmp_path):
    library = re.search(r"libmpi(ch)?\.so\S*", run("ldd", mpi.program("habits")).stdout)[0]
    [note] = notes(capture(mpi, tmp_path, mpi.program("plugin_host"), library, "direct"))
    assert "nothing was captured: MPI was started past collscope" in note


def test_a_program_without_mpi_is_explained(tmp_path):
    [note] = notes(collscope("run", "/bin/true", cwd=tmp_path))
    assert "never called MPI_Init" in note and names(tmp_path) == []


def test_a_static_program_is_explained(tmp_path):
    (tmp_path / "app.c").write_text("int main(void) { return 0; }")
    run("cc", "-static", "app.c", "-o", "app", cwd=tmp_path)
    [note] = notes(collscope("run", "app", env={"PATH": f"/nowhere:{tmp_path}"}))
    assert "app is statically linked" in note


def test_the_program_keeps_its_own_options_and_status():
    result = collscope("run", "sh", "-c", 'echo "$@"; exit 9', "sh", "-o", "--help", "", status=9)
    assert result.stdout == "-o --help \n"


def test_a_missing_program(tmp_path):
    (tmp_path / "app").touch()
    assert "put ./ before it" in collscope("run", "app", status=1, cwd=tmp_path).stderr


@pytest.mark.parametrize("through_run", [True, False])
def test_a_misspelt_variable_gets_one_warning(through_run, tmp_path):
    start = ([OPENMPI.collscope, "run"] if through_run
             else ["env", f"LD_PRELOAD={OPENMPI.library}"])
    [note] = notes(OPENMPI.run(2, *start, OPENMPI.program("habits"),
                               env={"COLLSCOPE_STAK": 3, "COLLSCOPE_OUTPUT": tmp_path / "T"}))
    assert "COLLSCOPE_STAK" in note and "did you mean COLLSCOPE_STACK?" in note
    assert barriers(tmp_path / "T") == 2


@pytest.mark.parametrize("option, value", [
    ("stack", "0"), ("stack", "many"), ("stack", "100000"), ("ops", "alltoalv"), ("calls", "9-3"),
    ("connectivity", "soon")])
def test_bad_values_stop_run_before_the_program(option, value):
    for result in (collscope("run", f"--{option}", value, "echo", "started", status=2),
                   collscope("run", "echo", "started", status=2,
                             env={f"COLLSCOPE_{option.upper()}": value})):
        assert result.stdout == "" and f"--{option}" in result.stderr and value in result.stderr


def test_a_bad_value_under_plain_preloading_spares_the_program(tmp_path):
    [note] = notes(OPENMPI.run(2, "env", f"LD_PRELOAD={OPENMPI.library}", "COLLSCOPE_P2P=maybe",
                               OPENMPI.program("habits"), cwd=tmp_path))
    assert "nothing is captured" in note and "COLLSCOPE_P2P" in note and names(tmp_path) == []
