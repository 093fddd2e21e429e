"""The last rank fails in the way that the first argument names."""
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
way = sys.argv[1]


def look_up():
    return {}["dt"]  # at: look_up itself


if way == "hook":
    sys.excepthook = lambda *_: world.Abort(1)
if world.rank == world.size - 1:
    if way == "input":
        input()
    try:
        look_up()
    except KeyError:
        if way == "abort":
            world.Abort(1)
        if way == "exit":
            sys.exit(1)
        if way != "handled":
            raise
    sys.exit("there is no mesh")
world.Barrier()
