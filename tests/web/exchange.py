"""On 4 ranks: 60 exchanges on a communicator whose name is markup, then a sum and a broadcast.

Rank i sends 100 * i + 10 * j bytes to rank j; in call 7, rank 2 sends 5000 more to rank 1."""
import time

from mpi4py import MPI

comm = MPI.COMM_WORLD.Dup()
comm.Set_name("</script><img src=x>")
me = comm.rank


def size(call, sender, receiver):
    return 100 * sender + 10 * receiver + (5000 if (call, sender, receiver) == (7, 2, 1) else 0)


for call in range(60):
    sends = [size(call, me, peer) for peer in range(4)]
    receives = [size(call, peer, me) for peer in range(4)]
    if (call, me) == (7, 3):
        time.sleep(0.3)
    comm.Alltoallv([bytearray(sum(sends)), sends, MPI.BYTE],
                   [bytearray(sum(receives)), receives, MPI.BYTE])
MPI.COMM_WORLD.Allreduce([bytearray(8), MPI.DOUBLE], [bytearray(8), MPI.DOUBLE])
MPI.COMM_WORLD.Bcast(bytearray(64), root=1)
