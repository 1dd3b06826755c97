"""The widgets' code passes the right things to the real logic.

Qt is not to be had, so stand-ins take its place. They say nothing of whether Qt accepts the calls.
"""

import runpy
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import slicer
import vtk

import scenes
import segments

FOLDER = Path(__file__).parents[2] / "bindings/slicer/Scripted"


class Widget(Mock):
    def __init__(self, *_, **settings):
        super().__init__(**settings)
        self.text = self.currentPath = ""

    def addItems(self, words):
        self.currentText = words[0]

    def currentNode(self):
        return vars(self).get("node")

    def setCurrentNode(self, node):
        self.node = node

    def _get_child_mock(self, **settings):
        return Mock(**settings)


class Base:
    def __init__(self, scriptedEffect=None):
        self.scriptedEffect, self.parent, self.layout = scriptedEffect, Mock(), Mock()

    def setup(self):
        pass

    def xyToRas(self, xy, view):
        return xy


@pytest.fixture
def dialog(monkeypatch):
    """Installs the stand-ins, and returns that of the progress dialog."""
    names = [
        "QCheckBox",
        "QComboBox",
        "QDoubleSpinBox",
        "QLabel",
        "QLineEdit",
        "QPushButton",
        "QTimer",
    ]
    modules = {
        "qt": Mock(**dict.fromkeys(names, Widget)),
        "ctk": Mock(ctkPathLineEdit=Mock(side_effect=Widget), ctkRangeWidget=Widget),
        "qSlicerSegmentationsEditorEffectsPythonQt": Mock(),
        "SegmentEditorEffects": SimpleNamespace(AbstractScriptedSegmentEditorEffect=Base),
        "slicer.ScriptedLoadableModule": SimpleNamespace(
            ScriptedLoadableModule=Base, ScriptedLoadableModuleWidget=Base
        ),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    made = Mock(wasCanceled=False)
    monkeypatch.setattr(slicer, "qMRMLNodeComboBox", Widget, raising=False)
    monkeypatch.setattr(slicer, "app", Mock(), raising=False)
    monkeypatch.setattr(slicer.util, "createProgressDialog", Mock(return_value=made))
    monkeypatch.setattr(slicer.util, "setSliceViewerLayers", Mock())
    monkeypatch.setattr(slicer.util, "tryWithErrorDisplay", lambda *_, **__: nullcontext())
    return made


def panel_of(module):
    widget = runpy.run_path(FOLDER / f"{module}.py")[f"{module}Widget"]()
    widget.setup()
    return widget


def test_registration(dialog):
    widget = panel_of("VoxkilnRegistration")
    widget.fixed.node, moving = scenes.add_pair("affine")
    widget.moving.node, widget.model.currentText = moving, "affine"
    own, truth = scenes.anatomy(moving, "affine")
    dialog.wasCanceled = True
    widget.apply()
    assert "Cancelled" in widget.panel.status.text and moving.GetParentTransformNode() is None
    dialog.wasCanceled = False
    widget.apply()
    assert scenes.misplacement(moving, own, truth) < 0.1
    assert dialog.value == 100 and dialog.close.call_count == 2
    _, moving_changed = widget.moving.connect.call_args.args
    moving_changed(moving)
    assert widget.output.node is moving.GetParentTransformNode()
    moving_changed(scenes.add("ScalarVolume"))
    assert widget.output.node is None


def test_reconstruction(dialog, tmp_path):
    widget = panel_of("VoxkilnReconstruction")
    files, image, _ = scenes.write_scan(tmp_path, (21, 16, 1))
    widget.trajectory.currentPath, widget.kspace.currentPath = (f"{file}.cfl" for file in files)
    widget.size.text, widget.field_of_view.text = "21, 16", "42 40.0"
    widget.output.node = output = scenes.add("ScalarVolume")
    widget.apply()
    assert scenes.relative_error(scenes.voxels_of(output), image) < 0.02
    assert np.allclose(output.GetSpacing(), (2, 2.5, 1))


def test_the_guard_starts_with_slicer(dialog, scene):
    runpy.run_path(FOLDER / "VoxkilnCommandGuard.py")["VoxkilnCommandGuard"](Mock())
    volume = scenes.add("ScalarVolume")
    assert not volume.HasObserver(volume.ReferenceAddedEvent)
    slicer.app.connect.call_args.args[1]()
    assert volume.HasObserver(volume.ReferenceAddedEvent)


def test_effect(dialog):
    editor, host = segments.add_editor(), Mock()
    host.parameterSetNode.return_value = editor
    source = runpy.run_path(FOLDER / "SegmentEditorVoxkilnLib/SegmentEditorEffect.py")
    effect = source["SegmentEditorEffect"](host)
    effect.setupOptionsFrame()
    effect.activate()

    def click(ras, shift=False):
        keys = {"GetShiftKey": shift, "GetControlKey": False, "GetAltKey": False}
        interactor = Mock(**{f"{key}.return_value": value for key, value in keys.items()})
        interactor.GetEventPosition.return_value = ras
        view = Mock(className=lambda: "qMRMLSliceWidget")
        return effect.processInteractionEvents(
            interactor, vtk.vtkCommand.LeftButtonPressEvent, view
        )

    assert click(segments.IN_ISLAND, shift=True) is False
    assert click((900, 0, 0)) is True and "outside" in effect.status.text
    assert click(segments.IN_BAR) is True
    effect.tick()
    assert "mL" in effect.status.text and segments.previewed(effect.fill).any()
    effect.estimate.checked = False
    effect.window.minimumValue, effect.window.maximumValue = 50, 110
    effect.apply()
    found = segments.mask_of(editor.GetSegmentationNode())
    assert segments.same_but_edges(found, segments.LEFT)
    host.saveStateForUndo.assert_called_once()
