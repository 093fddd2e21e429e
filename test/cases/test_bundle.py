"""`mpiwhy bundle`: the same report without the binaries, no secrets, and bad files refused."""

import gzip
import io
import json
import os
import random
import shutil
import tarfile

import pytest

from harness import PROGRAMS, mpiwhy, record, words
from harness.captured import CAPTURED, unpack

VIEWS = [["--format=json"], ["--format=html"], ["--format=dot"], [],
         ["--all", "--all-frames", "--timeline", "--profile", "--recent=0-3"]]


def reports(path, views=VIEWS):
    results = [mpiwhy("merge", *view, path) for view in views]
    assert all(result.returncode < 2 for result in results), results[0].stderr
    return [(result.returncode, result.stdout) for result in results]


def bundle(logs, directory, **options):
    result = mpiwhy("bundle", "-o", directory / "ticket.tgz", logs, **options)
    assert result.returncode == 0, result.stderr
    return directory / "ticket.tgz", result.stdout


def members(path):
    with tarfile.open(path) as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


def compile_apart(mpi, source, directory, *flags):
    """A program that can be deleted with its source."""
    (directory / "work").mkdir()
    copy = shutil.copy(PROGRAMS / source, directory / "work")
    binary = mpi.compile(copy, f"-I{(PROGRAMS / source).parent}", *flags)
    shutil.move(binary, directory / "work")
    binary.parent.rmdir()
    return directory / "work" / binary.name


@pytest.mark.parametrize("folder", sorted(CAPTURED.glob("version-*/*")),
                         ids=lambda path: f"{path.parent.name}-{path.name}")
def test_every_captured_job_reads_the_same(folder, tmp_path):
    logs = unpack(folder, tmp_path / "logs")
    views = [["--format=json", *VIEWS[-1]]]
    assert reports(bundle(logs, tmp_path)[0], views) == reports(logs, views)


@pytest.mark.parametrize("damage", ["cut", "records gone"])
def test_damaged_logs_read_the_same(tmp_path, damage):
    logs = unpack(CAPTURED / "version-2/skip", tmp_path / "logs")
    for path in logs.rglob("*.record"):
        os.truncate(path, path.stat().st_size * 2 // 3) if damage == "cut" else path.unlink()
    with open(next(logs.rglob("rank-1.log")), "a") as log:
        log.write("no event, and private\n")
    file, _ = bundle(logs, tmp_path)
    assert reports(file, VIEWS[:1]) == reports(logs, VIEWS[:1])
    assert b"private" not in b"".join(members(file).values())


@pytest.mark.parametrize("source, way, flags", [
    ("deaths/die.c", "null-pointer", ["-O2"]),
    pytest.param("deaths/reasons.cc", "uncaught", ["-O2"], marks=pytest.mark.long),
    pytest.param("deaths/reasons.f90", "stop", [], marks=pytest.mark.long),
    pytest.param("deaths/die.c", "recursion", [], marks=pytest.mark.long),
])
def test_a_death_reads_the_same_with_program_and_source_gone(start, mpi, tmp_path, source, way,
                                                             flags):
    job = start(mpi, 2, compile_apart(mpi, source, tmp_path, *flags), way)
    job.wait()
    job.kill()
    expected = reports(job.logs)
    file, said = bundle(job.logs, tmp_path)
    shutil.rmtree(tmp_path / "work")
    assert reports(job.logs, VIEWS[:1]) != expected[:1]
    shutil.rmtree(job.logs)
    assert reports(file) == expected
    assert "the records of 2 ranks" in said and f"from {os.path.basename(source)}" in said
    held = {os.path.basename(name): text for name, text in members(file).items()}
    assert said.partition("\n")[2] in held["README"].decode()
    assert held["report.txt"].split()[:20] == expected[3][1].encode().split()[:20]


@pytest.mark.parametrize("state", ["mapped", "buffered"])
def test_a_running_job_stays_as_it_was_seen(start, mpich, tmp_path, state):
    job = start(mpich, 2, mpich.compile("harm/stuck.c"), "hang", env={"MPIWHY_STATE": state})
    live = job.wait_for_report(lambda report: [f for f in report.problems[:1] if f["certain"]])
    file, said = bundle(job.logs, tmp_path)
    job.kill()
    report = json.loads(reports(file, VIEWS[:1])[0][1])
    assert report["job"]["running"] and "still running" in said
    assert [(f["kind"], f["certain"], f["ranks"], f["sites"]) for f in report["findings"][:1]] == [
        (f["kind"], f["certain"], f["ranks"], f["sites"]) for f in live.problems[:1]]


def test_secrets_stay_out(start, mpich, tmp_path):
    job = start(mpich, 1, mpich.compile("deaths/tell_secrets.c"), "--db-password", "on-the-line",
                "never-printed", env={"SERVICE_TOKEN": "in-the-environment", "OTHER": "unprinted",
                                      "LOGIN": "known-only-later"})
    job.wait()
    job.wait_until(lambda: list(job.logs.rglob("rank-0.log")))
    assert "no login with XXXXXXXXXXXXXXXXXX or XXXXXXXXXXX as known-only" in words(
        job.report().problems[0])
    file, _ = bundle(job.logs, tmp_path, env=os.environ | {"MY_PASSWORD": "known-only-later"})
    text = b"".join(members(file).values()).decode(errors="replace")
    with tarfile.open(file) as archive:
        [host] = [entry for entry in archive if entry.name.endswith(".record")]
        (tmp_path / "host").write_bytes(archive.extractfile(host).read())
    text += record.records(tmp_path / "host")[0][1]
    assert text.count("no login with") >= 3 and "const char *password" in text
    for secret in ("in-the-environment", "on-the-line", "never-printed", "unprinted",
                   "known-only-later", "written-in-the-source"):
        assert secret not in text


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    directory = tmp_path_factory.mktemp("good")
    return bundle(unpack(CAPTURED / "version-2/crash", directory / "logs"), directory)[0]


def archive_of(files, *more):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        for entry in more:
            archive.addfile(entry)
    return gzip.compress(data.getvalue())


def entry_of(**fields):
    entry = tarfile.TarInfo("top/more")
    for name, value in fields.items():
        setattr(entry, name, value)
    return entry


def with_manifest(files, change):
    name = next(name for name in files if name.endswith("manifest.json"))
    manifest = json.loads(files[name])
    change(manifest)
    return archive_of(files | {name: json.dumps(manifest).encode()})


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


BAD_BUNDLES = {
    "cut": (lambda data, _: data[:len(data) // 2], "damaged or cut short"),
    "last byte gone": (lambda data, _: data[:-1], "damaged or cut short"),
    "bit flipped": (lambda data, _: flipped(data, len(data) // 2), "damaged"),
    "checksum": (lambda data, _: flipped(data, len(data) - 6), "damaged"),
    "up": (lambda _, files: archive_of(files | {"top/../../out": b"x"}), "leaves its folder"),
    "absolute": (lambda _, files: archive_of({"/nowhere/out": b"x"} | files), "leaves its folder"),
    "link": (lambda _, files: archive_of(files, entry_of(type=tarfile.SYMTYPE, linkname="..")),
             "a link"),
    "huge file": (lambda _, files: archive_of(files, entry_of(size=1 << 32)), "too large"),
    "endless": (lambda data, _: data + gzip.compress(bytes(1 << 24)) * 64, "too large"),
    "no archive": (lambda _, __: gzip.compress(b"words" * 1000), "not a bundle"),
    "other archive": (lambda _, __: archive_of({"logs/a": b"x"}), "unpack it first"),
    "file missing": (lambda _, files: archive_of(
        {name: data for name, data in files.items() if ".record" not in name}), "is missing"),
    "newer": (lambda _, files: with_manifest(files, lambda m: m.update(version=2)), "newer"),
    "many ranks": (lambda _, files: with_manifest(
        files, lambda m: m["worlds"][0]["files"][0].update(ranks="0-2000000000")), "damaged"),
}


@pytest.mark.parametrize("kind", BAD_BUNDLES)
def test_a_bad_bundle_is_refused_in_one_line_and_nothing_is_written(good, tmp_path, kind):
    make, complaint = BAD_BUNDLES[kind]
    here = tmp_path / "a/b"
    here.mkdir(parents=True)
    (here / "bad").write_bytes(make(good.read_bytes(), members(good)))
    result = mpiwhy("merge", "bad", cwd=here, env=os.environ | {"TMPDIR": str(here)})
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert complaint in result.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "b", "bad"]


def test_any_value_in_a_manifest_gives_a_report_or_a_refusal(good, tmp_path):
    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], (dict, list)):
                yield from slots(value[key])

    def change(manifest):
        by_key = {key: holder for holder, key in slots(manifest)}
        key = chance.choice(list(by_key))
        by_key[key][key] = chance.choice([None, -1, 7, 1 << 40, "", "\x1b[2J%s", "0-9", [], {}])
    chance = random.Random(1)
    for _ in range(60):
        (tmp_path / "odd").write_bytes(with_manifest(members(good), change))
        result = mpiwhy("merge", "--all", tmp_path / "odd")
        assert result.returncode in (0, 1, 2) and "\x1b" not in result.stdout + result.stderr


def test_a_bundle_may_be_renamed_unzipped_repacked_listed_and_bundled_again(good, tmp_path):
    (tmp_path / "plain").write_bytes(gzip.decompress(good.read_bytes()))
    (tmp_path / "again (1).bin").write_bytes(archive_of(dict(reversed(members(good).items()))))
    for path in tmp_path / "plain", tmp_path / "again (1).bin", bundle(good, tmp_path)[0]:
        assert reports(path, VIEWS[:1]) == reports(good, VIEWS[:1])
    job = json.loads(reports(good, VIEWS[:1])[0][1])["job"]["id"]
    assert job in mpiwhy("merge", "--list", good).stdout
    assert f"holds job {job}" in mpiwhy("merge", "--job=other", good).stderr


def test_the_file_is_private_and_named_after_the_job_and_a_failure_leaves_none(good, tmp_path):
    logs = good.parent / "logs"
    assert mpiwhy("bundle", logs, cwd=tmp_path, umask=0).returncode == 0
    [file] = tmp_path.iterdir()
    assert file.match("mpiwhy-*.tar.gz") and file.stat().st_mode & 0o777 == 0o600
    for arguments, complaint in [(["-o", "/dev/full", logs], "No space left"),
                                 (["-o", "absent/x", logs], "No such file"), ([], "mpiwhy-logs")]:
        result = mpiwhy("bundle", *arguments, cwd=tmp_path)
        assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr
    assert list(tmp_path.iterdir()) == [file]
