"""Spoils each argument of each function in the header, and each member of each struct, in turn.

A spoilt call must be refused with a message that names what was wrong, and write nothing, unless
the header allows the value. The argument is the built Python package, for its header and ctypes.
"""

import ctypes
import math
import re
import runpy
import sys
from pathlib import Path

PACKAGE = Path(sys.argv[1])
c = runpy.run_path(str(PACKAGE / "_library.py"))["c"]
HEADER = re.sub(r"//.*|\bstruct ", "", (PACKAGE / "voxkiln.h").read_text())
SIDE, SAMPLES = 16, 256
IDENTITY = [float(i % 5 == 0) for i in range(16)]
GRID = c.geometry((SIDE, SIDE, 1), tuple(IDENTITY))
UNWRITTEN = b"\x5a" * 2**15

SPOILT = {
    ctypes.c_double: [0, -1, 1e300, math.inf, math.nan],
    ctypes.c_float: [math.inf, math.nan],
    ctypes.c_int32: [0, -7, 2**31 - 1],
    ctypes.c_uint32: [0, 2**32 - 1],
    ctypes.c_int64: [0, -(2**63), 2**63 - 1],
    ctypes.c_uint64: [0, 2**64 - 1],
}
# What the header allows, as patterns for "function argument[.member] value".
ALLOWED = [
    r"(?!nufft_|\w+_(init|resolve))\w+ options null",
    r"(registration_\w+ mask|nufft_set_\w+ (weights|maps)|buffer_create values) null",
    r"\w+ (initial|strides|finished|residual|part|user|callback) null",
    r"\w+ \w+\.(model|metric|deformation|preset|front|speed|units|order|solver|first|index) 0",
    r"device_create options\.kernel_shapes 0",
    r"\w+ options\.(profile|validate|search|max_steps|max_iterations) .*",
    r"\w+ options\.(smoothing|surface_smoothness|leak_radius|window|edge_threshold|noise) 0",
    r"\w+ options\.(noise|regularisation) 1e\+300",
    r"reconstruction_create options\.(tolerance|regularisation) 0",
    r"\w+ (index|interpolation|seeds\.radius) 0",
    r"\w+ (outside|capacity|channels) .*",
    r"(transform_map_points count|nufft_query_memory samples) 0",
    r"(?!transform_invert)\w+ (\w+\.index_to_world|matrix|initial) -1",
    r"transform_map_points points (0|-1)",
    r"image_create (strides 0|voxels (inf|nan))",
]


def array(kind, values):
    return (kind * len(values))(*values)


def made(name, *arguments):
    handle = ctypes.c_void_p()
    assert getattr(c, name)(*arguments, ctypes.byref(handle)) == c.OK, c.last_error()
    return handle


def defaults(name):
    options = getattr(c, name)()
    assert getattr(c, f"{name}_init")(ctypes.byref(options), ctypes.sizeof(options)) == c.OK
    if name == "nufft_options":
        options.size[:2], options.components = (SIDE, SIDE), 2
    return options


def floats(count):
    return array(ctypes.c_float, [math.sin(i // SIDE) + math.sin(i % SIDE) for i in range(count)])


def valid_handles():
    matrix, grid = array(ctypes.c_double, IDENTITY), ctypes.byref(GRID)
    device = made("device_create", ctypes.byref(c.device_options(24, None, 1, 0)))
    image = made("image_create", device, grid, c.FLOAT32, floats(SAMPLES), None)
    buffer = made("buffer_create", device, floats(2 * SAMPLES), 2 * SAMPLES)
    nufft = made("nufft_create", buffer, ctypes.byref(defaults("nufft_options")))
    assert c.nufft_set_coil_maps(nufft, buffer) == c.OK
    handles = {
        "device": device,
        "image": image,
        "buffer": buffer,
        "nufft": nufft,
        "transform": made("transform_create", device, matrix, grid, floats(3 * SAMPLES)),
        "registration": made("registration_create", image, None, None),
        "segmentation": made("segmentation_create", image),
        "reconstruction": made("reconstruction_create", nufft, buffer, None),
        "output": made("buffer_create", device, None, 2 * SAMPLES),
        "weights": made("buffer_create", device, floats(SAMPLES), SAMPLES),
    }
    assert c.registration_start(handles["registration"], image, None, None) == c.OK
    assert c.reconstruction_run(handles["reconstruction"], None, None) == c.OK
    return handles


HANDLES = valid_handles()


def valid(function, declaration, previous):
    """A good value for a parameter. Outputs are buffers of characters."""
    constant, kind, stars, name = re.fullmatch(r"(const )?(\w+) (\**)(\w+)", declaration).groups()
    kind = kind.removeprefix("voxkiln_")
    if name == "size":
        return ctypes.c_size_t(ctypes.sizeof(getattr(c, previous.split()[0][8:])))
    if name == "callback":
        return getattr(c, kind)(lambda *_: 0)
    if not stars:
        counts = {"buffer": 2 * SAMPLES, "transform_read": 3 * SAMPLES, "": 1}
        count = next(count for start, count in counts.items() if function.startswith(start))
        value = {"count": count, "voxel_type": c.FLOAT32, "index": 0}.get(name, 1)
        return getattr(c, kind, None) or getattr(ctypes, f"c_{kind.removesuffix('_t')}"), value
    if stars == "*" and kind in HANDLES:
        is_output = kind == "buffer" and not constant and name != "buffer"
        return HANDLES["output" if is_output else name if name == "weights" else kind]
    if not constant and not function.endswith("_resolve"):
        return ctypes.create_string_buffer(UNWRITTEN, len(UNWRITTEN))
    if kind.endswith("_options"):
        return defaults(kind)
    return {
        "geometry": c.geometry.from_buffer_copy(GRID),
        "seed": c.seed((8, 8, 0), 3),
        "box": c.box((1, 1, 0), (4, 4, 1)),
        "double": array(ctypes.c_double, IDENTITY),
        "int64_t": array(ctypes.c_int64, [4, 4 * SIDE, 0]),
    }.get(kind) or floats(3 * SAMPLES)


def spoilings(name, value):
    """What is spoilt, how, and the argument that has it."""
    if isinstance(value, ctypes.Structure):
        for member, kind in value._fields_:
            is_array = issubclass(kind, ctypes.Array)
            short_or_long = [ctypes.sizeof(value) - 1] * (member == "struct_size")
            for bad in SPOILT.get(kind._type_ if is_array else kind, []) + short_or_long:
                copy = type(value).from_buffer_copy(value)
                setattr(copy, member, (bad, *getattr(copy, member)[1:]) if is_array else bad)
                yield f"{name}.{member}", bad, copy
    elif isinstance(value, ctypes.Array):
        for bad in SPOILT.get(value._type_, []):
            yield name, bad, array(value._type_, [bad, *value[1:]])
    elif type(value) in SPOILT:
        yield from ((name, bad, type(value)(bad)) for bad in SPOILT[type(value)])
        return
    yield name, "null", type(value)() if name == "callback" else None


def call(function, arguments):
    if function == "segmentation_run":
        seed = ctypes.byref(c.seed((8, 8, 0), 3))
        assert c.segmentation_start(HANDLES["segmentation"], seed, 1, None) == c.OK
    outputs = [one for one in arguments if getattr(one, "_type_", None) is ctypes.c_char]
    for output in outputs:
        output.raw = UNWRITTEN
    passed = [ctypes.byref(one) if isinstance(one, ctypes.Structure) else one for one in arguments]
    return getattr(c, function)(*passed), all(output.raw == UNWRITTEN for output in outputs)


def faults_of(function, parameters):
    declarations = [" ".join(one.split()) for one in parameters.split(",")]
    arguments = [
        valid(function, *pair) for pair in zip(declarations, ["", *declarations], strict=False)
    ]
    arguments = [one[0](one[1]) if isinstance(one, tuple) else one for one in arguments]
    assert call(function, arguments)[0] == c.OK, (function, c.last_error())
    for place, declaration in enumerate(declarations):
        for name, bad, value in spoilings(re.split(r"[ *]", declaration)[-1], arguments[place]):
            status, unwritten = call(function, [*arguments[:place], value, *arguments[place + 1 :]])
            case, message = f"{function} {name} {bad}", c.last_error().decode()
            is_named = any(part in message for part in name.removeprefix("options.").split("."))
            if any(re.fullmatch(pattern, case) for pattern in ALLOWED):
                yield None if status == c.OK else f"{case} is refused: {message}"
            elif status != c.ERROR_ARGUMENT or not unwritten or not is_named:
                yield f"{case} has status {status}" + (f": {message}" if status else "")
            else:
                yield None


prototypes = re.findall(r"^voxkiln_status voxkiln_(\w+)\(([^)]*)\)", HEADER, re.M)
outcomes = [fault for prototype in prototypes for fault in faults_of(*prototype)]
faults = [fault for fault in outcomes if fault]
print(*faults, f"{len(outcomes)} spoilt calls of {len(prototypes)} functions", sep="\n")
sys.exit(bool(faults) or len(outcomes) < 400)
