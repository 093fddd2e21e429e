# Loading Rmpi calls MPI_Init, and nothing calls MPI_Finalize.
library(Rmpi)
invisible(mpi.barrier(0))
