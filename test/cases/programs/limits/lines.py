"""Calls MPI from 3,000 lines, and then waits for ever."""
from mpi4py import MPI

world = MPI.COMM_WORLD
exec(compile("world.Barrier()\n" * 3000, "many_lines.py", "exec"))
world.Recv(bytearray(1), source=1 - world.rank)  # @ receive
