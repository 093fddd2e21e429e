"""Folders from real jobs, kept for every version of the formats; and the formats' manual."""

import ctypes
import gzip
import json
import re

import pytest

from harness import BUILD, merge, mpiwhy, record
from harness.captured import CAPTURED, gist, unpack

FOLDERS = sorted(CAPTURED.glob("version-*/*"))
MANUAL = (BUILD / "man/mpiwhy.5").read_text()


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(params=[folder for folder in FOLDERS if folder.name == "skip"],
                ids=lambda path: path.parent.name)
def skip_job(request, tmp_path):
    """The world's folder of each version's job in which rank 2 skips a collective."""
    return next(unpack(request.param, tmp_path).glob("*/rank-0.log")).parent


def records_in(folder):
    return sorted([*folder.glob("*.state"), *folder.glob("*.record")])


def problems_with_files(report):
    return [found for found in report["problems"] if re.search("/(rank|host)-", found["path"])]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_captured_job_gives_its_report(folder, tmp_path):
    report = merge(unpack(folder, tmp_path))
    assert gist(report) == expected(folder)
    assert not problems_with_files(report)


def test_compressed_files_are_named(skip_job):
    def compress(path):
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()

    first = records_in(skip_job)[0]
    compress(first)
    problems = problems_with_files(merge(skip_job))
    assert [problem["path"] for problem in problems] == [f"{first}.gz"]
    assert "must be unpacked" in problems[0]["text"]

    for path in [*records_in(skip_job), *skip_job.glob("*.log")]:
        compress(path)
    for given in skip_job, skip_job / "rank-1.log.gz":
        refusal = mpiwhy("merge", given)
        assert refusal.returncode == 2 and ".gz is compressed" in refusal.stderr


def test_logs_that_came_by_mail_give_the_same_report(skip_job):
    before = merge(skip_job)
    for log in skip_job.glob("*.log"):
        log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert merge(skip_job) == before


def test_damaged_files_are_named_and_the_rest_is_reported(skip_job):
    first = records_in(skip_job)[0]
    first.write_bytes(b"")
    log = skip_job / "rank-1.log"
    log.write_bytes(log.read_bytes()[:-5])
    kinds = [found["kind"] for found in merge(skip_job).problems]
    assert kinds == ["collective-mismatch"] or not records_in(skip_job)[1:]
    text = " ".join(mpiwhy("merge", skip_job).stdout.split())
    assert "rank 2 no progress for 1 s in MPI_Barrier" in text
    assert f"{first.name} is empty" in text and "rank-1.log is cut short" in text


def test_the_manual_has_every_event_and_field_that_was_captured(tmp_path):
    rows = {kind: set(rest.split()) for kind, rest in re.findall(r"(?m)^\.It Ic (\S+)(.*)", MANUAL)}
    anywhere = set(" ".join(re.findall(r"(?m)^\.It Ar (.*)", MANUAL)).split())
    lines = [line for number, folder in enumerate(FOLDERS)
             for log in unpack(folder, tmp_path / str(number)).rglob("*.log")
             for line in log.read_text().splitlines()]
    assert any(" stall " in line for line in lines)
    for line in lines:
        _, _, kind, *fields = re.sub(r'"(\\.|[^"\\])*"', "", line).split()
        assert {field.split("=")[0] for field in fields} <= rows[kind] | anywhere, line


def described(name):
    """The type that a reader would build from the manual."""
    if not name.startswith("state_"):
        return getattr(ctypes, "c_" + name.removesuffix("_t"))
    rows = MANUAL.split(f".Ss {name}\n")[1].split("\n.El\n")[0]
    places = []
    for shared, kind, field, length in re.findall(r"(or )?Vt (\w+) Va (\w+)(?:\[(\d+))?", rows):
        places += [] if shared else [[]]
        places[-1].append((field, described(kind) * int(length) if length else described(kind)))
    return type(name, (ctypes.Structure,), {"_fields_": [
        (place[0][0], type("place", (ctypes.Union,), {"_fields_": place})) for place in places]})


def test_the_manual_has_the_layout_of_the_record():
    header = described("state_header")
    assert [field for field, _ in header._fields_] == list(record.Header._fields)
    assert ctypes.sizeof(header) == record.HEADER.size and header.checksum.offset == 236
    assert ctypes.sizeof(described("state_section")) == record.SECTION.size
    entries = dict(re.findall(r"(?m)^\.It (\d+) Ta \w+ Ta (\w+) Ta \d+$", MANUAL))
    # Entries may grow at their ends. The last field that each had in format 1 must not move.
    for section, field, offset in [
            (0, "spilled_progress", 96), (1, "phase", 88), (2, "memory", 120), (3, "progress", 24),
            (4, "collective", 48), (5, "name", 80), (8, "status", 76), (9, "received", 24),
            (10, "samples", 48), (11, "completes", 36), (12, "frames", 232)]:
        assert getattr(described(entries[str(section)]), field).offset == offset, field


def keys_in(value):
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    if isinstance(value, dict):
        return set(value).union(*(keys_in(item) for key, item in value.items() if key != "fields"))
    return set()


def test_the_manual_has_every_key_of_the_json(tmp_path):
    keys = set()
    for number, folder in enumerate(FOLDERS):
        logs = unpack(folder, tmp_path / str(number))
        keys |= keys_in(json.loads(mpiwhy("merge", "-fjson", "--recent=0", "--all", logs).stdout))
    assert "extents" in keys and not keys - set(re.findall(r"\w+", MANUAL.split(".Sh JSON")[1]))
