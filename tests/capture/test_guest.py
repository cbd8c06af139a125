"""The library takes nothing from the application: no communicator, function, descriptor, signal,
child, stack or disk space. The programs check that themselves, and fail if it does."""
import ctypes
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.guests import STEPS, assert_whole, capture, on_ranks, recorded, said, state
from support.harness import MPICH, OPENMPI, ROOT, query, run
from support.steps import column

TESTBED = ROOT / "tests/testbed"
MANY = 100_000  # enough calls for a journal to grow
BEFORE_DAMAGE = 100  # the calls that guest_files has made by then


def files(mpi, mode, steps, *word):
    return [mpi.program("guest_files"), mode, steps, *word]


def captured(mpi, folder, program, ranks=2, **options):
    return mpi.run(ranks, *capture(mpi, "T"), *program, cwd=folder, **options)


def assert_unharmed(mpi, folder, program):
    """The program finds nothing amiss, and the trace has as many calls as it was told to make."""
    assert_whole(captured(mpi, folder, program), folder / "T", calls=program[2])


def assert_prints_as_bare(mpi, folder, program):
    bare, done = mpi.run(2, *program), captured(mpi, folder, program)
    lines = [sorted(re.findall(r"rank \d.*?(?=rank|$)", job.stdout, re.M)) for job in (bare, done)]
    assert lines[0] and lines[1] == lines[0]
    assert recorded(folder / "T") == {0: program[2], 1: program[2]}


# ---- MPI's state

def test_many_nonblocking_duplicates_at_once(tmp_path):
    assert_unharmed(OPENMPI, tmp_path, state(OPENMPI, "idups", steps=30))


def test_nothing_is_made_from_the_world_before_finalize(tmp_path):
    """In Open MPI 4.1 that makes a later MPI_Dist_graph_create hang now and then. Each of the two
    ranks does it once, at the end."""
    logger = ["env", f"LD_PRELOAD={OPENMPI.build}/tests/testbed/log_constructors.so"]
    done = OPENMPI.run(2, *logger, *capture(OPENMPI, tmp_path / "T"), *state(OPENMPI, "plain"))
    assert done.stderr.count("made from the world") == 2


@pytest.mark.parametrize("who", ["all", "last"])
def test_every_communicator_is_the_applications_to_the_end(tmp_path, who):
    """MPICH has about 2,000."""
    assert_prints_as_bare(MPICH, tmp_path, state(MPICH, "all-communicators", who))


def test_attribute_callbacks_and_error_handlers_are_left_alone(tmp_path, mpi):
    assert_unharmed(mpi, tmp_path, state(mpi, "callbacks"))


def test_a_pending_wildcard_receive_gets_nothing(tmp_path, mpi):
    assert_unharmed(mpi, tmp_path, state(mpi, "wildcard"))


# ---- The end of the job

@pytest.mark.parametrize("way", ["return", "_exit"])
def test_a_rank_that_leaves_without_finalize_ends_the_job_as_bare(tmp_path, mpi, way):
    program = state(mpi, "leave", way)
    bare = mpi.run(2, *program, status=None).returncode
    done = captured(mpi, tmp_path, program, status=None)
    # Bare too, Hydra's status depends on whether it kills the other rank in time.
    assert done.returncode in ({0, 1, 9} if mpi is MPICH else {bare})
    assert query("analyze", tmp_path / "T")["calls"] == STEPS
    assert column(tmp_path / "T", "ending")[1] == "cut off"


def test_a_rank_that_leaves_without_finalize_under_srun(tmp_path):
    srun = ["srun", "--mpi=pmix", "-N1", "-n2"]
    program = state(OPENMPI, "leave", "return")
    script = "".join(shlex.join(map(str, [*srun, *tool, *program])) + "; echo $?; "
                     for tool in ([], capture(OPENMPI, "T")))
    done = run(TESTBED / "slurm.sh", "sh", "-c", script, cwd=tmp_path)
    assert done.stdout.split() == ["0", "0"], done.stderr
    assert len(said(done, "collscope recover")) == 1
    assert recorded(tmp_path / "T") == {0: STEPS, 1: STEPS}
    assert column(tmp_path / "T", "ending") == ["finished", "cut off"]


def test_a_rank_that_is_late_for_finalize_is_waited_for(tmp_path):
    def late(mpi):
        (tmp_path / mpi.name).mkdir()
        assert_unharmed(mpi, tmp_path / mpi.name, state(mpi, "late", 5))

    with ThreadPoolExecutor() as both:
        list(both.map(late, [OPENMPI, MPICH]))


def test_signal_handlers_run_while_a_rank_waits_in_finalize(tmp_path, mpi):
    assert_unharmed(mpi, tmp_path, state(mpi, "handler-in-finalize"))


# ---- The process

@pytest.mark.parametrize("library", ["ZLIB", "INSIDE_ZLIB", "OTF2", "HWLOC", "LIBC"])
def test_functions_named_like_those_of_our_libraries_are_not_called(tmp_path, library):
    """Many different calls make the archive's definitions large enough to be compressed."""
    compiler = ["mpicc.openmpi", "-D_GNU_SOURCE"]
    run(*compiler, f"-D{library}", "-fPIC", "-shared", TESTBED / "sources/own_names.c", "-o",
        tmp_path / "libown.so")
    run(*compiler, ROOT / "tests/programs/growing.c", "-Wl,--no-as-needed", tmp_path / "libown.so",
        "-o", tmp_path / "app")
    assert_whole(captured(OPENMPI, tmp_path, [tmp_path / "app", 500]), tmp_path / "T", 500)
    assert all(column(tmp_path / "T", "cpus"))


@pytest.mark.parametrize("role", ["parent", "subreaper"])
def test_the_application_sees_no_child(tmp_path, mpi, role):
    assert_unharmed(mpi, tmp_path, state(mpi, "no-children", role))
    assert [site["function"] for site in query("sites", tmp_path / "T")["sites"]] == ["sum_ones"]


def test_floating_point_traps_do_not_fire(tmp_path):
    """MPICH itself makes them fire."""
    assert_unharmed(OPENMPI, tmp_path, state(OPENMPI, "traps"))


def test_the_rounding_mode_and_the_exception_flags_stay(tmp_path, mpi):
    assert_prints_as_bare(mpi, tmp_path, state(mpi, "rounding", steps=MANY))


@pytest.mark.parametrize("words, steps", [("small-thread", MANY), ("fiber", MANY),
                                          ("all-on-a-thread 64", STEPS)])
def test_a_small_stack(tmp_path, words, steps):
    """MPICH itself needs more than these."""
    assert_unharmed(OPENMPI, tmp_path, state(OPENMPI, *words.split(), steps=steps))


def export_topology(path):
    hwloc, topology = ctypes.CDLL("libhwloc.so.15"), ctypes.c_void_p()
    assert hwloc.hwloc_topology_init(ctypes.byref(topology)) == 0
    assert hwloc.hwloc_topology_load(topology) == 0
    assert hwloc.hwloc_topology_export_xml(topology, bytes(path), ctypes.c_ulong(0)) == 0
    hwloc.hwloc_topology_destroy(topology)


@pytest.mark.parametrize("variable", ["HWLOC_XMLFILE=host.xml", "HWLOC_SYNTHETIC=core:64 pu:1"])
def test_the_applications_hwloc_variables_do_not_hide_the_binding(tmp_path, variable):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("one CPU cannot tell bound from unbound")
    export_topology(tmp_path / "host.xml")
    binding = [word for rank in (0, 1) for word in on_ranks([rank], "taskset", "-c", cpus[rank])]
    OPENMPI.run(2, *binding, "env", variable, *capture(OPENMPI, "T"), *state(OPENMPI, "plain"),
                cwd=tmp_path)
    assert column(tmp_path / "T", "cpus") == [str(cpu) for cpu in cpus]
    assert query("hosts", tmp_path / "T")["unbound_ranks"] == []


# ---- Descriptors

def our_descriptors(folder, rank):
    lines = (folder / f"descriptors.{rank}").read_text().splitlines()
    return [int(line.split()[0]) for line in lines if f"{folder}/T" in line]


@pytest.mark.parametrize("way", ["close", "reopen", "dup2"])
def test_the_application_takes_our_descriptor(tmp_path, mpi, way):
    assert_unharmed(mpi, tmp_path, files(mpi, "take-descriptors", MANY, way))


@pytest.mark.parametrize("spare", [1, 2, 3, 4])
def test_few_descriptors_are_left_for_finalize(tmp_path, spare):
    captured(MPICH, tmp_path, files(MPICH, "few-descriptors", STEPS, spare))
    assert recorded(tmp_path / "T") == {0: STEPS, 1: STEPS}


def test_the_application_takes_the_unwinders_pipe(tmp_path):
    done = OPENMPI.run(2, *capture(OPENMPI, "T", "--stack", 3),
                       *files(OPENMPI, "take-pipe", 1000), cwd=tmp_path)
    assert_whole(done, tmp_path / "T", 1000)


@pytest.mark.parametrize("mode, steps", [("many-threads", 256), ("without-streams", STEPS)])
def test_a_process_holds_one_descriptor_of_ours_above_the_standard_ones(tmp_path, mpi, mode, steps):
    assert_unharmed(mpi, tmp_path, files(mpi, mode, steps))
    for rank in 0, 1:
        [descriptor] = our_descriptors(tmp_path, rank)
        assert descriptor > 2


# ---- Faults in the mapping, and disk space

@pytest.mark.parametrize("sigbus", ["nothing", "before", "after", "default", "blocked"])
def test_a_truncated_journal_only_stops_recording(tmp_path, mpi, sigbus):
    done = captured(mpi, tmp_path, files(mpi, "truncated", MANY, sigbus))
    assert len(said(done, "stops recording")) == 2


@pytest.mark.parametrize("cause", ["fault", "sent"])
def test_the_applications_own_sigbus_kills_it_as_bare(tmp_path, mpi, cause):
    program = files(mpi, "own-bus-error", STEPS, cause)
    bare = mpi.run(1, *program, cwd=tmp_path, status=None)
    assert bare.returncode and "harmed" not in bare.stderr
    assert not said(captured(mpi, tmp_path, program, ranks=1, status=bare.returncode))
    assert recorded(tmp_path / "T") == {0: STEPS}


def test_a_copy_on_write_disk_that_fills_up_only_stops_recording(tmp_path):
    (tmp_path / "disk").mkdir()
    done = run(TESTBED / "btrfs.sh", "64M", tmp_path / "disk", "sh", "-c", '"$@" && cp -r T ..',
               "sh", *OPENMPI.launcher(2), *capture(OPENMPI, "T"),
               *files(OPENMPI, "disk-filled", 10 * MANY))
    assert len(said(done, "stops recording")) == 2
    calls = recorded(tmp_path / "T")
    assert calls[0] >= BEFORE_DAMAGE and calls[1] >= BEFORE_DAMAGE - 1  # it may be in the last
    assert not query("analyze", tmp_path / "T")["complete"]


def on_a_small_disk(folder, size, steps, moment):
    return run(TESTBED / "disk.sh", size, folder, "env", "-C", folder, *OPENMPI.launcher(1),
               *capture(OPENMPI, "T"), *files(OPENMPI, "results", steps, moment))


@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_journal_leaves_room_for_the_applications_results(tmp_path, moment):
    done = on_a_small_disk(tmp_path, "20m", 40 * MANY, moment)
    assert len(said(done, "stops recording")) == len(said(done, "collscope recover")) == 1
    summary = query("analyze", tmp_path / "T")
    assert MANY < summary["calls"] < 40 * MANY and not summary["complete"]


def test_the_archive_leaves_room_for_results_written_after_finalize(tmp_path):
    """The archive would fit beside the journal, but then the results would not."""
    steps = 250_000
    done = on_a_small_disk(tmp_path, "12m", steps, "after")
    assert len(said(done)) == len(said(done, "collscope recover")) == 1
    assert os.listdir(tmp_path / "T") == ["traces.journal"]
    assert recorded(tmp_path / "T") == {0: steps}
