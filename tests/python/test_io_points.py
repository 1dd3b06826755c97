"""Files of points, as people and programs save them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from voxkiln.io import FileError, Points, read_points, write_points

LPS = [[1.5, -2, 30], [-4, 5.25, 1234.5]]


def markups(system, positions, **more):
    points = [{"label": "é", "position": position, "locked": True} for position in positions]
    points.insert(1, {"label": "skipped", "position": "", "positionStatus": "undefined"})
    markup = {"type": "Curve", "coordinateSystem": system, "controlPoints": points, **more}
    return json.dumps({"markups": [markup]})


FILES = {
    "bare.csv": "1.5,-2,30\n-4,5.25,1234.5",
    "spaces.txt": "# landmarks\n1.5  -2  30\n-4  5.25  1.2345e3 \n",
    "ants.csv": "x,y,z,t,label\n1.5,-2,30,0,1\n-4,5.25,1234.5,0,2\n",
    "slicer.csv": 'label,r,a,s,defined\n"a, b",-1.5,2,30,1\n#2,4,-5.25,1234.5,1\n',
    "EXCEL.CSV": "\ufeffStudy 4;;\r\n\r\nZ (mm);Y (mm);X (mm)\r\n"
    "30;-2;1,5\r\n;;\r\n1234,5;5,25;-4\r\n",
    "tabs.tsv": "name\tl\tp\ts\nleft ear\t1.5\t-2\t30\n\t-4\t5.25\t1234.5\n",
    "old.fcsv": "# Markups fiducial file version = 4.6\n# CoordinateSystem = 0\n"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    "n0,-1.5,2,30,0,0,0,1,1,1,0,F-1,,\nn1,4,-5.25,1234.5,0,0,0,1,1,1,0,F-2,,\n",
    "saved_fcsv.csv": "# CoordinateSystem = RAS,,,\n# columns = id,x,y,z\n"
    "n0,-1.5,2,30\nn1,4,-5.25,1234.5\n",
    "lps.mrk.json": markups("LPS", LPS),
    "ras.mrk.json": markups(
        "RAS", (np.multiply(LPS, [-1e3, -1e3, 1e3])).tolist(), coordinateUnits="um"
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_form_is_mapped_into_its_own_kind_and_into_the_others(command, name):
    Path(name).write_bytes(FILES[name].encode())
    sitk.WriteTransform(sitk.TranslationTransform(3, (1, 2, 3)), "t.tfm")
    assert np.allclose(read_points(name).positions, LPS)
    for output in f"out.{name}", "other.csv", "other.tsv", "other.fcsv", "other.mrk.json":
        report = command("map", "t.tfm", "--points", name, "-o", output)
        assert np.allclose(
            [report["points"], read_points(output).positions], np.add(LPS, (1, 2, 3))
        )
        assert read_points(output).labels in (read_points(name).labels, ("", ""))
    command.fails("replace the input", "map", "t.tfm", "--points", name, "-o", name)


def test_a_file_keeps_its_world_and_all_else_that_it_held(command):
    sitk.WriteTransform(sitk.TranslationTransform(3, (1, 2, 3)), "t.tfm")
    for name in "slicer.csv", "ras.mrk.json":
        Path(name).write_text(FILES[name], "utf-8")
        command("map", "t.tfm", "--points", name, "-o", f"out.{name}")
    assert Path("out.slicer.csv").read_text().splitlines()[1] == '"a, b",-2.5,0.0,33.0,1'
    first, skipped, _ = json.loads(Path("out.ras.mrk.json").read_text())["markups"][0][
        "controlPoints"
    ]
    assert first == {"label": "é", "position": [-2500, 0, 33000], "locked": True}
    assert skipped["position"] == ""


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "no header"),
        ("a.csv", "x,y,z\n", "no points"),
        ("a.csv", "1,2,3,4\n", "no header"),
        ("a.csv", "i,j,k\n1,2,3\n", "row 1, column 1: 'i'"),
        ("a.csv", "x,y,z\n1,2\n", "row 2, column 3"),
        ("a.csv", "x,y,z\n1,nan,3\n", "'nan' is not a number"),
        ("a.csv", "x,y,z\n1,5,2,3\n", "more cells than the header"),
        ("a.csv", "x;y;z\n1,5;1.234;3\n", "'1.234' is not a number like 1,5"),
        ("a.csv", "x,y,z,r,a,s\n1,2,3,4,5,6\n", "more than one set"),
        ("a.csv", "x,y,z (cm)\n1,2,3\n", "another name or unit"),
        ("a.csv", "x,y,z_um\n1,2,3\n", "another name or unit"),
        ("a.fcsv", "# CoordinateSystem = 2\n0,1,2,3\n", "neither LPS nor RAS"),
        ("a.mrk.json", markups("LPS", LPS)[:-9], "truncated"),
        ("a.mrk.json", markups("LPS", LPS, type="ROI"), "more than its points"),
        ("a.json", "[1]", "does not hold Slicer's markups"),
        ("a.xlsx", "", "must end in"),
    ],
)
def test_what_cannot_be_read_names_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read_points(tmp_path / name)


def test_any_points_and_labels_return_and_stay_text(tmp_path):
    random = np.random.default_rng(0)
    labels = tuple("".join(random.choice(list('aé1,;"\t#x y'), 6)).strip() for _ in range(50))
    points = Points(random.normal(size=(50, 3)) * 10.0 ** random.integers(-9, 9, (50, 3)), labels)
    for name in "a.csv", "a.tsv", "a.fcsv", "a.mrk.json":
        write_points(tmp_path / name, points)
        found = read_points(tmp_path / name)
        assert np.array_equal(found.positions, points.positions) and found.labels == labels
    write_points(tmp_path / "a.csv", Points(np.zeros((1, 3)), ("=1+1",)))
    with open(tmp_path / "a.csv") as file:
        assert list(csv.reader(file))[1][0] == "'=1+1"


def test_points_with_no_z_must_stay_in_their_plane(command):
    Path("a.csv").write_text("X,Y,Slice\n1,2,3\n")
    sitk.WriteTransform(sitk.TranslationTransform(3, (1, 2, 0)), "within.tfm")
    sitk.WriteTransform(sitk.TranslationTransform(3, (1, 2, 3)), "out.tfm")
    assert command("map", "within.tfm", "--points", "a.csv")["points"] == [[2, 4]]
    command.fails("have no z", "map", "out.tfm", "--points", "a.csv")
