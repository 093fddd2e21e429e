"""A command started in the background, and every process that comes from it."""

import contextlib
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from .record import records
from .tool import TIME_LIMIT, merge, mpiwhy, wait_until

ANY_USER = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def _processes():
    """Yields (pid, parent, environment) of all live processes that may be inspected."""
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, parent = (directory / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                environment = (directory / "environ").read_bytes().split(b"\0")
                yield int(directory.name), int(parent), environment


def _children_first(pids):
    """The kernel sends SIGHUP and SIGCONT to a stopped process whose parent dies before it."""
    parents = {pid: parent for pid, parent, _ in _processes()}

    def depth(pid):
        return 1 + depth(parents.get(pid)) if pid in pids else 0
    return sorted(pids, key=depth, reverse=True)


class Job:
    def __init__(self, command, directory, logs, env=None, cwd=None):
        self.command = [str(word) for word in command]
        self.directory = directory
        self.logs = Path(logs)
        self.cwd = Path(cwd or directory)
        self._mark = uuid.uuid4().hex
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith("MPIWHY_")}
        given = {name: str(value) for name, value in (env or {}).items()}
        with open(directory / "stdout", "w") as out, open(directory / "stderr", "w") as err:
            self.process = subprocess.Popen(
                self.command, cwd=self.cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                env=inherited | ANY_USER | given | {"TEST_JOB": self._mark},
                start_new_session=True)

    @property
    def stdout(self):
        return (self.directory / "stdout").read_text(errors="replace")

    @property
    def stderr(self):
        return (self.directory / "stderr").read_text(errors="replace")

    @property
    def running(self):
        return self.process.poll() is None

    def wait(self, timeout=TIME_LIMIT):
        """Returns the exit status, which is minus the signal if one ended the command."""
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            pytest.fail(f"still running after {timeout} s\n{self.describe()}")

    def wait_until(self, condition, timeout=TIME_LIMIT):
        """Returns the first true value of condition(); fails at once if the job ends without."""
        def check():
            ended = not self.running and not self.pids()
            value = condition()
            assert value or not ended, f"the job ended first\n{self.describe()}"
            return value
        return wait_until(check, self.describe, timeout)

    def wait_for_report(self, condition, timeout=TIME_LIMIT):
        """Returns the first Report for which condition(report) is true."""
        def check():
            report = merge(self.logs)
            return report if report and condition(report) else None
        return self.wait_until(check, timeout)

    def wait_for_problem(self):
        """Returns the first error or warning after MPI_Init, which may itself be slow."""
        report = self.wait_for_report(
            lambda report: report.problems and report.problems[0]["kind"] != "startup")
        return report.problems[0]

    def report(self):
        report = merge(self.logs)
        assert report, f"nothing to merge\n{self.describe()}"
        return report

    def text_report(self, *options):
        return mpiwhy("merge", *options, self.logs).stdout

    def log(self, rank="*"):
        """That rank's events in every world so far, as a log has them; all ranks' by default."""
        return "".join(events for path in sorted(self.logs.rglob("host-*.record"))
                       for number, (_, events) in records(path).items() if rank in ("*", number))

    def pids(self):
        """The command, its descendants, and those that it has orphaned."""
        processes = list(_processes())
        mark = f"TEST_JOB={self._mark}".encode()
        found = {pid for pid, _, environment in processes if mark in environment}
        if self.running:
            found.add(self.process.pid)
        while children := {pid for pid, parent, _ in processes if parent in found} - found:
            found |= children
        return found

    def rank_pid(self, rank):
        """The process that the launcher started as this rank, or None."""
        names = {f"{name}={rank}".encode() for name in ("PMIX_RANK", "PMI_RANK")}
        pids = self.pids()
        ranks = {pid: parent for pid, parent, environment in _processes()
                 if pid in pids and names & set(environment)}
        return next((pid for pid, parent in ranks.items() if parent not in ranks), None)

    def signal_all(self, *numbers):
        """Returns the processes, some of which may have ended by themselves meanwhile."""
        pids = _children_first(self.pids())
        for number in numbers:
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        return pids

    def kill(self):
        """SIGKILL for every process at once, as from a scheduler: none sees another die."""
        wait_until(lambda: not self.signal_all(signal.SIGSTOP, signal.SIGKILL),
                   lambda: f"{self.pids()} survive SIGKILL")
        self.process.wait()

    def describe(self):
        return (f"$ {' '.join(self.command)}\nstatus: {self.process.poll()}\n"
                f"stdout: {self.stdout[-2000:]}\nstderr: {self.stderr[-4000:]}\n"
                f"report: {self.text_report()[:4000]}")
