"""An mpi4py script, with buffers and with pickled objects."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
outgoing = [1 + world.rank + 2 * peer for peer in range(world.size)]
incoming = [1 + peer + 2 * world.rank for peer in range(world.size)]
got = array("d", [0] * sum(incoming))
world.Alltoallv([array("d", [world.rank] * sum(outgoing)), outgoing], [got, incoming])
total = array("d", [sum(got)])
world.Iallreduce(MPI.IN_PLACE, total).Wait()
everything = world.gather((list(got), total[0]))
if world.rank == 0:
    print(everything)
