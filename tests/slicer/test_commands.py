"""The CLI modules, on command lines that are formed as vtkSlicerCLIModuleLogic forms them."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import slicer
from ctk_cli import CLIModule

import scenes
from scenes import add, add_pair, anatomy, misplacement, pose, relative_error, voxels_of
from voxkiln import ArgumentError
from voxkiln_slicer import reconstruct

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "bindings/slicer/CLI"


def parameters_of(name):
    with open(FOLDER / f"Voxkiln{name}Command.xml") as description:
        return {each.name: each for each in CLIModule(stream=description).parameters()}


@pytest.fixture
def run(tmp_path):
    def run(name, **values):
        """Returns what Slicer would show as the error."""
        folder = Path(tempfile.mkdtemp(" Slicer's files", dir=tmp_path))
        parameters, flags, indexed, outputs = parameters_of(name), [], {}, []
        assert values.keys() <= parameters.keys()
        for parameter in parameters.values():
            value = values.get(parameter.name, parameter.default)
            if value is None or parameter.name == "refusal":
                continue
            if parameter.typ == "point":
                system = parameter.coordinateSystem.upper()
                number = slicer.vtkMRMLStorageNode.GetCoordinateSystemTypeFromString(system)
                value.WriteCLI(flags, parameter.longflag, number, parameter.multiple)
                continue
            if parameter.typ in ("image", "transform"):
                node, value = value, folder / (parameter.name + parameter.defaultExtension())
                if parameter.channel == "input":
                    scenes.save(node, value)
                else:
                    outputs.append((node, value, parameter.reference))
            if parameter.index is None:
                flags += [parameter.longflag, str(value)]
            else:
                indexed[parameter.index] = str(value)
        script = FOLDER / f"Voxkiln{name}Command.py"
        line = [sys.executable, script, *flags, *(indexed[i] for i in range(len(indexed)))]
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "build/python")}
        done = subprocess.run(line, env=environment, capture_output=True)
        if done.returncode:
            return done.stderr.decode()
        for node, file, reference in outputs:
            scenes.load(node, file)
            if reference:
                values[reference].SetAndObserveTransformNodeID(node.GetID())
        return None

    return run


@pytest.mark.parametrize("name", ["Register", "Segment", "Recon"])
def test_slicer_would_list_it_and_the_command_knows_its_flags(name):
    assert (FOLDER / f"Voxkiln{name}Command.py").read_text().startswith("#!")
    line = [ROOT / "build/bin/voxkiln", name.lower(), "--help"]
    known = re.findall(r"--[\w-]+", subprocess.check_output(line, text=True))
    for parameter in parameters_of(name).values():
        # The launcher expects a value after each flag.
        assert parameter.typ != "boolean"
        if parameter.longflag not in (None, "--kspace", "--refusal"):
            assert parameter.longflag.replace("_", "-") in known


@pytest.mark.parametrize("model", ["rigid", "deformable"])
def test_register(run, model):
    fixed, moving = add_pair(model)
    own, truth = anatomy(moving, model)
    inside = (voxels_of(fixed) > 10).astype(np.uint8)
    mask = scenes.add_volume("mask", inside, scenes.FIXED_GRID, "LabelMapVolume")
    ours, initial = add("ScalarVolume"), scenes.put_under(moving, pose(5, shift=(2, 0, 0)))
    nodes = {"fixed": fixed, "moving": moving, "fixed_mask": mask, "initial": initial}
    assert (
        run("Register", **nodes, output=add("Transform"), resampled=ours, transform=model) is None
    )
    assert misplacement(moving, own, truth) < (0.05 if model == "rigid" else 0.4)
    assert moving.HardenTransform()
    hardened = scenes.sample(moving, scenes.shown_centres(ours))
    difference = np.abs(hardened - voxels_of(ours))[voxels_of(ours) > 10]
    assert difference.max() < 0.01 if model == "rigid" else difference.mean() < 1.2


def test_segment(run):
    shape, grid = (30, 34, 26), pose(40, (1, 2, 3), (25, -40, 5), (-1, 1.2, 1.5))
    places = np.array([(8, 8, 7), (21, 24, 17), (8, 25, 8)])
    balls = [np.linalg.norm(scenes.centres(shape, pose(shift=-at)), axis=-1) < 5.5 for at in places]
    volume = scenes.add_volume("scan", (900 * sum(balls) - 1000).astype(np.int16), grid)
    seeds, output = add("MarkupsFiducial"), add("LabelMapVolume")
    for point in scenes.mapped(grid, places[:2]):
        seeds.AddControlPoint(point)
    assert run("Segment", volume=volume, seed=seeds, window="-200,0", output=output) is None
    # Slicer turns a left-handed file's slices around, so compare in the world.
    found = scenes.sample(output, scenes.centres(shape, grid))
    assert np.allclose(found, balls[0] | balls[1], atol=1e-6)

    seeds.AddControlPoint(500, 0, 0)
    assert "outside the image" in run("Segment", volume=volume, seed=seeds, output=output)
    assert "no seed mask" in run("Segment", volume=volume, output=output)


@pytest.mark.parametrize(("shape", "fov"), [((21, 16), (42, 48)), ((14, 11, 10), (28, 33, 40))])
def test_recon_agrees_with_the_truth_and_with_the_module(run, shape, fov, tmp_path):
    (trajectory, kspace), image, _ = scenes.write_scan(tmp_path, (*shape, 1)[:3])
    output, modules = add("ScalarVolume"), add("ScalarVolume")
    size, sides = (",".join(map(str, each)) for each in (shape, fov))
    files = {"raw": f"{trajectory}.cfl", "kspace": f"{kspace}.hdr"}
    assert run("Recon", **files, size=size, fov=sides, output=output) is None
    assert relative_error(voxels_of(output), image) < 0.02
    reconstruct(trajectory, kspace, modules, size=shape, field_of_view=fov)
    assert np.allclose(scenes.ijk_to_ras(output), scenes.ijk_to_ras(modules))
    assert relative_error(voxels_of(output), voxels_of(modules)) < 1e-4


HEADERS = {
    "# Dimensions\r\n1 40 32\r\n": True,
    "# Command\nscale 2\n# Dimensions\n\n # a remark\n\t1 +40\t32 # x\n# Files\n 7": True,
    "# Dimensions\n1 40 32" + " 1" * 20: True,
    "# Dimensions\n1 40 32 x\n# Dimensions\n1 40 32\n": False,
    "# Dimensions\n1 40 32.0\n": False,
    "# Dimensions\n-1 -40 32\n": False,
    "# Dimensions\n1 40 32 0\n": False,
    "# Dimensions\n1 40\n32\n": False,
    "# Dimensions\n1 40 33\n": False,
    "# Dimensions 1 40 32\n": False,
    "# Dimensions\r1 40 32\r": True,
    "# Dimensions\n \n": False,
    "1 40 32\n": False,
}


@pytest.mark.parametrize(("header", "is_good"), HEADERS.items())
def test_the_module_and_the_command_take_the_same_headers(header, is_good, tmp_path):
    files, _, _ = scenes.write_scan(tmp_path, (20, 16, 1))
    files[1].with_suffix(".hdr").write_bytes(header.encode())
    line = [ROOT / "build/bin/voxkiln", "recon", *files, "-o", tmp_path / "image", "--size=20,16"]
    assert (subprocess.run(line, capture_output=True).returncode == 0) == is_good
    with nullcontext() if is_good else pytest.raises(ArgumentError, match="kspace"):
        reconstruct(*files, add("ScalarVolume"), size=(20, 16))
