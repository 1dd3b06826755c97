"""A hidden module that adds the effect to the Segment Editor."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from VoxkilnWidgets import describe

EFFECT = Path(__file__).parent / "SegmentEditorVoxkilnLib" / "SegmentEditorEffect.py"


class SegmentEditorVoxkiln(ScriptedLoadableModule):  # type: ignore[misc]
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(parent, "Voxkiln Fill", "Segmentation", "Adds an effect to the Segment Editor.")
        parent.dependencies = ["Segmentations"]
        parent.hidden = True
        slicer.app.connect("startupCompleted()", self.add_effect)

    def add_effect(self) -> None:
        # This exists only once the module Segmentations has loaded.
        from qSlicerSegmentationsEditorEffectsPythonQt import qSlicerSegmentEditorScriptedEffect

        effect = qSlicerSegmentEditorScriptedEffect(None)
        effect.setPythonSource(EFFECT.as_posix())
        effect.self().register()
