! MPI_Alltoallw on 4 ranks, in place and between groups of 1 and 3. Each array of arguments ends at a
! page that cannot be read, and those that MPI must ignore lie inside that page.
program guarded
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
  interface
    type(c_ptr) function mmap(address, length, protection, flags, file, offset) bind(c)
      import
      type(c_ptr), value :: address
      integer(c_size_t), value :: length, offset
      integer(c_int), value :: protection, flags, file
    end function
    integer(c_int) function mprotect(address, length, protection) bind(c)
      import
      type(c_ptr), value :: address
      integer(c_size_t), value :: length
      integer(c_int), value :: protection
    end function
  end interface
  integer, pointer, contiguous :: counts(:), offsets(:), types(:), ignored(:)
  integer :: rank, side, inter, peers, ierror, i, sent(32), got(32)

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  sent = rank
  got = rank
  counts => before_guard([(1 + rank + i, i = 0, 3)], 0)
  offsets => before_guard([(32 * i, i = 0, 3)], 0)
  types => before_guard([(MPI_INTEGER, i = 0, 3)], 0)
  ignored => before_guard([integer ::], 4)
  call MPI_Alltoallw(MPI_IN_PLACE, ignored, ignored, ignored, got, counts, offsets, types, &
                     MPI_COMM_WORLD, ierror)
  if (any(got(1::8) /= [0, 1, 2, 3])) error stop 'in place'

  call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), rank, side, ierror)
  call MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, 1 - min(rank, 1), 9, inter, ierror)
  peers = merge(3, 1, rank == 0)
  counts => before_guard([(max(rank, i), i = 1, peers)], 0)
  offsets => before_guard([(32 * i, i = 0, peers - 1)], 0)
  types => before_guard([(MPI_INTEGER, i = 1, peers)], 0)
  call MPI_Alltoallw(sent, counts, offsets, types, got, counts, offsets, types, inter, ierror)
  if (any(got(1:8 * peers:8) /= [(merge(i, 0, rank == 0), i = 1, peers)])) error stop 'groups'
  call MPI_Finalize(ierror)

contains

  ! The values, and then `beyond` elements that cannot be read.
  function before_guard(values, beyond) result(array)
    integer, intent(in) :: values(:), beyond
    integer, pointer, contiguous :: array(:), whole(:)
    integer, parameter :: half = 16384, read_write = 3, private_anonymous = 34
    call c_f_pointer(mmap(c_null_ptr, 8_c_size_t * half, read_write, private_anonymous, -1, &
                          0_c_size_t), whole, [2 * half])
    if (mprotect(c_loc(whole(half + 1)), 4_c_size_t * half, 0) /= 0) error stop 'mprotect'
    array => whole(half + 1 - size(values):half + beyond)
    array(1:size(values)) = values
  end function

end program
