"""From painted pictures to type: the user's own components where they fit, and the rest redrawn in their manner."""

from collections.abc import Sequence

import cv2
import numpy as np

from vqfont.fonts.graft import Donors, Grafted
from vqfont.fonts.likeness import widest
from vqfont.fonts.making.blots import Blots
from vqfont.fonts.making.faults import faults_of
from vqfont.fonts.outline import ON, Outline, rasterize
from vqfont.fonts.redraw import Manner
from vqfont.fonts.references.collection import References
from vqfont.fonts.tidy import joined, merged, with_extrema
from vqfont.fonts.trace.curves import MIN_AREA

_AROUND = np.array([(-1.2, -1.2), (1.2, -1.2), (1.2, 1.2), (-1.2, 1.2)])  # a pixel, and the paper that it hides
_LEFT_OVER = 1.08  # a finished glyph is opened again if its spot is this much too wide, and shrinks by as much
_SAMPLE = 200  # references that show the manner


class Finisher:
    """Turns any network's pictures into outlines for one face. Threads may share it."""

    def __init__(self, references: References) -> None:
        self._references, self._units = references, references.units_per_em
        outlines = [references.outline(char) for char in references.sample(_SAMPLE)]
        self._manner = Manner([merged(one.quadratic(self._units), self._units) for one in outlines], references.frame)
        self._donors = Donors(references, self._manner.stems, self._manner.freehand)
        self._blots = Blots(rasterize(outlines, references.frame))

    @property
    def plain(self) -> bool:
        """Whether the face has straight strokes with sharp ends, as Noto has."""
        return self._manner.plain

    def prepare(self, chars: str) -> None:
        """Get the components of these references ready for grafting."""
        self._donors.prepare(chars)

    def restyled(self, outlines: Sequence[Outline]) -> list[Outline]:
        """Another font's glyphs, each where it was, with this face's strokes and ends. One that would suffer stays."""
        frame = self._references.frame
        shifts = [(frame.x, frame.y) - np.reshape(one.box, (2, 2)).mean(0) for one in outlines]
        inks = rasterize([one.transformed(shift=tuple(shift)) for one, shift in zip(outlines, shifts)], frame)
        drawn = [
            one
            for start in range(0, len(inks), 64)
            for one in self._manner.draw(inks[start : start + 64], foreign=True)
        ]
        return [
            merged(new.transformed(shift=tuple(-shift), advance=old.advance), self._units)
            if len(new.ends) == len(old.ends) and not (ink[[0, -1]].any() or ink[:, [0, -1]].any())
            else old
            for old, new, shift, ink in zip(outlines, drawn, shifts, inks)
        ]

    def __call__(self, chars: Sequence[str], inks: np.ndarray, *, graft: bool = True) -> list[Outline]:
        """Outlines for uint8 (n, 128, 128) pictures. None depends on the rest of the batch."""
        grafted = [
            self._donors.graft(char, ink, self._blots.limit(ink)) if graft else Grafted(ink, [])
            for char, ink in zip(chars, inks)
        ]
        drawn = self._manner.draw(np.stack([one.ink for one in grafted]), inks)
        return [self._tidied([rest, *one.outlines]) for rest, one in zip(drawn, grafted)]

    def measured(
        self, chars: Sequence[str], inks: np.ndarray, guides: np.ndarray, graft: bool
    ) -> tuple[list[Outline], np.ndarray]:
        """The outlines, with blots opened by the pictures' guides, and their faults (n, 6) against those."""
        outlines = self(chars, np.stack([*map(self._blots.opened, inks, guides)]), graft=graft)
        drawn = rasterize(outlines, self._references.frame)
        for row, (char, ink, guide) in enumerate(zip(chars, drawn, guides)):
            if (spot := widest(ink)) > _LEFT_OVER * self._blots.limit(ink):  # redrawing can close a gap too
                (again,) = self(char, self._blots.opened(ink, guide)[None], graft=False)
                if _LEFT_OVER * widest(opened := rasterize([again], self._references.frame)[0]) < spot:
                    outlines[row], drawn[row] = again, opened
        return outlines, faults_of(drawn, guides)

    def _tidied(self, parts: list[Outline]) -> Outline:
        """One outline. A pocket of paper behind a hairline gap shows as a pinhole at text sizes, so it is filled."""
        frame, advance = self._references.frame, self._references.advance
        paper = rasterize(parts, frame).max(0) < 115
        _, pockets = cv2.connectedComponents(paper.view(np.uint8))
        enclosed = pockets[pockets > 1 if paper[0].all() else paper]  # the first is otherwise the page itself
        areas = np.bincount(enclosed)
        for pocket in np.flatnonzero((areas > 0) & (areas <= MIN_AREA)):
            centres = np.argwhere(pockets == pocket)[:, None, ::-1] + 0.5
            hull = cv2.convexHull((centres + _AROUND).reshape(-1, 2).astype(np.float32))[:, 0]
            points = frame.to_ems(hull).astype(np.float32)
            parts.append(Outline(points, np.full(len(points), ON, np.uint8), np.array([len(points) - 1], np.int16)))
        whole = merged(joined(parts, advance), self._units, MIN_AREA / frame.pixels_per_em**2)
        pointed = with_extrema(whole, self._units)
        return whole if len(pointed.tags) <= len(whole.tags) else merged(pointed, self._units)
