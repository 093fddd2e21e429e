! Ends in a wait that nothing satisfies. Each tag, and the count of the reduction, is its own line.
program lines
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: requests(2)
#else
  implicit none
  include 'mpif.h'
  integer :: requests(2)
#endif
  integer :: ierr, round, a(100), b(100), c(100)

  a = 0
  call MPI_Init(ierr)
  do round = 1, 3
    call MPI_Send(a, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierr)
    call MPI_Allreduce(a, b, __LINE__, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call MPI_Allreduce(a, b, __LINE__, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
  end do
  call MPI_Irecv(b, 1, MPI_INTEGER, 0, __LINE__, MPI_COMM_WORLD, requests(1), ierr)
  call MPI_Irecv(c, 1, MPI_INTEGER, 0, __LINE__, MPI_COMM_WORLD, requests(2), ierr)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr)
  call MPI_Finalize(ierr)
end program lines
