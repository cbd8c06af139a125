"""However a program reaches MPI, its calls are captured or the trace says what it lacks."""
import functools
import shutil

import pytest

from support.harness import OPENMPI, ROOT, query, run

SOURCES = ROOT / "tests/programs/linking"
PLUGIN = ("-shared", "-fPIC")


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @functools.cache
    def make(compiler, source, *flags):
        made = tmp_path_factory.mktemp("linking") / source.split(".")[0]
        driver, _, behind = compiler.partition(":")
        run(driver, "-D_GNU_SOURCE", "-g", SOURCES / source, *flags, "-o", made,
            env={"OMPI_CC": behind, "MPICH_CC": behind} if behind else None)
        return made
    return make


def fortran_library(mpi):
    return {"openmpi": "-lmpi_mpifh", "mpich": "-lmpichfort"}[mpi.name]


def capture(mpi, folder, *program, ranks=1, options=(), **more):
    result = mpi.run(ranks, mpi.collscope, "run", "-o", "T", *options, *program, cwd=folder, **more)
    return result, [line for line in result.stderr.splitlines() if line.startswith("collscope")]


def with_plugin(mpi, compiled, folder, plugin, *words, **options):
    # Otherwise it has its own copy of Open MPI's handles, which a deeply bound plugin cannot use.
    host = compiled(f"mpicc.{mpi.name}", "host.c", "-fPIC")
    return capture(mpi, folder, host, compiled(f"mpicc.{mpi.name}", *plugin, *PLUGIN), *words,
                   **options)


def barriers(folder):
    summary = query("analyze", folder / "T")
    return summary["operations"]["barrier"]["calls"], summary["complete"]


@pytest.mark.parametrize("words", ["deep", "deep early", "deep lazy close", "handle"])
def test_plugins_that_bind_to_mpi_themselves(mpi, compiled, tmp_path, words):
    flags = ["-Wl,--hash-style=sysv"] if "lazy" in words else ["-Wl,-z,now,-z,relro"]
    _, notes = with_plugin(mpi, compiled, tmp_path, ["plugin.c", *flags], *words.split())
    assert (barriers(tmp_path), notes) == ((3, True), [])


def test_a_deep_plugin_of_a_program_that_opens_mpi_itself(mpi, compiled, tmp_path):
    """MPI is loaded, and the plugin bound to it, before the library can act."""
    (tmp_path / "python.py").write_text(
        "import ctypes, os, sys\n"
        "ctypes.CDLL(sys.argv[2], os.RTLD_GLOBAL)\n"
        "plugin = ctypes.CDLL(sys.argv[1], os.RTLD_DEEPBIND)\n"
        "ctypes.CDLL(None).MPI_Init(None, None)\nplugin.plugin_main()\nplugin.MPI_Finalize()\n")
    plugin = compiled(f"mpicc.{mpi.name}", "plugin.c", "-Wl,-z,now,-z,relro", *PLUGIN)
    _, notes = capture(mpi, tmp_path, "/usr/bin/python3", "python.py", plugin,
                       "libmpi.so.40" if mpi is OPENMPI else "libmpich.so.12")
    assert (barriers(tmp_path), notes) == ((2, True), [])


@pytest.mark.parametrize("spell", ["{}__".format, str.upper, str], ids=["two", "upper", "none"])
def test_other_fortran_spellings(mpi, compiled, tmp_path, spell):
    names = [f"-D{name.upper()}={spell('mpi_' + name)}" for name in ("init", "barrier", "finalize")]
    program = compiled(f"mpicc.{mpi.name}", "spelling.c", *names, fortran_library(mpi))
    _, notes = capture(mpi, tmp_path, program)
    assert (barriers(tmp_path), notes) == ((2, True), [])
    assert {site["function"] for site in query("sites", tmp_path / "T")["sites"]} == {"plugin_main"}


@pytest.mark.parametrize("symbol, words", [
    ("mpi_barrier_", "deep close"), ("mpi_barrier__", "lazy"), ("MPI_Barrier_f", "early")])
def test_calls_that_pass_by_are_declared(compiled, tmp_path, symbol, words):
    plugin = ["spelling.c", f"-DBARRIER={symbol}", fortran_library(OPENMPI)]
    _, [note] = with_plugin(OPENMPI, compiled, tmp_path, plugin, *words.split(), ranks=2)
    assert f"will be incomplete: spelling calls {symbol} in libmpi_mpifh" in note
    assert barriers(tmp_path) == (1, False)


def test_no_alarm_where_no_call_is_missed(mpi, compiled, tmp_path):
    """Under MPICH the calls reach the C binding. Under Open MPI none is made."""
    plugin = ["spelling.c", "-DBARRIER=mpi_barrier__", fortran_library(mpi)]
    words, calls = (["lazy", "unused"], 1) if mpi is OPENMPI else (["deep"], 3)
    _, notes = with_plugin(mpi, compiled, tmp_path, plugin, *words)
    assert (barriers(tmp_path), notes) == ((calls, True), [])


@pytest.mark.parametrize("ops, complete", [("barrier", True), ("barrier,send", False)])
def test_only_calls_that_would_be_recorded_count_as_missed(compiled, tmp_path, ops, complete):
    plugin = ["spelling.c", "-DSEND=mpi_send__", fortran_library(OPENMPI)]
    with_plugin(OPENMPI, compiled, tmp_path, plugin, options=["--ops", ops])
    assert barriers(tmp_path) == (1, complete)


def test_the_applications_own_function_of_a_fortran_name(mpi, compiled, tmp_path):
    result, notes = with_plugin(mpi, compiled, tmp_path, ["own_names.c"], ranks=2)
    assert (result.stdout.count("sum 2.5"), barriers(tmp_path), notes) == (2, (1, True), [])


def test_large_counts_are_offered_only_where_mpi_has_them(mpi, compiled, tmp_path):
    result, notes = with_plugin(mpi, compiled, tmp_path, ["large_counts.c"], ranks=2)
    assert (result.stdout.count("small" if mpi is OPENMPI else "large"), notes) == (2, [])
    assert query("show", tmp_path / "T", "world:alltoallv:0")["send_bytes"] == [[4, 12], [8, 16]]


@pytest.mark.parametrize("flags", [("-pie", "-fPIE", "-Wl,-z,now"), ("-no-pie", "-fno-PIE")])
def test_weak_symbols_stay_null_without_mpi(compiled, flags):
    result = run(compiled("cc", "optional_mpi.c", *flags), env={"LD_PRELOAD": OPENMPI.library})
    assert (result.stdout, result.stderr) == ("MPI: 0 0 0\nworked\n", "")


def test_weak_symbols_in_a_plugin_without_mpi(compiled):
    result = run(OPENMPI.program("plugin_host"), compiled("cc", "optional_mpi.c", *PLUGIN),
                 env={"LD_PRELOAD": OPENMPI.library})
    assert (result.stdout, result.stderr) == ("MPI: 0 0 0\nworked\n", "")


def test_weak_symbols_in_a_constructor_without_mpi(compiled):
    library = compiled("cc", "optional_mpi.c", "-DEARLY", *PLUGIN)
    result = run("/bin/true", env={"LD_PRELOAD": f"{OPENMPI.library}:{library}"})
    assert (result.stdout, result.stderr) == ("", "")


def test_weak_symbols_with_mpi(compiled, tmp_path):
    program = compiled("mpicc.openmpi", "optional_mpi.c", "-Wl,--no-as-needed")
    result, notes = capture(OPENMPI, tmp_path, program)
    assert (result.stdout, notes) == ("MPI: 1 1 1\nworked\n", [])
    assert query("analyze", tmp_path / "T")["complete"]


# MPI libraries leak, and ThreadSanitizer finds faults in them.
SANITIZING = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer, finding", [
    ("address", "heap-buffer-overflow"), ("thread", "data race"),
    ("undefined", "signed integer overflow")])
def test_sanitized_programs_run_and_keep_their_checks(compiled, tmp_path, compiler, sanitizer,
                                                      finding):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    program = compiled(f"mpicc.openmpi:{compiler}", "sanitized.c", f"-fsanitize={sanitizer}")
    result, notes = capture(OPENMPI, tmp_path, program, "fault", env=SANITIZING, status=None)
    assert (result.stdout[:7], barriers(tmp_path), notes) == ("sum 21\n", (2, True), [])
    assert finding in result.stderr
    assert "collscope" not in result.stderr.replace(str(ROOT), "").replace(str(program), "")


@pytest.mark.parametrize("way, flags, script", [
    ("preload", (), 'ASAN_OPTIONS=detect_leaks=0 exec "$@"'),
    ("run", (), 'ASAN_OPTIONS=${ASAN_OPTIONS:-detect_leaks=0} "$@"'),
    ("run", ("-DOWN_DEFAULTS",), '"$@"')], ids=["preload", "default", "own-defaults"])
def test_address_sanitizer_behind_a_script(mpi, compiled, tmp_path, way, flags, script):
    program = compiled(f"mpicc.{mpi.name}:gcc", "sanitized.c", "-fsanitize=address", *flags)
    (tmp_path / "wrap").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "wrap").chmod(0o755)
    start = {"run": [mpi.collscope, "run", "-o", "T"],
             "preload": ["env", f"LD_PRELOAD={mpi.library}", "COLLSCOPE_OUTPUT=T"]}[way]
    result = mpi.run(2, "env", "--unset=ASAN_OPTIONS", *start, "./wrap", program, cwd=tmp_path)
    assert (result.stdout.count("sum 42"), barriers(tmp_path)) == (2, (2, True))


def test_fortran_alltoallw_reads_no_more_than_mpi(mpi, compiled, tmp_path):
    program = compiled(f"mpifort.{mpi.name}", "guarded.F90", "-fsanitize=address", "-w",
                       "-fallow-argument-mismatch")
    _, notes = capture(mpi, tmp_path, program, ranks=4, options=["--checksums"], env=SANITIZING)
    trace = tmp_path / "T"
    assert (query("check", trace)["checksummed_calls"], notes) == (2, [])
    assert [query("show", trace, call["id"])["send_bytes"]
            for call in sorted(query("calls", trace)["calls"], key=lambda c: c["comm"] != "world")
            ] == [[[4 * (1 + i + j) for j in range(4)] for i in range(4)],
                  [[4 * (i + j) * (i * j == 0) for j in range(4)] for i in range(4)]]
