"""The built tree and its reports."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "test/cases/programs"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
TOOL = BUILD / "bin/mpiwhy"
LIBRARY = BUILD / "lib/libmpiwhy.so"

# Only a failing test waits this long, so it can be generous to a busy machine.
TIME_LIMIT = float(os.environ.get("TEST_TIME_LIMIT", 60))


def require(*commands):
    """Skips the test unless all these commands are installed."""
    for command in commands:
        if not shutil.which(command):
            pytest.skip(f"{command} is not installed")


def line_of(source, text):
    """The number of the first line that holds this text, in a program under programs/."""
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line + " ")


def wait_until(condition, explain=lambda: "", timeout=TIME_LIMIT):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"still waiting after {timeout} s\n{explain()}")
        time.sleep(0.1)
    return value


def mpiwhy(*arguments, **options):
    """Runs the tool to its end; options are those of subprocess.run."""
    return subprocess.run([TOOL, *map(str, arguments)], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=TIME_LIMIT, **options)


def on_terminal(command, stream, env=None):
    """Runs a command with "stdout" or "stderr" on a terminal. Returns its status and that text."""
    screen, terminal = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: terminal}
    process = subprocess.Popen(command, env=env, **streams)
    os.close(terminal)
    shown = b""
    # Reading fails once the terminal has been closed, and all is read.
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
        while more := reader.read(4096):
            shown += more
    return process.wait(), shown.decode()


def facts(finding):
    """What a finding states, without its advice."""
    return "\n".join([finding["summary"], *finding["evidence"]])


def words(finding):
    """All that a finding says."""
    return "\n".join([facts(finding), finding.get("hint") or ""])


class Report(dict):
    """The JSON report."""

    @property
    def problems(self):
        """The errors and warnings, root cause first."""
        return [finding for finding in self["findings"] if finding["severity"] != "note"]

    def of_kind(self, kind):
        return [finding for finding in self["findings"] if finding["kind"] == kind]


def merge(*paths):
    """Returns the Report, or None while there is nothing to read."""
    result = mpiwhy("merge", "--format=json", *paths)
    assert result.returncode in (0, 1, 2), result.stderr
    return None if result.returncode == 2 else Report(json.loads(result.stdout))
