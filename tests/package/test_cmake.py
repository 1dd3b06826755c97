"""A C++ host builds and runs, by each way of linking the library."""

import re
import shutil
from pathlib import Path

import pytest

from .outside import HEADERS, HERE, ROOT, Variables, run

PAGE = (ROOT / "docs/install.md").read_text("utf-8")


@pytest.fixture
def work(tmp_path: Path) -> Path:
    """A copy of the projects, with a space in its path."""
    folder = Path(shutil.copytree(HERE, tmp_path / "a host"))
    for superbuild in ("superbuild", "slicer"):
        shutil.copy(ROOT / "cmake/External_Voxkiln.cmake", folder / superbuild)
    with (folder / "host.cpp").open("a") as host:
        host.writelines(
            f"#if !__has_include(<{name}>)\n#error {name}\n#endif\n" for name in HEADERS
        )
    return folder


def build(project: Path, variables: Variables, **settings: str | Path) -> Path:
    folder = project / "build"
    defined = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", project, "-B", folder, *defined, variables=variables)
    run("cmake", "--build", folder, variables=variables)
    return folder


def library_of(host: Path) -> Path:
    """Runs a host, and returns the library that it loads by its versioned name."""
    run(host)
    (path,) = re.findall(r"^\s*libvoxkiln\.so\.0 => (.*) \(0x", run("ldd", host), re.M)
    return Path(path).resolve().parent


def test_an_installation_works_after_a_move(work: Path) -> None:
    run("cmake", "--install", ROOT / "build", "--prefix", work / "installed")
    moved = (work / "installed").rename(work / "moved")
    host = build(work / "find_package", {}, CMAKE_PREFIX_PATH=moved) / "host"
    assert library_of(host).is_relative_to(moved)


def test_the_sdk_needs_no_rust_and_a_host_can_ship_the_library(
    work: Path, sdk: Path, without_rust: Variables
) -> None:
    built = build(work / "find_package", without_rust, CMAKE_PREFIX_PATH=sdk)
    assert library_of(built / "host") == sdk / "lib"
    run("cmake", "--install", built, "--prefix", work / "shipped")
    assert library_of(work / "shipped/bin/host") == work / "shipped/lib"


def test_pkg_config_as_the_docs_use_it(work: Path, sdk: Path, without_rust: Variables) -> None:
    (commands,) = [text for text in re.findall(r"```sh\n(.*?)```", PAGE, re.S) if "pkg-" in text]
    run("sh", "-ec", commands, cwd=work, variables={**without_rust, "sdk": sdk})
    assert library_of(work / "host") == sdk / "lib"


@pytest.mark.parametrize("generator", ["Ninja", "Ninja Multi-Config", "Unix Makefiles"])
def test_add_subdirectory(work: Path, developer: Variables, generator: str) -> None:
    variables = {**developer, "CMAKE_GENERATOR": generator}
    built = build(work / "subdirectory", variables, VOXKILN_CHECKOUT=ROOT)
    (host,) = built.rglob("host")
    assert library_of(host) == built / "voxkiln/lib"
    assert not (built / "CPackConfig.cmake").exists(), "packaging is the host's own business"


def test_fetch_content_finds_a_shaderc(work: Path, repository: str, newcomer: Variables) -> None:
    built = build(work / "fetch_content", newcomer, VOXKILN_URL=repository, VOXKILN_COMMIT="main")
    assert library_of(built / "host") == built / "_deps/voxkiln-build/lib"
    cargo = Path(str(newcomer["CARGO_TARGET_DIR"]))
    (output,) = cargo.glob("release/build/shaderc-sys-*/output")
    assert "from source" not in output.read_text("utf-8")


def test_a_superbuild_of_a_checkout(work: Path, developer: Variables) -> None:
    built = build(work / "superbuild", developer, Voxkiln_SOURCE_DIR=ROOT)
    assert library_of(built / "host-build/host") == built / "Voxkiln-install/lib"


def test_a_superbuild_without_a_source_says_what_to_set(work: Path) -> None:
    with pytest.raises(AssertionError, match="Set Voxkiln_GIT_REPOSITORY"):
        build(work / "superbuild", {})
    with pytest.raises(AssertionError, match="Voxkiln_DIR has no VoxkilnConfig"):
        build(work / "superbuild", {}, Voxkiln_DIR=work)


def test_an_extension_clones_it(work: Path, repository: str, newcomer: Variables) -> None:
    source = {"Voxkiln_GIT_REPOSITORY": repository, "Voxkiln_GIT_TAG": "main"}
    built = build(work / "slicer", newcomer, **source)
    assert library_of(built / "host-build/host") == built / "lib/Slicer-5.12"


@pytest.mark.parametrize("as_system", [False, True])
def test_an_extension_takes_the_sdk(
    work: Path, sdk: Path, without_rust: Variables, as_system: bool
) -> None:
    named: dict[str, str | Path] = {"Voxkiln_DIR": sdk / "lib/cmake/Voxkiln"}
    found: dict[str, str | Path] = {"inner_USE_SYSTEM_Voxkiln": "ON", "CMAKE_PREFIX_PATH": sdk}
    built = build(work / "slicer", without_rust, **(found if as_system else named))
    assert library_of(built / "host-build/host") == sdk / "lib"


@pytest.mark.parametrize("snippet", re.findall(r"```cmake\n(.*?)```", PAGE, re.S))
def test_the_docs_quote_these_projects(snippet: str) -> None:
    assert any(snippet in path.read_text("utf-8") for path in HERE.glob("*/CMakeLists.txt"))
