"""The C++ example, compiled against the wheels' libraries and run on the tests' scene."""

import ctypes
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import slicer
import vtk

import scenes
from scenes import add, add_pair, anatomy, misplacement, pose
from voxkiln_guard import watch

ROOT = Path(__file__).parents[2]
VTK_HEADERS = ROOT / ".deps/slicer-vtk/include/vtk-9.6"
TURNED = pose(50, (1, 3, -1), (30, -20, 45))

pytestmark = pytest.mark.skipif(not VTK_HEADERS.is_dir(), reason="VTK's headers need micromamba")


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("logic"), Path(sysconfig.get_path("platlib"))
    sdk, logic = site / "slicer_core_sdk/content", ROOT / "bindings/slicer/Logic"
    # Slicer's CMake macro writes this header.
    export = "#define VTK_SLICER_VOXKILN_MODULE_LOGIC_EXPORT\n"
    (folder / "vtkSlicerVoxkilnModuleLogicExport.h").write_text(export)
    theirs = [VTK_HEADERS, sdk / "include", *(sdk / "third_party/include").iterdir()]
    ours = [folder, logic, ROOT / "include", ROOT / "bindings/vtk"]
    libraries = {
        site / "slicer_core": "vtkSlicerBaseLogic MRMLLogic MRMLCore MRMLCLI",
        site / "slicer_core/third_party.libs": "vtkAddon ModuleDescriptionParser",
        site / "vtkmodules": "vtkCommonCore vtkCommonDataModel vtkCommonMath vtkCommonTransforms "
        "vtkFiltersHybrid vtksys",
        ROOT / "build/lib": "voxkiln",
    }
    line = ["c++", "-std=c++17", "-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0", "-Wl,-z,defs"]
    line += ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o", folder / "bridge.so"]
    line += [*(f"-isystem{path}" for path in theirs), *(f"-I{path}" for path in ours)]
    line += [logic / "vtkSlicerVoxkilnLogic.cpp", Path(__file__).with_name("bridge.cpp")]
    for path, names in libraries.items():
        line += [f"-L{path}", f"-Wl,-rpath,{path}", *(f"-l{name}" for name in names.split())]
    subprocess.run(line, check=True)
    library = ctypes.PyDLL(folder / "bridge.so")
    library.register_nodes.restype = library.fill_node.restype = ctypes.c_char_p
    return library


def address(node):
    return ctypes.c_void_p(node and int(node.__this__.split("_")[1], 16))


def register(bridge, *nodes, deformable=False, cancel=False):
    """Returns the error."""
    return bridge.register_nodes(*map(address, nodes), deformable, cancel)


@pytest.mark.parametrize(("model", "millimetres"), [("rigid", 0.05), ("deformable", 0.2)])
def test_register_under_parents_then_save_and_harden(bridge, model, millimetres, tmp_path):
    fixed, moving = add_pair(model, TURNED, pose(-70, (2, 0, 1), (-15, 40, 10), (1.1, 0.9, 1)))
    own, truth = anatomy(moving, model)
    output = add("Transform")
    assert register(bridge, fixed, moving, output, deformable=model == "deformable") is None
    assert misplacement(moving, own, truth) < millimetres
    scenes.load(output, scenes.save(output, tmp_path / "result.h5"))
    assert misplacement(moving, own, truth) < millimetres
    assert moving.HardenTransform()
    points = scenes.shown_centres(fixed)
    assert scenes.relative_error(scenes.sample(moving, points), scenes.head(points)) < 0.03


def test_failure_and_cancelling_change_nothing(bridge):
    fixed, moving = add_pair("rigid", TURNED)
    output, blank, warped = add("Transform"), add("ScalarVolume", "blank"), add_pair("rigid")[1]
    scenes.put_under_warp(warped)
    before = scenes.snapshot()
    assert b"cancel" in register(bridge, fixed, moving, output, cancel=True)
    assert b"give two volumes" in register(bridge, fixed, None, output)
    assert b'"blank" has no voxels' in register(bridge, fixed, blank, output)
    assert b"not linear" in register(bridge, fixed, warped, output)
    assert b"would move" in register(bridge, fixed, moving, fixed.GetParentTransformNode())
    assert scenes.snapshot() == before


def test_fill_under_a_parent(bridge):
    shape, grid = (30, 34, 26), pose(40, (1, 2, 3), (25, -40, 5), (-1, 1.2, 1.5))
    places = np.array([(8, 8, 7), (21, 24, 17)])
    balls = [np.linalg.norm(scenes.centres(shape, pose(shift=-at)), axis=-1) < 5.5 for at in places]
    volume = scenes.add_volume("scan", (100 * sum(balls)).astype(np.int16), grid)
    scenes.put_under(volume, TURNED)
    output, click = add("LabelMapVolume"), scenes.mapped(TURNED @ grid, places[1])
    assert bridge.fill_node(address(volume), click.ctypes, address(output)) is None
    assert np.array_equal(scenes.voxels_of(output), balls[1])
    assert np.allclose(scenes.shown_centres(output), scenes.shown_centres(volume))
    assert b"outside" in bridge.fill_node(address(volume), (click + 500).ctypes, address(output))


@pytest.mark.parametrize("name", ["Register", "Segment", "Recon"])
def test_slicers_own_parser_takes_each_cli_description(bridge, name):
    xml = (ROOT / f"bindings/slicer/CLI/Voxkiln{name}Command.xml").read_bytes()
    node, spoiled = slicer.vtkMRMLCommandLineModuleNode(), slicer.vtkMRMLCommandLineModuleNode()
    assert bridge.parse_description(xml, address(node)) == 0
    groups = range(node.GetNumberOfParameterGroups())
    assert sum(map(node.GetNumberOfParametersInGroup, groups)) == xml.count(b"<name>")
    assert bridge.parse_description(xml.replace(b"<longflag>", b"<longflag>a-"), address(spoiled))


def test_slicers_own_cli_logic_runs_a_module_unless_a_parent_would_be_lost(
    bridge, scene, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    script = ROOT / "bindings/slicer/CLI/VoxkilnRegisterCommand.py"
    application, logic = slicer.vtkSlicerApplicationLogic(), slicer.vtkSlicerCLIModuleLogic()
    scene.SetCacheManager(slicer.vtkCacheManager())
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(str(tmp_path))
    application.CreateProcessingThread()
    logic.SetMRMLApplicationLogic(application)
    logic.SetMRMLScene(scene)
    command = slicer.vtkMRMLCommandLineModuleNode()
    assert bridge.parse_description(script.with_suffix(".xml").read_bytes(), address(command)) == 0
    bridge.set_program(sys.executable.encode(), bytes(script), address(command))
    scene.AddNode(command)
    fixed, moving = add_pair("rigid")
    own, truth = anatomy(moving, "rigid")

    def run(**nodes):
        """Returns the error, which Slicer also logs."""
        for name, node in nodes.items():
            command.SetParameterAsNode(name, node)
        kept = vtk.vtkOutputWindow.GetInstance()
        vtk.vtkOutputWindow.SetInstance(vtk.vtkStringOutputWindow())
        logic.ApplyAndWait(command, False)
        vtk.vtkOutputWindow.SetInstance(kept)
        return command.GetErrorText()

    try:
        assert "cannot be checked" in run(fixed=fixed, moving=moving, output=add("Transform"))
        watch(scene)
        scenes.put_under(fixed, TURNED)
        assert "fixed is under above fixed" in run()
        assert moving.GetParentTransformNode() is None
        fixed.SetAndObserveTransformNodeID(None)
        assert run() == "" and misplacement(moving, own, truth) < 0.05
        assert run() == "" and misplacement(moving, own, truth) < 0.05
        late = add("ScalarVolume", "late")
        scenes.put_under(late, TURNED)
        assert "late is under" in run(resampled=late)
        late.SetAndObserveTransformNodeID(None)
        start = scenes.put_under(moving, pose(5))
        assert "moving is under" in run()
        assert run(initial=start) == "" and misplacement(moving, own, truth) < 0.05
    finally:
        application.TerminateProcessingThread()
