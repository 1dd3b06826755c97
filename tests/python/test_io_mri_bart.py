"""BART's pairs, with BART itself as the judge."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from kspace import noise
from voxkiln.io import FileError, Outputs
from voxkiln.io.bart import bart_files, read_bart, write_bart

VALUES = noise((3, 1, 4, 2), 0)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bart(words):
    return subprocess.check_output(["bart", *words.split()], text=True)


def test_we_read_what_bart_writes():
    bart("vec -- 1 2+3i -4 5 6 7i line")
    bart("reshape 7 2 1 3 line folded")
    found = read_bart("folded")
    assert found.dtype == np.complex64
    assert found.tolist() == [[[1, -4, 6]], [[2 + 3j, 5, 7j]]]


@pytest.mark.parametrize("array", [VALUES, VALUES.T, VALUES[::-1], np.arange(6).reshape(2, 3)])
def test_bart_reads_what_we_write_in_any_layout_and_type(array):
    write_bart("ours", array)
    bart("slice 0 1 ours part")
    shown = [complex(word.replace("i", "j")) for word in bart("show part").split()]
    assert np.allclose(shown, array[1].ravel("F"), atol=1e-6)


@pytest.mark.parametrize(("shape", "found"), [((), (1,)), ((1, 1), (1,)), ((1, 2, 1), (1, 2))])
def test_last_axes_of_one_are_dropped(shape, found):
    write_bart("a", np.ones(shape))
    assert read_bart("a").shape == found


@pytest.mark.parametrize("files", [("a.1.CFL", "a.1.HDR"), ("a.1.cfl", "a.1.HDR")])
def test_endings_in_any_case(files):
    write_bart("plain", VALUES)
    for plain, file in zip(bart_files("plain"), files, strict=True):
        plain.rename(file)
    for name in "a.1", *files:
        assert np.array_equal(read_bart(name), VALUES)
    write_bart("b.CFL", VALUES)
    assert sorted(os.listdir()) == [*sorted(files), "b.CFL", "b.HDR"]


def test_only_the_line_of_dimensions_announces_them():
    write_bart("a", np.ones((2, 3)))
    Path("a.hdr").write_text("# Files\n >Dimensions\n# Command\n6\n# Dimensions\n2 3\n")
    assert read_bart("a").shape == (2, 3)


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ("2 3.0", "a.hdr: .* not whole numbers"),
        ("-2 -3", "a.hdr: .* not whole numbers"),
        ("2" + 15 * " 1" + " 3", "a.hdr: .* more than 16"),
        (f"{2**59} {2**59}", "a.cfl: it has 48 bytes"),
        ("", "a.hdr: .* truncated"),
    ],
)
def test_a_bad_header(sizes, cause):
    write_bart("a", np.ones((2, 3)))
    Path("a.hdr").write_text(f"# Dimensions\n{sizes}\n")
    with pytest.raises(FileError, match=f"^{cause}"):
        read_bart("a")


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("", VALUES, "empty"),
        ("./", VALUES, "folder"),
        ("a", VALUES[:0], "no values"),
        ("a", ["1"], "not numbers"),
        ("a", np.ones((*[1] * 16, 2)), "more than 16"),
    ],
)
def test_what_cannot_be_written(name, array, cause):
    with pytest.raises(FileError, match=cause):
        write_bart(name, array)
    assert not os.listdir()


def test_a_pair_appears_with_its_group():
    with Outputs() as outputs:
        write_bart("a", VALUES, outputs=outputs)
        assert not list(Path().glob("a.*"))
    assert np.array_equal(read_bart("a"), VALUES)
