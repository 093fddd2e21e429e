"""Runs whole jobs with each preload in turn, and prints what each adds.

    whole_job.py PRELOAD[:PEER] footprint PROGRAM
    whole_job.py PRELOAD[:PEER] application PAIRS COMMAND...
    whole_job.py PRELOAD[:PEER] rows PAIRS COMMAND...    it prints lines of a name and a time in ns
    whole_job.py PRELOAD[:PEER] calls PAIRS COMMAND...   it also times bare calls: see calls/main.c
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


def footprints(preloads, program):
    for preload in preloads:
        print(Path(preload).name)
        footprint(preload, program)


def in_turn(preloads, pairs, command, ranks=2, binding=()):
    runs = {preload: [] for preload in preloads}
    for turn in range(int(pairs)):
        for preload in preloads if turn % 2 else reversed(preloads):
            runs[preload].append(run(preload, ranks, [*binding, *command]))
    return runs


def medians(runs):
    """Of lines that have a name and then numbers, between tabs."""
    tables = [{name: list(map(float, numbers)) for name, *numbers in
               (line.split("\t") for line in output.splitlines() if "\t" in line)}
              for _, output, _ in runs]
    return {name: list(map(statistics.median, zip(*(table[name] for table in tables))))
            for name in tables[0]}


def print_heading(preloads):
    print(f"{'':42} {'bare ns':>9}", *(f"{Path(preload).name:>20}" for preload in preloads))


def print_row(name, bare, costs):
    print(f"{name:42} {bare:9.0f}", *(f"{added:+10.1f} ns {ratio:6.3f}" for added, ratio in costs))


def rows(preloads, pairs, *command):
    plain, *tables = map(medians, in_turn([None, *preloads], pairs, command).values())
    print_heading(preloads)
    for name, (bare,) in plain.items():
        print_row(name, bare, ((table[name][0] - bare, table[name][0] / bare) for table in tables))


def calls(preloads, pairs, *command):
    print_heading(preloads)
    for ranks, binding in (2, "hwthread"), (1, "none"):
        runs = in_turn(preloads, pairs, command, ranks, ["--bind-to", binding])
        tables = list(map(medians, runs.values()))
        for name, (bare, _, _) in tables[0].items():
            print_row(name, bare, (table[name][1:] for table in tables))


def application(preloads, pairs, *command):
    bare, *others = ([seconds for seconds, _, _ in runs]
                     for runs in in_turn([None, *preloads], pairs, command).values())
    print(f"{command[0]}: bare {statistics.median(bare):.2f} s ({min(bare):.2f}-{max(bare):.2f})")
    for preload, times in zip(preloads, others):
        ratios = [wrapped / plain for plain, wrapped in zip(bare, times)]
        print(f"{Path(preload).name}: ratio {statistics.median(ratios):.3f} "
              f"({min(ratios):.3f}-{max(ratios):.3f})")


if __name__ == "__main__":
    MODES = {"footprint": footprints, "application": application, "rows": rows, "calls": calls}
    if len(sys.argv) < 4 or sys.argv[2] not in MODES:
        sys.exit(__doc__)
    MODES[sys.argv[2]](sys.argv[1].split(":"), *sys.argv[3:])
