! Rank 1 goes wrong in the way that the argument names. F08 or MODULE chooses the binding.
program faults
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: rank, error, number, i
  character(16) :: way

  call get_command_argument(1, way)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (way == 'deadlock') call exchange()
  if (rank == 1 .and. way == 'lose') then
    open(10, file='small/result.txt', form='unformatted', access='stream')
    write(10, iostat=error) (i, i = 1, 100000) ! loses
    close(10, iostat=error)
  else if (rank == 1 .and. way == 'read') then
    read(way, *) number ! misreads
  else if (rank == 1 .and. way == 'abort') then
    open(11, file='run.log')
    write(11, *) 'error: the mesh is tangled'
    call MPI_Abort(MPI_COMM_WORLD, 3, error) ! aborts
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
contains
  subroutine exchange()
    call MPI_Recv(number, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! waits
  end subroutine
end program
