"""The command line, and how `run` treats the process that it starts. No MPI job is needed."""

import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, TOOL, mpiwhy, wait_until
from harness.captured import CAPTURED, unpack

COMMANDS = ["run", "exec", "lib", "merge", "top", "bundle", "jobs", "clean", "compare", "doctor",
            "demo"]


def test_version_and_library():
    assert re.fullmatch(r"mpiwhy \d+\.\d+\.\d+\n", mpiwhy("--version").stdout)
    assert mpiwhy("lib").stdout == f"{LIBRARY.resolve()}\n"


def options_of(command):
    """Each option in the command's help, as (letter, name, choices)."""
    return re.findall(r"^ +(?:-(\w), )?--([a-z-]+)(?:=([a-z|]+))?",
                      mpiwhy(command, "--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_manual_cover_every_command(command):
    result = mpiwhy(command, "--help")
    assert result.returncode == 0 and f"mpiwhy {command}" in result.stdout
    assert f"\n  {command} " in mpiwhy("--help").stdout
    assert f".Ss {command}" in (ROOT / "man/mpiwhy.1").read_text()


def test_manual_lists_the_options_of_the_table_with_their_letters_and_choices():
    items = re.findall(r"^\.It (?:Fl (\w) , )?Fl -([a-z-]+)(?: Ns = Ns Cm (.*))?",
                       (ROOT / "man/mpiwhy.1").read_text(), re.MULTILINE)
    listed = {(letter, name, choices.replace(" ", "")) for letter, name, choices in items}
    assert listed | {("h", "help", "")} == {
        option for command in COMMANDS for option in options_of(command)}


def test_manuals_list_the_variables_that_run_passes_on():
    passed = set(re.findall(r"^(MPIWHY_\w+)=", mpiwhy("run", "env").stdout, re.MULTILINE))
    library = re.findall(r"^\.TP\n\.B (MPIWHY_\w+)", (ROOT / "man/mpiwhy.7.in").read_text(),
                         re.MULTILINE)
    tool = re.findall(r"^\.It Ev (MPIWHY_.*)", (ROOT / "man/mpiwhy.1").read_text(), re.MULTILINE)
    assert set(library) == passed | {"MPIWHY_PARENT"}
    assert set(" , ".join(tool).split(" , ")) == passed - {"MPIWHY_JOB"}


@pytest.mark.parametrize("words", [
    "-fjson -r0 -r 1 LOGS", "LOGS --form json --ranks=0,1", "-af JSON --colour=no -r0-1 -- LOGS",
])
def test_merge_takes_options_in_any_usual_spelling(words, tmp_path):
    logs = unpack(CAPTURED / "version-1/skip", tmp_path)
    result = mpiwhy("merge", *(logs if word == "LOGS" else word for word in words.split()))
    assert result.stdout.startswith("{")
    assert result.stdout == mpiwhy("merge", "--format=json", "--ranks=0-1", logs).stdout


@pytest.mark.parametrize("words, complaint", [
    ("run --timout=5", "no option --timout"),
    ("run --time=5", "no option --time;"),
    ("run --timeout=soon", '"soon" is not a duration'),
    ("run --timeout", "--timeout needs a value"),
    ("run --kill=always", "never, timeout or certain"),
    ("run --state=fast", "auto, mapped or buffered"),
    ("run --strict=perhaps", "yes or no"),
    ("run --dir=", "is not a path"),
    ("run -np 4", "no option -np;"),
    ("top --interval=0", "--interval takes a duration"),
    ("exec --fail-on-error", "no option --fail-on-error"),
    ("lib", "takes no arguments"),
    ("rnu", "no command rnu"),
])
def test_mistake_is_refused_in_one_line_before_anything_starts(words, complaint, tmp_path):
    result = mpiwhy(*words.split(), "--", "touch", "started", cwd=tmp_path)
    assert result.returncode == 2 and complaint in result.stderr
    assert result.stderr.count("\n") == 1 and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["run", "exec"])
def test_command_that_cannot_start_gets_the_shell_s_status(command, tmp_path):
    missing = mpiwhy(command, "--", "no-such-launcher")
    assert (missing.returncode, missing.stderr) == (
        127, "mpiwhy: cannot run no-such-launcher: command not found\n")
    assert mpiwhy(command, "--", tmp_path).returncode == 126
    assert mpiwhy(command).returncode == 2


def test_exec_keeps_other_preloads_and_prefers_options_to_variables():
    env = os.environ | {"LD_PRELOAD": "libm.so.6", "MPIWHY_TIMEOUT": "5", "MPIWHY_STATE": "mapped"}
    result = mpiwhy("exec", "--timeout", "2 min", "--strict", "printenv", "LD_PRELOAD",
                    "MPIWHY_TIMEOUT", "MPIWHY_STATE", "MPIWHY_STRICT", env=env)
    assert result.stdout == f"libm.so.6:{LIBRARY.resolve()}\n2 min\nmapped\nyes\n"


def test_run_warns_once_of_a_bad_variable_and_passes_the_default_on():
    result = mpiwhy("run", "printenv", "MPIWHY_TIMEOUT", env=os.environ | {"MPIWHY_TIMEOUT": "x"})
    assert result.stdout == "60s\n" and result.stderr.count('MPIWHY_TIMEOUT="x"') == 1


def test_run_leaves_input_output_and_status_to_the_job():
    result = subprocess.run([TOOL, "run", "--", "sh", "-c", "cat; exit 7"], input="data",
                            capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (7, "data")
    assert "sh is not a known launcher" in result.stderr and "mpiwhy exec" in result.stderr
    assert mpiwhy("run", "sh", "-c", "kill -KILL $$").returncode == 128 + signal.SIGKILL


def test_run_leaves_signal_mask_and_ignored_signals_as_they_were():
    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    bare, watched = (subprocess.run(["env", "--ignore-signal=HUP,CHLD", *prefix, *show],
                                    capture_output=True, timeout=60).stdout
                     for prefix in ([], [TOOL, "run", "--"]))
    assert bare and watched == bare


LISTENER = """
import signal, sys
wanted = {signal.SIGINT, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    print(number.name, flush=True)
sys.exit(3)
"""


def start_listener(start):
    job = start.command(TOOL, "run", "--", sys.executable, "-c", LISTENER)
    job.wait_until(lambda: "ready" in job.stdout)
    return job


def test_run_forwards_signals(start):
    job = start_listener(start)
    job.process.send_signal(signal.SIGUSR1)
    job.wait_until(lambda: "SIGUSR1" in job.stdout)
    job.process.terminate()
    assert job.wait() == 3


def test_ctrl_c_reaches_the_launcher_once(tmp_path):
    output = tmp_path / "output"
    output.touch()
    pid, terminal = pty.fork()
    if pid == 0:
        os.dup2(os.open(output, os.O_WRONLY), 1)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(TOOL, [TOOL, "run", "--", sys.executable, "-c", LISTENER])
    try:
        wait_until(lambda: "ready" in output.read_text())
        # Stopped, `run` sees the key only after the launcher has, so the two cannot merge.
        os.kill(pid, signal.SIGSTOP)
        os.write(terminal, b"\x03")
        wait_until(lambda: "SIGINT" in output.read_text())
    finally:
        os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.close(terminal)
    assert (status, output.read_text()) == (3, "ready\nSIGINT\n")


def test_job_outlives_the_process_that_reads_its_logs(start):
    job = start_listener(start)
    (monitor,) = [pid for pid in job.pids() - {job.process.pid}
                  if Path(f"/proc/{pid}/comm").read_text() == "mpiwhy\n"]
    os.kill(monitor, signal.SIGKILL)
    job.wait_until(lambda: "the job is not affected" in job.stderr)
    job.process.terminate()
    assert job.wait() == 3


@pytest.mark.long
def test_job_without_logs_is_remarked_on_but_never_ended(start):
    job = start.command(TOOL, "run", "--timeout=1", "--kill=timeout", "--", "sh", "-c",
                        "until test -e go; do sleep 0.1; done")
    job.wait_until(lambda: "not being watched yet" in job.stderr)
    (job.cwd / "go").touch()
    assert job.wait() == 0


def test_failed_job_leaves_nothing_behind_even_if_it_ignores_signals(start):
    job = start.command(TOOL, "run", "sh", "-c", "trap '' TERM; setsid sleep 600 & exit 1")
    assert job.wait() == 1 and not job.pids()


def test_successful_job_keeps_what_it_put_in_the_background(start):
    job = start.command(TOOL, "run", "sh", "-c", "sleep 600 &")
    assert job.wait() == 0
    assert job.wait_until(job.pids)


@pytest.mark.parametrize("line, expected", [
    ("do", ["doctor"]),
    ("run --k", ["--kill="]),
    ("run --kill = c", ["certain"]),
    ("merge --format = h", ["html"]),
    ("merge -f j", ["json"]),
    ("top --color = a", ["auto", "always"]),
    ("merge --timel", ["--timeline"]),
])
def test_bash_completion(line, expected):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _mpiwhy "$1"; '
              'echo "${COMPREPLY[@]}"')
    result = subprocess.run(["bash", "-c", script, ROOT / "share/completion.bash", TOOL,
                             *line.split()], capture_output=True, text=True, timeout=60)
    assert result.stdout.split() == expected
