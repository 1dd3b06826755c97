import os
import shutil
from pathlib import Path

import pytest

from .outside import ROOT, Variables, run


@pytest.fixture(scope="session")
def repository(tmp_path_factory: pytest.TempPathFactory) -> str:
    """The URL of a repository whose branch `main` holds the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    run(*git, "init", "--initial-branch=main", cwd=folder)
    run(*git, "add", ".", cwd=folder)
    run(*git, "commit", "--message=Copy the working tree", cwd=folder)
    return folder.as_uri()


@pytest.fixture(scope="session")
def newcomer(tmp_path_factory: pytest.TempPathFactory) -> Variables:
    """The variables of someone who has set up nothing, and has a shaderc that does not link.

    Their builds share one cargo folder, which starts empty.
    """
    broken = tmp_path_factory.mktemp("broken-shaderc")
    (broken / "libshaderc_combined.a").write_text("!<arch>\n")
    (broken / "shaderc.pc").write_text(
        f"Name: shaderc\nDescription: empty\nVersion: 2023.2\nLibs: -L{broken} -lshaderc\n"
    )
    return {
        "CARGO_TARGET_DIR": tmp_path_factory.mktemp("cargo"),
        "PKG_CONFIG_PATH": broken,
        "SHADERC_LIB_DIR": None,
        "VULKAN_SDK": None,
    }


@pytest.fixture(scope="session")
def developer() -> Variables:
    """The variables with which a build of the checkout reuses what cargo has made of it."""
    return {"CARGO_TARGET_DIR": os.environ.get("CARGO_TARGET_DIR", ROOT / "target")}


@pytest.fixture(scope="session")
def without_rust(tmp_path_factory: pytest.TempPathFactory) -> Variables:
    """The variables of a machine with C++ tools alone."""
    home = tmp_path_factory.mktemp("without-rust")
    for tool in ("as", "c++", "cc", "cmake", "ld", "ninja", "pkg-config", "sh", "uname"):
        (home / tool).symlink_to(shutil.which(tool) or pytest.fail(f"{tool} is not installed"))
    return {"PATH": home, "HOME": home, "CARGO_HOME": None, "RUSTUP_HOME": None}


@pytest.fixture(scope="session")
def release(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The folder that scripts/release has filled."""
    folder = tmp_path_factory.mktemp("release")
    run(ROOT / "scripts/release", folder)
    return folder


@pytest.fixture(scope="session")
def sdk(release: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The release's SDK, unpacked."""
    folder = tmp_path_factory.mktemp("sdk")
    (archive,) = release.glob("voxkiln-*.tar.gz")
    run("tar", "-xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")
