"""One rank fails on its own data, and its interpreter finalizes MPI on the way out."""
from mpi4py import MPI

comm = MPI.COMM_WORLD
share = {0: 1.0}[comm.rank]
comm.Barrier()  # @ exception
