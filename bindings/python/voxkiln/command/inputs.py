"""The command's input images, and the options that settle how an ambiguous one is read."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from ..host_image import HostImage
from ..image import Image
from ..io.errors import AmbiguousFileError, about
from ..io.images import GEOMETRIES, read_image
from .arguments import UsageError, at_least, one_of
from .session import Session

_CHOICES: dict[str, tuple[str, Callable[[str], Any], str]] = {
    "series": ("N", str, "Which DICOM series of a folder, by number or UID"),
    "volume": ("N", at_least(0), "Which volume of an image that has several, from zero"),
    "geometry": ("FORM", one_of(*GEOMETRIES)["type"], "sform or qform; for some MINC, lps or ras"),
}


def add_image_choices(parser: argparse.ArgumentParser, *roles: str) -> None:
    """`roles` are the names of the arguments that take images."""
    group = parser.add_argument_group(
        "ambiguous images",
        f"A choice is for each input that needs it. For one alone, put its name in front, as in "
        f"--volume {roles[0]}=2. The names are: {', '.join(roles)}.",
    )
    for option, (form, convert, description) in _CHOICES.items():

        def choice(word: str, convert: Callable[[str], Any] = convert) -> tuple[str, Any]:
            role, _, value = word.rpartition("=")
            if role and role not in roles:
                raise argparse.ArgumentTypeError(f"{role} is not one of {', '.join(roles)}")
            return role, convert(value)

        group.add_argument(
            f"--{option}", type=choice, action="append", default=[], metavar=form, help=description
        )


class Inputs:
    """Reads the images that the arguments name, and keeps the outputs off their files."""

    def __init__(self, arguments: argparse.Namespace, session: Session) -> None:
        self._arguments, self._session = arguments, session
        self._choices = {option: dict(getattr(arguments, option)) for option in _CHOICES}
        self._used: set[tuple[str, str]] = set()

    def path(self, role: str) -> str | None:
        path: str | None = getattr(self._arguments, role.replace("-", "_"))
        return path

    def read(self, role: str, all_volumes: bool = False) -> HostImage:
        """With `all_volumes`, those are the default where no volume is chosen."""
        path, chosen = self.path(role), dict[str, Any]()
        assert path

        def choose(option: str, by: str) -> None:
            chosen[option] = self._choices[option][by]
            self._used.add((option, by))

        for option, choices in self._choices.items():
            if role in choices:
                choose(option, role)
        # A file whose qform looks unfilled raises no question, but the user's word still holds.
        if "geometry" not in chosen and self._choices["geometry"].get("") in ("sform", "qform"):
            choose("geometry", "")
        if all_volumes and "" not in self._choices["volume"]:
            chosen.setdefault("volume", "all")
        while True:
            try:
                image = read_image(path, **chosen)
            except AmbiguousFileError as error:
                if error.option in chosen or "" not in self._choices[error.option]:
                    raise
                choose(error.option, "")
            else:
                self._session.outputs.protect(image.files)
                return image

    def read_if_given(self, role: str, all_volumes: bool = False) -> HostImage | None:
        return self.read(role, all_volumes) if self.path(role) else None

    def upload(self, role: str, image: HostImage) -> Image:
        """In 3D, so that pictures and single slices go together."""
        with about(self.path(role) or role):
            return Image(image.in_3d(), device=self._session.device)

    def require_choices_used(self) -> None:
        """A later volume that no input has would otherwise be passed over in silence."""
        for option, choices in self._choices.items():
            for role, value in choices.items():
                is_harmless = not role and (option == "geometry" or value == 0)
                if (option, role) not in self._used and not is_harmless:
                    lack = f"{role} is not given" if role else "no input has several to choose from"
                    raise UsageError(f"--{option} {value}: {lack}")
