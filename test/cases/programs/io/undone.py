"""Ignores a failed write, after which HDF5 cuts the file back by itself."""

import contextlib

import h5py
from mpi4py import MPI

with contextlib.suppress(Exception), h5py.File("small/out", "w") as out:
    out["x"] = [1.0] * 100000
MPI.COMM_WORLD.Barrier()
