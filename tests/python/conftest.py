import contextlib
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

import scans
from voxkiln.command import main

ROOT = Path(__file__).parents[2]


def pytest_runtest_setup(item):
    if item.get_closest_marker("scans") and not scans.SEGMENTATIONS.exists():
        pytest.skip("VOXKILN_DATA does not name the folder of real scans")


# Any message of the validation layer fails the call that caused it, in the command too.
os.environ["VOXKILN_VALIDATE"] = "1"


class Command:
    program = ROOT / "build/bin/voxkiln"

    def run(self, *words, **popen):
        """In this process, which is much quicker, unless there are arguments for another."""
        words = list(map(str, words))
        if popen:
            popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | popen
            return subprocess.run([self.program, *words], **popen)
        output, errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
            status = main(words)
        return subprocess.CompletedProcess(words, status, output.getvalue(), errors.getvalue())

    def __call__(self, *words, **popen):
        done = self.run(*words, "--json", **popen)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert report["device"] and report["seconds"] > 0
        return report

    def fails(self, cause, *words, **popen):
        """It must name the cause, and leave every file as it was. Returns the message."""
        before = self.files()
        done = self.run(*words, **popen)
        assert done.returncode in (1, 2) and cause in done.stderr, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        assert not done.stdout and self.files() == before
        return done.stderr

    @staticmethod
    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command()
