"""Times `mpiwhy jobs` and `mpiwhy clean` on a site's tree, made of copies of three real jobs."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cases"))
from harness import TOOL, installations  # noqa: E402
from harness.job import ANY_USER  # noqa: E402
from harness.many_jobs import copy_job  # noqa: E402

RANKS, HOSTS, DAYS = 4, 200, 30
SAMPLES = {None: ["launch/hello.c"], "deadlock": ["launch/held.c"],
           "crash": ["deaths/die.c", "null-pointer"]}


def record_samples(directory: Path) -> None:
    mpi = installations()[0]
    for kind, (source, *arguments) in SAMPLES.items():
        subprocess.run([TOOL, "run", "--kill=certain", f"--dir={directory}/{kind}", "--",
                        *mpi.launcher(RANKS), mpi.compile(source), *arguments],
                       env=os.environ | ANY_USER, capture_output=True, timeout=120)


def make_tree(samples: Path, logs: Path, count: int) -> dict[str, str | None]:
    """Returns the kind of each job. One in ten fails."""
    chance, kinds = random.Random(1), {}
    for number in range(count):
        host = f"node{chance.randrange(HOSTS):03}"
        kind = chance.choices(list(SAMPLES), [18, 1, 1])[0]
        started = time.time() - 3600 - chance.random() * DAYS * 24 * 3600
        day = time.strftime("%Y-%m-%d", time.localtime(started))
        copy_job(samples / str(kind), logs / f"user{chance.randrange(40)}" / day, f"{number}.0",
                 host, started)
        kinds[f"{number}.0"] = kind
    return kinds


def timed(label: str, *arguments: str | Path) -> bytes:
    started = time.monotonic()
    with subprocess.Popen([TOOL, *arguments], stdout=subprocess.PIPE) as tool:
        assert tool.stdout
        output = tool.stdout.read()
        usage = os.wait4(tool.pid, 0)[2]
    print(f"{label:20} {time.monotonic() - started:7.2f} {usage.ru_utime + usage.ru_stime:7.2f}",
          flush=True)
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10000)
    parser.add_argument("--dir", help="where the logs go, at 32 KiB a job (default: TMPDIR)")
    parser.add_argument("--keep", metavar="DIR", help="keep the real jobs there, to use again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="jobs-bench-", dir=options.dir) as scratch:
        logs, samples = Path(scratch, "logs"), Path(options.keep or f"{scratch}/samples")
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch, "cache").resolve())
        if not samples.exists():
            record_samples(samples)
        kinds = make_tree(samples, logs, options.jobs)
        print(f"{options.jobs:<20} seconds   CPU s")
        for label in ("jobs, first time", "jobs, second time"):
            found = json.loads(timed(label, "jobs", "--format=json", logs))
            if {job["id"]: job["kind"] for job in found["jobs"]} != kinds:
                sys.exit(f"wrong verdicts: {found['by_cause']}")
        timed("clean", "clean", "--older-than=0", logs)


if __name__ == "__main__":
    main()
