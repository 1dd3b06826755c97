"""Fails if a program built against released.h would not work with today's header.

The C compiler is the judge: it gets today's header, and assertions made from the released one.
Arguments: the compiler and the header.
"""

import re
import subprocess
import sys
from pathlib import Path

COMPILER, HEADER = sys.argv[1], Path(sys.argv[2]).read_text()
RELEASED = re.sub(r"//.*", "", (Path(__file__).parent / "released.h").read_text())
# Each of these breaks the ABI in its own way, so each must be caught.
BREAKS = [
    ("void voxkiln_image_destroy(", "void voxkiln_image_free("),
    ("voxkiln_device_describe(uint32_t", "voxkiln_device_describe(uint64_t"),
    ("#define VOXKILN_INT16 4", "#define VOXKILN_INT16 9"),
    ("typedef int32_t voxkiln_status", "typedef int64_t voxkiln_status"),
    ("double smoothness;", "int64_t smoothness;"),
    ("int32_t profile;", "int32_t added, profile;"),
    ("} voxkiln_seed;", "double added; } voxkiln_seed;"),
    ("} voxkiln_kernel_time;", "double added; } voxkiln_kernel_time;"),
    ("} voxkiln_residual;", "double added; } voxkiln_residual;"),
]
GROWING = ["voxkiln_run_options", "voxkiln_device_info", "voxkiln_registration_report"]


def assertions():
    for name, value in re.findall(r"^#define (\w+) (-?\d+)", RELEASED, re.M):
        yield f"_Static_assert({name} == {value});"
    # C accepts a second declaration only if it agrees with the first.
    yield from re.findall(r"^typedef [^;{]+;", RELEASED, re.M)
    for prototype, name in re.findall(r"^((?!typedef)\w[\w *]*?(\w+)\([^;]*;)", RELEASED, re.M):
        yield f"_Static_assert(sizeof &{name}); {prototype}"
    for name, members in re.findall(r"^typedef struct (\w+) (\{[^}]*\})", RELEASED, re.M):
        old = f"struct released_{name}"
        yield f"{old} {members};"
        # Only a struct whose size the library is told can grow.
        relation = ">=" if re.search(rf"{name} \*\w+,\s+size_t size", RELEASED) else "=="
        yield f"_Static_assert(sizeof({name}) {relation} sizeof({old}));"
        for member in re.findall(r"(\w+)(?:\[\d+\])?;", members):
            types = ", ".join(f"typeof((({one} *)0)->{member})" for one in (name, old))
            yield f"_Static_assert(offsetof({name}, {member}) == offsetof({old}, {member}));"
            yield f"_Static_assert(__builtin_types_compatible_p({types}));"


def complaints(header):
    command = [COMPILER, "-std=gnu2x", "-fsyntax-only", "-xc", "-"]
    source = "\n".join([header, *assertions()])
    compiled = subprocess.run(command, input=source, text=True, capture_output=True)
    return compiled.stderr if compiled.returncode else None


assert not complaints(HEADER), complaints(HEADER)
for name in GROWING:
    grown = HEADER.replace(f"}} {name};", f"double added; }} {name};")
    assert grown != HEADER and not complaints(grown), name
for change in BREAKS:
    assert complaints(HEADER.replace(*change)), change
