"""Small inputs for the command's tests."""

from pathlib import Path

import ismrmrd
import numpy as np
import SimpleITK as sitk

import cases
import scans
from kspace import noise

SEGMENT = ("--seed", "20,14,12", "--window", "-150,-50")


def voxels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def scan_in(path):
    """As SimpleITK reads it."""
    image = sitk.ReadImage(path)
    matrix = np.eye(4)
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    matrix[:3] = np.column_stack([axes[:, ::-1], image.GetOrigin()])
    return scans.Scan(sitk.GetArrayFromImage(image), matrix)


def ball():
    """On an oblique grid, with CT's negative values."""
    inside = (
        np.linalg.norm(np.moveaxis(np.indices((24, 30, 36)), 0, -1) - (12, 14, 20), axis=-1) < 9
    )
    matrix = cases.rigid_motion(3, 25, 60, 0) @ cases.centred(inside.shape, [2, 0.9, 0.9])
    return scans.Scan(np.where(inside, -100, -1000).astype(np.int16), matrix)


def blob(shape=(32, 32)):
    y, x = np.indices(shape)
    return 1e-7 * np.exp(-((x - 20) ** 2 + (y - 13) ** 2) / 12)


def write_dicom(scan, folder, series="1.2.3", skipped=None, tags=(), placing=None):
    """`placing` is a scan whose slices' positions to take."""
    volume, writer = scan.simpleitk(), sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    Path(folder).mkdir(exist_ok=True)
    for k in set(range(volume.GetDepth())) - {skipped}:
        piece = volume[:, :, k]
        placed = {
            "0008|0060": ["CT"],
            "0020|000e": [series],
            "0020|0032": [f"{x:.6f}" for x in (placing or scan).world(np.array([k, 0, 0]))],
            "0020|0037": [
                f"{x:.8f}" for x in np.reshape(volume.GetDirection(), (3, 3)).T.ravel()[:6]
            ],
        }
        for tag, values in placed.items():
            piece.SetMetaData(tag, "\\".join(values))
        for tag in tags:
            piece.SetMetaData(tag, str(tags[tag]))
        writer.SetFileName(f"{folder}/{series}.{7 * k % 25}.dcm")
        writer.Execute(piece)


def write_ismrmrd(path, trajectory, slices, depth=1, planes=None):
    """With a noise scan, two samples to discard, and a readout that is oversampled twice."""

    def space(x, side):
        return (
            f"<matrixSize><x>{x}</x><y>32</y><z>{depth}</z></matrixSize>"
            f"<fieldOfView_mm><x>{side}</x><y>64</y><z>{5 * depth}</z></fieldOfView_mm>"
        )

    dataset = ismrmrd.Dataset(path)
    dataset.write_xml_header(
        '<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><experimentalConditions>'
        "<H1resonanceFrequency_Hz>63500000</H1resonanceFrequency_Hz></experimentalConditions>"
        f"<encoding><encodedSpace>{space(64, 128)}</encodedSpace>"
        f"<reconSpace>{space(32, 64)}</reconSpace>"
        "<encodingLimits/><trajectory>radial</trajectory></encoding></ismrmrdHeader>"
    )
    hiss = ismrmrd.Acquisition.from_array(noise((4, 99), 0))
    hiss.set_flag(ismrmrd.ACQ_IS_NOISE_MEASUREMENT)
    dataset.append_acquisition(hiss)
    for number, data in enumerate(slices):
        for spoke, points in enumerate(trajectory):
            samples = np.pad(data[:, spoke], ((0, 0), (2, 0)), constant_values=1).astype(
                np.complex64
            )
            xy = np.pad(points[:, ::-1], ((2, 0), (0, 0))).astype(np.float32)
            readout = ismrmrd.Acquisition.from_array(
                samples,
                xy,
                discard_pre=2,
                position=(10, 20, 30),
                read_dir=(0, 1, 0),
                phase_dir=(0, 0, 1),
                slice_dir=(1, 0, 0),
            )
            readout.idx.slice = number
            readout.idx.kspace_encode_step_2 = 0 if planes is None else planes[spoke]
            dataset.append_acquisition(readout)
    dataset.close()
