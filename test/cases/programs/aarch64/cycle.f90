! Each of two ranks receives from the other, by way of the bindings for Fortran.
program cycle
  implicit none
  include 'mpif.h'
  integer :: rank, value, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Recv(value, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! cycle
  call MPI_Finalize(error)
end program
