"""The MPI installations under test: their compilers and launchers."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .tool import BUILD, PROGRAMS, ROOT, require

WRAPPERS = {".c": "mpicc", ".cc": "mpicxx", ".cpp": "mpicxx", ".f": "mpif90", ".f90": "mpif90",
            ".F90": "mpif90"}
SHARED_CORES = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
# Some relocatable MPI packages name compilers that they do not bring along.
SYSTEM_COMPILERS = {"OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran",
                    "MPICH_CC": "gcc", "MPICH_CXX": "g++", "MPICH_FC": "gfortran"}


@dataclass(frozen=True)
class Mpi:
    family: str  # "openmpi" or "mpich"
    bin: Path
    suffix: str = ""
    wrapper_suffix: str = ""  # "_abi" builds for the standard ABI

    @property
    def is_system(self):
        """Whether it is the distribution's, which packaged programs and modules are built for."""
        return self.bin == Path("/usr/bin")

    @property
    def environment(self):
        """What its wrappers need in order to build programs that run."""
        if self.is_system:
            return {}
        return SYSTEM_COMPILERS | {"LD_RUN_PATH": str(self.bin.parent / "lib")}

    def command(self, name):
        return str(self.bin / (name + self.suffix))

    def launcher(self, ranks, env=None):
        """The words that start a job, up to the program, with env set in the ranks only."""
        pairs = [(name, str(value)) for name, value in (env or {}).items()]
        if self.family == "mpich":
            options = [word for pair in pairs for word in ("-genv", *pair)]
        else:
            options = SHARED_CORES + [word for pair in pairs for word in ("-x", "=".join(pair))]
        return [self.command("mpirun"), *options, "-np", str(ranks)]

    def compile(self, source, *flags):
        """Builds a program under programs/ (or at an absolute path), once; returns the binary."""
        source = PROGRAMS / source
        wrapper = self.command(WRAPPERS[source.suffix] + self.wrapper_suffix)
        require(wrapper)
        command = [wrapper, "-g", "-pthread", f"-I{ROOT}/include", f"-I{PROGRAMS}", str(source),
                   *map(str, flags)]
        if not self.is_system:
            command.append(f"-Wl,-rpath,{self.bin.parent}/lib")
        inputs = [source, *sorted(PROGRAMS.rglob("*.h")), *sorted(ROOT.glob("include/*.h"))]
        digest = hashlib.sha256(repr((command, [path.read_bytes() for path in inputs])).encode())
        binary = BUILD / "test/programs" / digest.hexdigest()[:16] / source.stem
        if not binary.exists():
            _build(command, binary)
        return binary


def _build(command, binary):
    binary.parent.mkdir(parents=True, exist_ok=True)
    partial = binary.with_suffix(".partial")
    result = subprocess.run([*command, "-o", partial], cwd=binary.parent, capture_output=True,
                            text=True, env=SYSTEM_COMPILERS | os.environ)
    if "created by a different version of GNU Fortran" in result.stderr:
        pytest.skip("this MPI's Fortran modules are for another compiler")
    assert result.returncode == 0, result.stderr
    partial.rename(binary)


def _identify(directory):
    version = subprocess.run([directory / "mpirun", "--version"], capture_output=True, text=True)
    return Mpi("mpich" if re.search("HYDRA|Intel", version.stdout) else "openmpi", directory)


@functools.cache
def installations():
    """The one in $TEST_MPI_HOME; or Debian's, which stand side by side; or the one on the path."""
    if home := os.environ.get("TEST_MPI_HOME"):
        return [_identify(Path(home) / "bin")]
    found = [Mpi(family, Path("/usr/bin"), "." + family) for family in ("openmpi", "mpich")
             if Path(f"/usr/bin/mpicc.{family}").exists()]
    if not found and (mpirun := shutil.which("mpirun")):
        found = [_identify(Path(mpirun).parent)]
    return found
