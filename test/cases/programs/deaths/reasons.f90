! The last rank fails in the way that the first argument names, and says why.
program reasons
  use mpi
  implicit none
  integer :: ierr, rank, ranks, unit, steps
  character(16) :: way
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call get_command_argument(1, way)
  if (rank == ranks - 1) then
    if (way == 'open') open(newunit=unit, file='absent.nml', status='old') ! at: open itself
    if (way == 'stop') error stop 'the time step is zero' ! at: stop itself
    if (way == 'input') read(*, *) steps ! at: input itself
    open(newunit=unit, file='rank.txt')
    write(unit, *) 'FATAL: the ground is too hot'
    call MPI_Abort(MPI_COMM_WORLD, 1, ierr) ! at: buffered itself
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
