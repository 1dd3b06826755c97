"""The Qt widgets that the modules share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ctk
import qt
import slicer

CAUTION = "Voxkiln is research software, not a certified medical device."


def describe(module: Any, title: str, category: str, help_text: str) -> None:
    module.title = title
    module.categories = [category]
    module.contributors = ["The Voxkiln authors"]
    module.helpText = help_text
    module.acknowledgementText = CAUTION


def choice(words: Sequence[str]) -> Any:
    box = qt.QComboBox()
    box.addItems(list(words))
    return box


def number(value: float, least: float, most: float, step: float, suffix: str = "") -> Any:
    box = qt.QDoubleSpinBox()
    box.setRange(least, most)
    box.singleStep = step
    box.suffix = suffix
    box.value = value
    return box


def status_label() -> Any:
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.wordWrap = True
    return label


class _Cancelled(Exception):
    pass


class Panel:
    """A module's form, above an Apply button and a line of status."""

    def __init__(self, widget: Any, apply: Callable[[], None]) -> None:
        self._parent = widget.parent
        self._form = qt.QFormLayout()
        self._button = qt.QPushButton("Apply")
        self._button.connect("clicked()", apply)
        self.status = status_label()
        widget.layout.addLayout(self._form)
        widget.layout.addWidget(self._button)
        widget.layout.addWidget(self.status)
        widget.layout.addStretch(1)

    def add(self, label: str, widget: Any, tip: str) -> Any:
        widget.toolTip = tip
        self._form.addRow(f"{label}:", widget)
        return widget

    def add_node(
        self, label: str, kinds: Sequence[str], tip: str, *, output: bool = False, none: str = ""
    ) -> Any:
        """A selector. With `none`, which says what that means, it may be left empty."""
        box = slicer.qMRMLNodeComboBox()
        box.nodeTypes = list(kinds)
        box.addEnabled = box.renameEnabled = output
        box.removeEnabled = False
        box.baseName = label
        if none:
            box.noneEnabled = True
            box.noneDisplay = none
        box.setMRMLScene(slicer.mrmlScene)
        self._parent.connect("mrmlSceneChanged(vtkMRMLScene*)", box, "setMRMLScene(vtkMRMLScene*)")
        return self.add(label, box, tip)

    def add_file(self, label: str, tip: str) -> Any:
        edit = ctk.ctkPathLineEdit()
        edit.filters = ctk.ctkPathLineEdit.Files
        edit.nameFilters = ["BART (*.cfl *.hdr)"]
        return self.add(label, edit, tip)

    @contextmanager
    def running(self, job: str) -> Iterator[Callable[[float], None]]:
        """Gives a progress callback, whose dialog can cancel the block. Shows any error."""
        self.status.text = ""
        with slicer.util.tryWithErrorDisplay(f"{job} failed."):
            dialog = slicer.util.createProgressDialog(
                windowTitle="Voxkiln", labelText=job, autoClose=False, autoReset=False
            )
            # Modal, so that no node changes under the job. Qt reads this when it shows a window.
            dialog.hide()
            dialog.setWindowModality(qt.Qt.ApplicationModal)
            dialog.show()

            def progress(fraction: float) -> None:
                dialog.value = int(100 * fraction)
                slicer.app.processEvents()
                if dialog.wasCanceled:
                    raise _Cancelled

            try:
                yield progress
            except _Cancelled:
                self.status.text = "Cancelled. Nothing has changed."
            finally:
                dialog.close()
                dialog.deleteLater()
