"""Files that are written without MPI-IO: see programs/io/ordinary.c."""

import re
import subprocess

import pytest

from harness import PROGRAMS, line_of
from harness.disks import with_faultfs, with_small_disk

SOURCE = "io/ordinary.c"
TEXT = (PROGRAMS / SOURCE).read_text()
CORRECT = re.findall(r"BY_\w+\((ok_\w+)\)", TEXT)
FAULTY = re.findall(r"BY_\w+\(((?:shared|lose)_\w+)\)", TEXT)


def play(start, mpi, *scenarios, flags=(), **how):
    return start(mpi, 2, mpi.compile(SOURCE, "-w", *flags), *scenarios, prefix=with_faultfs(mpi),
                 env={"MPIWHY_TIMEOUT": "60s"} | how.pop("env", {}), **how)


def ended(job):
    job.wait()
    return job.report().problems


def evidence(finding):
    return "\n".join(finding["evidence"])


def lines(finding):
    return {site.get("line") for site in finding["sites"]}


def test_what_the_program_handles_is_no_finding_and_looks_as_without_us(start, mpi):
    recorded = play(start, mpi, *CORRECT)
    assert recorded.wait() == 0, recorded.describe()
    bare = play(start, mpi, *CORRECT, mode="bare")
    assert bare.wait() == 0, bare.stderr
    kinds = {found["kind"] for found in recorded.report()["findings"]}
    assert kinds <= {"imbalance"}, recorded.text_report()
    assert (recorded.stdout, recorded.stderr) == (bare.stdout, bare.stderr)
    assert "-1 28" in bare.stdout, "the disk was full"


@pytest.mark.long
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_under_a_sanitizer(start, mpi, sanitizer):
    job = play(start, mpi, "ok_retried", "ok_shared", "lose_middle",
               flags=[f"-fsanitize={sanitizer}"],
               env={"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "report_bugs=0"})
    assert job.wait() == 0, job.describe()
    assert [" to middle: " in found["summary"] for found in job.report().problems] == [True]


@pytest.fixture(scope="module")
def faulty(module_start, each_mpi):
    job = play(module_start, each_mpi, *FAULTY)
    assert job.wait() == 0, job.describe()
    return job


def about(job, name):
    found = [finding for finding in job.report().problems
             if re.search(rf"[/ ]{name}[: ]", evidence(finding))]
    assert len(found) == 1, job.text_report()
    return found[0]


@pytest.mark.parametrize("name, stored", [
    ("middle", "7 of 13"), ("parts", "94,208 of 200,010"), ("placed", "49,900 of 50,100"),
    ("at_exit", "0 of 14"), ("over.quota", "98,304 of 200,000")])
def test_a_loss_has_its_amounts(faulty, name, stored):
    assert re.search(rf" {name}\s.*\s{stored} bytes stored", evidence(about(faulty, name)))


def test_files_with_one_cause_are_one_finding(faulty):
    finding = about(faulty, "middle")
    assert finding["summary"].endswith("to middle and 3 more files: the disk is full")
    assert (finding["layer"], finding["ranks"], finding["certain"]) == ("storage", [0], True)
    assert re.search("tmpfs, mounted at .*/small", evidence(finding))
    assert "went on, and exited with status 0" in evidence(finding)
    assert line_of(SOURCE, "the middle") in lines(finding)
    assert line_of(SOURCE, "never flushed") in lines(finding)
    assert re.search("lost write to .*/middle", faulty.stderr)


def test_late_errors_quota_and_refused_room(faulty):
    late = about(faulty, "synced.late")
    assert {line_of(SOURCE, "the late sync"), line_of(SOURCE, "the late close")} == lines(late)
    assert about(faulty, "over.quota")["summary"].endswith("the disk quota is used up")
    assert about(faulty, "room")["summary"].startswith("posix_fallocate failed on room")


@pytest.mark.parametrize("name", ["shared_record", "shared_at_exit"])
def test_ranks_that_overwrite_each_other(faulty, name):
    finding = about(faulty, name)
    assert (finding["kind"], finding["layer"]) == ("io-overlap", "application")
    assert finding["ranks"] == [0, 1]
    assert name != "shared_record" or lines(finding) == {line_of(SOURCE, "the shared open")}


@pytest.mark.long
@pytest.mark.parametrize("own_disks", [False, True])
def test_one_path_on_two_hosts(start, openmpi, two_hosts, own_disks):
    mount = "mount -t tmpfs own own && " * own_disks
    job = start(openmpi, 2, "unshare", "--mount", "sh", "-c",
                f'mkdir -p own && {mount}cd own && exec "$0" shared_record',
                openmpi.compile(SOURCE, "-w"), prefix=two_hosts(), mpirun=["-H", "alpha,beta"],
                env={"MPIWHY_TIMEOUT": "60s"})
    assert job.wait() == 0, job.describe()
    assert [found["kind"] for found in job.report().problems] == ["io-overlap"] * (not own_disks)


@pytest.mark.long
@pytest.mark.parametrize("source", ["io/ordinary.cc", "io/ordinary.f90", "io/ordinary.py"])
def test_each_language_has_its_line(start, openmpi, python, source):
    command = [python, PROGRAMS / source] if source.endswith("py") else [openmpi.compile(source)]
    finding, = ended(start(openmpi, 1, *command, prefix=with_small_disk(),
                           env={"MPIWHY_TIMEOUT": "60s"}))
    assert finding["summary"].endswith("written to out: the disk is full")
    assert lines(finding) == {line_of(source, "the write")}


@pytest.mark.long
def test_a_file_that_a_library_cuts_back_is_still_lost(start, openmpi, python):
    if subprocess.run([python, "-c", "import h5py"], capture_output=True).returncode:
        pytest.skip("h5py is not installed")
    finding, = ended(start(openmpi, 1, python, PROGRAMS / "io/undone.py", prefix=with_small_disk(),
                           env={"MPIWHY_TIMEOUT": "60s"}))
    assert finding["summary"].endswith("written to out: the disk is full")


@pytest.mark.parametrize("scenario, kind, layer, words", [
    ("die_of_full_disk", "short-write", "storage", "fatal: the disk is full"),
    ("die_of_size_limit", "io-error", "storage", "limited: the file reached its size limit"),
    ("die_in_full_mapping", "crash", "storage", "small/mapped: the disk is full"),
    ("die_past_mapping", "crash", "application", "small/mapped: the file is shorter than"),
    ("die_of_short_file", "short-read", "application", "restart, which has only 8000 bytes"),
    ("die_after_whole_file", "abort", "application", "MPI_Abort")])
@pytest.mark.long
def test_the_file_is_the_cause_of_a_death(start, mpi, scenario, kind, layer, words):
    job = play(start, mpi, scenario)
    finding = ended(job)[0]
    assert (finding["kind"], finding["layer"]) == (kind, layer), job.text_report()
    assert words in finding["summary"]
    assert "went on" not in evidence(finding)
    assert ("past the end" in finding["summary"] + evidence(finding)) == (kind == "short-read")


@pytest.mark.long
def test_a_killed_job_names_its_open_files(start, mpi):
    job = play(start, mpi, "die_while_writing")
    line, = (line for line in ended(job)[0]["evidence"] if "open for writing" in line)
    assert sorted(re.findall(r"/(\w+)(?:,|$)", line)) == ["buffered", "parallel"]


@pytest.mark.long
def test_a_rank_that_hangs_in_a_write_names_the_mount(start, mpi):
    job = play(start, mpi, "hang_in_write", env={"MPIWHY_TIMEOUT": "1s"})
    finding, *_ = job.wait_for_report(
        lambda report: report.problems and "stuck.mute" in report.problems[0]["summary"]).problems
    assert re.search(r"stuck.mute is on .*/fuse, a mount of faultfs", evidence(finding))


@pytest.mark.long
def test_an_unknown_stdio_is_left_alone_and_said_to_be_unchecked(start, mpi):
    job = play(start, mpi, "lose_middle", "lose_parts", env={"DISGUISE_STDIO": 1})
    finding, = ended(job)
    assert finding["summary"].endswith("written to parts: the disk is full")
    assert "stdio were not checked" in job.text_report()
