"""The effect's widgets. Slicer loads this file by its path, and finds the class by its name."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer
import vtk
from qSlicerSegmentationsEditorEffectsPythonQt import qSlicerSegmentEditorScriptedEffect
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect

import voxkiln
from voxkiln_slicer import Fill, FillSettings
from VoxkilnWidgets import choice, number, status_label

FILE = Path(__file__)
# Between two steps of the preview, Slicer draws and hears the user.
TICK_MILLISECONDS = 30


class SegmentEditorEffect(AbstractScriptedSegmentEditorEffect):  # type: ignore[misc]
    def __init__(self, scriptedEffect: Any) -> None:
        scriptedEffect.name = scriptedEffect.title = "Voxkiln fill"
        super().__init__(scriptedEffect)
        self.fill: Fill | None = None
        self.timer = qt.QTimer()
        self.timer.interval = TICK_MILLISECONDS
        self.timer.connect("timeout()", self.tick)

    def clone(self) -> Any:
        effect = qSlicerSegmentEditorScriptedEffect(None)
        effect.setPythonSource(FILE.as_posix())
        return effect

    def icon(self) -> Any:
        return qt.QIcon(FILE.with_suffix(".png").as_posix())

    def helpText(self) -> str:
        return (
            "<html>Fill a region from a click<br>. Each click in a slice view adds a seed, and the "
            "preview follows the settings. The fill stays in the editable area. "
            "Apply adds it to the segment.</html>"
        )

    def setupOptionsFrame(self) -> None:
        def add(label: str, widget: Any, tip: str) -> Any:
            widget.toolTip = tip
            self.scriptedEffect.addLabeledOptionsWidget(f"{label}:", widget)
            return widget

        self.estimate = add("Estimate window", qt.QCheckBox(), "From the voxels around the seeds.")
        self.window = add("Window", ctk.ctkRangeWidget(), "The intensities to grow in.")
        self.estimate.connect("toggled(bool)", self.window, "setDisabled(bool)")
        self.estimate.checked = True
        self.leak_radius = add(
            "Leak radius", number(0, 0, 50, 0.5, " mm"), "Cross no bridge with a smaller radius."
        )
        self.smoothing = add(
            "Smoothing", number(0, 0, 10, 0.1, " mm"), "About 0.8 voxel suits noisy MR."
        )
        self.surface_smoothness = add(
            "Surface smoothness",
            number(0, 0, 50, 0.25, " mm"),
            "The radius of curvature that stops the front.",
        )
        self.method = add("Method", choice(["fill", "level-set"]), "The fill is faster.")
        self.status = status_label()
        self.scriptedEffect.addOptionsWidget(self.status)
        self.buttons = [qt.QPushButton("Clear"), qt.QPushButton("Apply")]
        for button, action in zip(self.buttons, (self.clear, self.apply), strict=True):
            button.connect("clicked()", action)
            self.scriptedEffect.addOptionsWidget(button)

    def activate(self) -> None:
        self.sourceVolumeNodeChanged()

    def deactivate(self) -> None:
        self.clear()
        self.fill = None  # This frees the volume on the device.

    def cleanup(self) -> None:
        self.timer.stop()
        self.timer.disconnect("timeout()", self.tick)

    def sourceVolumeNodeChanged(self) -> None:
        self.deactivate()
        editor = self.scriptedEffect.parameterSetNode()
        volume = editor and editor.GetSourceVolumeNode()
        if volume is not None and volume.GetImageData() is not None:
            low, high = volume.GetImageData().GetScalarRange()
            span = high - low if 0 < high - low < math.inf else 1
            self.window.decimals = max(0, 3 - math.floor(math.log10(span)))
            self.window.singleStep = span / 1000
            self.window.setRange(low, high)

    def processInteractionEvents(self, interactor: Any, event: int, view: Any) -> bool:
        is_click = event == vtk.vtkCommand.LeftButtonPressEvent and not (
            interactor.GetShiftKey() or interactor.GetControlKey() or interactor.GetAltKey()
        )
        if not is_click or view.className() != "qMRMLSliceWidget":
            return False
        editor = self.scriptedEffect.parameterSetNode()
        if self.fill is None or self.fill.editor is not editor:
            self.clear()
            self.fill = Fill(editor)
        try:
            self.fill.click(self.xyToRas(interactor.GetEventPosition(), view))
            self.timer.start()
        except voxkiln.Error as error:
            self.status.text = str(error)
        return True

    def settings(self) -> FillSettings:
        window = (self.window.minimumValue, self.window.maximumValue)
        return FillSettings(
            window=None if self.estimate.checked else window,
            method=self.method.currentText,
            leak_radius=self.leak_radius.value,
            smoothing=self.smoothing.value,
            surface_smoothness=self.surface_smoothness.value,
        )

    def tick(self) -> None:
        if self.fill is None:
            return
        self.fill.settings = self.settings()
        try:
            if self.fill.advance() and (report := self.fill.report) is not None:
                self.status.text = f"{report.volume / 1000:.2f} mL."
                if report.failed_seeds:
                    self.status.text += f" {len(report.failed_seeds)} of the seeds could not grow."
                if self.estimate.checked:
                    self.window.setValues(*report.window)
        except voxkiln.Error as error:
            self.status.text = str(error)

    def clear(self) -> None:
        self.timer.stop()
        if self.fill is not None:
            self.fill.clear()
            self.status.text = ""

    def apply(self) -> None:
        if self.fill is None or not self.fill.clicks:
            self.status.text = "Click in the region first."
        elif self.scriptedEffect.confirmCurrentSegmentVisible():
            with slicer.util.tryWithErrorDisplay("The fill failed.", waitCursor=True):
                self.fill.settings = self.settings()
                self.fill.finish()
                self.scriptedEffect.saveStateForUndo()
                self.fill.apply()
                self.clear()
