"""The benchmark at its smallest size. Only results are judged, never times."""

import copy
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kspace
import targets
from bench_nufft import LARGE, USUAL
from table import COMMAND, JOBS, OURS, C, Row, Table

ROOT = Path(__file__).parents[2]
# The worst accuracy for each job's small case.
WORST = {"rigid": 0.02, "deformable": 0.3, "nufft": 1e-3, "reconstruction": 0.2}
WORST |= {"fill": 0.99, "level-set": 0.99}


def run(program, *words):
    variables = {
        "PATH": f"{ROOT / 'build/bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "build/python"),
        "VOXKILN_VALIDATE": "0",
    }
    line = [sys.executable, ROOT / "benches" / program, *words]
    return subprocess.run(line, env=os.environ | variables, capture_output=True, text=True)


def bench(path, *words):
    done = run("run.py", "--size", "small", "--seconds", "0", "--json", path, *words)
    assert done.returncode == 0, done.stderr
    return Table.load(path)


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    path = tmp_path_factory.mktemp("benchmark") / "figures.json"
    bench(path, "--no-peers")
    return path


def test_every_job_gives_one_good_result_through_c_python_and_the_command(figures):
    table = Table.load(figures)
    assert [result.job for result in table.results] == list(JOBS)
    for result in table.results:
        assert tuple(row.who for row in result.rows) == OURS
        for row in result.rows:
            assert row.accuracy == pytest.approx(result.rows[0].accuracy, rel=0.01)
            worst = WORST[result.job]
            assert row.accuracy > worst if result.measure == "Dice" else row.accuracy < worst
        assert result.rows[0].device_bytes == result.rows[1].device_bytes > 0
        assert result.python_ratios and result.start_seconds and result.kernels
    assert any(kernel.bytes for result in table.results for kernel in result.kernels)


def test_a_rerun_and_a_sweep_join_the_other_figures(figures, tmp_path):
    before, path = Table.load(figures), shutil.copy(figures, tmp_path)
    bench(Path(path), "--only", "fill")
    after = bench(Path(path), "--only", "fill", "--sweep")
    for old, new in zip(before.results, after.results, strict=True):
        assert (old == new) == (old.job != "fill")
    (fill,) = (result for result in after.results if result.job == "fill")
    assert [peer.accuracy > 0.99 for peer in fill.peers()] == [True, True]
    assert [row.accuracy for row in after.sweeps[0].rows] == 5 * [fill.rows[0].accuracy]


def test_another_machines_figures_are_kept(figures, tmp_path):
    table = Table.load(figures)
    table.machine.device = "abacus"
    table.save(tmp_path / "other.json")
    done = run("run.py", "--json", tmp_path / "other.json")
    assert done.returncode == 1 and "another machine" in done.stderr
    assert Table.load(tmp_path / "other.json") == table


@pytest.fixture
def invented(figures):
    """A table of lavapipe's with made-up times, in which ducc is five times as quick."""
    table = Table.load(figures)
    table.machine.is_gpu = False
    result = copy.deepcopy(next(one for one in table.results if one.job == "nufft"))
    result.size, result.name, result.python_ratios = "usual", USUAL.name, [1.0, 1.04, 1.5]
    result.row(C).seconds, result.row(COMMAND).seconds = 1, 2
    result.row(C).phases["plan"] = 0.5
    ducc = Row("ducc", "host", 0.2, 1e-4, 1, 0, phases={"plan": 0.05})
    result.rows += [ducc, Row("BART", "process", 1.6, 0.01, 1, 0)]
    table.put(result, is_sweep=False)
    return table


def test_targets_are_judged_only_on_their_own_kind_of_device(invented):
    found = {tuple(line[:2]): line[2:] for line in targets.lines(invented, for_gpu=False)}
    measured, met = found[f"NUFFT, {USUAL.name}", "within 3x of ducc, with the plans"]
    assert measured.startswith("6.0x as slow") and met == "no"
    measured, met = found["Python's overhead over C, nufft", "≤ 5%"]
    assert measured.startswith("+4.0%") and met == "yes"
    assert {line[2] for line in targets.lines(invented, for_gpu=True)[1:]} == {"not measured"}

    invented.machine.is_gpu = True
    large = copy.deepcopy(invented.find("nufft", USUAL.name))
    large.name, large.row(C).resident_seconds = LARGE.name, 0.003
    large.row(C).phases |= {"forward": 0.0013, "adjoint": 0.0017}
    large.rows.append(Row("cuFINUFFT", "resident", 0.0057, 1e-4, 1, 0))
    invented.put(large, is_sweep=False)
    met = {
        line[1]: line[3] for line in targets.lines(invented, True) if line[0].endswith(LARGE.name)
    }
    demands = "≥ 2x cuFINUFFT", "≤ 3.2 ms", "forward ≤ 1.2 ms", "adjoint ≤ 2 ms"
    assert [met[demand] for demand in demands] == ["no", "yes", "no", "yes"]


def test_the_page_takes_the_figures_and_says_where_a_peer_wins(invented, tmp_path):
    invented.save(tmp_path / "invented.json")
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))
    start = page.read_text("utf-8").partition("<!-- begin")[0]
    done = run("publish.py", tmp_path / "invented.json", "--page", page)
    assert done.returncode == 0, done.stderr
    written = page.read_text("utf-8")
    assert written.startswith(start) and written.count("<!-- end lavapipe -->") == 1
    assert "| ducc | 5.0x | error 1.0e-04 |" in written
    assert "| BART | 1.25x | error 0.010, which is worse |" in written
    assert (tmp_path / "performance.png").read_bytes().startswith(b"\x89PNG")


def test_the_judges_adjoint_is_that_of_the_direct_sum():
    shape = (5, 8, 7)
    trajectory = kspace.scattered(shape, 90, 100)
    image, samples = kspace.noise(shape, 0), kspace.noise((90, 100), 1)
    back = kspace.direct_adjoint(trajectory, samples, shape, [np.arange(side) for side in shape])
    forward = kspace.direct_sum(trajectory, image)
    assert np.vdot(back, image) == pytest.approx(np.vdot(samples, forward), rel=1e-4)
