"""The effect's logic puts a region on the right voxels, and only where editing is allowed."""

import numpy as np
import pytest
import slicer

import scenes
import voxkiln
from scenes import add, pose
from segments import (
    BAND,
    BAR,
    GRID,
    IN_BAR,
    IN_ISLAND,
    ISLAND,
    LEFT,
    add_editor,
    at,
    box,
    mask_of,
    oriented,
    points_of,
    previewed,
    same_but_edges,
)
from voxkiln_slicer import Fill, FillSettings

WINDOW = FillSettings(window=(50, 150))
Node = slicer.vtkMRMLSegmentationNode


@pytest.fixture
def editor():
    return add_editor()


@pytest.fixture
def node(editor):
    return editor.GetSegmentationNode()


def add_segment(node, name, mask):
    node.GetSegmentation().AddEmptySegment(name)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    assert logic.SetBinaryLabelmapToSegment(oriented(mask, GRID), node, name)


def set_geometry(node, shape, matrix, first=(0, 0, 0)):
    converter = slicer.vtkSegmentationConverter
    text = converter.SerializeImageGeometry(oriented(np.zeros(shape), matrix, first))
    name = converter.GetReferenceImageGeometryParameterName()
    node.GetSegmentation().SetConversionParameter(name, text)


def fill_from(editor, *clicks, settings=WINDOW):
    fill = Fill(editor, settings)
    for click in clicks:
        fill.click(click)
    return fill


@pytest.mark.parametrize("settings", [WINDOW, FillSettings((50, 150), "level-set"), FillSettings()])
def test_a_click_fills_what_is_joined_to_it(editor, node, settings):
    report = fill_from(editor, IN_ISLAND, settings=settings).apply()
    assert same_but_edges(mask_of(node), ISLAND)
    assert report.volume == pytest.approx(mask_of(node).sum() * 1.1 * 1.2)


def test_fills_add_up_and_a_click_takes_the_nearest_voxel(editor, node):
    fill = fill_from(editor, IN_ISLAND)
    fill.apply()
    fill.click(IN_BAR)
    fill.apply()
    assert same_but_edges(mask_of(node), BAR | ISLAND)
    editor.SetSourceVolumeIntensityMask(True)
    editor.SetSourceVolumeIntensityMaskRange(50, 150)
    fill.click(at(4.6, 10, 14))
    with pytest.raises(voxkiln.ArgumentError, match="editable area"):
        fill.click(at(4.4, 10, 14))


def test_the_preview_grows_and_leaves_no_trace(scene, editor, node):
    nodes, sizes = scene.GetNumberOfNodes(), []
    fill = fill_from(editor, IN_BAR, settings=FillSettings((50, 150), "level-set"))
    while fill.advance():
        sizes.append(previewed(fill).sum())
    assert len(set(sizes)) > 2 and same_but_edges(previewed(fill), BAR)
    scene.SetSaveToXMLString(True)
    scene.Commit()
    saved = scene.GetSceneXMLString()
    assert saved.count("<Segmentation\n") == saved.count("<SegmentationDisplay\n") == 1
    assert not mask_of(node).any()
    fill.clear()
    assert scene.GetNumberOfNodes() == nodes and not fill.advance()


def test_the_preview_follows_settings_masking_and_voxels(editor, node):
    fill = fill_from(editor, IN_BAR)

    def shows(truth):
        while fill.advance():
            pass
        return same_but_edges(previewed(fill), truth)

    assert shows(BAR)
    fill.settings = FillSettings((50, 110))
    assert shows(LEFT)
    fill.settings = WINDOW
    editor.SetMaskMode(Node.EditAllowedOutsideVisibleSegments)
    assert shows(BAR)
    add_segment(node, "wall", BAND)
    assert shows(LEFT)
    node.GetDisplayNode().SetSegmentVisibility("wall", False)
    assert shows(BAR)
    scenes.voxels_of(editor.GetSourceVolumeNode())[30:] = 0
    slicer.util.arrayFromVolumeModified(editor.GetSourceVolumeNode())
    fill.apply()
    assert same_but_edges(mask_of(node), BAR & box(np.s_[:30]))


def test_a_restart_uploads_nothing(editor, node, monkeypatch):
    set_geometry(node, BAR.shape, GRID)
    add_segment(node, "band", BAND)
    editor.SetMaskMode(Node.EditAllowedOutsideAllSegments)
    fill = fill_from(editor, IN_BAR)
    fill.finish()
    with monkeypatch.context() as patched:
        patched.setattr(voxkiln.Image, "__init__", lambda *_, **__: pytest.fail("an upload"))
        fill.settings = FillSettings(window=(60, 140))
        fill.click(IN_ISLAND)
        fill.apply()
        assert same_but_edges(mask_of(node), LEFT | ISLAND)
        editor.SetMaskMode(Node.EditAllowedEverywhere)
        fill.click(IN_BAR)
        fill.finish()


def test_a_moved_parent_is_noticed(editor, node):
    parent = scenes.put_under(scenes.put_under(editor.GetSourceVolumeNode(), np.eye(4)), np.eye(4))
    fill = fill_from(editor, IN_BAR)
    fill.finish()
    shift = pose(shift=at(0, 2, 0) - at(0, 0, 0))
    parent.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(shift))
    fill.apply()
    assert same_but_edges(mask_of(node), np.roll(BAR, 2, 1))


@pytest.mark.parametrize(
    ("mode", "other"),
    [
        (Node.EditAllowedOutsideAllSegments, BAND),
        (Node.EditAllowedOutsideVisibleSegments, BAND),
        (Node.EditAllowedInsideAllSegments, ~BAND),
        (Node.EditAllowedInsideVisibleSegments, ~BAND),
        (Node.EditAllowedInsideSingleSegment, BAR & ~BAND),
    ],
)
def test_the_front_does_not_pass_through_a_locked_area(editor, node, mode, other):
    node.SetReferenceImageGeometryParameterFromVolumeNode(editor.GetSourceVolumeNode())
    add_segment(node, "other", other)
    editor.SetMaskSegmentID("other")
    editor.SetMaskMode(mode)
    fill = fill_from(editor, IN_BAR)
    with pytest.raises(voxkiln.ArgumentError, match="outside the editable area"):
        fill.click(at(42, 10, 14))
    fill.finish()
    shown = previewed(fill)
    fill.apply()
    assert same_but_edges(shown, LEFT) and np.array_equal(mask_of(node), shown)


def test_nor_through_locked_intensities(editor, node):
    editor.SetSourceVolumeIntensityMask(True)
    editor.SetSourceVolumeIntensityMaskRange(0, 110)
    fill_from(editor, IN_BAR).apply()
    assert same_but_edges(mask_of(node), LEFT)


@pytest.mark.parametrize("overwrite", [True, False])
def test_segments_that_share_a_labelmap(editor, node, overwrite):
    node.SetReferenceImageGeometryParameterFromVolumeNode(editor.GetSourceVolumeNode())
    wall, segmentation = box(np.s_[40:46]), node.GetSegmentation()
    add_segment(node, "wall", wall)
    add_segment(node, "island", ISLAND)
    segmentation.AddEmptySegment("last")
    segmentation.CollapseBinaryLabelmaps()
    assert segmentation.GetNumberOfLayers() == 1
    assert segmentation.GetSegment("last").GetLabelValue() > 1
    editor.SetSelectedSegmentID("last")
    editor.SetOverwriteMode(editor.OverwriteAllSegments if overwrite else editor.OverwriteNone)
    fill_from(editor, IN_BAR).apply()
    filled = mask_of(node, "last")
    assert same_but_edges(filled, BAR) and not mask_of(node).any()
    assert np.array_equal(mask_of(node, "wall"), wall & ~filled if overwrite else wall)
    assert np.array_equal(mask_of(node, "island"), ISLAND)


@pytest.mark.parametrize("first", [(9, 3, 5), (-7, -4, 5)])
def test_an_extent_that_does_not_start_at_zero(editor, node, first):
    set_geometry(node, (60, 24, 20), GRID, first)
    add_segment(node, "wall", BAND)
    editor.SetMaskMode(Node.EditAllowedOutsideAllSegments)
    editor.SetSourceVolumeIntensityMask(True)
    editor.SetSourceVolumeIntensityMaskRange(50, 150)
    fill_from(editor, IN_BAR).apply()
    assert same_but_edges(mask_of(node), LEFT & box(np.s_[max(first[0], 0) :]))


@pytest.mark.parametrize("parent", ["none", "linear", "warp"])
def test_a_geometry_and_a_parent_that_differ_from_the_volumes(editor, node, parent):
    volume = editor.GetSourceVolumeNode()
    shown = pose(20, (0, 1, 1), (5, 6, -7))
    scenes.put_under(volume, shown)
    if parent == "linear":
        scenes.put_under(node, pose(-40, (1, 0, 1), (9, 0, 3)))
    elif parent == "warp":
        scenes.put_under_warp(node, (9, -4, 3))
    click = scenes.mapped(shown, IN_ISLAND)
    middle = scenes.between(None, node, click[None])[0]
    set_geometry(node, (50, 50, 50), pose(shift=middle, scale=(0.5, 0.6, 0.45)), (-25, -25, -25))
    fill = fill_from(editor, click)
    fill.finish()
    preview = points_of(fill.preview.node, fill.preview.node.GetSegmentation().GetNthSegmentID(0))
    fill.apply()
    assert np.allclose(preview, points_of(node))
    indices = scenes.mapped(np.linalg.inv(shown @ GRID), points_of(node))
    truth = np.argwhere(ISLAND)
    assert np.abs(indices.mean(0) - truth.mean(0)).max() < 0.05
    assert np.abs(indices.min(0) - (truth.min(0) - 0.5)).max() < 0.15
    assert np.abs(indices.max(0) - (truth.max(0) + 0.5)).max() < 0.15
    assert len(indices) * 0.5 * 0.6 * 0.45 == pytest.approx(len(truth) * 1.1 * 1.2, rel=0.08)


def test_a_geometry_that_changes_and_changes_back(editor, node):
    set_geometry(node, BAR.shape, GRID)
    fill = fill_from(editor, IN_BAR)
    fill.finish()
    set_geometry(node, (4, 4, 4), GRID)
    with pytest.raises(voxkiln.ArgumentError, match="outside"):
        fill.click(IN_BAR)
    set_geometry(node, BAR.shape, GRID)
    fill.apply()
    assert same_but_edges(mask_of(node), BAR)


def test_a_failure_is_told_once_and_never_applied(editor, node):
    fill = fill_from(editor, IN_BAR)
    fill.finish()
    fill.settings = FillSettings((500, 600))
    with pytest.raises(voxkiln.NoResultError, match="no seed could grow"):
        while fill.advance():
            pass
    assert not fill.advance() and fill.preview.node is None
    with pytest.raises(voxkiln.NoResultError):
        fill.apply()
    assert not mask_of(node).any()
    fill.settings = WINDOW
    fill.apply()
    assert same_but_edges(mask_of(node), BAR)


def test_bad_input(scene, editor, node):
    def refused(cause, call, *arguments):
        with pytest.raises(voxkiln.ArgumentError, match=cause):
            call(*arguments)

    fill = Fill(editor)
    refused("click in the region first", fill.apply)
    refused("outside the segmentation's geometry", fill.click, at(-1, 5, 5))
    assert not fill.clicks
    fill.click(IN_BAR)
    fill.finish()
    editor.SetAndObserveSourceVolumeNode(add("ScalarVolume", "blank"))
    refused('"blank" has no voxels', fill.advance)
    node.GetSegmentation().RemoveSegment("target")
    refused("select a segment", fill.apply)
    scene.RemoveNode(node)
    refused("choose a segmentation", fill.apply)
    assert fill.preview.node is None
