"""Runs one task of the benchmark through Python, step for step as driver.cpp does through C."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import voxkiln
from scans import Array


class Driver:
    def __init__(self, folder: Path) -> None:
        lines = (line.split() for line in (folder / "settings").read_text().splitlines())
        self._folder, self._settings = folder, {name: words for name, *words in lines}
        self._arrays = {path.stem: np.fromfile(path, np.uint8) for path in folder.glob("*.raw")}
        self._results: dict[str, Array] = {}
        self._clicked: voxkiln.Segmentation | None = None
        self._kept_plan: voxkiln.Nufft | None = None
        #: If it is a list, it gets the seconds between a run's chances to be cancelled.
        self.silences: list[float] | None = None

    def obey(self, order: str) -> dict[str, float]:
        if order == "run":
            self._results.clear()
        self._answer: dict[str, float] = {}
        self._last = time.perf_counter()
        if order == "open":
            self.device = voxkiln.Device()
            self._lap("open")
        elif order == "run":
            getattr(self, f"_{self._word('kind')}")()
            self._answer["device_bytes"] = self.device.take_memory_usage()[1]
        elif order == "save":
            for name, array in self._results.items():
                array.tofile(self._folder / f"{name}.out")
        else:
            raise ValueError(f"the order {order} is not open, run or save")
        return self._answer

    def _registration(self) -> None:
        fixed, moving = self._image("fixed"), self._image("moving")
        self._lap("upload")
        options = {name: self._word(name) for name in ("transform", "preset")}
        registration = voxkiln.Registration(fixed, device=self.device, **options)
        registration.start(moving)
        self._run(registration)
        transform = registration.transform
        self._lap("compute")
        self._results["matrix"] = transform.matrix
        if field := transform.field():
            grid, vectors = field
            self._results["grid"] = np.append(grid.shape, grid.matrix)
            self._results["field"] = vectors.transpose(2, 1, 0, 3)
        self._lap("download")

    def _segmentation(self) -> None:
        is_click = self._word("click") != "0"
        segmentation = self._clicked or voxkiln.Segmentation(self._image("volume"))
        self._clicked = segmentation if is_click else None
        self._lap("upload")
        low, high = self._numbers("window")
        segmentation.start(
            [self._integers("seed")],
            (low, high),
            method=self._word("method"),
            smoothing=self._numbers("smoothing")[0],
            leak_radius=self._numbers("leak_radius")[0],
        )
        self._run(segmentation)
        mask = segmentation.mask(segmentation.report.bounds if is_click else None)
        self._lap("compute")
        self._results["mask"] = mask.numpy().T
        self._lap("download")

    def _nufft(self) -> None:
        points = self._points()
        images = self._buffer("images", np.complex64, -1, *self._integers("shape"))
        samples = self._buffer("samples", np.complex64, -1, points.shape[0])
        forward = voxkiln.Buffer.zeros(samples.shape, device=self.device)
        adjoint = voxkiln.Buffer.zeros(images.shape, device=self.device)
        self._lap("upload")
        made = self._plan(points)
        plan = self._kept_plan = self._kept_plan or made
        self._lap("plan")
        plan.forward(images, forward)
        self._lap("forward")
        plan.adjoint(samples, adjoint)
        self._lap("adjoint")
        self._results = {"forward": forward.numpy(), "adjoint": adjoint.numpy()}
        self._lap("download")

    def _reconstruction(self) -> None:
        points, shape, given = self._points(), self._integers("shape"), self._arrays
        samples = self._buffer("samples", np.complex64, -1, points.shape[0])
        maps = self._buffer("maps", np.complex64, -1, *shape) if "maps" in given else None
        weights = self._buffer("weights", np.float32, -1) if "weights" in given else None
        self._lap("upload")
        plan = self._plan(points)
        if maps:
            plan.set_coil_maps(maps)
        if weights:
            plan.set_weights(weights)
        reconstruction = voxkiln.Reconstruction(
            plan,
            samples,
            method=self._word("method"),
            iterations=self._integers("iterations")[0],
            tolerance=self._numbers("stop")[0],
        )
        self._run(reconstruction)
        image = reconstruction.image()
        self._lap("compute")
        self._results["image"] = image.numpy()
        self._lap("download")

    def _run(
        self, job: voxkiln.Registration | voxkiln.Segmentation | voxkiln.Reconstruction
    ) -> None:
        heard = [time.perf_counter()]
        job.run(
            progress=None if self.silences is None else lambda _: heard.append(time.perf_counter())
        )
        if self.silences is not None:
            self.silences += np.diff(heard).tolist()

    def _plan(self, points: voxkiln.Buffer) -> voxkiln.Nufft:
        tolerance = self._numbers("tolerance")[0]
        return voxkiln.Nufft(points, self._integers("shape"), tolerance=tolerance)

    def _points(self) -> voxkiln.Buffer:
        return self._buffer("points", np.float32, -1, len(self._settings["shape"]))

    def _image(self, name: str) -> voxkiln.Image:
        grid = self._numbers(f"{name}_grid")
        voxels = self._arrays[name].view(self._word(f"{name}_type"))
        voxels = voxels.reshape([int(side) for side in grid[:3]], order="F")
        return voxkiln.Image(voxels, np.reshape(grid[3:], (4, 4)), device=self.device)

    def _buffer(self, name: str, dtype: type, *shape: int) -> voxkiln.Buffer:
        return voxkiln.Buffer(self._arrays[name].view(dtype).reshape(shape), device=self.device)

    def _word(self, name: str) -> Any:
        return self._settings[name][0]

    def _numbers(self, name: str) -> list[float]:
        return [float(word) for word in self._settings[name]]

    def _integers(self, name: str) -> list[int]:
        return [int(word) for word in self._settings[name]]

    def _lap(self, phase: str) -> None:
        now = time.perf_counter()
        self._answer[phase], self._last = now - self._last, now


if __name__ == "__main__":
    driver = Driver(Path(sys.argv[1]))
    print(flush=True)
    for line in sys.stdin:
        print(*(word for pair in driver.obey(line.strip()).items() for word in pair), flush=True)
