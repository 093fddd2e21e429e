import contextlib

from mpi4py import MPI

with contextlib.suppress(OSError), open("small/out", "wb") as out:
    out.write(bytes(200000))  # the write
MPI.COMM_WORLD.Barrier()
