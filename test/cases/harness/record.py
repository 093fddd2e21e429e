"""A host's file, read as mpiwhy(5) describes it and independently of the tool."""

import contextlib
import struct
import zlib
from collections import namedtuple

MAGIC = b"mpiwhy\x1a\n"
HEADER = struct.Struct("<8sIIIiiiQQQq72s72sIHHI12sIIIIqQQ")
SECTION = struct.Struct("<HHIIII")
FIRST_EVENTS, LATEST_EVENTS, DETAILS = 15, 16, 40
Header = namedtuple("Header", "magic version bytes flags rank size pid world parent_world "
                              "parent_comm started_ms job host directory_offset directory_count "
                              "directory_entry_bytes host_ranks launcher copy_bytes checksum "
                              "period_ms reserved copied_ms copied_ns lock")


def _read(file, offset, length):
    file.seek(offset)
    return file.read(length)


def _is_whole(file, start, header):
    copy = bytearray(_read(file, start, header.copy_bytes))
    copy[236:240] = bytes(4)
    return not header.copy_bytes or zlib.crc32(copy) == header.checksum


def _events(file, start, header):
    """The ring is taken not to have turned."""
    text = {DETAILS: b""}
    directory = _read(file, start + header.directory_offset, header.directory_count * SECTION.size)
    for number, _, entry_bytes, count, offset, deflated in SECTION.iter_unpack(directory):
        if number in (FIRST_EVENTS, LATEST_EVENTS, DETAILS):
            data = _read(file, start + offset, deflated or entry_bytes * count)
            text[number] = zlib.decompress(data) if deflated else data
    details = iter(text[DETAILS].splitlines(keepends=True))
    first = b"".join(next(details) if line == b"\n" else line
                     for line in text[FIRST_EVENTS].splitlines(keepends=True))
    return (first + text[LATEST_EVENTS]).decode(errors="replace")


def records(path):
    """{rank: (header, the text of its events)}, from each rank's newest whole record."""
    found, start = {}, 0
    # A network file system drops a file that its keeper has just replaced.
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        while len(data := _read(file, start, HEADER.size)) == HEADER.size and data[:8] == MAGIC:
            header = Header(*HEADER.unpack(data))
            known = found.get(header.rank)
            if _is_whole(file, start, header) and (
                    not known or header.copied_ns > known[0].copied_ns):
                found[header.rank] = header, _events(file, start, header)
            start += header.bytes
    return dict(sorted(found.items()))
