program stops
  implicit none
  integer :: ierr
  integer, pointer :: nowhere => null()
  character(len=16) :: way
  call get_command_argument(1, way)
  if (way == 'before-init') nowhere = 1 ! at: before-init .
  call MPI_Init(ierr)
  call MPI_Finalize(ierr)
  if (way == 'stop') stop 2 ! at: stop .
  error stop 3 ! at: error-stop .
end program
