import json
import os
import subprocess
from pathlib import Path

import pytest

import scans

ROOT = Path(__file__).parents[2]


def pytest_runtest_setup(item):
    if item.get_closest_marker("scans") and not scans.SEGMENTATIONS.exists():
        pytest.skip("VOXKILN_DATA does not name the folder of real scans")


# Any message of the validation layer fails the call that caused it, in the command too.
os.environ["VOXKILN_VALIDATE"] = "1"


class Command:
    program = Path(os.environ.get("VOXKILN_COMMAND", ROOT / "build/bin/voxkiln"))

    def __call__(self, *words):
        done = subprocess.run(
            [self.program, *map(str, words), "--json"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert report["device"] and report["seconds"] > 0
        return report

    def fails(self, cause, *words, **popen):
        """It must name the cause, and leave every file as it was."""
        before = self.files()
        popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | popen
        done = subprocess.run([self.program, *map(str, words)], **popen)
        assert done.returncode in (1, 2) and cause in done.stderr, done.stderr
        assert not done.stdout and self.files() == before

    @staticmethod
    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command()
