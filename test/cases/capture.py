"""Runs real jobs and keeps their logs in test/captured. Only `make capture` runs this, once for
each version of the formats: a folder that exists is never replaced. It runs in namespaces of its
own, so that the logs hold no name, path or address of the machine."""

import gzip
import json
import re

import pytest

from harness import ROOT, merge
from harness.captured import CAPTURED, gist, unpack

VERSION = re.search(r"STATE_VERSION = (\d+)", (ROOT / "lib/format/state.h").read_text())[1]

# name: ranks, storage, the first finding's kind and ranks, whether the job hangs.
JOBS = {
    "skip": (4, "mapped", "collective-mismatch", [2], True),
    "wrong-tag": (2, "mapped", "message-mismatch", [0, 1], True),
    "cycle": (3, "buffered", "deadlock", [0, 1, 2], True),
    "left-early": (2, "mapped", "finished-peer", [0], True),
    "asleep": (2, "mapped", "stalled-rank", [1], True),
    "crash": (2, "mapped", "crash", [1], False),
    "short-write": (2, "mapped", "short-write", [1], False),
    "spawn": (1, "mapped", None, None, False),
}


def keep(job, target):
    for path in job.logs.glob("*/[!.]*"):
        copy = target / path.relative_to(job.logs)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".log":
            copy.write_bytes(path.read_bytes())
        else:
            copy.with_name(f"{copy.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


@pytest.mark.parametrize("name", JOBS)
def test_capture(openmpi, start, tmp_path, name):
    ranks, storage, kind, blamed, hangs = JOBS[name]
    target = CAPTURED / f"version-{VERSION}" / name
    if target.exists():
        pytest.skip("already captured")
    program = openmpi.compile("load/captured.c")
    # In a namespace of its own the keeper dies with the ranks, and leaves both halves of its file.
    prefix = ["unshare", "--pid", "--fork", "--mount-proc"] if storage == "buffered" else []
    job = start(openmpi, ranks, program, name, prefix=prefix,
                env={"MPIWHY_STATE": storage, "OMPI_MCA_btl_tcp_if_include": "lo"})
    if hangs:
        job.wait_for_report(lambda report: report["job"]["stalled_seconds"] >= 2.5)
    else:
        job.wait_until(lambda: not job.pids())
    job.kill()

    found = [(finding["kind"], finding["ranks"]) for finding in job.report().problems]
    assert found == ([(kind, blamed)] if kind else []), job.describe()
    keep(job, target)
    report = merge(unpack(target, tmp_path / "unpacked"))
    (target / "expected.json").write_text(json.dumps(gist(report), indent=1) + "\n")
