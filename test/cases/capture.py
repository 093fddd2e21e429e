"""Runs real jobs and keeps their logs in test/captured. Only `make capture` runs this, once for
each version of the formats: a folder that exists is never replaced."""

import gzip
import json
import re

import pytest

from harness import BUILD, ROOT, merge
from harness.captured import CAPTURED, gist, unpack

VERSION = re.search(r"STATE_VERSION = (\d+)", (ROOT / "lib/format/state.h").read_text())[1]
HOST_AT, HOST_BYTES = 136, 72
ABOUT_THIS_HOST = re.compile(rb"(?m)^\S+ \S+ (host|interface|port|ib-port|socket) .*\n")

# name: ranks, storage, the first finding's kind and ranks, whether the job hangs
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


def scrub_log(data, names):
    for private, public in names:
        data = data.replace(private, public)
    data = re.sub(rb" host=\S+", b" host=node0", data)
    return ABOUT_THIS_HOST.sub(b"", data)


def scrub_state(data, names):
    """Texts end in a NUL and are padded with more, so each keeps its place."""
    for private, public in names:
        data = re.sub(re.escape(private) + rb"([^\0]*)\0+",
                      lambda text, new=public: (new + text[1]).ljust(len(text[0]), b"\0"), data)
    return data[:HOST_AT] + b"node0".ljust(HOST_BYTES, b"\0") + data[HOST_AT + HOST_BYTES:]


def keep(job, program, target):
    names = [(str(private).encode(), public.encode()) for private, public in [
        (job.directory, "/job"), (program.parent, "/job"), (BUILD, "/opt/mpiwhy")]]
    for path in job.logs.glob("*/rank-*"):
        copy = target / path.relative_to(job.logs)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".log":
            copy.write_bytes(scrub_log(path.read_bytes(), names))
        else:
            state = scrub_state(path.read_bytes(), names)
            copy.with_suffix(".state.gz").write_bytes(gzip.compress(state, mtime=0))


@pytest.mark.parametrize("name", JOBS)
def test_capture(openmpi, start, tmp_path, name):
    ranks, storage, kind, blamed, hangs = JOBS[name]
    target = CAPTURED / f"version-{VERSION}" / name
    if target.exists():
        pytest.skip("already captured")
    program = openmpi.compile("load/captured.c")
    job = start(openmpi, ranks, program, name, env={"MPIWHY_STATE": storage})
    if hangs:
        job.wait_for_report(lambda report: report["job"]["stalled_seconds"] >= 2.5)
    else:
        job.wait()
    job.kill()

    found = [(finding["kind"], finding["ranks"]) for finding in job.report().problems]
    assert found == ([(kind, blamed)] if kind else []), job.describe()
    keep(job, program, target)
    report = merge(unpack(target, tmp_path / "unpacked"))
    (target / "expected.json").write_text(json.dumps(gist(report), indent=1) + "\n")
