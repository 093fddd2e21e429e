! Ignores that an open has failed, once for each binding. The handles start out as rubbish.
subroutine with_header(before)
  implicit none
  include 'mpif.h'
  integer :: before, file, error
  file = before
  call MPI_File_open(MPI_COMM_WORLD, 'missing/header', MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_write(file, before, 1, MPI_INTEGER, MPI_STATUS_IGNORE, error)
end subroutine

subroutine with_module(before)
  use mpi
  implicit none
  integer :: before, file, error
  integer(kind=MPI_OFFSET_KIND) :: position
  file = before
  call MPI_File_open(MPI_COMM_WORLD, 'missing/module', MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_get_position(file, position, error)
end subroutine

subroutine with_f08(before)
  use mpi_f08
  implicit none
  integer :: before, error
  type(MPI_File) :: file
  file%MPI_VAL = before
  call MPI_File_open(MPI_COMM_WORLD, 'missing/f08', MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_write_all(file, before, 1, MPI_INTEGER, MPI_STATUS_IGNORE, error)
end subroutine

program unopened
  use mpi
  implicit none
  integer :: error
  call MPI_Init(error)
  call with_header(12345)
  call with_module(-7)
  call with_f08(32767)
  call MPI_Finalize(error)
end program
