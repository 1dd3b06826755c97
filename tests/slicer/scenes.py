"""Nodes whose truth is known, made and read with Slicer's own calls and none of the extension's."""

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy


def pose(degrees=0, axis=(0, 0, 1), shift=(0, 0, 0), scale=(1, 1, 1)):
    transform = vtk.vtkTransform()
    transform.Translate(shift)
    transform.RotateWXYZ(degrees, axis)
    transform.Scale(scale)
    return slicer.util.arrayFromVTKMatrix(transform.GetMatrix())


def centred(shape, matrix):
    """`matrix`, from the middle of a grid."""
    return matrix @ pose(shift=-(np.array(shape) - 1) / 2)


def mapped(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def centres(shape, matrix):
    return mapped(matrix, np.moveaxis(np.indices(shape), 0, -1))


def head(points):
    """A smooth, lopsided object of about 60 mm, from 0 to about 200."""
    x, y, z = np.moveaxis(points, -1, 0)
    inside = 1 / (
        1 + np.exp(np.minimum(12 * (np.sqrt(x**2 / 900 + y**2 / 700 + z**2 / 560) - 1), 50))
    )
    waves = np.sin(x / 3.5 + 1) * np.cos(y / 5) + np.sin(y / 3 + z / 7) + np.cos(z / 3.3 - x / 9)
    return inside * (110 + 28 * waves + x)


def bend(points):
    """A smooth displacement of up to 2 mm along each axis."""
    return points + 2 * np.sin(np.roll(points, 1, -1) / 14 + (0, 1, 2))


def add(kind, name=""):
    return slicer.mrmlScene.AddNewNodeByClass(f"vtkMRML{kind}Node", name)


def add_volume(name, voxels, matrix, kind="ScalarVolume"):
    node = add(kind, name)
    slicer.util.updateVolumeFromArray(node, voxels.T)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    return node


def put_under(node, matrix):
    parent = add("LinearTransform", f"above {node.GetName()}")
    parent.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    node.SetAndObserveTransformNodeID(parent.GetID())
    return parent


def put_under_warp(node, shift=(0, 0, 0)):
    """A thin-plate spline, which Slicer treats as non-linear, though this one only shifts."""
    corners = centres((2, 2, 2), centred((2, 2, 2), pose(scale=(200, 200, 200)))).reshape(-1, 3)
    spline = vtk.vtkThinPlateSplineTransform()
    spline.SetBasisToR()
    spline.SetSourceLandmarks(as_points(corners))
    spline.SetTargetLandmarks(as_points(corners + shift))
    parent = add("Transform", "warp")
    parent.SetAndObserveTransformToParent(spline)
    node.SetAndObserveTransformNodeID(parent.GetID())


def as_points(array):
    points = vtk.vtkPoints()
    points.SetData(numpy_to_vtk(np.reshape(array, (-1, 3)).astype(float), deep=True))
    return points


def ijk_to_ras(volume):
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def voxels_of(volume):
    return slicer.util.arrayFromVolume(volume).T


def between(source, target, points):
    """Points of one node's frame in another's, by Slicer's transforms. None is the world."""
    transform, moved = vtk.vtkGeneralTransform(), as_points(np.empty((0, 3)))
    parents = [node and node.GetParentTransformNode() for node in (source, target)]
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    transform.TransformPoints(as_points(points), moved)
    return vtk_to_numpy(moved.GetData()).reshape(np.shape(points)).copy()


def shown_centres(volume):
    return between(volume, None, centres(voxels_of(volume).shape, ijk_to_ras(volume)))


def sample(volume, points):
    """A volume without a parent at points of the world, by ITK's linear interpolation."""
    assert volume.GetParentTransformNode() is None
    indices = mapped(np.linalg.inv(ijk_to_ras(volume)), points)
    offsets = indices - centres(points.shape[:3], np.eye(4))
    field = sitk.GetImageFromArray(offsets.transpose(2, 1, 0, 3), isVector=True)
    image = sitk.GetImageFromArray(voxels_of(volume).T.astype(float))
    how = sitk.DisplacementFieldTransform(field)
    return sitk.GetArrayFromImage(sitk.Resample(image, points.shape[:3], how)).T


def storage_for(node, path):
    storage = node.CreateDefaultStorageNode()
    storage.UnRegister(None)
    storage.SetFileName(str(path))
    return storage


def save(node, path):
    assert storage_for(node, path).WriteData(node)
    return path


def load(node, path):
    assert storage_for(node, path).ReadData(node)
    return node


FIXED_SHAPE, MOVING_SHAPE = (48, 44, 36), (46, 52, 42)
# Both are oblique, with unequal spacings, and the first is left-handed.
FIXED_GRID = centred(FIXED_SHAPE, pose(25, (1, 2, 3), scale=(-1.6, 1.7, 2)))
MOVING_GRID = centred(MOVING_SHAPE, pose(-35, (3, -1, 2), scale=(1.8, 1.5, 1.9)))
RIGID = pose(8, (1, -1, 2), (4, -3, 2))
MOTIONS = {
    "rigid": lambda points: mapped(RIGID, points),
    "affine": lambda points: mapped(RIGID @ pose(scale=(1.07, 0.95, 1.03)), points),
    "deformable": lambda points: bend(mapped(RIGID, points)),
}


def add_pair(model, fixed_parent=None, moving_parent=None):
    """Whatever their parents, Slicer shows `head` as fixed, and `head` of a motion as moving."""
    nodes = []
    for name, shape, grid, motion, parent in [
        ("fixed", FIXED_SHAPE, FIXED_GRID, lambda points: points, fixed_parent),
        ("moving", MOVING_SHAPE, MOVING_GRID, MOTIONS[model], moving_parent),
    ]:
        if parent is not None:
            own = np.linalg.solve(parent, grid)
            # A file's axes are at right angles, so any shear is the parent's.
            left, _, right = np.linalg.svd(own[:3, :3] / np.linalg.norm(own[:3, :3], axis=0))
            middle = mapped(own, (np.array(shape) - 1) / 2)
            own[:3, :3] = left @ right * np.linalg.norm(own[:3, :3], axis=0)
            own[:3, 3] = middle
            own = centred(shape, own)
            grid = parent @ own
        voxels = head(motion(centres(shape, grid))).astype(np.float32)
        nodes.append(add_volume(name, voxels, grid if parent is None else own))
        if parent is not None:
            put_under(nodes[-1], parent)
    return nodes


def anatomy(moving, model):
    """Voxels well inside the moving head: in the volume's own frame, and where they belong."""
    own = centres(MOVING_SHAPE, ijk_to_ras(moving))
    truth = MOTIONS[model](between(moving, None, own))
    inside = np.linalg.norm(truth, axis=-1) < 20
    return own[inside][::7], truth[inside][::7]


def misplacement(moving, own, truth):
    """The mean distance in mm from where Slicer shows the points to where they belong."""
    return np.linalg.norm(between(moving, None, own) - truth, axis=-1).mean()


def snapshot():
    """What a failed call must leave as it was."""
    return [(node.GetID(), node.GetMTime()) for node in slicer.mrmlScene.GetNodes()]


def write_cfl(stem, array):
    stem.with_suffix(".hdr").write_text(f"# Dimensions\n{' '.join(map(str, array.shape))}\n")
    array.astype(np.complex64).ravel("F").tofile(stem.with_suffix(".cfl"))
    return stem


def write_scan(folder, shape, coils=1):
    """Two unequal blobs, sampled by the direct sum. Returns the files, the image and the maps."""
    offsets = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2
    place = offsets / shape
    flat = np.array(shape) > 1
    image = sum(
        height * np.exp(-np.sum((place - np.multiply(at, flat)) ** 2, -1) / 0.015)
        for height, at in [(2, (0.2, -0.1, 0.12)), (1, (-0.15, 0.2, -0.1))]
    )
    maps = np.stack(
        [np.exp(1j * coil * place[..., 0]) * (1 + coil * place[..., 1]) for coil in range(coils)],
        -1,
    )
    count = (40, image.size // 10)
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (*count, 3)) * shape * flat
    waves = np.exp(-2j * np.pi * (points.reshape(-1, 3) @ place.reshape(-1, 3).T))
    samples = waves @ (image[..., None] * maps).reshape(-1, coils) / np.sqrt(image.size)
    files = (
        write_cfl(folder / "trajectory", np.moveaxis(points, -1, 0)),
        write_cfl(folder / "kspace", samples.reshape(1, *count, coils)),
    )
    return files, image, maps


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)
