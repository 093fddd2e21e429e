"""Kills a correct job at random moments. `make check-kills` runs it; the other targets do not."""

import contextlib
import os
import random
import signal
import time

import pytest

HANGS = {"collective-mismatch", "message-mismatch", "finished-peer", "deadlock", "stalled-rank",
         "transport", "startup", "unexplained"}


def size_of(seed):
    return 2 + seed % 3


def kill_at_random(mpi, start, seed):
    chance = random.Random(seed)
    state = chance.choice(["mapped", "mapped", "buffered"])
    job = start(mpi, size_of(seed), mpi.compile("harm/endless.c"), seed,
                env={"MPIWHY_STATE": state})
    job.wait_until(job.log)
    time.sleep(chance.uniform(0, 4 if chance.random() < 0.1 else 0.6))
    victim = job.rank_pid(chance.randrange(size_of(seed)))
    if victim and chance.random() < 0.15:
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        time.sleep(chance.uniform(0, 1.2))
    job.kill()
    return job


def false_certainties(report):
    return [finding for finding in report.problems if finding["certain"]
            and (finding["kind"] in HANGS or finding["layer"] == "application")]


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", 200))))
def test_killed_job_merges_with_no_false_certainty(mpi, start, seed):
    report = kill_at_random(mpi, start, seed).report()
    assert report["job"]["size"] == size_of(seed)
    assert not false_certainties(report)
