"""Every file of a trace is deleted, cut and changed: the answer is right, or an error says why not.
SWEEP=100 tries a hundred times as many places."""
import os
import random
import shutil

import pytest

from support.forge import random_run
from support.harness import collscope, message, query
from support.steps import Steps

WIDTH = int(os.environ.get("SWEEP", 1))


def damages(path, draw):
    """Damages the file in one way after another, and mends it at the end."""
    whole = path.read_bytes()
    # A journal is mostly unused zeros.
    used = [place for place, byte in enumerate(whole) if byte] or [0]
    path.unlink()
    yield "deleted"
    for size in [draw.choice(used) for _ in range(WIDTH)] if whole else []:
        path.write_bytes(whole[:size])
        yield f"cut to {size}"
    for turn in range(3 * WIDTH if whole else 0):
        place = draw.choice(used) if turn % 3 else draw.randrange(min(len(whole), 80))
        byte = whole[place] ^ 1 << draw.randrange(8)
        path.write_bytes(whole[:place] + bytes([byte]) + whole[place + 1:])
        yield f"byte {place} set to {byte}"
    path.write_bytes(whole)


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


class Asker:
    """Commands that read a trace in different ways, and their answers before any damage."""

    def __init__(self, folder):
        self.trace, self.output = random_run(6, 5, 40).write(folder / "T"), folder / "out"
        call = query("calls", self.trace)["calls"][0]["id"]
        self.from_index = [["calls"], ["patterns"], ["timing", "--calls", "0-3"], ["show", call],
                           ["bins", "--edges", "100"], ["export", "-o", self.output],
                           ["report", "-o", self.output]]
        self.all = self.from_index + [["analyze"], ["check"], ["timeline"]]
        self.right = {words[0]: self.ask(words, 0)[1] for words in self.all}

    def ask(self, words, status=None):
        self.output.unlink(missing_ok=True)
        done = collscope(words[0], self.trace, *words[1:], status=status, timeout=60)
        return done, (done.stdout, self.output.exists() and self.output.read_bytes())


def test_an_archive(tmp_path):
    asker, draw = Asker(tmp_path), random.Random(1)
    for path in [path for path in files_in(asker.trace) if path.parent.name != "traces.index"]:
        for damage in damages(path, draw):
            words = draw.choice(asker.all)
            done, answer = asker.ask(words)
            if done.returncode == 0:
                assert answer == asker.right[words[0]], (path, damage, words)
            else:
                assert (done.returncode, answer) == (1, ("", False)), (path, damage, done)
                assert str(asker.trace) in message(done), (path, damage, words)


@pytest.mark.parametrize("name", ["head", "part-*", "build.lock"])
def test_an_index(tmp_path, name):
    asker, draw = Asker(tmp_path), random.Random(2)
    index = asker.trace / "traces.index"
    kept = shutil.move(index, tmp_path / "kept")
    for words in asker.from_index:
        for damage in damages(next(kept.glob(name)), draw):
            shutil.rmtree(index, ignore_errors=True)
            shutil.copytree(kept, index)
            assert asker.ask(words, 0)[1] == asker.right[words[0]], (damage, words)


def story(summary):
    """How each rank ended, where, and how many calls there are."""
    endings = {rank: (end["ending"], end["function"], end["inside"])
               for end in summary["endings"] for rank in end["ranks"]}
    return endings, {comm["id"]: comm["calls"] for comm in summary["communicators"]}


def test_journals(tmp_path):
    """Rank 1 is inside a call, and both journals have filled their window once."""
    steps, draw = Steps(tmp_path, 2, ballast=9000), random.Random(3)
    with steps.stalled(9, 0, 4) as job:
        steps.kill()
        job.communicate()
    files, right = files_in(steps.trace), query("analyze", steps.trace)
    right_endings, right_calls = story(right)
    for path in files:
        for damage in damages(path, draw):
            (steps.trace / "traces.otf2").unlink(missing_ok=True)
            done = collscope("recover", steps.trace, status=None, timeout=60)
            if done.returncode:
                assert done.returncode == 1 and str(path.parent) in message(done), (path, damage)
                continue
            summary = query("analyze", steps.trace)
            if summary == right:
                continue
            endings, calls = story(summary)
            marked = [endings[rank][0] in ("damaged journal", "no journal") for rank in (0, 1)]
            assert any(marked), (path, damage)
            for rank in [rank for rank in (0, 1) if not marked[rank]]:
                assert endings[rank] == right_endings[rank], (path, damage)
                assert calls[f"self{rank}"] == right_calls[f"self{rank}"], (path, damage)
            assert all(calls[comm] <= right_calls[comm] for comm in calls), (path, damage)
