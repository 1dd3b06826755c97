#!/usr/bin/env python3
"""Writes docs/reference.md from include/voxkiln.h."""

import argparse
import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
WIDTH = 100

# The page's order. A handle that is not listed comes after these.
HANDLES = ["device", "image", "buffer", "transform", "registration", "segmentation", "nufft"]
GENERAL = "general"

# The constants of an integer type start with its name, but for these.
PREFIXES = {
    "voxkiln_status": "OK|ERROR_",
    "voxkiln_type": "U?INT[0-9]|FLOAT",
    "voxkiln_device_kind": "DEVICE_",
    "voxkiln_log_level": "LOG_",
}

COMMENT = r"(?P<comment>(?:^ *//.*\n)*)"
DECLARATION = re.compile(
    COMMENT + r"^(?P<code>#define VOXKILN_\w+ .+|typedef struct \w+ \{[\s\S]*?^\} \w+;|\w[^;{]*;)",
    re.MULTILINE,
)
FIELD = re.compile(COMMENT + r"^ +(?P<code>\w[^;]*);", re.MULTILINE)


@dataclass(frozen=True)
class Item:
    """A declaration, and the comment above it."""

    name: str
    comment: str
    code: str

    @property
    def is_constant(self) -> bool:
        return self.code.startswith("#define")

    @property
    def is_type(self) -> bool:
        return self.code.startswith("typedef")

    @property
    def is_handle(self) -> bool:
        return self.code == f"typedef struct {self.name} {self.name};"


def uncommented(comment: str) -> str:
    return re.sub(r"(?m)^ *// ?", "", comment).strip()


def parse(header: str) -> list[Item]:
    """Every declaration. It fails if the header has a name that none of them declares."""
    items = []
    for match in DECLARATION.finditer(header):
        code = match["code"]
        name = re.search(r"VOXKILN_\w+|voxkiln_\w+(?= \{|[();])", code)
        if name is None:
            sys.exit(f"voxkiln.h: this declares no voxkiln_ name: {code}")
        items.append(Item(name[0], uncommented(match["comment"]), code))
    names = set(re.findall(r"(?i)\bvoxkiln_\w+", re.sub("//.*", "", header)))
    if missed := names - {item.name for item in items} - {"VOXKILN_H"}:
        sys.exit(f"voxkiln.h: no declaration was understood for {', '.join(sorted(missed))}")
    return items


def mentions(item: Item, other: Item) -> bool:
    return item is not other and re.search(rf"\b{other.name}\b", item.code) is not None


class Reference:
    """The header's declarations, sorted by handle."""

    def __init__(self, items: list[Item]) -> None:
        self.items = [item for item in items if not item.is_constant]
        handles = [item.name.removeprefix("voxkiln_") for item in items if item.is_handle]
        self.groups = list(dict.fromkeys([GENERAL, *HANDLES, *handles]))
        self.constants: dict[str, list[Item]] = {}
        for item in items:
            if item.is_constant:
                self.constants.setdefault(self.type_of(item), []).append(item)
        self.anchors = {item.name: item.name for item in self.items}
        for name, constants in self.constants.items():
            self.anchors |= {constant.name: name for constant in constants}

    def type_of(self, constant: Item) -> str:
        for item in self.items:
            prefix = PREFIXES.get(item.name, item.name.removeprefix("voxkiln_").upper() + "_")
            is_integer = re.fullmatch(r"typedef int(32|64)_t \w+;", item.code)
            if is_integer and re.match(f"VOXKILN_({prefix})", constant.name):
                return item.name
        sys.exit(f"voxkiln.h: {constant.name} has no type; add its prefix to PREFIXES")

    def group_of(self, item: Item) -> str:
        """The handle in its name, or else the one handle that uses it."""
        for group in self.groups:
            if f"{item.name}_".startswith(f"voxkiln_{group}_"):
                return group
        users = {self.group_of(user) for user in self.items if mentions(user, item)}
        return users.pop() if len(users) == 1 else GENERAL

    def linked(self, text: str) -> str:
        def link(match: re.Match[str]) -> str:
            anchor = self.anchors.get(match[1])
            return f"[{match[0]}](#{anchor})" if anchor else match[0]

        return re.sub(r"`(\w+)`", link, text)

    def table(self, titles: list[str], rows: list[list[str]]) -> str:
        lines = [titles, ["---"] * len(titles), *rows]
        cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
        return "\n".join(f"| {' | '.join(line)} |" for line in cells)

    def field_row(self, field: re.Match[str]) -> list[str]:
        code = field["code"].replace("struct ", "")
        name = re.split("[ *]", code)[-1]
        kind = code.removesuffix(name).strip()
        own = re.search(r"voxkiln_\w+", kind)
        shown = f"[`{kind}`](#{own[0]})" if own else f"`{kind}`"
        return [f"`{name}`", shown, self.linked(uncommented(field["comment"]))]

    def body(self, item: Item) -> str:
        """A struct's fields, an integer type's constants, or else the declaration."""
        if item.is_handle:
            return ""
        if "{" in item.code:
            rows = [self.field_row(field) for field in FIELD.finditer(item.code)]
            return self.table(["Field", "Type", "Meaning"], rows)
        if item.name in self.constants:
            rows = [
                [f"`{each.name}`", each.code.split(maxsplit=2)[2], self.linked(each.comment)]
                for each in self.constants[item.name]
            ]
            return self.table(["Constant", "`int32_t`", "Meaning"], rows)
        code = " ".join(item.code.replace("struct ", "").split())
        if len(code) > WIDTH:
            code = code.replace("(", "(\n    ", 1).replace(", ", ",\n    ")
        types = [
            f"`{other.name}`"
            for other in self.items
            if mentions(item, other) and not other.is_handle and other.name != "voxkiln_status"
        ]
        return f"```c\n{code}\n```" + (self.linked(f"\n\nSee {', '.join(types)}.") if types else "")

    def members(self, group: str) -> list[Item]:
        """The handle, then its functions, then their types."""
        members = [item for item in self.items if self.group_of(item) == group]
        return sorted(members, key=lambda item: (not item.is_handle, item.is_type))

    def page(self, rules: str) -> str:
        titles = {group: "NUFFT" if group == "nufft" else group.title() for group in self.groups}
        contents = [
            [
                f"[{title}](#{group})",
                ", ".join(
                    f"[`{item.name.removeprefix(f'voxkiln_{group}_')}`](#{item.name})"
                    for item in self.members(group)
                    if not item.is_type
                ),
            ]
            for group, title in titles.items()
        ]
        parts = [
            "# C API reference",
            textwrap.fill(
                "`docs/write_reference.py` makes this page from"
                " [`voxkiln.h`](../include/voxkiln.h)."
                " [Using the library](api.md) has the conventions and the limits.",
                WIDTH,
            ),
            rules,
            self.table(["Handle", "Functions"], contents),
        ]
        for group, title in titles.items():
            parts.append(f"## {title}")
            for item in self.members(group):
                parts += [f"### `{item.name}`", self.linked(item.comment), self.body(item)]
        return "\n\n".join(part for part in parts if part) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is stale")
    check = parser.parse_args().check
    header = (ROOT / "include" / "voxkiln.h").read_text("utf-8")
    rules = uncommented(header[header.index("// - ") : header.index("#ifndef")])
    page = Reference(parse(header)).page(rules)
    if not check:
        PAGE.write_text(page, "utf-8", newline="\n")
    elif PAGE.read_text("utf-8") != page:
        sys.exit("docs/reference.md is stale; run docs/write_reference.py")


if __name__ == "__main__":
    main()
