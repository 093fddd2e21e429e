! A work array on the stack: it fits for a grid 40 cells wide, and not for a wider one.
program grid
  implicit none
  include 'mpif.h'
  character(16) :: word
  integer :: width, ierror

  call get_command_argument(1, word)
  read (word, *) width
  call MPI_Init(ierror)
  if (width == 0) stop ! at: stop
  call smooth(width)
  call MPI_Finalize(ierror)
end program grid

subroutine smooth(width)
  implicit none
  integer, intent(in) :: width
  real(8) :: matrix(width, 20, 10, 100)

  matrix = 1
  print *, sum(matrix)
end subroutine smooth
