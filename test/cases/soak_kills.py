"""Kills a correct job at random moments. `make check-kills` runs it; the other targets do not."""

import contextlib
import os
import random
import signal
import time

import pytest

HANGS = {"collective-mismatch", "message-mismatch", "finished-peer", "deadlock", "stalled-rank",
         "transport", "startup", "unexplained"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", 200))))
def test_killed_job_merges_with_no_false_certainty(mpi, start, seed):
    chance = random.Random(seed)
    ranks = chance.randint(2, 4)
    state = chance.choice(["mapped", "mapped", "buffered"])
    job = start(mpi, ranks, mpi.compile("harm/endless.c"), seed, env={"MPIWHY_STATE": state})
    job.wait_until(job.log)
    time.sleep(chance.uniform(0, 4 if chance.random() < 0.15 else 0.4))
    victim = job.rank_pid(chance.randrange(ranks))
    if victim and chance.random() < 0.2:
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        time.sleep(chance.uniform(0, 1.2))
    job.kill()

    report = job.report()
    assert report["job"]["size"] == ranks
    for finding in report["findings"]:
        false = finding["kind"] in HANGS or finding["layer"] == "application"
        assert not (finding["certain"] and false and finding["severity"] != "note"), job.describe()
