"""How the analyzer's processes share the ranks of a trace."""
from itertools import accumulate, pairwise

import pytest

NOBODY = 99


def stretches(ranks):
    return list(pairwise(accumulate((1 + rank % 3 for rank in range(ranks)), initial=0)))


def deal(mpi, processes, ranks, slow=NOBODY, quitter=NOBODY):
    """The stretches that each process took."""
    lines = mpi.run(processes, mpi.build / "tests/tools/work_queue", ranks, slow, quitter).stdout
    taken = [[] for _ in range(processes)]
    for process, first, end in (map(int, line.split()) for line in lines.splitlines()):
        taken[process].append((first, end))
    return taken


@pytest.mark.parametrize("processes, ranks", [(1, 5), (2, 0), (2, 1), (5, 3), (3, 3000)])
def test_each_rank_is_taken_once_and_whole(mpi, processes, ranks):
    assert sorted(sum(deal(mpi, processes, ranks), [])) == stretches(ranks)


@pytest.mark.parametrize("processes, slow", [(2, 0), (2, 1), (4, 2)])
def test_a_slow_process_is_relieved(mpi, processes, slow):
    taken = deal(mpi, processes, 200 * processes, slow)
    assert sorted(sum(taken, [])) == stretches(200 * processes)
    assert len(taken[slow]) < 100


@pytest.mark.parametrize("quitter", range(3))
def test_one_that_fails_leaves_no_earlier_rank_unread(mpi, quitter):
    taken = deal(mpi, 3, 60, (quitter + 1) % 3, quitter)
    (last,), everyone = taken[quitter], sorted(sum(taken, []))
    earlier = [stretch for stretch in stretches(60) if stretch <= last]
    assert everyone[:len(earlier)] == earlier and len(set(everyone)) == len(everyone)
