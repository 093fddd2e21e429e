"""`merge` finds a job's binaries in the image of its container. One job, with no real container."""

import os
import shutil
import subprocess

import pytest

from harness import line_of, merge, mpiwhy, require

SOURCE = "static/faults.c"


@pytest.fixture(scope="module")
def ran(module_start, mpi, tmp_path_factory):
    """A job that crashed, the path that its program no longer has, and the program."""
    top = tmp_path_factory.mktemp("image")
    built = mpi.compile(SOURCE)
    (top / "app").mkdir()
    program = shutil.copy(built, top / "app/solver")
    job = module_start(mpi, 2, program, "crash", env={"SINGULARITY_CONTAINER": top / "my image"})
    assert job.wait() != 0
    os.unlink(program)
    return job, top, built


@pytest.fixture(params=["sandbox", "squashfs"])
def make_image(request, ran, tmp_path):
    """The program's folder is reached through an absolute link, which is not this machine's."""
    _, top, _ = ran
    made = []

    def make(program, folder=top):
        root = tmp_path / "root"
        inside = root / top.relative_to("/")
        inside.mkdir(parents=True)
        (inside / "app").symlink_to("/../opt/current")
        (root / "opt/1.0").mkdir(parents=True)
        (root / "opt/current").symlink_to("../opt/1.0")
        shutil.copy(program, root / "opt/1.0/solver")
        made.append(folder / "my image")
        if request.param == "sandbox":
            shutil.move(root, made[-1])
        else:
            require("mksquashfs", "unsquashfs")
            subprocess.run(["mksquashfs", root, made[-1], "-quiet", "-no-progress"], check=True)
        return made[-1]

    yield make
    for image in made:
        shutil.rmtree(image) if image.is_dir() else image.unlink()


def line_of_crash(job):
    return merge(job.logs).problems[0]["sites"][0].get("line")


def text(job, **options):
    result = mpiwhy("merge", job.logs, **options)
    return " ".join((result.stdout + result.stderr).split())


def test_lines_come_from_the_image(ran, make_image):
    job, _, built = ran
    make_image(built)
    assert line_of_crash(job) == line_of(SOURCE, " crashes ")


def test_an_image_that_has_moved_is_found_beside_the_logs(ran, make_image):
    job, top, built = ran
    assert not line_of_crash(job)
    assert f"{top}/my image is not on this machine" in text(job)
    make_image(built, job.logs)
    assert line_of_crash(job) == line_of(SOURCE, " crashes ")


def test_another_build_in_the_image_gives_no_lines(ran, make_image, mpi):
    job, top, _ = ran
    make_image(mpi.compile(SOURCE, "-O1"))
    assert not line_of_crash(job)
    assert f"{top}/my image has been rebuilt" in text(job)


def test_a_cut_image_gives_no_lines(ran, make_image):
    job, top, built = ran
    image = make_image(built)
    os.truncate(image / "opt/1.0/solver" if image.is_dir() else image, 200)
    assert not line_of_crash(job)
    assert merge(job.logs).problems[0]["kind"] == "crash"
