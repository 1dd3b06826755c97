"""The reconstruction module's panel."""

from __future__ import annotations

from typing import Any

import qt
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

import voxkiln_slicer
from VoxkilnWidgets import Panel, choice, describe, number


class VoxkilnReconstruction(ScriptedLoadableModule):  # type: ignore[misc]
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        help_text = (
            "Reconstructs a magnitude image from non-Cartesian k-space in BART's files. "
            "These hold no position or orientation, so left and right are not known."
        )
        describe(parent, "Voxkiln Reconstruction", "MRI", help_text)


class VoxkilnReconstructionWidget(ScriptedLoadableModuleWidget):  # type: ignore[misc]
    def setup(self) -> None:
        super().setup()
        self.panel = panel = Panel(self, self.apply)
        self.trajectory = panel.add_file(
            "Trajectory", "3 x samples x spokes, in cycles per field of view."
        )
        self.kspace = panel.add_file("K-space", "1 x samples x spokes x coils.")
        self.maps = panel.add_file("Coil maps", "X x Y x Z x coils. If empty, they are estimated.")
        self.size = panel.add(
            "Size", qt.QLineEdit(), "X, Y and perhaps Z. If empty, it just holds the trajectory."
        )
        self.field_of_view = panel.add(
            "Field of view", qt.QLineEdit(), "X, Y and perhaps Z in mm. If empty, voxels are 1 mm."
        )
        self.method = panel.add(
            "Method",
            choice(["cg", "gridding", "tv"]),
            "Least squares, gridding or total variation.",
        )
        self.regularisation = panel.add(
            "Regularisation", number(1, 0.01, 100, 0.25), "For tv, more than 1 smooths more."
        )
        self.output = panel.add_node(
            "Output volume",
            ["vtkMRMLScalarVolumeNode"],
            "Is replaced by the image.",
            output=True,
            none="Select or create a volume",
        )

    def apply(self) -> None:
        output = self.output.currentNode()
        with self.panel.running("Reconstruction") as progress:
            report = voxkiln_slicer.reconstruct(
                self.trajectory.currentPath,
                self.kspace.currentPath,
                output,
                size=[int(word) for word in _words(self.size)] or None,
                field_of_view=[float(word) for word in _words(self.field_of_view)] or None,
                maps=self.maps.currentPath or None,
                method=self.method.currentText,
                regularisation=self.regularisation.value,
                progress=progress,
            )
            slicer.util.setSliceViewerLayers(output, fit=True)
            ending = "Converged" if report.converged else "Not converged"
            self.panel.status.text = f"{ending} after {report.iterations} iterations."


def _words(edit: Any) -> list[str]:
    return str(edit.text).replace(",", " ").split()
