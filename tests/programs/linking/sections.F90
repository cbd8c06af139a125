! mpi_f08 on 2 ranks: whole arrays, sections, and with LARGE the large-count forms.
program sections
  use mpi_f08
  implicit none
#ifdef LARGE
  integer, parameter :: counted = MPI_COUNT_KIND, placed = MPI_ADDRESS_KIND
#else
  integer, parameter :: counted = kind(0), placed = kind(0)
#endif
  integer :: rank, i, grid(4, 3), sent(8), got(8)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  grid = reshape([(100 * rank + i, i = 1, 12)], shape(grid))
  call MPI_Bcast(grid(2, :), 3, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call MPI_Bcast(grid(:, 2:3), 8_counted, MPI_INTEGER, 0, MPI_COMM_WORLD)
  if (any(grid(:, 1) /= [100 * rank + 1, 2, 100 * rank + 3, 100 * rank + 4])) error stop 'row'
  sent = rank
  call MPI_Alltoallv(sent, int([1, 3] + rank, counted), int([0, 4], placed), MPI_INTEGER, &
                     got, int([1, 2] + 2 * rank, counted), int([0, 4], placed), MPI_INTEGER, &
                     MPI_COMM_WORLD)
  if (any(got(1::4) /= [0, 1])) error stop 'exchange'
  call MPI_Finalize()
end program
