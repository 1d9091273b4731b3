import pytest
import torch
import torch.nn.functional as F

from recipes.measure_check import scores
from vqfont.fonts.face import built_in_face
from vqfont.pipelines.check import FAULTS, StrokeCheck, measure_faults

SANS = built_in_face()


def draw(chars):
    return torch.from_numpy(SANS.draw(chars, SANS.frame))[:, None] / 255


def heavier(pictures, by):
    return F.max_pool2d(pictures, 2 * by + 1, 1, by)


STYLES = {
    "plain": lambda x: x,
    "heavy": lambda x: heavier(x, 3),
    "thin": lambda x: 1 - heavier(1 - x, 2),
    "hollow": lambda x: heavier(x, 2) - x,
    "shifted": lambda x: x.roll((2, 2), (2, 3)),
}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_faults_stand_out_in_any_face_and_sound_glyphs_pass(style):
    sample, sound = draw("沐拓伐芯吐肋柏宋利奴途恨"), draw("永和九年岁在三")
    check = StrokeCheck.calibrate(style(sample), sample)
    assert (check(style(sound), sound) <= check.threshold).all()

    guides = draw("王王大三")
    pictures = style(draw("三王太三"))  # a stroke lost, one broken, one added, and all of them lost
    pictures[1, :, :40, 32:40] = 0
    pictures[3] = 0
    scores = check(pictures, guides)
    assert scores.isfinite().all() and (scores[[0, 2, 3]] > check.threshold).all()
    assert scores[1] > check.threshold or style is STYLES["hollow"]  # where every stroke is a hole, one more is unseen


def test_each_measure_answers_to_its_own_fault():
    cut = draw("一")
    cut[..., 62:66] = 0
    lost, broken, extra = (
        dict(zip(FAULTS, row)) for row in measure_faults(torch.cat([draw("大"), cut, draw("太")]), draw("太一大"))
    )
    assert lost["lost"] > 5 > lost["extra"] and extra["extra"] > 5 > extra["lost"]
    assert broken["broken"] > 3 > broken["lost"]
    assert not measure_faults(draw("鬱"), draw("鬱")).any()


def test_one_glyph_calibrates_and_none_does_not():
    one = draw("永")
    check = StrokeCheck.calibrate(one, one)
    assert check(one, one).tolist() == [0] and check(one[:0], one[:0]).shape == (0,)
    with pytest.raises(ValueError, match="at least one"):
        StrokeCheck.calibrate(one[:0], one[:0])
    with pytest.raises(ValueError, match="guides"):
        check(one, one[..., :64])


def test_most_of_the_models_real_failures_are_flagged_and_few_of_its_sound_glyphs():
    flagged = {name: (one > StrokeCheck.threshold).float().mean() for name, one in scores(damaged=False).items()}
    assert flagged["Miswritten"] > 0.55 and flagged["Sound"] < 0.05
