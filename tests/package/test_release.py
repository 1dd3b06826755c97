"""What scripts/release makes holds all that it should, and runs on glibc 2.28."""

import platform
import re
import zipfile
from pathlib import Path

import pytest

from .outside import HEADERS, ROOT, run

GLIBC = (2, 28)


@pytest.fixture(params=["sdk", "wheel"])
def library(request: pytest.FixtureRequest, release: Path, sdk: Path, tmp_path: Path) -> Path:
    if request.param == "sdk":
        return sdk / "lib/libvoxkiln.so.0"
    (wheel,) = release.glob(f"voxkiln-*-py3-none-manylinux_2_28_{platform.machine()}.whl")
    with zipfile.ZipFile(wheel) as archive:
        return Path(archive.extract("voxkiln/libvoxkiln.so", tmp_path))


def test_it_needs_no_newer_glibc(library: Path) -> None:
    symbols = run("nm", "--dynamic", "--undefined-only", library)
    versions = [(int(a), int(b)) for a, b in re.findall(r"@GLIBC_(\d+)\.(\d+)", symbols)]
    assert max(versions) <= GLIBC
    # Zig leaves a symbol that its glibc lacks without a version. Only a weak one may be missing.
    assert re.findall(r" U (\w+)$", symbols, re.M) == []


def test_it_has_its_soname_and_the_headers_exports(library: Path) -> None:
    assert "soname: [libvoxkiln.so.0]" in run("readelf", "--dynamic", library)
    files = (f"-DLIBRARY={library}", f"-DHEADER={ROOT}/include/voxkiln.h")
    run("cmake", *files, "-P", ROOT / "tests/exports.cmake")


def test_the_sdk_holds_these_files(sdk: Path) -> None:
    assert {str(path.relative_to(sdk)) for path in sdk.rglob("*") if path.is_file()} == {
        *(f"include/{name}" for name in HEADERS),
        "lib/cmake/Voxkiln/VoxkilnConfig.cmake",
        "lib/cmake/Voxkiln/VoxkilnConfigVersion.cmake",
        "lib/libvoxkiln.so",
        "lib/libvoxkiln.so.0",
        "lib/pkgconfig/voxkiln.pc",
        "share/doc/Voxkiln/LICENSE",
    }
