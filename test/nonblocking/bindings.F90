! Nonblocking and persistent calls through one of the three Fortran bindings.
#ifdef BINDING_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#ifdef MPI_IS_OPENMPI
#define ALLREDUCE_INIT MPIX_Allreduce_init
#else
#define ALLREDUCE_INIT MPI_Allreduce_init
#endif

program bindings
  use iso_c_binding, only: c_int
#if defined(BINDING_F08)
  use mpi_f08
#ifdef MPI_IS_OPENMPI
  use mpi_f08_ext
#endif
#elif defined(BINDING_MODULE)
  use mpi
#endif
  implicit none
#ifdef BINDING_HEADER
  include 'mpif.h'
#endif
  interface
    integer(c_int) function accelerated_calls() bind(c)
      import :: c_int
    end function
  end interface

  integer, parameter :: n = 4000, ranks = 3
  double precision, asynchronous :: sums(n), sent(n, ranks), received(n, ranks)
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Datatype) :: types(ranks), pair
  integer :: counts(ranks), offsets(ranks), rank, level, error, i

  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, error)
  call require(level == MPI_THREAD_FUNNELED, 'the provided level')
  call MPI_Query_thread(level, error)
  call require(level == MPI_THREAD_FUNNELED, 'the queried level')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)

  call MPI_Type_contiguous(2, MPI_DOUBLE_PRECISION, pair, error)
  call MPI_Type_commit(pair, error)
  types = pair
  counts = n / 2
  offsets = [(8 * n * i, i = 0, ranks - 1)]
  sums = rank + 1
  sent = rank
  call MPI_Iallreduce(MPI_IN_PLACE, sums, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, &
                      requests(1), error)
  call MPI_Ialltoallw(sent, counts, offsets, types, received, counts, offsets, types, &
                      MPI_COMM_WORLD, requests(2), error)
  call MPI_Type_free(pair, error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call require(all(sums == 6), 'Iallreduce')
  call require(all([(all(received(:, i) == i - 1), i = 1, ranks)]), 'Ialltoallw')

  ! Without data it is native.
  types = MPI_DOUBLE_PRECISION
  counts = 0
  call MPI_Ialltoallw(sent, counts, offsets, types, received, counts, offsets, types, &
                      MPI_COMM_WORLD, requests(2), error)
  call MPI_Wait(requests(2), MPI_STATUS_IGNORE, error)

  call ALLREDUCE_INIT(MPI_IN_PLACE, sums, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, &
                      MPI_INFO_NULL, requests(1), error)
  call MPI_Start(requests(1), error)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  call MPI_Startall(1, requests, error)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  call MPI_Request_free(requests(1), error)
  call require(all(sums == 54), 'Allreduce_init')
  call require(accelerated_calls() == 4, 'the number of accelerated calls')
  call MPI_Finalize(error)

contains

  subroutine require(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'wrong: ', what
    call MPI_Abort(MPI_COMM_WORLD, 1, error)
  end subroutine
end program
