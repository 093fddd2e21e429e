"""Ends in a wait that nothing satisfies, deaf to signals. Each tag is its own line."""

import signal
import sys
import threading


def line():
    return sys._getframe(1).f_lineno


def idle():
    threading.Event().wait()


def exchange():
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    first = comm.Irecv(bytearray(1), 0, line())
    second = comm.Irecv(bytearray(1), 0, line())
    MPI.Request.Waitall([first, second])


signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
threading.Thread(target=idle, daemon=True).start()
exchange()  # imports mpi4py, so that MPI starts beside another thread
