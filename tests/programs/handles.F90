! A window, a file and a probe on 2 ranks, in the Fortran binding that BINDING_* names.
#ifdef BINDING_f08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program handles
#if defined BINDING_f08
  use mpi_f08
#elif defined BINDING_mpi
  use mpi
#endif
  use iso_c_binding
  implicit none
#ifdef BINDING_mpif
  include 'mpif.h'
#endif
  HANDLE(MPI_Win) :: win
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Group) :: world, peer
  HANDLE(MPI_Request) :: request
  type(c_ptr) :: base
  integer :: me, other(1), e, data(8), got(8)
  integer(MPI_ADDRESS_KIND) :: bytes = 64, place = 0
  integer(MPI_OFFSET_KIND) :: offset
  character(24) :: path = ' fortran.dat'
  logical :: flag

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
  other = 1 - me
  data = 7
  call MPI_Comm_group(MPI_COMM_WORLD, world, e)
  call MPI_Group_incl(world, 1, other, peer, e)
  call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, e)
  call MPI_Win_post(peer, 0, win, e)
  call MPI_Win_start(peer, 0, win, e)
  call MPI_Put(data, 3, MPI_INTEGER, other(1), place, 3, MPI_INTEGER, win, e)
  call MPI_Win_complete(win, e)
  call MPI_Win_wait(win, e)
  call MPI_Win_fence(0, win, e)
  call MPI_Fetch_and_op(data, got, MPI_INTEGER, other(1), place, MPI_NO_OP, win, e)
  call MPI_Win_fence(0, win, e)
  if (got(1) /= 7) stop 1
  call MPI_Win_free(win, e)

  offset = 20 * me
  call MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, e)
  call MPI_File_write_at_all(file, offset, data, 5, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_iread_at(file, offset, got, 2, MPI_INTEGER, request, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  call MPI_File_close(file, e)

  call MPI_Isend(data, 1, MPI_INTEGER, other(1), 0, MPI_COMM_WORLD, request, e)
  flag = .false.
  do while (.not. flag)
    call MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, flag, MPI_STATUS_IGNORE, e)
  end do
  call MPI_Recv(got, 1, MPI_INTEGER, other(1), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  call MPI_Finalize(e)
end program
