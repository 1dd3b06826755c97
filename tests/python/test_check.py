"""The self-check passes a sound driver, and fails one that computes wrongly."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import voxkiln

BUILD = Path(__file__).parents[2] / "build"
WRONG_DRIVER = BUILD / "tests/check/wrong-driver"
REGISTRATIONS = {"rigid", "same-subject", "inter-subject"}
NUFFTS = {f"NUFFT {d}D {way}" for d in (2, 3) for way in ("forward", "adjoint")}
JOBS = REGISTRATIONS | NUFFTS | {"fill", "level set", "CG", "TV"}
FAILING_CHECK = """
import dataclasses, json, voxkiln
try:
    voxkiln.check()
except voxkiln.CheckError as error:
    print(json.dumps({"message": str(error), **dataclasses.asdict(error.report)}))
"""


@pytest.mark.parametrize("shapes", ["gpu", "cpu"])
def test_a_sound_driver_passes(shapes: Any) -> None:
    device = voxkiln.Device(kernel_shapes=shapes)
    heard: list[voxkiln.CheckResult] = []
    report = device.check(heard.append)
    assert report.device == device.info and report.results == heard
    assert {result.name for result in heard} == JOBS
    assert all(result.passed and result.error <= result.bound for result in heard)
    assert device.info.driver in str(report) and str(report).count("ok") == len(JOBS)


def test_an_exception_from_the_listener_stops_it() -> None:
    heard = []

    def interrupt(result: voxkiln.CheckResult) -> None:
        heard.append(result)
        raise KeyError

    with pytest.raises(KeyError):
        voxkiln.check(interrupt)
    assert len(heard) == 1


@pytest.mark.skipif(not WRONG_DRIVER.exists(), reason="the build lacks VOXKILN_ALL_TESTS")
@pytest.mark.parametrize(
    ("fault", "failing"),
    [
        ("no-dispatch", JOBS),
        ("no-indirect-dispatch", {"fill", "level set", "CG", "TV"}),
        ("no-negation", NUFFTS | {"CG", "TV"}),
    ],
)
def test_a_wrong_driver_fails(fault: str, failing: set[str]) -> None:
    variables = {"FAULT": fault, "LD_LIBRARY_PATH": str(WRONG_DRIVER), "VOXKILN_VALIDATE": "0"}
    environment = os.environ | variables | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-c", FAILING_CHECK]
    report = json.loads(subprocess.check_output(command, env=environment, timeout=300))

    message, results = report["message"], report["results"]
    assert report["device"]["name"] in message and report["device"]["driver"] in message
    assert {result["name"] for result in results} == JOBS
    for result in results:
        assert result["passed"] == (result["error"] <= result["bound"]) == (not result["failure"])
        assert result["failure"] in message
        assert result["name"] not in failing or result["failure"].startswith(result["name"])
