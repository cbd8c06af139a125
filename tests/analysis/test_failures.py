"""A full disk, or a failure on one rank, ends all ranks with one message and leaves no output.
SWEEP=100 lets memory run out at a hundred times as many moments."""
import os
import random
import re
import shutil

import pytest

from support.guests import on_rank
from support.harness import BUILD, OPENMPI, ROOT, collscope, message, run
from support.journals import host_files
from support.steps import contents

DISK = ROOT / "tests/testbed/disk.sh"
MEMORY = BUILD / "tests/testbed/memory_faults.so"
WIDTH = int(os.environ.get("SWEEP", 1))

# A and B are chunks, J has only journals, and DATA is a data set. O is the folder for outputs.
COMMANDS = {"analyze": "analyze A", "merge": "merge A B -o O/new", "import": "import DATA -o O/new",
            "chrome": "export A -o O/new", "report": "report A -o O/new",
            "profiler": "export A --format collective-profiler -o O/new",
            "plot": "plot A world:alltoallv:0-3 -o O", "recover": "recover J",
            "recover-apart": "recover J -o O/new"}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, option in ("A", "--calls=0-199"), ("B", "--calls=200-"), ("J", "--no-messages"):
        OPENMPI.run(2, OPENMPI.collscope, "run", option, "-o", folder / name,
                    OPENMPI.program("chunked"), 300)
    collscope("export", folder / "A", "--format", "collective-profiler", "-o", folder / "DATA")
    shutil.rmtree(folder / "A/traces.index")
    (folder / "O").mkdir()
    return folder


@pytest.fixture
def place(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "place")


def made_in(place, originals):
    """What is new, but for locks, a whole index and whole pictures."""
    new = {path.relative_to(place) for path in place.rglob("*")} - \
        {path.relative_to(originals) for path in originals.rglob("*")}
    indexed = (place / "A/traces.index/head").exists()
    return [path for path in new if not (
        path.suffix in (".lock", ".index")
        or indexed and path.parent.suffix == ".index" and path.suffix != ".part"
        or path.suffix == ".png" and (place / path).read_bytes()[-8:-4] == b"IEND")]


def command(name):
    return [OPENMPI.collscope, *COMMANDS[name].split()]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk(place, originals, name):
    """The disk has room for the first of the files."""
    disk = {"analyze": place / "A/traces.index", "recover": place / "J"}.get(name, place / "O")
    disk.mkdir(exist_ok=True)
    size, prepare = "12k", "true"
    if name == "recover":
        used = sum(-(-len(data) // 4096) * 4 for data in contents(disk).values())
        size, prepare = f"{used + 12}k", f"cp -r --sparse=never '{originals}/J' ."
    done = run(DISK, size, disk, "sh", "-c", f'{prepare}; exec "$@"', "sh", *OPENMPI.launcher(2),
               *command(name), cwd=place, status=1)
    assert re.search("No space left|the disk may be full|KiB are free", message(done))
    assert not done.stdout and not made_in(place, originals)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "import"])
def test_a_file_that_the_last_rank_cannot_read(place, originals, name):
    spoilt = str(host_files(place / "J")[0].relative_to(place)) if "recover" in name \
        else "A/traces/1.evt"
    (place / spoilt).unlink()
    (place / spoilt).symlink_to((place / spoilt).name)  # a loop, which stops even root
    done = OPENMPI.run(2, *command(name), cwd=place, status=1)
    assert spoilt in message(done)
    assert not done.stdout and not made_in(place, originals)


def starve(place, originals, name, moment, launcher=(), rank=None):
    """Whether the command failed, with memory that ran out at that request."""
    shutil.rmtree(place)
    shutil.copytree(originals, place)
    faulty = ["env", f"LD_PRELOAD={MEMORY}", f"MEMORY_FAULT={moment}"]
    done = run(*launcher, *on_rank(rank, *faulty), *command(name), cwd=place, status=None,
               timeout=60)
    if done.returncode == 0:
        return False
    done.stderr = done.stderr.replace("collscope: recovered", "")
    assert done.returncode == 1, (moment, done)
    assert re.search("(out of|allocate|given) memory|memory is out", message(done)), (moment, done)
    # It may have been the report on a whole output that failed.
    whole = [trace for trace in (place / "O/new", place / "J") if (trace / "traces.otf2").exists()]
    for trace in whole:
        collscope("check", trace)
    assert whole or not made_in(place, originals), (moment, done)
    return True


@pytest.mark.parametrize("name", COMMANDS)
def test_memory_runs_out(place, originals, name):
    draw, moment = random.Random(name), 1
    while starve(place, originals, name, moment):
        moment += 1 + int(moment * draw.uniform(1, 2) / WIDTH)
    assert moment > 10


@pytest.mark.parametrize("name, rank", [("analyze", 1), ("analyze", None), ("merge", 1),
                                        ("chrome", 1), ("plot", 1), ("recover-apart", 0)])
def test_memory_runs_out_under_a_launcher(place, originals, name, rank):
    draw = random.Random(name)
    moments = [draw.randrange(60, 150) for _ in range(WIDTH)] + \
        [draw.randrange(10, 1000) for _ in range(WIDTH - 1)]
    assert any([starve(place, originals, name, moment, OPENMPI.launcher(2), rank)
                for moment in moments])
