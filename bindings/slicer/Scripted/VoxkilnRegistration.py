"""The registration module's panel."""

from __future__ import annotations

from typing import Any

import qt
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

import voxkiln_slicer
from voxkiln_slicer.registration import holds_another
from VoxkilnWidgets import Panel, choice, describe, number

VOLUMES = ["vtkMRMLScalarVolumeNode"]
MASKS = ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"]


class VoxkilnRegistration(ScriptedLoadableModule):  # type: ignore[misc]
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        help_text = (
            "Aligns a moving volume with a fixed one, and puts it under the result. "
            "Success does not prove that the anatomy is the same: look at the result."
        )
        describe(parent, "Voxkiln Registration", "Registration", help_text)


class VoxkilnRegistrationWidget(ScriptedLoadableModuleWidget):  # type: ignore[misc]
    def setup(self) -> None:
        super().setup()
        self.panel = panel = Panel(self, self.apply)
        self.fixed = panel.add_node("Fixed volume", VOLUMES, "Stays where it is.")
        self.moving = panel.add_node("Moving volume", VOLUMES, "Goes under the result.")
        tip = "Only voxels inside a label or a segment count."
        self.fixed_mask = panel.add_node("Fixed mask", MASKS, tip, none="None")
        self.moving_mask = panel.add_node("Moving mask", MASKS, tip, none="None")
        self.model = panel.add(
            "Model", choice(["rigid", "affine", "deformable"]), "Each runs the stages before it."
        )
        self.metric = panel.add(
            "Metric",
            choice(["lncc", "mi", "ssd"]),
            "Local correlation suits any two contrasts. Or mutual information, or squared "
            "differences for equal contrasts.",
        )
        self.preset = panel.add(
            "Preset",
            choice(["same-subject", "inter-subject"]),
            "For the deformable model: rigid and then elastic, or affine and then fluid.",
        )
        self.smoothness = panel.add(
            "Smoothness", number(1, 0.01, 100, 0.25), "Multiplies the deformation's stiffness."
        )
        self.search = panel.add(
            "Search", qt.QCheckBox(), "Also try other starts than the present position."
        )
        self.search.checked = True
        self.output = panel.add_node(
            "Output transform",
            ["vtkMRMLTransformNode"],
            "Is replaced by the result.",
            output=True,
            none="Create a new transform",
        )
        self.resampled = panel.add_node(
            "Resampled volume",
            VOLUMES,
            "Is replaced by the moving volume on the fixed one's grid.",
            output=True,
            none="None",
        )
        self.moving.connect("currentNodeChanged(vtkMRMLNode*)", self.leave_earlier_result)

    def leave_earlier_result(self, moving: Any) -> None:
        """The next volume of a series gets a transform of its own."""
        if holds_another(self.output.currentNode(), moving) is not None:
            self.output.setCurrentNode(None)

    def apply(self) -> None:
        fixed, moving = self.fixed.currentNode(), self.moving.currentNode()
        with self.panel.running("Registration") as progress:
            result = voxkiln_slicer.register(
                fixed,
                moving,
                self.output.currentNode(),
                fixed_mask=self.fixed_mask.currentNode(),
                moving_mask=self.moving_mask.currentNode(),
                resampled=self.resampled.currentNode(),
                progress=progress,
                transform=self.model.currentText,
                metric=self.metric.currentText,
                preset=self.preset.currentText,
                smoothness=self.smoothness.value,
                search=self.search.checked,
            )
            self.output.setCurrentNode(result.transform)
            slicer.util.setSliceViewerLayers(fixed, moving, foregroundOpacity=0.5)
            report = result.report
            self.panel.status.text = (
                f"{'Converged' if report.converged else 'Not converged'}. The metric went from "
                f"{report.metric_before:.3g} to {report.metric_after:.3g}, "
                f"with an overlap of {report.overlap:.0%}."
            )
