"""Registration: volume nodes in, a transform node out."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import voxkiln

from .images import Placed, read_mask, read_volume, write_volume
from .transforms import Matrix, ancestors, to_world, write_transform

# A result's attributes: the moving volume's matrix to the world before it, and its linear part.
_START, _RESULT = "Voxkiln.Start", "Voxkiln.Result"


@dataclass(frozen=True)
class Registered:
    """The transform node that the moving volume is now under, and how well it fits."""

    transform: Any
    report: voxkiln.RegistrationReport


def register(
    fixed: Any,
    moving: Any,
    output: Any = None,
    *,
    fixed_mask: Any = None,
    moving_mask: Any = None,
    resampled: Any = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Registered:
    """Aligns `moving` with `fixed`, as Slicer shows them, and puts it under the result.

    The result goes into the transform node `output`, or a new one. It includes the moving volume's
    former parent, which is left as it was. Masks are volumes or segmentations, and the volume
    `resampled` receives `moving` on the grid of `fixed`. `options` are those of
    `voxkiln.Registration`. An exception from `progress` cancels. Only success changes a node.
    """
    if fixed is None or moving is None or fixed is moving:
        raise voxkiln.ArgumentError("choose a fixed volume, and another as the moving one")
    staying = [node for node in (fixed, fixed_mask) if node is not None]
    carried = [moving]
    if moving_mask not in (None, *staying) and (
        moving_mask.GetParentTransformNode() is moving.GetParentTransformNode()
    ):
        carried.append(moving_mask)
    _check_output(output, [n for n in (*staying, moving_mask) if n not in (None, *carried)], moving)
    _check_resampled(resampled, moving, [*staying, moving_mask])

    start = _start(moving, output)

    def upload(node: Any, read: Callable[[Any], Placed]) -> voxkiln.Image | None:
        if node is None:
            return None
        voxels, matrix = read(node)
        above = start if node in carried else to_world(node)
        return voxkiln.Image(voxels, above @ matrix, device=options.get("device"))

    found = voxkiln.register(
        upload(fixed, read_volume),
        upload(moving, read_volume),
        fixed_mask=upload(fixed_mask, read_mask),
        moving_mask=upload(moving_mask, read_mask),
        progress=progress,
        **options,
    )
    transform, report = found.transform, found.report
    matrix, field = np.linalg.inv(start) @ transform.matrix, transform.field()

    if resampled is not None:
        is_labels = moving.IsA("vtkMRMLLabelMapVolumeNode")
        voxels = found.resampled("label" if is_labels else "linear").numpy()
        write_volume(resampled, voxels, read_volume(fixed)[1], fixed.GetTransformNodeID())
    if output is None:
        scene = moving.GetScene()
        name = scene.GenerateUniqueName(f"{moving.GetName()} to {fixed.GetName()}")
        output = scene.AddNewNodeByClass("vtkMRMLTransformNode", name)
    write_transform(output, matrix, field)
    output.SetAttribute(_START, json.dumps(start.tolist()))
    output.SetAttribute(_RESULT, json.dumps(np.linalg.inv(matrix).tolist()))
    output.SetNodeReferenceID(output.GetFixedNodeReferenceRole(), fixed.GetID())
    output.SetNodeReferenceID(output.GetMovingNodeReferenceRole(), moving.GetID())
    for node in carried:
        node.SetAndObserveTransformNodeID(output.GetID())
    return Registered(output, report)


def _start(moving: Any, output: Any) -> Matrix:
    """The matrix to the world, without an earlier result that this run replaces.

    Otherwise a rigid run after an affine one would keep its scaling. A result that the user has
    moved since is the start that they want.
    """
    if output is None or moving.GetParentTransformNode() is not output:
        return to_world(moving)
    if output.GetAttribute(_RESULT) is None:
        return to_world(moving)
    start, result = (np.array(json.loads(output.GetAttribute(key))) for key in (_START, _RESULT))
    if output.IsTransformToWorldLinear() and not np.allclose(to_world(moving), result, atol=1e-4):
        return to_world(moving)
    return start


def holds_another(output: Any, moving: Any) -> Any:
    """The volume that an earlier result aligns, if `moving` is not under that result too."""
    if output is None or moving is None or output in ancestors(moving):
        return None
    earlier = output.GetNodeReference(output.GetMovingNodeReferenceRole())
    return earlier if earlier is not None and output in ancestors(earlier) else None


def _check_output(output: Any, staying: list[Any], moving: Any) -> None:
    if output is None:
        return
    if not output.IsA("vtkMRMLTransformNode"):
        raise voxkiln.ArgumentError(f'the output "{output.GetName()}" is not a transform')
    for node in staying:
        if output in ancestors(node):
            raise voxkiln.ArgumentError(
                f'the output "{output.GetName()}" would move "{node.GetName()}", which stays; '
                "choose another transform"
            )
    if (other := holds_another(output, moving)) is not None:
        raise voxkiln.ArgumentError(
            f'the output "{output.GetName()}" aligns "{other.GetName()}", which would lose its '
            "place; choose another transform"
        )
    if output in list(ancestors(moving))[1:]:
        raise voxkiln.ArgumentError(
            f'the output "{output.GetName()}" is above the parent of "{moving.GetName()}"; '
            "choose another transform"
        )


def _check_resampled(resampled: Any, moving: Any, others: list[Any]) -> None:
    if resampled is None:
        return
    if resampled in (moving, *others):
        raise voxkiln.ArgumentError(
            f'"{resampled.GetName()}" is an input, which the resampled volume would overwrite'
        )
    if resampled.GetClassName() not in ("vtkMRMLScalarVolumeNode", moving.GetClassName()):
        raise voxkiln.ArgumentError(
            f'"{resampled.GetName()}" cannot hold the resampled volume; choose a scalar volume'
        )
