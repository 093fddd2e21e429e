"""What grows with a job and what does not: real jobs of many ranks, and their file operations."""

import collections
import itertools

import pytest

from harness.disks import with_faultfs

STEPS = "scale/steps.c"
MANY_RANKS = 256
MANY_RANKS_SECONDS = 900
PERIOD_SECONDS = 10
# Before a host's first periodic copy, and after its last. Reads are left out at the start: where a
# crowded machine keeps a rank waiting for 2 s, one host of the job looks for a hang.
MOST_CHANGES_AT_START, MOST_AT_END = 60, 60
CHANGES = ["mkdir", "create", "write", "truncate", "rename", "unlink"]


@pytest.mark.long
@pytest.mark.parametrize("mode", ["preload", "run"])
def test_many_ranks_get_a_certain_verdict(mpi, start, mode):
    job = start(mpi, MANY_RANKS, mpi.compile(STEPS), "skip", mode=mode, options=["--kill=certain"],
                env={"MPIWHY_KILL": "certain", "MPIWHY_TIMEOUT": "60s"})
    assert job.wait(MANY_RANKS_SECONDS) != 0
    verdict = f"error: rank {MANY_RANKS // 3} "
    assert job.stderr.count(verdict) == 1, job.describe()
    assert [(found["kind"], found["certain"], found["ranks"]) for found in job.report().problems] \
        == [("collective-mismatch", True, [MANY_RANKS // 3])]


def operations(job):
    """(seconds, name) of each, so far."""
    lines = (job.cwd / "journal").read_text().split("\n")[:-1]
    return [(float(line.split()[0]), line.split()[1]) for line in lines]


def copies_at_rest(job):
    """The indexes of the writes that came after a long silence."""
    pairs = enumerate(itertools.pairwise(operations(job)), 1)
    return [i for i, (before, now) in pairs if now[0] - before[0] > PERIOD_SECONDS / 2]


@pytest.mark.long
@pytest.mark.parametrize("ranks", [2, 16])
def test_a_host_of_a_healthy_job_makes_few_file_operations(mpi, start, ranks):
    job = start(mpi, ranks, mpi.compile(STEPS),
                env={"MPIWHY_DIR": "fuse/logs", "MPIWHY_TIMEOUT": "60s"},
                prefix=["env", "FAULTFS_JOURNAL=journal", *with_faultfs(mpi)])
    job.wait_until(lambda: "started" in job.stderr)
    job.wait_until(lambda: len(copies_at_rest(job)) == 3, timeout=6 * PERIOD_SECONDS)
    (job.cwd / "stop").touch()
    assert job.wait() == 0

    done, (first, _, last) = operations(job), copies_at_rest(job)[:3]
    phases = {"start": done[:first], "two periods": done[first:last], "end": done[last:]}
    counts = {name: collections.Counter(operation for _, operation in phase)
              for name, phase in phases.items()}
    print(*(f"\n{ranks} ranks, {name}: {count.total()} {dict(count)}"
            for name, count in counts.items()))
    assert set(counts["two periods"]) <= {"write", "flush"}
    assert counts["two periods"]["flush"] == 2
    assert done[last][0] - done[first][0] >= 2 * PERIOD_SECONDS - 0.5
    assert sum(counts["start"][name] for name in CHANGES) <= MOST_CHANGES_AT_START
    assert counts["end"].total() <= MOST_AT_END
