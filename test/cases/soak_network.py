"""Stops and kills the ranks of a correct job on two hosts, with its logs on GlusterFS.
`make check-network` runs it inside that cluster; the other targets do not."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import merge
from harness.tool import wait_until
from soak_kills import false_certainties

SIZE, STOPS = 4, 2
JOBS = -(-int(os.environ.get("FAULTS", 500)) // (STOPS + 1))


def processes_named(name):
    return [int(pid) for pid in subprocess.run(["pgrep", "-x", name], capture_output=True,
                                               text=True).stdout.split()]


@pytest.fixture
def start_on_network(openmpi, start, request):
    def launch(program, *arguments):
        folder = f"net/{os.getpid()}-{request.node.name}"
        job = start(openmpi, SIZE, "sh", "-c", f'MPIWHY_DIR="/run/$(hostname)/{folder}" exec "$@"',
                    "sh", openmpi.compile(program), *arguments, mpirun=["-H", "alpha:2,beta:2"])
        job.logs = Path("/run/alpha") / folder
        return job
    return launch


def await_verdict(job, is_right):
    """No report on the way may be falsely certain."""
    def check():
        report = merge(job.logs)
        assert not (report and false_certainties(report)), job.describe()
        return report and is_right(report)
    wait_until(check, job.describe)


def stop_a_rank(job, chance):
    rank = chance.randrange(SIZE)
    pid = job.rank_pid(rank)
    os.kill(pid, signal.SIGSTOP)
    await_verdict(job, lambda report: any(
        (found["ranks"], found["layer"], found["severity"]) == ([rank], "system", "error")
        for found in report.of_kind("stalled-rank")))
    os.kill(pid, signal.SIGCONT)


def kill_a_rank(job, chance):
    rank = chance.randrange(SIZE)
    os.kill(job.rank_pid(rank), signal.SIGKILL)
    job.wait()
    await_verdict(job, lambda report: any(rank in found["ranks"]
                                          for found in report.of_kind("killed")))
    assert all(found["ranks"] == [rank] for found in job.report().problems if found["certain"])


def kill_the_job(job, with_keepers):
    for keeper in processes_named("mpiwhy-keeper") * with_keepers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(keeper, signal.SIGSTOP)
    job.kill()
    for keeper in processes_named("mpiwhy-keeper") * with_keepers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(keeper, signal.SIGKILL)
    await_verdict(job, lambda report: report.of_kind("killed"))


@pytest.mark.parametrize("seed", range(JOBS))
def test_no_verdict_is_lost_or_falsely_certain(start_on_network, seed):
    chance = random.Random(seed)
    job = start_on_network("harm/endless.c", seed)
    job.wait_until(lambda: job.log().count(" mpi ") == SIZE)
    for _ in range(STOPS):
        time.sleep(chance.uniform(0, 0.3))
        stop_a_rank(job, chance)
    time.sleep(chance.uniform(0, 0.3))
    if seed % 3:
        kill_a_rank(job, chance)
    else:
        kill_the_job(job, with_keepers=seed % 18 == 0)


@pytest.mark.parametrize("when", ["from the start", "in mid-run"])
def test_a_frozen_server_holds_up_no_rank(start_on_network, when):
    def signal_server(number):
        for pid in processes_named("glusterfsd"):
            os.kill(pid, number)

    try:
        if when == "from the start":
            signal_server(signal.SIGSTOP)
        job = start_on_network("harm/gated.c")
        job.wait_until(lambda: "before" in job.stdout)
        signal_server(signal.SIGSTOP)
        (job.cwd / "go").touch()
        assert job.wait() == 0 and "after" in job.stdout
    finally:
        signal_server(signal.SIGCONT)
    await_verdict(job, lambda report: report["job"]["status"] == "finished" and not report.problems)
