program ordinary
  implicit none
  include 'mpif.h'
  integer :: error, unit, i
  call MPI_Init(error)
  open(newunit=unit, file='small/out')
  do i = 1, 20000
    write(unit, *, iostat=error) i ! the write
  end do
  call MPI_Finalize(error)
end program
