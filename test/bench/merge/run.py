"""Times `mpiwhy merge` on generated jobs, and checks its verdict on each."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KINDS = {"skip": "collective-mismatch", "cycle": "deadlock", "wildcard": "deadlock"}


def verdict_fault(report, shape, size):
    """What is wrong with the report on a generated job, or None."""
    errors = [finding for finding in report["findings"] if finding["severity"] != "note"]
    blamed = [size // 3] if shape == "skip" else list(range(size))
    found = [(error["kind"], error["certain"], error["ranks"] == blamed) for error in errors]
    if report["job"]["size"] != size or found != [(KINDS[shape], True, True)]:
        return f"{shape}, {size} ranks: (kind, certain, right ranks) are {found}"
    return None


def time_merge(tool, logs):
    """Returns seconds, CPU seconds, peak megabytes and the report's lines."""
    started = time.monotonic()
    with subprocess.Popen([tool, "merge", logs], stdout=subprocess.PIPE) as merge:
        lines = merge.stdout.read().count(b"\n")
        usage = os.wait4(merge.pid, 0)[2]
    return (time.monotonic() - started, usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss * 1024 / 1e6, lines)


def measure(options, shape, size):
    with tempfile.TemporaryDirectory(prefix="merge-bench-", dir=options.dir) as scratch:
        logs = Path(options.keep or scratch) / f"{shape}-{size}"
        if not logs.exists():
            generator = options.build / "bench/generate"
            subprocess.run([generator, shape, str(size), logs, "--repeat-hosts"], check=True)
            shutil.copy(generator, logs)
        tool = options.build / "bin/mpiwhy"
        report = subprocess.run([tool, "merge", "--format=json", logs], stdout=subprocess.PIPE)
        if fault := verdict_fault(json.loads(report.stdout), shape, size):
            sys.exit(f"wrong verdict: {fault}")
        runs = [time_merge(tool, logs) for _ in range(options.runs)]
    return [statistics.median(column) for column in zip(*runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--dir", help="where the logs go, at 15 KiB a rank (default: TMPDIR)")
    parser.add_argument("--keep", metavar="DIR", help="keep the logs there, and use them again")
    parser.add_argument("--ranks", type=int, default=131072)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--shape", choices=KINDS, action="append")
    options = parser.parse_args()

    print("shape       ranks  seconds    CPU s  peak MB  lines  seconds, CPU over a tenth's")
    for shape in options.shape or KINDS:
        tenth = None
        for size in (options.ranks // 10, options.ranks):
            seconds, cpu, megabytes, lines = measure(options, shape, size)
            ratios = f"{seconds / tenth[0]:.1f} x, {cpu / tenth[1]:.1f} x" if tenth else ""
            print(f"{shape:9} {size:7} {seconds:8.2f} {cpu:8.2f} {megabytes:8.0f} {lines:6.0f}  "
                  + ratios, flush=True)
            tenth = (seconds, cpu)


if __name__ == "__main__":
    main()
