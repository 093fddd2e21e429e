"""The folders in test/captured: logs as they are, records gzipped, and what merge must say."""

import gzip
import shutil

from .tool import ROOT

CAPTURED = ROOT / "test/captured"


def unpack(folder, directory):
    """Copies a captured job into the directory, as its ranks left it."""
    shutil.copytree(folder, directory, dirs_exist_ok=True)
    for packed in directory.rglob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return directory


def gist(report):
    """The part of a report that no later version may change: its facts, without its wording."""
    def pick(entry, *keys):
        return {key: entry[key] for key in keys if key in entry}

    return {
        "status": report["job"]["status"],
        "worlds": [pick(world, "size", "parent") for world in report["job"]["worlds"]],
        "findings": [pick(finding, "kind", "severity", "layer", "certain", "ranks")
                     for finding in report.problems],
        "activity": [pick(group, "world", "ranks", "state", "call")
                     for group in report["activity"]],
    }
