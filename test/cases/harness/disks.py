"""Disks that fail: a small one, and the FUSE file system of programs/io/faultfs.c."""

import functools
import subprocess
import tempfile

import pytest

from .tool import ROOT, require

SCRIPT = ROOT / "test/cases/faulty-disks"


@functools.cache
def _refusal(faultfs):
    with tempfile.TemporaryDirectory() as directory:
        trial = subprocess.run([SCRIPT, faultfs, "true"], cwd=directory, capture_output=True,
                               text=True, timeout=60)
    return trial.returncode and (trial.stderr.strip() or f"status {trial.returncode}")


def _prefix(faultfs):
    require("unshare", "mount")
    if reason := _refusal(faultfs):
        pytest.skip(f"mounts are not allowed here: {reason}")
    return [SCRIPT, faultfs]


def with_small_disk(size="96k"):
    """A job's prefix that gives it the folder "small", of this size."""
    return ["env", f"SMALL_DISK={size}", *_prefix("")]


def with_faultfs(mpi):
    """The same, and the folder "fuse", where a file fails as the end of its name says."""
    require("pkg-config")
    if subprocess.run(["pkg-config", "--exists", "fuse3"]).returncode:
        pytest.skip("libfuse3 is not installed")
    return _prefix(mpi.compile("io/faultfs.c", "-lfuse3"))
