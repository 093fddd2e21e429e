"""Jobs under Apptainer, in an image with glibc 2.17. `make check-containers` runs this."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, PROGRAMS, ROOT, TOOL, line_of, require, words
from harness.disks import with_small_disk

SOURCE = "static/faults.c"
SYSROOT, MPI_HOME = (Path(os.environ[name]) for name in ("TEST_SYSROOT", "TEST_OLD_MPI"))


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def compile_into(sandbox, source, *flags):
    run("gcc", "-g", "-pthread", f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64",
        f"-I{ROOT}/include", f"-I{MPI_HOME}/include", PROGRAMS / source, *flags,
        f"-Wl,-rpath-link,{sandbox}/lib64", "-o", sandbox / "opt" / Path(source).stem)


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    require("apptainer", "busybox")
    top = tmp_path_factory.mktemp("containers") / "sandbox"
    for folder in ("bin", "dev", "etc", "lib64", "opt", "proc", "root", "sys", "tmp", "var/tmp"):
        (top / folder).mkdir(parents=True)
    for file in ("etc/passwd", "etc/group", "etc/hosts"):
        (top / file).touch()
    (top / "etc/nsswitch.conf").write_text("hosts: files\n")
    shutil.copy(shutil.which("busybox"), top / "bin/sh")
    for library in [*SYSROOT.glob("lib64/*.so.*"), *MPI_HOME.glob("lib/libmpi.so.??"),
                    MPI_HOME / "lib/libgcc_s.so.1", MPI_HOME / "lib/libz.so.1"]:
        shutil.copy(library, top / "lib64")
    compile_into(top, SOURCE, f"-L{MPI_HOME}/lib", "-lmpi")
    compile_into(top, "static/old_libc.c", "-ldl")
    run("apptainer", "build", "--sandbox", top.with_name("built"), top)
    return top.with_name("built")


@pytest.fixture(scope="module")
def sif(sandbox):
    run("apptainer", "build", sandbox.with_name("solver.sif"), sandbox)
    return sandbox.with_name("solver.sif")


def in_container(image, *command):
    """The recipe of docs/containers.md."""
    return ["apptainer", "--silent", "exec", "--userns", "--bind", BUILD.resolve(),
            "--env", f"LD_PRELOAD={LIBRARY.resolve()}", image, *command]


def launch(start, image, way, *before, **env):
    return start.command(*before, MPI_HOME / "bin/mpirun", "-hosts", "127.0.0.1", "-n", "2",
                         *in_container(image, "/opt/faults", way),
                         env={"MPIWHY_TIMEOUT": "1s"} | env)


def test_a_program_without_mpi_works_as_before(sif):
    assert run(*in_container(sif, "/opt/old_libc")) == "glibc 2.17, preloaded: all is well\n"


def test_a_healthy_job_is_recorded(start, sif):
    job = launch(start, sif, "well")
    assert job.wait() == 0 and job.stdout.count("is done") == 2 and job.stderr == ""
    assert job.report().problems == [] and "no problem found" in job.text_report()


@pytest.mark.parametrize("image, way, kind, mark, text", [
    ("sif", "crash", "crash", "crashes", "SIGSEGV"),
    ("sandbox", "thread", "crash", "crashes", "SIGSEGV"),
    ("sandbox", "early", "crash", "crashes", "SIGSEGV"),
    ("sandbox", "assert", "crash", "asserts", "strcmp(way"),
    ("sandbox", "exit", "no-finalize", "exits", "the mesh is tangled"),
    ("sandbox", "lose", "io-error", "loses", "result.txt"),
])
def test_a_failure_has_its_line(start, request, image, way, kind, mark, text):
    job = launch(start, request.getfixturevalue(image), way,
                 *(with_small_disk() if way == "lose" else ()))
    # Hydra's mpirun does not return after a crash in a SIF file that is mounted with FUSE.
    if image == "sandbox":
        job.wait()
    finding = job.wait_for_problem()
    assert finding["kind"] == kind and text in words(finding), job.describe()
    assert finding["sites"][0]["line"] == line_of(SOURCE, f" {mark} ")


def test_a_monitor_that_cannot_load_is_spoken_of_once(start, sandbox):
    job = launch(start, sandbox, "crash")
    job.wait()
    (line,) = [line for line in job.stderr.splitlines() if "mpiwhy" in line]
    assert line.startswith("mpiwhy: the job is recorded, but") and "libdw" in line


def test_run_ends_a_deadlock_and_names_its_line(start, sif):
    job = launch(start, sif, "deadlock", TOOL, "run", "--kill=certain", "--")
    assert job.wait() != 0
    assert f"faults.c:{line_of(SOURCE, ' waits ')}" in job.stderr, job.describe()
    assert job.report().problems[0]["kind"] == "deadlock"


@pytest.mark.parametrize("lacking, said, state", [
    ("libgcc_s.so.1", "not recorded: .*libgcc_s", "auto"),
    ("libz.so.1", "mpiwhy-keeper does not start", "auto"),
    ("libz.so.1", "mpiwhy-keeper does not start", "buffered"),
])
def test_what_cannot_be_loaded_is_said_once(start, sandbox, tmp_path, lacking, said, state):
    image = shutil.copytree(sandbox, tmp_path / "poorer", symlinks=True)
    (image / "lib64" / lacking).unlink()
    job = launch(start, image, "well", MPIWHY_STATE=state)
    assert job.wait() == 0 and job.stdout.count("is done") == 2
    assert re.fullmatch(f"mpiwhy: .*{said}.*\n", job.stderr), job.stderr
