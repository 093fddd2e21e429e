"""The rows of mpi4py. Its calls cannot bypass the preload, so whole_job.py compares whole runs."""

import array
import statistics
import time
from typing import Callable

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
PEER = 1 - WORLD.rank
OUT, IN = array.array("d", [0]), array.array("d", [0])
BLOCKS, ROUNDS = 41, 500


def ping_pong() -> None:
    if PEER:
        WORLD.Send(OUT, PEER)
    WORLD.Recv(IN, PEER)
    if not PEER:
        WORLD.Send(OUT, PEER)


def pickled_ping_pong() -> None:
    if PEER:
        WORLD.send(0.0, PEER)
    WORLD.recv(source=PEER)
    if not PEER:
        WORLD.send(0.0, PEER)


def allreduce() -> None:
    WORLD.Allreduce(OUT, IN)


def nanoseconds(work: Callable[[], None]) -> float:
    WORLD.Barrier()
    start = time.perf_counter_ns()
    for _ in range(ROUNDS):
        work()
    return (time.perf_counter_ns() - start) / ROUNDS


for row in ping_pong, pickled_ping_pong, allreduce:
    median = statistics.median(nanoseconds(row) for _ in range(BLOCKS))
    if PEER:
        print(f"mpi4py, {row.__name__}\t{median}")
