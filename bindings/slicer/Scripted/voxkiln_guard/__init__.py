"""Tells the CLI modules about parent transforms, which Slicer leaves out of the files it passes.

Their hidden parameter `refusal` holds why they must not run. This needs neither Qt nor the wheel.
"""

from __future__ import annotations

from typing import Any

import slicer
import vtk

_NODE_TAGS = ("image", "point", "transform")


def watch(scene: Any) -> None:
    """Keeps `refusal` true for as long as the scene lives."""

    def update(*_: object) -> None:
        for command in scene.GetNodesByClass("vtkMRMLCommandLineModuleNode"):
            parameters = _parameters(command)
            if command.GetModuleTitle().startswith("Voxkiln ") and "refusal" in parameters:
                command.SetParameterAsString("refusal", _refusal(command, parameters))

    def observe(node: Any) -> None:
        if node.IsA("vtkMRMLCommandLineModuleNode"):
            node.AddObserver(vtk.vtkCommand.ModifiedEvent, update)
            update()
        elif node.IsA("vtkMRMLTransformableNode"):
            for event in (node.ReferenceAddedEvent, node.ReferenceRemovedEvent):
                node.AddObserver(event, update)
            node.AddObserver(node.ReferenceModifiedEvent, update)

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def added(_scene: Any, _event: str, node: Any) -> None:
        observe(node)

    scene.AddObserver(slicer.vtkMRMLScene.NodeAddedEvent, added)
    for node in list(scene.GetNodes()):
        observe(node)


def _parameters(command: Any) -> dict[str, str]:
    """The tag of each name."""
    return {
        command.GetParameterName(group, index): command.GetParameterTag(group, index)
        for group in range(command.GetNumberOfParameterGroups())
        for index in range(command.GetNumberOfParametersInGroup(group))
    }


def _refusal(command: Any, parameters: dict[str, str]) -> str:
    nodes = {
        name: command.GetScene().GetNodeByID(command.GetParameterAsString(name))
        for name, tag in parameters.items()
        if tag in _NODE_TAGS
    }
    for name, node in nodes.items():
        parent = None if node is None else node.GetParentTransformNode()
        # The result includes the initial transform, and replaces an earlier result.
        known = (nodes.get("initial"), nodes.get("output")) if name == "moving" else ()
        if parent is not None and parent not in known:
            return f"{node.GetName()} is under {parent.GetName()}; harden it first."
    return ""
