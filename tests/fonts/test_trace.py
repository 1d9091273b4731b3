"""A traced glyph draws like its picture, with few points."""

import numpy as np
import pytest
from fontTools.pens.areaPen import AreaPen
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from vqfont.fonts import CONTENT_FRAME, Frame, charset, rasterize, trace
from vqfont.fonts.face import built_in_face
from vqfont.fonts.outline import ON

PIXELS = Frame(128, 0.5, 0.5)
CHARS = charset("common")[::70] + "龍鬱"


def picture(draw):
    """An antialiased picture of what `draw` puts on a canvas eight times the size."""
    canvas = Image.new("L", (1024, 1024))
    draw(ImageDraw.Draw(canvas))
    return np.asarray(canvas.reduce(8))[None]


def traced_points(inks):
    (outline,) = trace(inks, PIXELS)
    return outline.points * (128, -128) + (0, 128), outline.tags


@pytest.mark.parametrize("serif", [False, True])
def test_real_glyphs_come_back_true_and_economical(serif):
    inks = built_in_face(serif=serif).draw(CHARS, CONTENT_FRAME)
    outlines = trace(inks, CONTENT_FRAME)
    again = rasterize(outlines, CONTENT_FRAME)
    assert np.abs(again.astype(int) - inks).mean() / 255 < 0.003
    assert again.sum() / inks.sum() == pytest.approx(1, abs=0.005)
    assert np.mean([len(outline.glyf(1000)) for outline in outlines]) < 500  # 6 MB for GB2312 allows 800


def test_soft_wobbly_glyphs_still_fit_gb2312_in_six_megabytes():
    inks = built_in_face().draw(charset("gb2312")[700::200], CONTENT_FRAME).astype(float)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=inks.shape), (0, 3, 3))
    soft = ndimage.gaussian_filter(inks, (0, 1.5, 1.5)) + 15 * noise / noise.std()
    outlines = trace((3 * soft - 255).clip(0, 255).astype(np.uint8), CONTENT_FRAME)
    assert np.mean([len(outline.glyf(2048)) for outline in outlines]) < 800


@pytest.mark.parametrize("blur", [0, 0.5])
@pytest.mark.parametrize("offset", [0, 3, 4, 6])
def test_a_rectangle_is_four_corners_on_level_and_upright_lines(offset, blur):
    inks = picture(lambda d: d.rectangle((160 + offset, 400 + offset, 799 + offset, 479 + offset), 255))
    points, tags = traced_points(ndimage.gaussian_filter(inks, (0, blur, blur)))
    assert tags.tolist() == [ON] * 4
    np.testing.assert_allclose(np.unique(points[:, 0]), np.array([20, 100]) + offset / 8, atol=0.15)
    np.testing.assert_allclose(np.unique(points[:, 1]), np.array([50, 60]) + offset / 8, atol=0.15)


def test_a_slanted_stroke_keeps_its_slant():
    corners = [(100, 400), (900, 380), (900, 460), (100, 480)]
    points, tags = traced_points(picture(lambda d: d.polygon(corners, 255)))
    assert tags.tolist() == [ON] * 4
    assert np.linalg.norm(points[:, None] - np.array(corners) / 8, axis=2).min(0).max() < 0.3


@pytest.mark.parametrize("radius", [5, 12, 50])
def test_a_circle_has_no_corner(radius):
    inks = picture(lambda d: d.circle((515, 510), 8 * radius, 255))
    (outline,) = trace(inks, PIXELS)
    assert len(outline.tags) <= 36 and (outline.tags != ON).mean() > 0.7
    assert np.abs(rasterize([outline], PIXELS).astype(int) - inks).max() < 80


def test_a_hairline_across_two_pixels_survives():
    inks = picture(lambda d: d.rectangle((160, 509, 799, 514), 255))
    assert inks.max() < 128
    again = rasterize(trace(inks, PIXELS), PIXELS)
    assert again.sum() / inks.sum() == pytest.approx(1, abs=0.1)


def test_crumbs_and_pinholes_go_and_dots_and_counters_stay():
    inks = np.zeros((1, 128, 128), np.uint8)
    inks[0, 40:90, 40:90] = inks[0, 10:13, 10:13] = inks[0, 100:105, 100:105] = 255
    inks[0, 50:53, 50:53] = inks[0, 70:75, 70:75] = 0
    (outline,) = trace(inks, PIXELS)
    assert len(outline.ends) == 3
    for cubic, sign in (False, -1), (True, 1):  # TrueType runs clockwise, and PostScript the other way
        pen = AreaPen()
        outline.draw(pen, 1280, cubic=cubic)
        assert pen.value == pytest.approx(sign * 500**2, rel=0.01)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**16), blur=st.floats(0, 5), gain=st.floats(0.3, 30))
def test_any_picture_traces_to_finite_points_whatever_its_batch(seed, blur, gain):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, 128, 128)), (0, blur, blur))
    inks = (127 + 127 * gain * noise / noise.std()).clip(0, 255).astype(np.uint8)
    inks[0] = 0
    blank, _, last = trace(inks, PIXELS)
    (alone,) = trace(inks[2:], PIXELS)
    assert not blank and np.array_equal(last.points, alone.points)
    assert ((last.points > -0.05) & (last.points < 1.05)).all()


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="uint8"):
        trace(np.zeros((1, 128, 128), np.float32), PIXELS)
