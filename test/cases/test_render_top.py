"""`mpiwhy top`, in a real terminal and off one."""

import re
import shlex
import subprocess
import tempfile

import pytest

from harness import TOOL, mpiwhy, require, wait_until


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *words):
        return subprocess.run(["tmux", "-f", "/dev/null", "-S", self._socket, *words], text=True,
                              capture_output=True, check=True).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen(), re.MULTILINE), self.screen)

    def start_top(self, *arguments):
        command = shlex.join(map(str, [TOOL, "top", "--interval=0.2", *arguments]))
        self.tmux("send-keys", f"before=$(stty -g); {command}", "Enter")

    def check_restored(self):
        self.shows(r"before=")
        check = "echo status $?; [ $before = $(stty -g) ] && echo same modes"
        self.tmux("send-keys", check, "Enter")
        self.shows(r"^status 0\nsame modes$")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


@pytest.fixture
def terminal():
    require("tmux")
    with tempfile.TemporaryDirectory() as directory:
        terminal = Terminal(f"{directory}/socket")
        terminal.tmux("new-session", "-d", "-x", "120", "-y", "30", "sh")
        yield terminal
        terminal.tmux("kill-server")


def test_top_follows_a_job_into_a_deadlock(terminal, start, mpi, tmp_path):
    logs = tmp_path / "logs"
    terminal.start_top(logs)
    terminal.shows("waiting for a job")

    job = start(mpi, 3, mpi.compile("render/hostile_ring.c"), env={"MPIWHY_DIR": logs})
    terminal.shows(r"has been running for .*\nerror: rank 2 lost ")
    terminal.shows(r"^[\d,-]+ +[1-9][\d.]* +.*MPI_Allreduce at hostile_ring.c:\d+ +.*steps? \d+")
    once = mpiwhy("top", logs)
    assert once.returncode == 0 and once.stdout.count("calls/s") == 1 and "\033" not in once.stdout

    (job.cwd / "hang").touch()
    terminal.shows(r"has made no progress for .*\nerror: deadlock: [^[]*\[application, certain\]")
    terminal.shows(r"^2 +0 +[\d.]+ s +in MPI_Barrier at hostile_ring.c:\d+")

    terminal.tmux("resize-window", "-x", "60", "-y", "10")
    terminal.shows(r"\Ampiwhy: job (.*\n){9}q: quit\n\Z")
    terminal.tmux("resize-window", "-x", "120", "-y", "30")
    terminal.tmux("send-keys", "q")
    terminal.check_restored()


def test_an_interrupt_gives_the_terminal_back(terminal, tmp_path):
    terminal.start_top(tmp_path)
    terminal.shows("waiting for a job")
    terminal.tmux("send-keys", "C-c")
    terminal.check_restored()


@pytest.mark.parametrize("options, says", [([], "no-such"), (["-d", "soon"], "--interval takes")])
def test_off_a_terminal_it_fails_at_once(tmp_path, options, says):
    result = mpiwhy("top", *options, tmp_path / "no-such")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1 and says in result.stderr
