"""Redrawing, grafting and tidying, with damaged real glyphs standing in for the network's paintings."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from tests.paths import SAMPLE
from vqfont.fonts import CONTENT_FRAME, Outline, charset, content_face, load_references, rasterize, trace
from vqfont.fonts.face import built_in_face
from vqfont.fonts.graft.bending import Bend
from vqfont.fonts.graft.splitting import Model, Part, split
from vqfont.fonts.likeness import edge_length, widest
from vqfont.fonts.making.blots import Blots
from vqfont.fonts.making.finishing import Finisher
from vqfont.fonts.mending import laid_over, restored
from vqfont.fonts.outline import ON
from vqfont.fonts.redraw import Manner
from vqfont.fonts.redraw.centre_lines import EvenPen
from vqfont.fonts.redraw.counters import without_loops
from vqfont.fonts.redraw.products import product
from vqfont.fonts.tidy import joined, merged, with_extrema

SANS, SERIF = built_in_face(), built_in_face(serif=True)
KNOWN, NEW = charset("common")[::70], "仁肖腐特想院"


def manner(face=SANS, chars=KNOWN, change=lambda outline: outline):
    return Manner([change(face.outline(char).quadratic(1000)) for char in chars], CONTENT_FRAME)


def wobbled(inks, by=0.6):
    """As the network paints: a little bowed, and with soft corners."""
    flow = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(128, 128, 2)), (14, 14, 0))
    places = (np.dstack(np.indices((128, 128))[::-1]) + by * flow / flow.std()).astype(np.float32)
    soft = np.stack([cv2.GaussianBlur(cv2.remap(ink, places, None, cv2.INTER_LINEAR), (0, 0), 0.8) for ink in inks])
    return (2 * soft.astype(int) - 128).clip(0, 255).astype(np.uint8)


def segments(outline):
    """(n, 3) complex: each point in thousandths of an em, between its neighbours. Then their tags."""
    rings = np.split(np.arange(len(outline.tags)), outline.ends[:-1] + 1)
    index = np.concatenate([np.stack([np.roll(ring, 1), ring, np.roll(ring, -1)], 1) for ring in rings])
    return (1000 * outline.points @ (1, 1j))[index], outline.tags[index]


def exact_length(outlines, direction):
    """The length of the lines that run exactly in a direction."""
    points, tags = map(np.concatenate, zip(*map(segments, outlines)))
    lines = np.diff(points[(tags[:, 1:] == ON).all(1), 1:])[:, 0] / direction
    return np.abs(lines.real)[np.abs(lines.imag) < 0.002 * np.abs(lines.real)].sum()


def missing_extrema(outline):
    return len(with_extrema(outline, 1000).tags) - len(outline.tags)


def overlap(first, second):
    return np.minimum(first, second).sum() / np.maximum(first, second).sum()


def pieces(ink):
    return ndimage.label(ink > 127)[1], ndimage.label(ink <= 127)[1]


@pytest.fixture(scope="module")
def sans():
    return manner()


@pytest.mark.parametrize("slant", [0.0, 0.14])
def test_bowed_stems_come_out_straight_at_the_faces_own_angle(slant):
    def leaning(outline):
        return outline.transformed(slant=slant, shift=(-0.38 * slant, 0))

    real = [leaning(SANS.outline(char)) for char in NEW]
    painted = wobbled(rasterize(real, CONTENT_FRAME))
    drawn, traced = manner(change=leaning).draw(painted), trace(painted, CONTENT_FRAME)
    for direction in 1, (slant + 1j) / abs(slant + 1j):
        assert exact_length(drawn, direction) > 0.85 * exact_length(real, direction)
        assert exact_length(traced, direction) < 0.5 * exact_length(real, direction)
    assert overlap(rasterize(drawn, CONTENT_FRAME), painted) > 0.88


def test_stems_take_the_faces_width(sans):
    real = SANS.draw("三川", CONTENT_FRAME)
    for by in -0.012, 0.015:
        painted = rasterize([SANS.outline(char).emboldened(by, by) for char in "三川"], CONTENT_FRAME)
        assert abs(painted.sum() / real.sum() - 1) > 0.14
        assert rasterize(sans.draw(painted), CONTENT_FRAME).sum() / real.sum() == pytest.approx(1, abs=0.06)


def test_corners_are_the_faces_own(sans):
    """The same softened cross gets twelve sharp corners from a square face, and round ends from a round one."""
    cross = wobbled(SANS.draw("十", CONTENT_FRAME), by=0)
    assert sans.draw(cross)[0].tags.tolist() == [ON] * 12
    round_ends = ndimage.gaussian_filter(SANS.draw(KNOWN, CONTENT_FRAME, 256).astype(float), (0, 3, 3)) > 127
    (soft,) = Manner(trace(round_ends.astype(np.uint8) * 255, CONTENT_FRAME), CONTENT_FRAME).draw(cross)
    assert (soft.tags != ON).sum() >= 8


@pytest.mark.parametrize("face", [SANS, SERIF], ids=["sans", "serif"])
def test_outlines_have_few_points_all_extrema_and_no_kinks(face):
    drawn = manner(face).draw(wobbled(face.draw(NEW, CONTENT_FRAME)))
    assert sum(len(one.tags) for one in drawn) < 1.3 * sum(len(face.outline(c).quadratic(1000).tags) for c in NEW)
    assert not any(map(missing_extrema, drawn))
    points, tags = map(np.concatenate, zip(*map(segments, drawn)))
    before, after = np.diff(points[(tags[:, 1] == ON) & (tags != ON).any(1)]).T
    turns = np.abs(np.angle(after / before, deg=True))
    assert ((turns > 3) & (turns < 10)).mean() < 0.05  # a join is smooth, or else a corner


def test_a_gentle_curve_stays_one(sans):
    painted = SANS.draw("厂", CONTENT_FRAME)
    large = rasterize(sans.draw(painted), CONTENT_FRAME, 512)[0] / 255
    left_edge = (1 - large[:, :200]).cumprod(1).sum(1)[150:400]
    assert np.abs(np.diff(left_edge[::10], 2)).max() < 0.8


def test_a_glyph_does_not_depend_on_its_batch_and_blank_stays_blank(sans):
    painted = wobbled(SANS.draw(" " + NEW, CONTENT_FRAME))
    together = sans.draw(painted)
    assert not together[0] and not sans.draw(painted[:1])[0]
    np.testing.assert_allclose(together[3].points, sans.draw(painted[3:4])[0].points, atol=1e-4)


def test_a_slit_is_opened(sans):
    painted = np.zeros((1, 128, 128), np.uint8)
    painted[0, 50:70, 20:108] = 255
    painted[0, 60, 30:98] = 40
    assert (rasterize(sans.draw(painted), CONTENT_FRAME, 512)[0, 220:260, 256] < 128).sum() >= 5


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.5, 6), st.sampled_from("一丶口龘"))
def test_any_picture_gives_a_tidy_outline_from_any_one_reference(seed, blur, reference):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(128, 128)), blur)
    painted = (128 + 400 * noise / noise.std()).clip(0, 255).astype(np.uint8)[None]
    (outline,) = Finisher(load_references({reference: 255 - SANS.draw(reference, CONTENT_FRAME)[0]}))("永", painted)
    assert np.isfinite(outline.points).all() and overlap(rasterize([outline], CONTENT_FRAME), painted) > 0.25


def test_overlaps_and_crumbs_go_and_a_clean_outline_stays():
    bar, post = (SANS.outline(char).quadratic(1000) for char in "一丨")
    crumb = bar.transformed(0.02, (0.1, 0.7))
    cross = merged(joined([bar, post, crumb], 1.0), 1000, min_area=1e-3)
    assert (len(cross.ends), len(cross.tags)) == (1, 12)
    assert overlap(rasterize([cross], CONTENT_FRAME), rasterize([bar, post], CONTENT_FRAME).max(0)) > 0.99
    clean = SERIF.outline("永").quadratic(1000)
    np.testing.assert_allclose(merged(clean, 1000).points, clean.points, atol=1e-6)


def test_a_pocket_behind_a_hairline_gap_is_filled():
    def box(left, top, right, bottom):
        corners = CONTENT_FRAME.to_ems(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]))
        return Outline(corners.astype(np.float32), np.full(4, ON, np.uint8), np.int16([3]))

    walls = [box(40, 40, 60, 80), box(60, 40, 90, 60), box(60, 63, 90, 80), box(63, 59, 90, 62.8)]
    finish = Finisher(load_references({"永": 255 - SANS.draw("永", CONTENT_FRAME)[0]}))
    assert pieces(rasterize([joined(walls, 1.0)], CONTENT_FRAME)[0]) == (1, 2)
    assert pieces(rasterize([finish._tidied(walls)], CONTENT_FRAME)[0]) == (1, 1)


def test_finished_glyphs_have_all_their_extrema_on_the_fonts_grid():
    references, chars = load_references(SAMPLE), charset("common")[5::120]
    made = Finisher(references)(chars, wobbled(references.content.draw(chars, CONTENT_FRAME), 1.5))
    assert max(map(missing_extrema, made)) <= 0


def test_extrema_are_added_without_changing_the_shape():
    diamond = Outline(np.float32([(0.5, 0), (0, 0.3), (0.4, 0.8), (0.9, 0.5)]), np.zeros(4, np.uint8), np.int16([3]))
    pointed = with_extrema(diamond, 1000)
    np.testing.assert_allclose([*pointed.points.min(0), *pointed.points.max(0)], diamond.box, atol=1e-3)
    assert overlap(*rasterize([diamond, pointed], CONTENT_FRAME)) > 0.995


@pytest.mark.parametrize(("char", "second"), [("好", 0.5), ("思", 0.45), ("国", 0.4)])
def test_another_faces_glyph_is_split_into_its_parts(char, second):
    ink = SERIF.draw(char, SERIF.frame)[0]
    mask, cut = split(ink, Model.of(char, SANS))
    assert ink[mask].sum() / ink.sum() == pytest.approx(second, abs=0.13) and cut < 6


def test_a_mangled_radical_is_replaced_by_the_references_own_outline():
    references = load_references(SERIF, forms="cn").without(set(SERIF.chars) - set("沐江河汉永"))
    real = SERIF.draw("汗", references.frame)
    painted = wobbled(real)
    painted[0, 50:56, :40] = 0
    finish = Finisher(references)
    grafted, redrawn = (rasterize(finish("汗", painted, graft=one), references.frame) for one in (True, False))
    assert pieces(grafted[0]) == pieces(real[0]) and overlap(grafted[..., :44], real[..., :44]) > 0.7
    assert overlap(grafted[..., :44], redrawn[..., :44]) < 0.85 < overlap(grafted[..., 56:], redrawn[..., 56:])


def test_a_part_is_bent_to_where_other_drawings_have_its_strokes():
    def with_bars_lowered(pixels):
        points = CONTENT_FRAME.to_pixels(real.points)
        points[:, 1] += pixels * (np.abs(points[:, 1] - 64) < 28)
        return replace(real, points=CONTENT_FRAME.to_ems(points).astype(np.float32))

    real = SANS.outline("目").quadratic(1000)
    odd, *others = (with_bars_lowered(pixels) for pixels in (4, 0, 1, -1))
    own, *parts = map(Part.of, inks := rasterize([odd, *others], CONTENT_FRAME))
    bent = Bend(own, parts, [2, 2, 2]).bent(odd, CONTENT_FRAME, own.pose, np.array([0.075, 0.07]))
    (ink,) = rasterize([bent], CONTENT_FRAME)
    assert overlap(Part.of(ink).picture, parts[0].picture) > overlap(own.picture, parts[0].picture) + 0.07
    assert ink.mean() == pytest.approx(inks[0].mean(), rel=0.04)


def test_a_brushs_thick_and_thin_are_drawn_as_far_apart_as_the_references_have_them():
    def strokes(thin, thick, shift=0):
        ink = np.zeros((512, 512), np.uint8)
        for row, width in enumerate([thin, thick] * 2):
            cv2.ellipse(ink, (256, 200 + 90 * row), (200 + shift, 110), 0, 200, 340, 255, width)
        return cv2.resize(ink, (128, 128), interpolation=cv2.INTER_AREA)

    brush = Manner(
        trace(np.stack([strokes(10 + 2 * n, 24 + 5 * n, n) for n in range(8)]), CONTENT_FRAME), CONTENT_FRAME
    )
    (drawn,) = rasterize(brush.draw(strokes(22, 32)[None]), CONTENT_FRAME)
    thin, thick = ndimage.sum_labels(drawn, ndimage.label(drawn > 0)[0], [1, 2])
    assert thick / thin > 1.7  # painted at 1.45


def test_what_is_left_beside_a_graft_is_as_light_as_the_whole_glyph_asks():
    def lighter_where_dense(outline):
        by = -0.04 * np.log(edge_length(rasterize([outline], CONTENT_FRAME)[0]) / 1400)
        return outline.emboldened(by, by)

    face = manner(change=lighter_where_dense)
    whole = rasterize([lighter_where_dense(SANS.outline("嘴").quadratic(1000))], CONTENT_FRAME)
    part = whole * ~split(whole[0], Model.of("嘴", SANS))[0]
    within, alone = (rasterize(face.draw(part, one), CONTENT_FRAME).sum() / part.sum() for one in (whole, part))
    assert within == pytest.approx(1, abs=0.1) and alone > within + 0.1


def test_a_blot_gets_its_guides_gaps_and_sound_glyphs_are_left():
    blots, guide = Blots(SANS.draw(KNOWN, CONTENT_FRAME)), SANS.draw("矗", CONTENT_FRAME)[0]
    clogged = guide.copy()
    clogged[20:52, 36:92] = 255
    assert widest(clogged) > 14 and widest(blots.opened(clogged, guide)) < 8
    for sound in SANS.draw(NEW, CONTENT_FRAME):
        np.testing.assert_array_equal(blots.opened(sound, sound), sound)


def test_a_blot_that_comes_of_redrawing_is_opened_too(monkeypatch):
    references = load_references(SANS).without(set(SANS.chars) - set(KNOWN))
    finish, guide = Finisher(references), SANS.draw("矗", references.frame)
    clogged, draw = guide.copy(), finish._manner.draw
    clogged[0, 20:52, 36:92] = 255
    spoilt = [clogged]
    monkeypatch.setattr(finish._manner, "draw", lambda inks, wholes: draw(spoilt.pop() if spoilt else inks, wholes))
    (made,) = rasterize(finish.measured("矗", guide, guide, False)[0], references.frame)
    assert not spoilt and widest(made) < 0.6 * widest(clogged[0])


def test_a_frequent_character_takes_its_component_from_a_frequent_one():
    inks = dict(zip("江汘", SANS.draw("江汘", CONTENT_FRAME, 256)))
    inks["汘"] = cv2.dilate(inks["汘"], np.ones((4, 4), np.uint8))  # a rare one, from a later and heavier round
    finish = Finisher(load_references({char: 255 - ink for char, ink in inks.items()}))
    (part,) = finish._donors._offers("汗", 0, Part.of(Model.of("汗", SANS).part(0)))[:1]
    assert part.donor.char == "江"


@pytest.mark.parametrize(("forms", "dots"), [("jp", 2), ("cn", 1)])
def test_a_component_in_another_regions_form_is_not_taken_over(forms, dots):
    japanese = content_face(forms="jp")
    pictures = dict(zip("迂迄辻迦永", 255 - japanese.draw("迂迄辻迦永", CONTENT_FRAME, 256)))
    references = replace(load_references(pictures, forms=forms), followed="jp")
    (made,) = rasterize(Finisher(references)("达", references.content.draw("达", CONTENT_FRAME)), references.frame)
    assert ndimage.label(made[:64, :44] > 127)[1] == dots + 1  # and the top of the stroke below them


def test_a_part_that_disagrees_with_the_painting_is_not_grafted():
    references = load_references(SAMPLE)
    painted = SANS.draw("们", CONTENT_FRAME)
    finish = Finisher(references)
    np.testing.assert_array_equal(finish("河", painted)[0].points, finish("河", painted, graft=False)[0].points)


def test_a_blotted_glyph_of_an_even_pen_is_written_again_and_other_faces_are_left():
    thin = rasterize([SANS.outline(char).emboldened(-0.03, -0.03) for char in KNOWN[:12] + "工"], CONTENT_FRAME)
    blotted = cv2.dilate(thin[-1], np.ones((5, 5), np.uint8))
    pen, sound = EvenPen(thin[:-1]), thin[-1]
    assert pen.rewrite(sound) is sound and pen.rewrite(blotted).sum() / sound.sum() == pytest.approx(1, abs=0.25)
    dot = cv2.circle(np.zeros_like(sound), (64, 64), 7, 255, -1)
    assert pen.rewrite(dot) is dot
    assert EvenPen(SERIF.draw(KNOWN[:12], SERIF.frame)).rewrite(blotted) is blotted


def test_a_clogged_glyph_gets_its_gaps_back_and_a_guide_finds_its_glyph():
    guide = SANS.draw("量", CONTENT_FRAME)[0]
    clogged = cv2.dilate(guide, np.ones((7, 7), np.uint8))
    assert pieces(clogged)[1] < pieces(guide)[1] <= pieces(restored(clogged, guide))[1]
    moved = np.roll(guide, 2, 0)
    assert overlap(laid_over(guide, moved), moved) > 0.8 > overlap(guide, moved)


def test_a_small_counter_is_opened_where_filling_it_would_leave_a_blot():
    ink = np.zeros((1, 128, 128), np.uint8)
    ink[0, 29:49, 29:49], ink[0, 38:40, 37:41] = 255, 0  # a 口 that has all but closed
    ink[0, 80:88, 20:110], ink[0, 83:85, 60:62] = 255, 0  # a pinhole in a plain stroke
    (drawn,) = rasterize(manner().draw(ink), CONTENT_FRAME)
    assert (drawn[33:45, 33:45] < 128).sum() >= 20 and drawn[82:86, 55:67].min() == 255


def test_a_rough_hand_gives_rough_edges_and_a_smooth_one_smooth():
    def hand(chars, roughness):
        soft = ndimage.gaussian_filter(wobbled(SANS.draw(chars, CONTENT_FRAME), 2.0) / 255, (0, 1, 1))
        noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=soft.shape), (0, 1, 1))
        return (255 * (3 * (soft * (1 + roughness * noise) - 0.5) + 0.5).clip(0, 1)).astype(np.uint8)

    def wavering(outlines):
        large = rasterize(outlines, CONTENT_FRAME, 512) / 255
        return np.abs(large - (ndimage.gaussian_filter(large, (0, 4, 4)) > 0.5)).sum()

    rough, smooth = (Manner(trace(hand(KNOWN, by), CONTENT_FRAME), CONTENT_FRAME) for by in (0.8, 0))
    painted, real = hand(NEW, 0), wavering(trace(hand(NEW, 0.8), CONTENT_FRAME))
    assert wavering(smooth.draw(painted)) < 0.8 * real < wavering(rough.draw(painted)) < 1.2 * real


@pytest.mark.parametrize("rows", [0, 5, 64, 1000])
def test_a_product_in_pieces_is_the_whole_product(rows):
    a, b = (np.random.default_rng(0).normal(size=shape) for shape in ((rows, 16), (16, 512)))
    np.testing.assert_allclose(product(a, b), a @ b, atol=1e-12)


def test_a_dot_painted_as_a_ring_is_closed_and_a_small_mouth_is_not():
    ink = cv2.rectangle(cv2.circle(np.zeros((128, 128), np.uint8), (30, 30), 4, 255, 3), (70, 70), (82, 81), 255, 3)
    closed = without_loops(ink)
    assert (ink[30, 30], closed[30, 30], closed[76, 76]) == (0, 255, 0)
