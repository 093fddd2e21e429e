"""Runs whole jobs with and without a preload, in turn, and prints what it adds.

    whole_job.py PRELOAD footprint PROGRAM
    whole_job.py PRELOAD application PAIRS COMMAND...
    whole_job.py PRELOAD rows PAIRS COMMAND...     one that prints lines of a name and a time in ns
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENVIRONMENT = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                            "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run(preload, ranks, command):
    """Returns the seconds, the output, and the bytes that the job left."""
    with tempfile.TemporaryDirectory() as logs:
        variables = ["-x", f"LD_PRELOAD={preload}", "-x", f"MPIWHY_DIR={logs}"] if preload else []
        start = time.monotonic()
        output = subprocess.check_output([os.environ.get("MPIRUN", "mpirun"), "-np", str(ranks),
                                          "--use-hwthread-cpus", *variables, *command],
                                         text=True, env=ENVIRONMENT, timeout=3600)
        seconds = time.monotonic() - start
        return seconds, output, sum(path.stat().st_size for path in Path(logs).glob("*/*"))


def figures(preload, program, what):
    _, output, size = run(preload, 1, [program, what])
    pairs = [line.split() for line in output.splitlines()]
    return {pair[0]: float(pair[1]) for pair in pairs if len(pair) == 2} | {"files": size}


def footprint(preload, program):
    def added(pairs, name):
        return statistics.median(wrapped[name] - bare[name] for bare, wrapped in pairs)

    def measure(what, times):
        return [(figures(None, program, what), figures(preload, program, what))
                for _ in range(times)]

    starts = measure("start", 15)
    print(f"start-up added      {added(starts, 'init-ms'):8.1f} ms")
    print(f"memory added        {added(starts, 'end-resident-kib'):8.0f} KiB resident, "
          f"{added(starts, 'end-private-kib'):.0f} KiB of it not shared between ranks")
    print(f"files               {starts[0][1]['files']:8} bytes")
    idle = figures(preload, program, "idle")
    print(f"background threads  {idle['threads-percent']:8.3f}% of a core, MPI's own included")
    print(f"the host's keeper   {idle['keeper-percent']:8.3f}% of a core, "
          f"{idle['keeper-resident-kib']:.0f} KiB resident")
    churn = figures(preload, program, "churn")
    print(f"over 100 million calls and a million communicators, types and tags: memory grew by "
          f"{churn['end-resident-kib'] - churn['early-resident-kib']:.0f} KiB, "
          f"and the files have {churn['files']} bytes")


def in_turn(preload, pairs, command):
    runs = {None: [], preload: []}
    for turn in range(int(pairs)):
        for library in (None, preload) if turn % 2 else (preload, None):
            runs[library].append(run(library, 2, command))
    return runs


def rows(preload, pairs, *command):
    times = {library: [dict(line.split() for line in output.splitlines()) for _, output, _ in runs]
             for library, runs in in_turn(preload, pairs, command).items()}
    for name in times[None][0]:
        bare, wrapped = (statistics.median(float(row[name]) for row in times[library])
                         for library in (None, preload))
        print(f"{'mpi4py, ' + name:42} {bare:9.0f} {wrapped - bare:9.1f} {wrapped / bare:7.3f}")


def application(preload, pairs, *command):
    times = {library: [seconds for seconds, _, _ in runs]
             for library, runs in in_turn(preload, pairs, command).items()}
    bare = times[None]
    ratios = [wrapped / plain for plain, wrapped in zip(bare, times[preload])]
    print(f"{command[0]}: bare {statistics.median(bare):.2f} s ({min(bare):.2f}-{max(bare):.2f}), "
          f"ratio {statistics.median(ratios):.3f} ({min(ratios):.3f}-{max(ratios):.3f})")


if __name__ == "__main__":
    MODES = {"footprint": footprint, "application": application, "rows": rows}
    if len(sys.argv) < 4 or sys.argv[2] not in MODES:
        sys.exit(__doc__)
    MODES[sys.argv[2]](sys.argv[1], *sys.argv[3:])
