"""Writes the licences of what a Rust target's library holds into a folder: notices.py TARGET DIR"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice", re.I)


def output_of(command: str, *words: str) -> str:
    return subprocess.check_output([*command.split(), *words], cwd=ROOT, encoding="utf-8")


def linked_crates(target: str) -> list[dict[str, Any]]:
    """Leaves out what only builds or tests the library."""
    tree = output_of(
        "cargo tree --locked --edges=normal,no-proc-macro --prefix=none --target", target
    )
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.M))
    metadata = output_of("cargo metadata --locked --format-version=1 --filter-platform", target)
    packages = json.loads(metadata)["packages"]
    return [
        each for each in packages if each["source"] and (each["name"], each["version"]) in linked
    ]


def notice_of(crate: dict[str, Any]) -> str:
    folder = Path(crate["manifest_path"]).parent
    texts = [
        path.read_text("utf-8") for path in sorted(folder.iterdir()) if NOTICE.match(path.name)
    ]
    if not texts:
        sys.exit(f"{crate['name']} has no licence file to pass on")
    return "\n".join([f"===== {crate['name']} {crate['version']} ({crate['license']})\n", *texts])


if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True)
    (folder / "NOTICE-crates.txt").write_text(
        "\n".join(map(notice_of, linked_crates(target))), "utf-8"
    )
    rust = Path(output_of("rustc --print sysroot").strip())
    shutil.copyfile(rust / "share/doc/rust/COPYRIGHT-library.html", folder / "NOTICE-rust.html")
