"""Times `mpiwhy merge` on generated jobs, and checks its verdict on each."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHAPES = ["skip", "cycle", "wildcard"]


def check_verdict(report: str, shape: str, size: int) -> None:
    expected = (f"rank {size // 3} called MPI_Barrier where the other" if shape == "skip"
                else f"deadlock: ranks 0-{size - 1} wait for each other")
    found = re.findall(r"^(?:error|warning): (.*)", report, re.MULTILINE)
    if len(found) != 1 or not found[0].startswith(expected) or "certain]" not in report:
        sys.exit(f"wrong verdict on {shape}, {size} ranks:\n{report}")


def time_merge(tool, logs, shape, size):
    """Returns seconds, CPU seconds, peak megabytes and the report's lines."""
    started = time.monotonic()
    with subprocess.Popen([tool, "merge", logs], stdout=subprocess.PIPE) as merge:
        report = merge.stdout.read().decode()
        usage = os.wait4(merge.pid, 0)[2]
    seconds = time.monotonic() - started
    check_verdict(report, shape, size)
    return (seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6,
            report.count("\n"))


def measure(options, shape, size):
    with tempfile.TemporaryDirectory(prefix="merge-bench-", dir=options.dir) as scratch:
        logs = Path(options.keep or scratch) / f"{shape}-{size}"
        if not logs.exists():
            generator = options.build / "bench/generate"
            subprocess.run([generator, shape, str(size), logs, "--repeat-hosts"], check=True)
            shutil.copy(generator, logs)
        tool = options.build / "bin/mpiwhy"
        runs = [time_merge(tool, logs, shape, size) for _ in range(options.runs)]
    return [statistics.median(column) for column in zip(*runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--dir", help="where the logs go, at 15 KiB a rank (default: TMPDIR)")
    parser.add_argument("--keep", metavar="DIR", help="keep the logs there, and use them again")
    parser.add_argument("--ranks", type=int, default=131072)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    options = parser.parse_args()

    print("shape       ranks  seconds    CPU s  peak MB  lines  seconds, CPU over a tenth's")
    for shape in options.shape or SHAPES:
        tenth = None
        for size in (options.ranks // 10, options.ranks):
            seconds, cpu, megabytes, lines = measure(options, shape, size)
            ratios = f"{seconds / tenth[0]:.1f} x, {cpu / tenth[1]:.1f} x" if tenth else ""
            print(f"{shape:9} {size:7} {seconds:8.2f} {cpu:8.2f} {megabytes:8.0f} {lines:6.0f}  "
                  + ratios, flush=True)
            tenth = (seconds, cpu)


if __name__ == "__main__":
    main()
