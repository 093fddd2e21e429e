"""Ends in a wait that nothing satisfies. Each tag is the line that it stands on."""

import sys
import threading

from mpi4py import MPI


def line():
    return sys._getframe(1).f_lineno


def idle():
    threading.Event().wait()


def exchange(comm):
    first = comm.Irecv(bytearray(1), 0, line())
    second = comm.Irecv(bytearray(1), 0, line())
    MPI.Request.Waitall([first, second])


threading.Thread(target=idle, daemon=True).start()
exchange(MPI.COMM_WORLD)
