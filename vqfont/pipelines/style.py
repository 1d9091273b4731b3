"""A face's style, encoded once for any number of calls, and blends of two."""

from typing import NamedTuple, Self

import numpy as np
import torch

from vqfont.errors import InputError
from vqfont.fonts.characters import BASICS
from vqfont.fonts.likeness import distance_to
from vqfont.fonts.making.foundry import Foundry
from vqfont.pipelines.painter import Painter


class Style:
    """What `VQFontPipeline.encode` made of some references. It encodes more of them as characters need them."""

    def __init__(self, painter: Painter) -> None:
        self.painter, self.references = painter, painter.references
        self.foundry = Foundry(self.references)

    def prepare(self) -> Self:
        """Do now what the first calls would have to: learn the manner, and encode the references if they are few."""
        self.foundry.finisher.prepare(self.painter.encode_few())
        self.foundry.letters([char for char in BASICS if not self.references.has(char)])
        return self

    def blend(self, other: "Style", weight: float) -> "Blend":
        """The style that lies `weight`, from 0 to 1, of the way to `other`."""
        if not 0 <= weight <= 1:
            raise InputError(f"A blend's weight can't be {weight}. Give one from 0 to 1.")
        if other.references.content is not self.references.content:
            raise InputError("The two styles have different content fonts. Encode both with the same `forms`.")
        return Blend(self, other, weight)

    def paint(self, chars: str) -> np.ndarray:
        """The network's pictures: uint8 (n, 128, 128)."""
        painter = self.painter.ready_for(chars)
        return np.concatenate([painter.paint(batch)[0] for batch in painter.groups(chars)])


class Blend(NamedTuple):
    """Two styles, each painted on the same blend of their layouts. The outline lies between theirs."""

    first: Style
    second: Style
    weight: float

    def paint(self, chars: str) -> np.ndarray:
        painters, inks = [style.painter.ready_for(chars) for style in (self.first, self.second)], []
        for batch in painters[0].groups(chars):
            start, end = (painter.painting(batch).flow for painter in painters)
            flow = None if start is None or end is None else torch.lerp(start, end, self.weight)
            for one, other in zip(*(painter.paint(batch, flow=flow)[0] for painter in painters)):
                inks.append((0.5 + (1 - self.weight) * _depth(one) + self.weight * _depth(other)).clip(0, 1))
        return np.rint(255 * np.stack(inks)).astype(np.uint8)


def _depth(ink: np.ndarray) -> np.ndarray:
    """How far each pixel lies inside the outline. Negative outside it."""
    return ink / 255 - 0.5 + (distance_to(ink < 255).clip(1, 64) - distance_to(ink > 0).clip(1, 64))
