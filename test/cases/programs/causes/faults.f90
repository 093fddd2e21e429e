! Makes the fault of one row of causes.table, named by its argument.
program faults
  implicit none
  include 'mpif.h'
  character(32) :: cause, text
  integer :: error, steps, more
  namelist /run/ steps

  call MPI_Init(error)
  call get_command_argument(1, cause)
  if (cause == 'namelist') then
    text = '&run stepz=3 /'
    read (text, nml=run)
  else
    text = '3'
    read (text, *) steps, more
  end if
  call MPI_Finalize(error)
end program
