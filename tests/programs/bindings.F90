! The same calls as bindings.c, through mpif.h, `use mpi` or mpi_f08, which leaves ierror out.
#ifdef BINDING_f08
#define HANDLE(kind) type(kind)
#define IERROR
#define ONLY_IERROR
#else
#define HANDLE(kind) integer
#define IERROR , ierror
#define ONLY_IERROR ierror
#endif

#ifdef MPIX
#define MPI_Bcast_init MPIX_Bcast_init
#endif

subroutine plugin_main() bind(c)
#if defined BINDING_f08
  use mpi_f08
#ifdef MPIX
  use mpi_f08_ext
#endif
#elif defined BINDING_mpi
  use mpi
#endif
  implicit none
#ifdef BINDING_mpif
  include 'mpif.h'
#endif
  integer, parameter :: ranks = 3, room = 16, length = ranks * room
  integer :: rank, results, ierror, i, peers(ranks), sent(length)
  integer, volatile :: got(length)
  integer, dimension(ranks) :: outgoing, incoming, mutual, places, offsets, junk
  HANDLE(MPI_Comm) :: reversed

  call MPI_Init(ONLY_IERROR)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  open (newunit=results, file='result.' // achar(iachar('0') + rank), status='replace')
  sent = [(100 * rank + i, i = 0, length - 1)]
  got = 0
  peers = [(i, i = 0, ranks - 1)]
  outgoing = 1 + rank + 2 * peers
  incoming = 1 + peers + 2 * rank
  mutual = 1 + rank + peers
  places = room * peers
  offsets = 4 * places
  junk = -7
  call note('start')
  call MPI_Comm_split(MPI_COMM_WORLD, 0, ranks - rank, reversed IERROR)
  call MPI_Comm_set_name(reversed, 'reversed' IERROR)
  call blocking()
  call between_groups()
  call nonblocking()
  call lasting()
  call messages()
  call MPI_Pcontrol(1)
  call MPI_Finalize(ONLY_IERROR)
  close (results)

contains

  subroutine note(step)
    character(*), intent(in) :: step
    write (results, '(a, *(1x, i0))') step, got
    got = -sent
  end subroutine

  subroutine blocking()
    HANDLE(MPI_Datatype) :: types(ranks), absolute
    integer(MPI_ADDRESS_KIND) :: address(1)
    types = MPI_INTEGER
    where (mod(rank + peers, 2) == 1) types = MPI_2INTEGER
    call MPI_Barrier(reversed IERROR)
    call MPI_Alltoallv(sent, outgoing, places, MPI_INTEGER, got, incoming, places, MPI_INTEGER, &
                       MPI_COMM_WORLD IERROR)
    call note('alltoallv')
    call MPI_Alltoallv(MPI_IN_PLACE, junk, junk, MPI_DATATYPE_NULL, got, mutual, places, &
                       MPI_INTEGER, MPI_COMM_WORLD IERROR)
    call note('alltoallv_in_place')
    call MPI_Allreduce(MPI_IN_PLACE, got, 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
    call note('allreduce_in_place')
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 2, MPI_INTEGER, reversed IERROR)
    call note('allgather_in_place')
    call MPI_Get_address(got, address(1) IERROR)
    call MPI_Type_create_hindexed(1, [6], address, MPI_INTEGER, absolute IERROR)
    call MPI_Type_commit(absolute IERROR)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 2, MPI_COMM_WORLD IERROR)
    call note('bcast_bottom')
    call MPI_Alltoallw(sent, outgoing, offsets, types, got, incoming, offsets, types, &
                       MPI_COMM_WORLD IERROR)
    call note('alltoallw')
    call MPI_Alltoallw(MPI_IN_PLACE, junk, junk, types, got, mutual, offsets, types, &
                       MPI_COMM_WORLD IERROR)
    call note('alltoallw_in_place')
    call MPI_Type_free(absolute IERROR)
  end subroutine

  subroutine between_groups()
    HANDLE(MPI_Datatype) :: types(2)
    HANDLE(MPI_Comm) :: side, inter
    integer :: counts(2)
    types = MPI_INTEGER
    counts = [max(rank, 1), 2]
    call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), rank, side IERROR)
    call MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, 1 - min(rank, 1), 9, inter IERROR)
    call MPI_Comm_set_name(inter, 'inter' IERROR)
#ifdef BINDING_f08
    call older_alltoallw(sent, got, counts, offsets, types%MPI_VAL, inter%MPI_VAL)
#else
    call MPI_Alltoallw(sent, counts, offsets, types, got, counts, offsets, types, inter IERROR)
#endif
    call note('alltoallw_inter')
  end subroutine

  subroutine nonblocking()
    HANDLE(MPI_Request) :: requests(3)
    integer :: index, indices(3), done
    logical :: flag
    requests = MPI_REQUEST_NULL
    call MPI_Ialltoallv(sent, outgoing, places, MPI_INTEGER, got, incoming, places, MPI_INTEGER, &
                        MPI_COMM_WORLD, requests(1) IERROR)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE IERROR)
    call note('wait')
    call MPI_Ibcast(got, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(2) IERROR)
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE IERROR)
    call note('waitany')
    call MPI_Ibcast(got, 2, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(3) IERROR)
    call MPI_Waitsome(3, requests, done, indices, MPI_STATUSES_IGNORE IERROR)
    call note('waitsome')
    call MPI_Ibcast(got, 3, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(1) IERROR)
    flag = .false.
    do while (.not. flag)
      call MPI_Testany(3, requests, index, flag, MPI_STATUS_IGNORE IERROR)
    end do
    call note('testany')
    call MPI_Ibcast(got, 4, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(2) IERROR)
    done = 0
    do while (done == 0)
      call MPI_Testsome(3, requests, done, indices, MPI_STATUSES_IGNORE IERROR)
    end do
    call note('testsome')
  end subroutine

  subroutine lasting()
    HANDLE(MPI_Comm) :: copy, ring
    HANDLE(MPI_Request) :: request
    integer(MPI_ADDRESS_KIND), parameter :: from(1) = 8, to(1) = 12
    integer :: before, after
    before = modulo(rank - 1, ranks)
    after = modulo(rank + 1, ranks)
    call MPI_Comm_idup(MPI_COMM_WORLD, copy, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call MPI_Bcast_init(got, 7, MPI_INTEGER, 1, copy, MPI_INFO_NULL, request IERROR)
    do i = 1, 2
      call MPI_Start(request IERROR)
      call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
      call note('persistent')
    end do
    call MPI_Request_free(request IERROR)
    call MPI_Dist_graph_create_adjacent(copy, 1, [before], [1], 1, [after], [1], MPI_INFO_NULL, &
                                        .false., ring IERROR)
    call MPI_Neighbor_alltoallw(sent, [1 + rank], from, [MPI_INTEGER], got, [1 + before], to, &
                                [MPI_INTEGER], ring IERROR)
    call note('neighbors')
  end subroutine

  subroutine messages()
    HANDLE(MPI_Request) :: requests(2)
#ifdef BINDING_f08
    type(MPI_Status) :: statuses(2)
#else
    integer :: statuses(MPI_STATUS_SIZE, 2)
#endif
    integer :: next, tag
    next = mod(rank + 1, ranks)
    call MPI_Sendrecv(sent, 1 + rank, MPI_INTEGER, next, 1, got, room, MPI_INTEGER, &
                      MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
    call note('sendrecv')
    do tag = 2, 3
      call MPI_Isend(sent, tag + rank, MPI_INTEGER, next, tag, MPI_COMM_WORLD, requests(1) IERROR)
      call MPI_Irecv(got, room, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &
                     requests(2) IERROR)
      if (tag == 2) then
        call MPI_Waitall(2, requests, statuses IERROR)
      else
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
      end if
#ifdef BINDING_f08
      got(room + 1:room + 2) = [statuses(2)%MPI_SOURCE, statuses(2)%MPI_TAG]
#else
      got(room + 1:room + 2) = statuses([MPI_SOURCE, MPI_TAG], 2)
#endif
      call note('waitall')
    end do
  end subroutine

end subroutine

! The mpi_f08 of MPICH 4.0 aborts in MPI_Alltoallw between unequal groups, so bindings get mixed.
subroutine older_alltoallw(sent, got, counts, offsets, types, comm)
  use mpi
  implicit none
  integer :: sent(*), got(*), counts(*), offsets(*), types(*), comm, ierror
  call MPI_Alltoallw(sent, counts, offsets, types, got, counts, offsets, types, comm, ierror)
end subroutine

#ifndef PLUGIN
program bindings
  interface
    subroutine plugin_main() bind(c)
    end subroutine
  end interface
  call plugin_main()
end program
#endif
