"""Fixtures for tests that run real jobs. docs/testing.md shows how to use them."""

import itertools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, TOOL, Job, installations, require
from harness.io import implementation_named


def _installation(family=None):
    for installation in installations():
        if family in (None, installation.family):
            return installation
    pytest.skip(f"{family or 'MPI'} is not among the installations under test")


@pytest.fixture(scope="session")
def mpi():
    """The main installation: Open MPI, unless another is given."""
    return _installation()


@pytest.fixture(scope="session", params=[found.family for found in installations()])
def each_mpi(request):
    """Repeats the test for every installation."""
    return _installation(request.param)


@pytest.fixture(scope="session")
def openmpi():
    return _installation("openmpi")


@pytest.fixture(scope="session")
def mpich():
    return _installation("mpich")


@pytest.fixture(scope="session")
def python(openmpi):
    """The system's interpreter, whose packaged mpi4py is built for the system's Open MPI."""
    path = "/usr/bin/python3"
    require(path)
    if not openmpi.is_system or subprocess.run([path, "-c", "import mpi4py"]).returncode:
        pytest.skip("mpi4py is not installed for this MPI")
    return path


@pytest.fixture(scope="session")
def two_hosts():
    """two_hosts(OPTION...) is a prefix that runs a command on alpha, with beta beside it."""
    script = ROOT / "test/cases/two-hosts"
    trial = subprocess.run([script, "run", "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"network namespaces cannot be made here: {trial.stderr.strip()}")
    return lambda *options: [script, "run", *options]


@pytest.fixture
def hydra_on_two_hosts(two_hosts, tmp_path):
    """hydra_on_two_hosts(N) are the options with which MPICH puts N ranks on each of them."""
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\nexec {two_hosts()[0]} ssh "$@"\n')
    ssh.chmod(0o755)
    return lambda ranks: ["-hosts", f"alpha:{ranks},beta:{ranks}", "-launcher", "ssh",
                          "-launcher-exec", ssh]


@pytest.fixture(scope="session", params=["ompio", "romio", "mpich"])
def implementation(request):
    """Repeats the test for every implementation of MPI-IO."""
    family = "mpich" if request.param == "mpich" else "openmpi"
    return implementation_named(request.param, _installation(family))


class Starter:
    """Starts jobs, each in a new directory, and kills what is left of them."""

    def __init__(self, directory):
        self._directories = (directory / f"job{number}" for number in itertools.count())
        self._jobs = []
        # A killed Open MPI leaves its session behind, and socket paths must be short.
        self._sessions = tempfile.TemporaryDirectory(prefix="mpiwhy-", ignore_cleanup_errors=True)

    def __call__(self, mpi, ranks, program, *arguments, mode="preload", env=None, options=(),
                 mpirun=(), prefix=(), cwd=None):
        """mode is "preload", "run", "exec" or "bare". env is for the ranks; options are for
        `mpiwhy run` or `exec`; mpirun is for the launcher; prefix goes before everything."""
        directory = self._next_directory()
        env = dict(env or {})
        logs = env.get("MPIWHY_DIR", directory / "logs")
        tool = [TOOL, mode, f"--dir={logs}", *options, "--"]
        if mode == "preload":
            env = {"LD_PRELOAD": LIBRARY, "MPIWHY_DIR": logs, "MPIWHY_TIMEOUT": "1s"} | env
        command = [*prefix, *(tool if mode == "run" else []), *mpi.launcher(ranks, env), *mpirun,
                   *(tool if mode == "exec" else []), program, *arguments]
        return self._start(command, directory, logs, {}, cwd)

    def command(self, *command, env=None, cwd=None, logs="mpiwhy-logs"):
        """Starts any command line; logs says where it will leave its logs."""
        directory = self._next_directory()
        return self._start(command, directory, (cwd or directory) / logs, env or {}, cwd)

    def _next_directory(self):
        directory = next(self._directories)
        directory.mkdir()
        return directory

    def _start(self, command, directory, logs, env, cwd):
        sessions = {"OMPI_MCA_orte_tmpdir_base": self._sessions.name}
        self._jobs.append(Job(command, directory, logs, sessions | env, cwd))
        return self._jobs[-1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for job in self._jobs:
            job.kill()
        self._sessions.cleanup()


@pytest.fixture
def start(tmp_path):
    with Starter(tmp_path) as starter:
        yield starter


@pytest.fixture(scope="module")
def module_start(tmp_path_factory):
    """For a module-scoped fixture whose one job serves many tests."""
    with Starter(tmp_path_factory.mktemp("module")) as starter:
        yield starter


def pytest_terminal_summary(terminalreporter):
    """CI adds up this file's counts (passed, failed, skipped), and repeats its failures."""
    def reports(outcome):
        return terminalreporter.stats.get(outcome, [])

    failures = reports("failed") + reports("error")
    if path := os.environ.get("TEST_TALLY"):
        with open(path, "a") as tally:
            print(len(reports("passed")), len(failures), len(reports("skipped")), file=tally)
            for failure in failures:
                reason = failure.longreprtext.partition("\nE ")[2].partition("\n")[0].strip()
                print(f"FAILED: {failure.nodeid}: {reason}", file=tally)


@pytest.fixture(scope="session")
def r_packages(openmpi):
    """The folders of Rmpi and snow."""
    require("Rscript")
    script = 'cat(find.package(c("Rmpi", "snow")), sep = "\\n")'
    found = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    if found.returncode or not openmpi.is_system:
        pytest.skip("no Rmpi and snow for this MPI")
    return dict(zip(("Rmpi", "snow"), map(Path, found.stdout.split())))
