"""The implementations of MPI-IO, and what is known to break in each without any tool."""

import re
import subprocess
from dataclasses import dataclass

import pytest

from .mpi import Mpi


@dataclass(frozen=True)
class Implementation:
    name: str  # "ompio", "romio" (inside Open MPI) or "mpich"
    mpi: Mpi
    options: tuple = ()

    def start(self, start, ranks, source, *arguments, **options):
        return start(self.mpi, ranks, self.mpi.compile(source), *arguments, mpirun=self.options,
                     **options)

    def survives(self, name, folder):
        """Whether MPI itself gets through this file of programs/io/matrix.c."""
        refused = folder == "small" or re.search(r"\+limit|\.(short|quota|dribble)$", name)
        if self.name == "ompio":
            crashes = refused and name.startswith("iwrite")
            return not crashes and not name.endswith("+sync.late")  # loses step, and hangs
        if refused and re.match(r"i?write(_at)?\+strided", name):
            return False  # can hang
        return not (self.name == "romio" and re.match(r"iwrite(_at)?_all", name))  # crashes


def _romio_component(mpi):
    listing = subprocess.run([mpi.bin / "ompi_info"], capture_output=True, text=True).stdout
    if not (found := re.search(r"MCA io: (romio\w*)", listing)):
        pytest.skip("this Open MPI has no ROMIO")
    return found[1]


def implementation_named(name, mpi):
    if name == "mpich":
        return Implementation(name, mpi)
    component = "ompio" if name == "ompio" else _romio_component(mpi)
    return Implementation(name, mpi, ("--mca", "io", component))


def findings_about(findings, name):
    """Those whose summary names this file."""
    pattern = rf"(^|[ /]){re.escape(name)}($|[ ,:])"
    return [finding for finding in findings if re.search(pattern, finding["summary"])]
