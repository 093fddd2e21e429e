"""`run` reads each launcher's options as its installed manual gives them. A stand-in for the
launcher prints the command that it was given."""

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import mpiwhy, require

pytestmark = pytest.mark.long

# Those that start no job, and two that have a value in Open MPI 5 and none in 4.
UNLISTED = {"h", "help", "V", "version", "dvm", "display-topo"}


def headings_in_manual(command):
    require(command)
    page = Path(shutil.which(command)).parent.parent / f"share/man/man1/{command}.1.gz"
    if not page.exists():
        pytest.skip(f"{page} is not installed")
    text = re.sub(r"\\f[BIRP]|\\", "", gzip.decompress(page.read_bytes()).decode())
    return re.findall(r"^\.TP\n(?:\.B )?(-.*)", text, re.MULTILINE)


def srun_options():
    for heading in headings_in_manual("srun"):
        names, joint = re.match(r"((?:-\w, )?--[\w-]+)(.?)", heading).groups()
        yield from ((name, int(joint == "=")) for name in names.split(", "))


def open_mpi_options():
    for heading in headings_in_manual("mpirun.openmpi"):
        values = heading.count("<") or int("launch-agent" in heading)  # its heading omits it
        yield from ((name, values) for name in re.findall(r"(?<!\S)-[\w-]+", heading))


def hydra_options():
    """Its help shows the values of some options only, so it is asked which need one."""
    require("mpiexec.hydra")
    text = subprocess.run(["mpiexec.hydra", "--help"], capture_output=True, text=True).stdout
    for names, values in re.findall(r"^    (-\S+)((?: \{.*?\})*)", text, re.MULTILINE):
        for name in names.split("/"):
            probe = subprocess.run(["mpiexec.hydra", name, "-info"], capture_output=True, text=True)
            if name != "-info":
                yield name, values.count("{") or int("HYDRA build" not in probe.stdout)


@pytest.mark.parametrize("launcher, options, preload", [
    ("srun", srun_options, ["--export=LD_PRELOAD=libm.so.6"]),
    ("orterun", open_mpi_options, ["-x", "LD_PRELOAD=libm.so.6"]),
    ("mpiexec.hydra", hydra_options, ["-env", "LD_PRELOAD", "libm.so.6"]),
], ids=["srun", "openmpi", "hydra"])
def test_values_and_programs_are_told_apart(tmp_path, launcher, options, preload):
    stand_in = tmp_path / launcher
    stand_in.write_text('#!/bin/sh\necho "$@"\n')
    stand_in.chmod(0o755)

    def is_read_as_an_option(*before):
        command = mpiwhy("run", "--", stand_in, *before, *preload, cwd=tmp_path).stdout
        return "libm.so.6:" in command

    listed = dict(options())
    assert len(listed) > 30
    misread = [name for name, values in listed.items() if name.lstrip("-") not in UNLISTED
               and (not is_read_as_an_option(name, *["true"] * values)
                    or is_read_as_an_option(name, *["true"] * values, "./on-another-host"))]
    assert not misread
