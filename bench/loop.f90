! loop_f alltoallv CALLS: the first mode of loop.c, through the Fortran binding.
program loop
  use mpi
  implicit none
  integer :: rank, ranks, error, calls, i
  integer, allocatable :: counts(:), displs(:), sent(:), received(:)
  character(32) :: word
  double precision :: start, seconds

  call get_command_argument(2, word)
  read (word, *) calls
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  counts = [(1, i = 1, ranks)]
  displs = [(i, i = 0, ranks - 1)]
  sent = counts
  received = counts
  call MPI_Barrier(MPI_COMM_WORLD, error)
  start = MPI_Wtime()
  do i = 1, calls
    call MPI_Alltoallv(sent, counts, displs, MPI_INTEGER, received, counts, displs, MPI_INTEGER, &
                       MPI_COMM_WORLD, error)
  end do
  seconds = MPI_Wtime() - start
  call MPI_Finalize(error)
  if (rank == 0) print '(a, f0.3, a)', 'loop: ', 1d9 * seconds / calls, ' 0 0'
end program
