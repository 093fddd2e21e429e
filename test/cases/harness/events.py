"""A rank's log as a list of events, read independently of the tool."""

import re
import subprocess
from pathlib import Path

FIELD = re.compile(r'([\w.-]+)=(?:"((?:[^"\\]|\\.)*)"|(\S+))')


def _unescape(text):
    return text.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


class Events:
    def __init__(self, text):
        self._events = []
        for line in text.split("\n")[:-1]:
            _, _, kind, *rest = line.split(" ", 3)
            fields = FIELD.findall("".join(rest))
            self._events.append((kind, {key: bare or _unescape(quoted)
                                        for key, quoted, bare in fields}))

    def of(self, kind):
        return [fields for found, fields in self._events if found == kind]

    def script(self, address):
        """(function, file, line) for an address that stands for a line of a script, or None."""
        return next(((event["function"], event["file"], int(event["line"]))
                     for event in self.of("script") if event["address"] == address), None)

    def line(self, address):
        """(file name, line), by addr2line; (object's name, 0) where it has none."""
        if script := self.script(address):
            return Path(script[1]).name, script[2]
        number = int(address, 16)
        image = next(event for event in reversed(self.of("object"))
                     if int(event["start"], 16) <= number < int(event["end"], 16))
        offset = hex(number - int(image["bias"], 16))
        place = subprocess.check_output(["addr2line", "-s", "-e", image["path"], offset], text=True)
        match = re.match(r"(.+):([1-9]\d*)", place)
        return (match[1], int(match[2])) if match else (Path(image["path"]).name, 0)


def wait_for_stall(job, call, rank=0):
    """The first stall in or after that call, once all of it has been logged. Other stalls, which a
    busy machine can cause anywhere, are left out."""
    def check():
        kept, stall = [], None
        for line in job.log(rank).splitlines(keepends=True):
            kind = line.split()[2:3]
            if kind == ["stall"] and f" call={call} " in line:
                stall = []
            if kind in (["object"], ["script"]):
                kept.append(line)
            elif kind == ["wait-ended"]:
                stall = None
            elif kind == ["still-stalled"] and stall and Events("".join(stall)).of("thread"):
                return Events("".join(kept + stall))
            elif stall is not None:
                stall.append(line)
        return None
    return job.wait_until(check)
