"""Runs programs/guest_*.c, which check their own state, and holds traces against their calls."""
import os

from support.harness import query

STEPS = 5
ARCHIVE = ["traces", "traces.def", "traces.otf2"]
RANK = "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}"


def state(mpi, mode, *word, steps=STEPS):
    return [mpi.program("guest_state"), mode, steps, *word]


def capture(mpi, trace, *options):
    return [mpi.collscope, "run", "-o", trace, *options]


def on_ranks(ranks, *words):
    """Words that put a wrapper before the command of these ranks only."""
    pattern = "|".join(map(str, ranks))
    return ["sh", "-c", f'case {RANK} in {pattern}) ;; *) shift {len(words)} ;; esac; exec "$@"',
            "sh", *words]


def said(done, words=""):
    """The lines of collscope's that contain the words."""
    return [line for line in done.stderr.splitlines() if "collscope:" in line and words in line]


def recorded(trace):
    """How many collectives each rank has, in a valid trace. It is quick on a large one."""
    assert query("check", trace)["ok"]
    return {row["rank"]: row["calls"] for row in query("timing", trace)["ranks"] if row["calls"]}


def assert_whole(done, trace, calls, ranks=2):
    """The job said nothing, and left nothing but the archive of all its calls."""
    assert not said(done), done.stderr
    assert sorted(os.listdir(trace)) == ARCHIVE, os.listdir(trace)
    assert recorded(trace) == dict.fromkeys(range(ranks), calls), recorded(trace)
    assert query("analyze", trace)["complete"]


def on_rank(rank, *words):
    """Words that put a wrapper before the command of one rank, or of all for None."""
    script = f'[ "{rank}" = None ] || [ "$OMPI_COMM_WORLD_RANK" = {rank} ] || shift {len(words)}'
    return ["sh", "-c", f'{script}; exec "$@"', "sh", *words]
