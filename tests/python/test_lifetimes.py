"""Handles that are copied, and programs that fork or end while they use the library."""

import copy
import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import voxkiln

SQUARE = np.pad(np.ones((10, 10), np.float32), 7)
WAVES = np.sin(np.indices((24, 24)) / 2).sum(axis=0)
PROLOGUE = """
import multiprocessing, os, sys, threading, time
import numpy as np
import voxkiln

SQUARE = np.pad(np.ones((10, 10), np.float32), 7)

def area(progress=None):
    return voxkiln.segment(SQUARE, [(12, 12)], (0.5, 2), progress=progress).report.voxels
"""


def output_of(program):
    """It must end by itself, with status 0 and no message."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # Python 3.12 warns of any fork among threads.
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PROLOGUE + program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def plan():
    return voxkiln.Nufft(np.zeros((5, 2)), (8, 8))


CONTEXTS = {
    "registration": lambda: voxkiln.Registration(WAVES),
    "segmentation": lambda: voxkiln.Segmentation(SQUARE),
    "nufft": plan,
    "reconstruction": lambda: voxkiln.Reconstruction(plan(), np.ones(5, complex)),
}
# How to make each, and what it must then tell.
VALUES = {
    "device": (voxkiln.Device, lambda device: device.info.name),
    "image": (lambda: voxkiln.Image(SQUARE), voxkiln.Image.numpy),
    "buffer": (lambda: voxkiln.Buffer(1j * SQUARE), voxkiln.Buffer.numpy),
    "transform": (lambda: voxkiln.Transform(np.diag([2, 3, 4, 1])), lambda it: it(np.ones(3))),
}


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("kind", VALUES)
def test_a_copy_outlives_its_original(kind, copier):
    make, read = VALUES[kind]
    original = make()
    expected, duplicate = read(original), copier(original)
    del original
    gc.collect()
    np.testing.assert_array_equal(read(duplicate), expected)


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_buffer_keeps_its_values_when_the_original_is_written(copier):
    original = voxkiln.Buffer.zeros((5,))
    duplicate = copier(original)
    plan().forward(np.ones((8, 8)), out=original)
    assert original.numpy().all() and not duplicate.numpy().any()


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("kind", CONTEXTS)
def test_a_context_is_not_copied(kind, copier):
    with pytest.raises(TypeError, match="cannot be copied"):
        copier(CONTEXTS[kind]())


def test_no_handle_is_pickled():
    for make in [*CONTEXTS.values(), *(make for make, _ in VALUES.values())]:
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(make())


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")


@needs_fork
def test_a_forked_pool_gives_its_parents_answer():
    program = """
print(area(), flush=True)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(area, [None] * 3))
print(area())
"""
    assert output_of(program) == ["100"] * 5


@needs_fork
def test_a_child_is_refused_its_parents_handles_and_exits_cleanly():
    program = """
image = voxkiln.Image(SQUARE)
area()
if os.fork() == 0:
    try:
        image.numpy()
    except voxkiln.Error as error:
        print("fork" in str(error))
    del image
    print(area())
    sys.exit(0)
print(os.wait()[1], int(image.numpy().sum()))
"""
    assert output_of(program) == ["True", "100", "0", "100"]


@pytest.mark.parametrize(
    "work",
    [
        "area()",
        "voxkiln.Device().check()",
        # Python ends the thread inside this callback.
        "area(lambda _: [time.sleep(0.001) for _ in range(100_000)])",
    ],
)
def test_a_program_ends_cleanly_while_a_daemon_thread_works(work):
    program = f"""
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

def work():
    while True:
        {work}

# This gives the thread time to wake while the interpreter is being torn down.
sys.slow = Slow()
area()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    assert output_of(program) == []
