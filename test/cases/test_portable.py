"""What runs beside a rank loads under glibc 2.17. containers_check.py runs it there."""

import re
import subprocess

import pytest

from harness import BUILD, LIBRARY, require

BESIDE_RANKS = [LIBRARY, BUILD / "lib/mpiwhy/mpiwhy-keeper",
                *sorted(BUILD.glob("lib/mpiwhy/backend-*.so"))]
GLIBC = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}
CURE = "call it through syscall(), or add it to lib/portable/newer_functions.c"


def readelf(option, path):
    require("readelf")
    return subprocess.run(["readelf", "--wide", option, path], capture_output=True, text=True,
                          check=True).stdout


def is_too_new(version):
    number = re.fullmatch(r"GLIBC_2\.(\d+)(\.\d+)?", version)
    return not number or int(number[1]) > 17


@pytest.mark.parametrize("path", BESIDE_RANKS, ids=lambda path: path.name)
def test_nothing_newer_than_glibc_2_17_is_needed(path):
    symbols = re.findall(r" UND (\w+)@(GLIBC_\S+)", readelf("--dyn-syms", path))
    assert symbols
    assert [name for name, version in symbols if is_too_new(version)] == [], CURE
    versions = re.findall(r"Name: (GLIBC_\S+)", readelf("--version-info", path))
    assert list(filter(is_too_new, versions)) == []


@pytest.mark.parametrize("path", BESIDE_RANKS, ids=lambda path: path.name)
def test_only_libraries_that_images_have_are_needed(path):
    needed = set(re.findall(r"Shared library: \[(lib.*)\]", readelf("--dynamic", path)))
    assert "libc.so.6" in needed
    assert needed - GLIBC <= (set() if path == LIBRARY else {"libgcc_s.so.1", "libz.so.1"})
