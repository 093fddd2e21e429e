"""Makes many jobs out of a few real ones, by giving copies of their records other names."""

import os
import zlib
from pathlib import Path

from .record import HEADER, Header


def _renamed(data, **fields):
    out, start = bytearray(data), 0
    while start < len(out):
        header = Header(*HEADER.unpack_from(out, start))._replace(checksum=0, **fields)
        HEADER.pack_into(out, start, *header)
        if header.copy_bytes:
            checksum = zlib.crc32(out[start:start + header.copy_bytes])
            HEADER.pack_into(out, start, *header._replace(checksum=checksum))
        start += header.bytes
    return out


def copy_job(source, directory, job, host="node0", started=None, **fields):
    """Copies the one-host job under `source` into `directory`, and returns its folders.

    `started` is in seconds since 1970, and dates the files too. `fields` are of the header."""
    fields |= {"job": job.encode(), "host": host.encode()}
    if started is not None:
        fields["started_ms"] = int(started * 1000)
    folders = []
    for record in sorted(Path(source).rglob("host-*.record")):
        folders.append(Path(directory, f"{job}.{record.parent.name.rpartition('.')[2]}"))
        folders[-1].mkdir(parents=True)
        copy = folders[-1] / "host-node.record"
        copy.write_bytes(_renamed(record.read_bytes(), **fields))
        if started is not None:
            os.utime(copy, (started, started))
    return folders
