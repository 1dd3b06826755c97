"""A hidden module, without which the CLI modules refuse to run."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from voxkiln_guard import watch
from VoxkilnWidgets import describe


class VoxkilnCommandGuard(ScriptedLoadableModule):  # type: ignore[misc]
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        help_text = "Keeps the CLI modules from ignoring a parent transform."
        describe(parent, "Voxkiln Command Guard", "Utilities", help_text)
        parent.hidden = True
        slicer.app.connect("startupCompleted()", self.start)

    def start(self) -> None:
        watch(slicer.mrmlScene)
