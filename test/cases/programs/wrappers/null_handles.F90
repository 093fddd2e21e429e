! Takes no notice of errors, and uses handles that it never got.
program null_handles
    implicit none
    include "mpif.h"
    integer :: comm, request = MPI_REQUEST_NULL, value(1), error

    call MPI_Init(error)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, error)
    call MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, comm, error)
    call MPI_Comm_rank(comm, value(1), error)
    call MPI_Bcast(value, 1, MPI_INTEGER, 0, comm, error)
    call MPI_Win_fence(0, MPI_WIN_NULL, error)
    call MPI_Send(value, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD, error)
    call MPI_Start(request, error)
    call MPI_Comm_free(comm, error)
    call MPI_Finalize(error)
end program
