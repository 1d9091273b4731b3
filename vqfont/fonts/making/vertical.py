"""The forms that punctuation takes in vertical text, made from the font's own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vqfont.fonts.characters import VERTICAL_FORMS
from vqfont.fonts.outline import Outline

_STOPS = "，。、"


def vertical_forms(outlines: Mapping[str, Outline], middle: float, advance: float) -> dict[str, Outline]:
    """Brackets and dashes turn about the cell's centre, at the height `middle`. Stops cross to the other corner."""
    forms = {}
    for char, vertical in VERTICAL_FORMS.items():
        if not (outline := outlines.get(char)) or vertical in outlines:
            continue
        centre = np.float32((outline.advance / 2, middle))
        if char in _STOPS:
            points = outline.points + 2 * (centre - np.reshape(outline.box, (2, 2)).mean(0, dtype=np.float32))
        else:
            points = centre + (outline.points - centre)[:, ::-1] * np.float32((1, -1))
        forms[vertical] = replace(
            outline, points=points + np.float32(((advance - outline.advance) / 2, 0)), advance=advance
        )
    return forms
