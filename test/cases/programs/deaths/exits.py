import sys

from mpi4py import MPI

MPI.COMM_WORLD.Barrier()
if sys.argv[1] == "sys.exit":
    sys.exit(3)  # at: sys.exit .
if sys.argv[1] == "raise":
    raise SystemExit(4)  # at: raise .
try:
    sys.exit(5)
except SystemExit:
    raise ValueError("the exit was caught")
