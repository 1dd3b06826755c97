"""What scripts/release makes holds all that it should, and runs on glibc 2.28."""

import platform
import re
import zipfile
from pathlib import Path

import pytest

from .outside import HEADERS, ROOT, run

GLIBC = (2, 28)
NOTICES = ("LICENSE", "NOTICE-crates.txt", "NOTICE-rust.html")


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
        *(f"share/doc/Voxkiln/{name}" for name in NOTICES),
    }


def test_both_pass_on_the_licences_of_what_is_linked(release: Path, sdk: Path) -> None:
    (wheel,) = release.glob("*.whl")
    (metadata,) = [path for path in zipfile.Path(wheel).iterdir() if "dist-info" in path.name]
    texts = {name: (sdk / "share/doc/Voxkiln" / name).read_bytes() for name in NOTICES}
    assert {name: (metadata / "licenses" / name).read_bytes() for name in NOTICES} == texts
    crates = texts["NOTICE-crates.txt"].decode()
    listed = set(re.findall(r"^===== (\S+) (\S+) ", crates, re.M))
    # The messages of a crate's panics name its folder.
    library = (sdk / "lib/libvoxkiln.so.0").read_bytes().decode("latin-1")
    seen = set(re.findall(r"registry/src/[^/]+/([\w-]+)-([\d.]+)/src/", library))
    assert seen and seen <= listed
    assert "shaderc" not in dict(listed) and "Permission is hereby granted" in crates
