"""Replacing the parts of a painted glyph by the same components from the references."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import cv2
import numpy as np

from vqfont.fonts.characters import first_level
from vqfont.fonts.graft.bending import Bend
from vqfont.fonts.graft.splitting import Model, Part, between, pose_of, split
from vqfont.fonts.graft.table import part_table
from vqfont.fonts.likeness import distance_to, stray, widest
from vqfont.fonts.outline import SIZE, Outline, rasterize
from vqfont.fonts.references.collection import References

_CANDIDATES = 6  # references that are looked at for each part
_PAINTING = 2.0  # the painting's say in a part's place and shape, where a reference with just the same room has 1
_OTHER_LEVEL = 12.0  # square pixels: a rare donor for a frequent character is as poor as one whose room differs by this
_FOLLOW = 0.5  # how far a face moves a part with the content font
_ALIKE, _BACKED = 0.8, 0.93  # how alike a donor's thumb must be to the painting's, and to those of others to back it
_STRETCH = 0.2  # the most that a part is scaled, as a log
_STRAY, _PIECE = 7.0, 2.2  # pixels between a graft and the painting: at worst, and on average in any one piece
_OTHER_FORM = 4.5  # pixels between two drawings of a part in the content font


class _Donor(NamedTuple):
    char: str
    parts: tuple[Part, Part]
    second: np.ndarray  # packed bits: where the second part lies
    cut: int  # pixels of ink that join the two


class _Offer(NamedTuple):
    donor: _Donor
    pose: np.ndarray  # where its part would go
    backed: bool  # whether other references draw the part in the same way


class Grafted(NamedTuple):
    ink: np.ndarray  # what is still to be redrawn
    outlines: list[Outline]  # the parts that are finished


class Donors:
    """The references, as a stock of components.

    `stems` are the widths of upright and level strokes, in ems. A `freehand` face's parts are bent.
    """

    def __init__(self, references: References, stems: tuple[float, float], freehand: bool) -> None:
        self._references, self._stems, self._freehand, table = references, np.array(stems), freehand, part_table()
        having = defaultdict(list)
        for char in references.chars:
            for name in table.names[table.rows[char]].tolist() if char in table.rows else ():
                having[name].append(char)
        self._having = {
            name: (chars, table.boxes[[table.rows[c] for c in chars]], np.array([c in first_level() for c in chars]))
            for name, chars in having.items()
        }
        self._most_cut = 1.3 * max(stems) * references.frame.pixels_per_em  # about one stroke's end
        self._donor, self._outline = cache(self._split), lru_cache(4096)(self._read)
        self._original = lru_cache(512)(lambda char, side: Model.of(char, references.origin).part(side))

    def __reduce__(self) -> tuple:
        return Donors, (self._references, tuple(self._stems), self._freehand)

    def prepare(self, chars: str) -> None:
        """Analyse these references now, and not when a glyph first needs them."""
        for char in filter(part_table().rows.__contains__, chars):
            self._donor(char), self._outline(char)

    def graft(self, char: str, ink: np.ndarray, blot: float) -> Grafted:
        """Replace each part of a uint8 (128, 128) painting for which a reference has one that agrees with it.

        None may make a spot of ink of a radius over `blot`, unless the painting has one.
        """
        table = part_table()
        if char not in table.rows or self._having.keys().isdisjoint(table.names[table.rows[char]].tolist()):
            return Grafted(ink, [])
        model = Model.of(char, self._references.content)
        second, _ = split(ink, model)
        inks, outlines = [ink * ~second, ink * second], dict[int, Outline]()
        for side in 0, 1:
            if found := self._replacement(model, side, inks[side], inks[1 - side], blot):
                outline, inks[side] = found
                outlines |= {side: outline} if outline else {}
        rest = (one for side, one in enumerate(inks) if side not in outlines)
        return Grafted(reduce(cv2.add, rest, np.zeros_like(ink)), list(outlines.values()))

    def _replacement(
        self, model: Model, side: int, painted: np.ndarray, other: np.ndarray, blot: float
    ) -> tuple[Outline | None, np.ndarray] | None:
        """The first offer that agrees with the painted part, and runs into the `other` part no more than that does."""
        if int(part_table().names[part_table().rows[model.char], side]) not in self._having:
            return None
        part, near_other = Part.of(painted), cv2.dilate(other, None)
        allowed = 6 + 1.5 * np.minimum(painted, near_other).sum() / 255
        offers = self._offers(model.char, side, part)
        bend = cache(lambda rank: _bend(offers, rank, side, part) if self._freehand else None)
        tries = [*enumerate(offers[:1]), *enumerate(offer._replace(pose=part.pose) for offer in offers[:2])]
        for rank, offer in tries:
            outline, placed = self._placed(offer, side, bend(rank))
            if (
                np.minimum(placed, near_other).sum() / 255 <= allowed + offer.donor.cut
                and _covered(placed, painted, offer.backed)
                and _covered(painted, placed, offer.backed)
                and _stays_open(placed, painted, other, blot)
                and self._same_form(model, offer.donor.char, side)
            ):
                return outline, placed
        return None

    def _offers(self, char: str, side: int, painted: Part) -> list[_Offer]:
        """The references that have this part in about the same room, best first.

        The designer's placing of those parts says more of where this one belongs than the painting does alone.
        """
        table = part_table()
        row = table.rows[char]
        chars, boxes, levels = self._having[int(table.names[row, side])]
        gaps = np.square(table.boxes[row] - boxes).mean(2)
        apart = gaps[:, side] + 0.25 * gaps[:, 1 - side] + _OTHER_LEVEL * (levels != (char in first_level()))
        nearest = np.argsort(apart, kind="stable")[:_CANDIDATES]
        donors = [self._donor(chars[index]) for index in nearest]
        poses, thumbs = map(np.array, zip(*((donor.parts[side].pose, donor.parts[side].thumb) for donor in donors)))
        seen, backed = painted.thumb, (thumbs @ thumbs.T > _BACKED).sum(1) > 2
        alike = (thumbs @ seen > _ALIKE - 0.12 * backed) & (np.abs(poses - painted.pose).max(1) < 8)

        box, boxes = table.boxes[row, side], boxes[nearest, side]
        expected = poses.copy()
        expected[:, :2] += _FOLLOW * ((box - boxes)[:, :2] + (box - boxes)[:, 2:]) / 2
        expected[:, 2:] *= ((box[2:] - box[:2]) / (boxes[:, 2:] - boxes[:, :2])) ** _FOLLOW
        weight = alike / (1 + apart[nearest] / 4)
        pose = (weight @ expected + _PAINTING * painted.pose) / (weight.sum() + _PAINTING)
        usual = (weight @ thumbs + _PAINTING * seen) / (weight.sum() + _PAINTING)
        cuts = np.array([donor.cut for donor in donors])
        score = thumbs @ usual - 0.003 * cuts - 0.02 * (cuts > 0) - 0.01 * np.abs(poses - pose).sum(1)
        fit = alike & (np.abs(np.log(pose[2:] / poses[:, 2:])).max(1) < _STRETCH) & (cuts < self._most_cut)
        return [_Offer(donors[index], pose, backed[index]) for index in np.argsort(-score) if fit[index]]

    def _same_form(self, model: Model, donor: str, side: int) -> bool:
        """Whether the content font writes the part alike in both characters, each in its own region's form."""
        wanted, given = model.part(side), self._original(donor, side)
        given = cv2.warpAffine(given, between(pose_of(given), pose_of(wanted)), given.shape)
        return max(stray(given, wanted), stray(wanted, given)) < _OTHER_FORM

    def _split(self, char: str) -> _Donor:
        (ink,) = self._references.draw(char)
        second, cut = split(ink, Model.of(char, self._references.origin))
        return _Donor(char, (Part.of(ink * ~second), Part.of(ink * second)), np.packbits(second, -1), cut)

    def _read(self, char: str) -> Outline:
        return self._references.outline(char).quadratic(self._references.units_per_em)

    def _placed(self, offer: _Offer, side: int, bend: Bend | None) -> tuple[Outline | None, np.ndarray]:
        """The part in its new place: its outline if that needs no cutting, and its picture."""
        frame, whole = self._references.frame, self._outline(offer.donor.char)
        matrix = between(offer.donor.parts[side].pose, offer.pose)
        scale, corners = matrix.diagonal(), frame.to_ems(np.array([[0.5, 0.5], matrix[:, 2] + 0.5]))
        regain = self._stems * (1 - scale) * 0.8  # strokes keep their widths, all but what designers let go
        moved = whole.transformed(tuple(scale), tuple(corners[1] - scale * corners[0] - regain / 2)).emboldened(*regain)
        moved = bend.bent(moved, frame, offer.pose, self._stems) if bend else moved

        mine = np.unpackbits(offer.donor.second, -1) == side
        x, y = frame.to_pixels(whole.points).clip(0, SIZE - 1).astype(int).T
        sizes = np.diff(whole.ends, prepend=-1)
        share = np.add.reduceat(mine[y, x].astype(int), whole.ends + 1 - sizes) / sizes
        if (np.abs(share - 0.5) > 0.35).all():
            kept, ends = np.repeat(share > 0.5, sizes), np.cumsum(sizes[share > 0.5]) - 1
            part = replace(moved, points=moved.points[kept], tags=moved.tags[kept], ends=ends.astype(np.int16))
            return part, rasterize([part], frame)[0]
        mask = cv2.warpAffine(
            mine.view(np.uint8), matrix, mine.shape, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        return None, rasterize([moved], frame)[0] * (bend.moved(mask, offer.pose) if bend else mask)


def _bend(offers: list[_Offer], rank: int, side: int, painted: Part) -> Bend:
    """What takes one offer's part to the mean of them all and the painted one."""
    others = [offer.donor.parts[side] for offer in offers]
    own = others.pop(rank)
    return Bend(own, [painted, *others], [_PAINTING, *[1] * len(others)])


def _stays_open(placed: np.ndarray, painted: np.ndarray, other: np.ndarray, blot: float) -> bool:
    spot = widest(cv2.add(placed, other))
    return spot <= blot or spot <= widest(cv2.add(painted, other))


def _covered(ink: np.ndarray, other: np.ndarray, backed: bool) -> bool:
    """Whether all of `ink` lies near `other`, and most of each separate piece of it nearer still."""
    solid = ink > 127
    far = distance_to(other > 127)[solid]
    piece = cv2.connectedComponents(solid.view(np.uint8))[1][solid]
    apart = np.bincount(piece, far) / np.maximum(np.bincount(piece), 1)
    slack = 1.5 if backed else 1
    return bool(far.max(initial=0) < _STRAY * slack and apart.max(initial=0) < _PIECE * slack)
