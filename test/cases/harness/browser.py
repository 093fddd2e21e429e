"""Opens a page in headless Chromium, and asks questions about how it is laid out."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .tool import TIME_LIMIT

QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--host-resolver-rules=MAP * ~NOTFOUND"]


def evaluate(page, script):
    """Returns what the script, a function's body, returns once the page has loaded.

    The page's own policy forbids scripts, so it is taken out: its quoting must hold without."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    unguarded, policies = re.subn("<meta http-equiv=Content-Security-Policy[^>]*>", "", page)
    assert policies == 1
    probe = f"""<script>document.currentScript.remove(); onload = () => {{
        document.body.textContent = JSON.stringify((() => {{ {script} }})()); }}</script>"""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        path = Path(directory, "page.html")
        path.write_text(unguarded + probe)
        result = subprocess.run(
            [chromium, *QUIET, *(["--no-sandbox"] if os.geteuid() == 0 else []),
             f"--user-data-dir={directory}/profile", "--window-size=1100,900", "--dump-dom",
             path.as_uri()], capture_output=True, text=True, timeout=TIME_LIMIT)
    body = re.search("<body>(.*)</body>", result.stdout, re.DOTALL)
    assert body, result.stderr
    return json.loads(html.unescape(body[1]))
