"""Rank 1 drops its last reference to an object whose finalizer is collective."""
from mpi4py import MPI

world = MPI.COMM_WORLD


class Store:
    def __del__(self):
        world.Barrier()


def step():
    world.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])


store = Store()
step()
if world.rank == 1:
    store = None  # @ finalizer
step()
