"""Small ISMRMRD files, whose readouts and header a test chooses."""

import h5py
import ismrmrd
import numpy as np

#: A Cartesian scan of 16 x 16: x and y for each sample of each line.
LINES = np.stack(np.meshgrid(np.arange(-8, 8), np.arange(-8, 8)), axis=-1)


def readouts(trajectory, samples=None, with_trajectory=True, flag=None, plane=0, **head):
    """One for each line of the trajectory. `samples` has axes of lines, coils and samples."""
    made = []
    for number, points in enumerate(trajectory):
        data = np.ones((1, len(points))) if samples is None else samples[number]
        line = ismrmrd.Acquisition.from_array(
            data.astype(np.complex64),
            points.astype(np.float32) if with_trajectory else None,
            **{"center_sample": len(points) // 2} | head,
        )
        line.idx.kspace_encode_step_1, line.idx.kspace_encode_step_2 = number, plane
        if flag:
            line.set_flag(flag)
        made.append(line)
    return made


def space(size=(16, 16, 1), sides=None, pixel=2):
    def element(name, values):
        inner = "".join(f"<{axis}>{n}</{axis}>" for axis, n in zip("xyz", values, strict=True))
        return f"<{name}>{inner}</{name}>"

    sides = sides or np.multiply(size, pixel)
    return element("matrixSize", size) + element("fieldOfView_mm", sides)


def write_raw(lines, encoded=None, reconstructed=None, kind="radial", more="", vendor=""):
    """Its header is a UTF-8 string, as h5py and Julia store text. `more` joins the encoding."""
    recon = f"<reconSpace>{reconstructed}</reconSpace>" if reconstructed else ""
    header = (
        '<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><acquisitionSystemInformation>'
        f"<systemVendor>{vendor}</systemVendor></acquisitionSystemInformation>"
        f"<encoding><encodedSpace>{encoded or space()}</encodedSpace>{recon}"
        f"<trajectory>{kind}</trajectory>{more}</encoding></ismrmrdHeader>"
    )
    with ismrmrd.File("raw.h5", "w") as file:
        file["dataset"].acquisitions = lines
    with h5py.File("raw.h5", "r+") as file:
        file.create_dataset("dataset/xml", data=[header], dtype=h5py.string_dtype("utf-8"))
    return "raw.h5"
