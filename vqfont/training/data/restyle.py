"""Made-up styles: endless new faces from a few real ones.

Everything is drawn at random once per episode, so the only way for a model to know it is to look at the
references. Axes: e episodes, g glyphs in an episode, s pixels a side. Lengths are in drawn pixels.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.layers.warping import blur, pixel_grid, sample, spline

SIZE = 128
DRAWN_SIZE = 192
_FIELD = 48  # cells a side of the random fields
_PIXEL = 2 / DRAWN_SIZE


class Room(NamedTuple):
    """How much room an episode's glyphs leave for changing their weight."""

    stems: Tensor  # (e 2): thickness of the thinner strokes, across and down
    gaps: Tensor  # (e 2): the narrower gaps between strokes
    bare: Tensor  # (e): 1 for skeletons, which must be inked
    part_shifts: Tensor  # (e g 2 16 16): a way to move the characters' parts


def measure_room(pictures: np.ndarray, part_shifts: Tensor, *, bare: bool) -> Room:
    """Measure one episode's uint8 (g s s) pictures."""
    stems, gaps = [], []
    for lines in (pictures[:8, ::3] > 127, pictures[:8, :, ::3].swapaxes(1, 2) > 127):
        edges = np.flatnonzero(np.diff(np.pad(lines, ((0, 0), (0, 0), (1, DRAWN_SIZE))).ravel()))
        inked, blank = np.diff(edges)[::2], np.diff(edges)[1::2]
        stems.append(np.percentile(inked, 20) if len(inked) else 0)
        gaps.append(np.percentile(np.append(blank[blank < DRAWN_SIZE], 20), 25))
    return Room(torch.tensor(stems).float(), torch.tensor(gaps).float(), torch.tensor(float(bare)), part_shifts)


def skeleton(picture: np.ndarray) -> np.ndarray:
    """The centre lines of a uint8 (s s) glyph, smoothed and about three pixels wide: the path of a pen."""
    from skimage.morphology import skeletonize

    lines = skeletonize(cv2.GaussianBlur(picture, (0, 0), 1.2) > 64).astype(np.uint8) * 255
    lines = cv2.GaussianBlur(cv2.dilate(lines, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))), (0, 0), 1.5)
    return cv2.addWeighted(lines, 3, lines, 0, -200)


def chisel(glyphs: Sequence[list[np.ndarray]], rng: np.random.Generator) -> list[list[np.ndarray]]:
    """Cut curves down to a few straight facets."""
    area = sum(abs(sum(cv2.contourArea(polygon, True) for polygon in glyph)) for glyph in glyphs)
    length = sum(cv2.arcLength(polygon, True) for glyph in glyphs for polygon in glyph)
    tolerance = rng.uniform(0.15, 0.4) * min(2 * area / length, 40)
    return [[cv2.approxPolyDP(polygon, tolerance, True) for polygon in glyph] for glyph in glyphs]


class Dice:
    """Random numbers, one per episode, shaped (e 1 1 1) to scale pictures."""

    def __init__(self, episodes: int, device: torch.device, made_up: float) -> None:
        self.episodes, self.device = episodes, device
        self.active = self.uniform() < made_up

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self.episodes, 1, 1, 1, device=self.device).uniform_(low, high)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.device)

    def chance(self, share: float) -> Tensor:
        return ((self.uniform() < share) & self.active).float()

    def maybe(self, share: float, low: float, high: float) -> Tensor:
        return self.chance(share) * self.uniform(low, high)


def restyle(pictures: Tensor, room: Room, made_up: float) -> Tensor:
    """(e g DRAWN_SIZE DRAWN_SIZE) pictures, with the share `made_up` of episodes in a new style."""
    if not made_up:
        return pictures
    dice = Dice(len(pictures), pictures.device, made_up)
    return _finish(_repen(_reshape(pictures, room, dice), room, dice), room, dice)


def shrink(pictures: Tensor) -> Tensor:
    """(e g DRAWN_SIZE DRAWN_SIZE) -> (e*g 1 SIZE SIZE)."""
    means = F.avg_pool1d(torch.eye(DRAWN_SIZE, device=pictures.device).repeat_interleave(2, 1), 3)
    return (means.T @ pictures @ means).flatten(0, 1)[:, None].clamp(0, 1)


def _standard(fields: Tensor) -> Tensor:
    fields = fields - fields.mean((1, 2, 3), keepdim=True)
    return fields / (fields.std((1, 2, 3), keepdim=True) + 1e-6)


def _habits(pictures: Tensor, dice: Dice, cells: int, count: int) -> list[Tensor]:
    """`count` fields (e g _FIELD _FIELD) that a random network reads off the ink, at `cells` cells a side.

    The same shape gives the same field wherever it occurs, so they act like a writer's habits.
    """
    e = len(pictures)
    ink = _standard(F.avg_pool2d(pictures, DRAWN_SIZE // cells)).transpose(0, 1)
    first, second = blur(dice.normal(e * 6, 1, 7, 7), 0.7), dice.normal(e * count, 6, 3, 3)
    hidden = F.conv2d(F.pad(ink, (4, 4, 4, 4), mode="replicate"), first - first.mean((2, 3), keepdim=True), groups=e)
    fields = F.conv2d(torch.tanh(0.4 * hidden + dice.normal(1, e * 6, 1, 1)), second, groups=e)
    fields = spline(fields, _FIELD).unflatten(1, (e, count)).permute(2, 1, 0, 3, 4)
    return [_standard(field) for field in fields]


def _reshape(pictures: Tensor, room: Room, dice: Dice) -> Tensor:
    """Change where strokes go: proportions, slant, the shapes of components and the course of strokes."""
    e, g = pictures.shape[:2]
    x, y = pixel_grid(_FIELD, pictures)
    shifts = []
    proportions, bulge, squaring = dice.chance(0.6), dice.maybe(0.3, 0, 3), dice.maybe(0.25, -7, 9)
    bent, stiff, wavy = dice.maybe(0.3, 0.5, 2.6), dice.maybe(0.35, 1, 3.6), dice.maybe(0.2, 0.3, 1.2)
    unsteady, apart = dice.maybe(0.15, 0.5, 1.8), dice.maybe(0.4, 1, 4.5)
    parts, details = _habits(pictures, dice, 16, 2), _habits(pictures, dice, 48, 2)
    for axis, (along, across) in enumerate(((x, y), (y, x))):
        phase = math.pi * along.clamp(-0.82, 0.82) / 0.82
        shift = proportions * (dice.uniform(-9, 9) * torch.cos(phase / 2) + dice.uniform(-5, 5) * torch.sin(phase))
        shift = shift + squaring * along * (0.6 - across**2 - along**2).clamp(min=-0.8)
        shift = shift + bulge * spline(dice.normal(e, 1, 4, 4), _FIELD) * 2
        shift = shift + unsteady * spline(dice.normal(e, g, 7, 7), _FIELD) * 2
        shift = shift + apart * spline(room.part_shifts[:, :, axis], _FIELD)
        straight = blur(parts[axis], *((2, 14) if axis == 0 else (14, 2)))  # the same all along a stem or a bar
        shift = shift + stiff * _standard(straight) + bent * _standard(blur(parts[axis], 1.5))
        shifts.append(spline(shift + wavy * _standard(blur(details[axis], 1.0)), DRAWN_SIZE) * _PIXEL)

    x, y = (grid + shift for grid, shift in zip(pixel_grid(DRAWN_SIZE, pictures), shifts))
    slant, rise, stretch = dice.maybe(0.3, -0.1, 0.24), dice.maybe(0.3, -0.06, 0.15), dice.maybe(0.5, -0.3, 0.22)
    wide, tall = stretch.clamp(max=0).exp(), (-stretch).clamp(max=0).exp()
    span = torch.maximum(wide * (1 + 0.5 * slant.abs()), tall * (1 + 0.4 * rise.abs())) * dice.uniform(0.97, 1.04)
    left, up = dice.uniform(-0.02, 0.02), dice.uniform(-0.02, 0.02)
    places = torch.stack([(x + slant * y + left) * (span / wide), (y + rise * x + up) * (span / tall)], -1)
    return read(pictures, places)


def read(pictures: Tensor, places: Tensor) -> Tensor:
    """Sample (e g s s) pictures at (e g s s 2) places."""
    return sample(pictures.flatten(0, 1)[:, None], places.flatten(0, 1).movedim(-1, 1)).view_as(pictures)


def _repen(pictures: Tensor, room: Room, dice: Dice) -> Tensor:
    """Pare the strokes down, then go over them with a round, square or flat nib under changing pressure.

    A nib is a sum of short line segments, so it is applied one segment at a time.
    """
    grid, bare = pixel_grid(DRAWN_SIZE, pictures), room.bare.view(-1, 1, 1, 1)
    stems, gaps = room.stems[..., None, None], room.gaps[..., None, None]  # (e 2 1 1)
    inked = torch.maximum(dice.chance(0.65), bare)
    pared = inked * dice.uniform(0, 1.3).clamp(max=1) * (0.8 * stems - 2.4).relu() / 2
    pared = torch.lerp(pared.amin(1, keepdim=True), pared, dice.uniform())
    for angle in (0, math.pi / 4, math.pi / 2, 3 * math.pi / 4):
        step = torch.cat([pared[:, :1] * math.cos(angle), pared[:, 1:] * math.sin(angle)], 1) * (_PIXEL / 2.41)
        pictures = sample(pictures, grid + step).minimum(sample(pictures, grid - step)).minimum(pictures)

    radius = pared.mean(1, keepdim=True) * dice.uniform(0.2, 1.3).clamp(max=1)
    radius = inked * (radius + gaps.amin(1, keepdim=True) * (0.34 * dice.uniform() ** (2 - bare) + 0.02 * bare))
    flat, turn, square = dice.maybe(0.4, -0.9, 0.5), dice.maybe(0.3, -0.8, 0.8), dice.chance(0.35)
    wide, tall = radius * (1 - flat.relu()) * (1 + 0.4 * (-flat).relu()), radius * (1 - (-flat).relu())

    mass = pictures.mean((2, 3), keepdim=True) + 1e-3
    pressure = (mass.mean(1, keepdim=True) / mass).clamp(0.6, 1.4) ** dice.uniform(0.1, 0.9)  # lighter where dense
    (habit,), (broad,) = _habits(pictures, dice, 48, 1), _habits(pictures, dice, 24, 1)
    swell = dice.maybe(0.3, 0.1, 0.6) * _standard(blur(habit, 0.8)) + dice.maybe(0.25, 0.1, 0.5) * broad
    swell = swell + dice.maybe(0.12, 0, 0.8) * spline(dice.normal(len(pictures), 1, 3, 3), _FIELD)
    swell = swell + dice.maybe(0.3, 0.5, 1.6) * (0.4 + 0.6 * bare) * _taper(pictures, dice)
    pressure = spline(pressure * (1 + 0.9 * torch.tanh(swell)), DRAWN_SIZE)[..., None] * _PIXEL
    grid = grid.movedim(0, -1).contiguous()
    for k in range(6):
        angle = k * math.pi / 6
        across = wide * (square * (1 - k % 2) / 3 + (1 - square) * math.cos(angle) / 3.73)
        down = tall * (square * (k % 2) / 3 + (1 - square) * math.sin(angle) / 3.73)
        step = torch.stack([across * turn.cos() - down * turn.sin(), across * turn.sin() + down * turn.cos()], -1)
        there, back = (read(pictures, torch.addcmul(grid, pressure, step, value=sign)) for sign in (1, -1))
        pictures = there.maximum(back).maximum(pictures)
    return ((pictures - 0.5) * (1.15 + inked) + 0.5).clamp(0, 1)


def _taper(pictures: Tensor, dice: Dice) -> Tensor:
    """(e g _FIELD _FIELD): how a brush bears down at stroke ends that point one way, and lifts at the others."""
    ink = F.avg_pool2d(pictures, DRAWN_SIZE // _FIELD)
    near, weight = blur(ink, 2.5), blur(ink, 1.2) + 1e-3
    across, down = (
        blur(ink * (near.roll(1, dim) - near.roll(-1, dim)) / (near + 1e-3), 1.2) / weight for dim in (3, 2)
    )
    outward = dice.uniform(-1, 1) * across + dice.uniform(-1.2, 0.4) * down
    return 2.5 * (outward + dice.uniform(-0.8, 0.2) * (across**2 + down**2).sqrt())


def _finish(pictures: Tensor, room: Room, dice: Dice) -> Tensor:
    """Now and then, let the ink run into the corners, roughen its edge or hollow it out."""
    e, g = pictures.shape[:2]
    soft, rough = dice.chance(0.12), dice.maybe(0.06, 0.1, 0.3)
    grain = spline(dice.normal(e, g, _FIELD, _FIELD), DRAWN_SIZE) * 2
    blurred = blur(pictures, 2.0)
    run = ((blurred * (1 + rough * grain) - dice.uniform(0.33, 0.45)) * 5 + 0.5).clamp(0, 1)
    pictures = torch.lerp(pictures, run, torch.maximum(soft, (rough > 0).float()))
    outline = ((blurred - 0.04) * 14 + 0.5).clamp(0, 1) * (1 - pictures)
    return torch.lerp(pictures, outline, dice.chance(0.03) * (room.stems.amin(1) > 5).view(-1, 1, 1, 1))
