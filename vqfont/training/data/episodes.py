"""Training batches. An episode is a group of related characters in one style, each a reference for the others.

So every glyph is encoded once, and serves as a target and as several references.
Axes: e episodes, g glyphs in an episode, b = e * g.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from vqfont.errors import TrainingError
from vqfont.fonts.graft.table import part_table
from vqfont.pipelines.generator import TOKEN_GRID
from vqfont.pipelines.regions import part_maps
from vqfont.structure import pick_references, region_maps
from vqfont.structure.components import sparse_components
from vqfont.tensors import map_tensors
from vqfont.training.data.pack import PackedFace, draw_polygons
from vqfont.training.data.restyle import DRAWN_SIZE, SIZE, Room, chisel, measure_room, restyle, shrink, skeleton
from vqfont.training.data.sampling import Sampling
from vqfont.training.data.scans import as_scanned

_OWN_FORMS = 0.75  # how often a face of another region is painted from that region's content font
_BOXED = 0.05  # share of episodes with the paper's boxes, so that a model takes those for regions too


class Batch(NamedTuple):
    styled: Tensor  # (b 1 s s) in [0, 1]
    seen: Tensor  # (b 1 s s): the same glyphs as references, which may differ as scans do
    content: Tensor  # (b 1 s s)
    regions: Tensor  # (b n)
    picks: Tensor  # (b k) rows of this batch
    mix: Tensor  # (e g g): each glyph's global style is this mean over its episode
    trust: Tensor  # (b)
    labels: Tensor  # (b 2): face and character


class Drawn(NamedTuple):
    """A batch as a worker process makes it, with uint8 pictures that are yet to be restyled."""

    batch: Batch
    room: Room

    def to(self, device: torch.device) -> "Drawn":
        return map_tensors(lambda tensor: tensor.to(device, non_blocking=True), self)

    def finish(self, sampling: Sampling) -> Batch:
        """Give some episodes a made-up style, and some uneven references, from torch's own random numbers."""
        large = restyle(self.batch.styled / 255, self.room, sampling.made_up)
        styled = shrink(large)
        seen = shrink(as_scanned(large, sampling.scanned)) if sampling.scanned else styled
        return self.batch._replace(styled=styled, seen=seen, content=self.batch.content / 255)


class Kinship:
    """Which of a list of characters share components. Characters are named by their index in the list."""

    def __init__(self, chars: str) -> None:
        columns, weights, self.width = sparse_components(chars)
        self.columns, self.weights = columns.numpy(), weights.numpy()

    def group(self, available: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """A few characters at random, then those that best cover the group's components.

        They come from a random pool, whose size sets how good the cover is, as the number of a user's references does.
        """
        pool = rng.permutation(available)[: size + int(np.exp(rng.uniform(np.log(40), np.log(2000))))]
        if len(pool) <= size:
            return np.resize(pool, size)
        columns, seeds = self.columns[pool], rng.integers(size // 8, size // 3 + 1) + 1
        wanted, unmet, chosen = np.zeros(self.width, np.float32), np.ones(self.width, np.float32), list[int]()
        bulk = 16 + (columns > 0).sum(1)  # or the densest characters would always win
        for turn in range(size):
            gains = (wanted * unmet)[columns].sum(1) / bulk
            gains[chosen] = -1
            chosen.append(turn if turn < seeds else int(gains.argmax()))
            wanted[columns[chosen[-1]]] += self.weights[pool[chosen[-1]]]
            unmet[columns[chosen[-1]]] *= 0.2
        return rng.permutation(pool[chosen])

    def picks(self, group: np.ndarray, allowed: Tensor, count: int) -> Tensor:
        """(g count): each member's references within the group."""
        distinct, columns = np.unique(self.columns[group], return_inverse=True)
        needs = torch.zeros(len(group), len(distinct))
        needs.scatter_(1, torch.from_numpy(columns).view(len(group), -1), torch.from_numpy(self.weights[group]))
        return pick_references(needs[None], needs[None], count, allowed[None])[0]


class Episodes(torch.utils.data.Dataset):
    """Item `n` is batch number `n`, which depends on nothing but `n` and the seed.

    Args:
        faces: The content font, then the faces to learn from.
        picks: References to choose for each glyph.
        regions: The generator's `regions_of`. By default the paper's boxes.
    """

    def __init__(
        self,
        faces: Sequence[PackedFace],
        sampling: Sampling,
        *,
        picks: int,
        regions: Callable[[str], Tensor] | None = None,
    ) -> None:
        if len(faces) < 2:
            raise TrainingError("There is no face to train on. Give a folder of fonts that have Chinese glyphs.")
        self.faces, self.episodes, self.size, self.picks = faces, sampling.episodes, sampling.episode_size, picks
        self.sampling, self.kinship = sampling, Kinship(faces[0].chars)
        self.boxes, self.parts = region_maps(faces[0].chars, TOKEN_GRID), part_maps(faces[0].chars, TOKEN_GRID)
        self.regions = regions(faces[0].chars) if regions else self.boxes
        number = {char: n for n, char in enumerate(faces[0].chars)}
        self.glyph_of = np.full((len(faces), len(number)), -1)  # face, character -> glyph
        for glyphs, face in zip(self.glyph_of, faces):
            for glyph, char in enumerate(face.chars):
                if char in number and char not in sampling.exclude:
                    glyphs[number[char]] = glyph
        self._contents, self._drawn = {face.content for face in faces}, dict[tuple[int, int], np.ndarray]()

        # Show faces the more, the less they look like the content font and the smaller their family.
        rank = np.argsort(np.argsort([-self._likeness(face) for face in range(1, len(faces))])) / len(faces)
        families = [face.family[:4] for face in faces[1:]]
        weights = (0.6 + rank) / np.sqrt([Counter(families)[family] for family in families])
        for prefix, weight in sampling.face_weights.items():
            weights[[face.family.startswith(prefix) for face in faces[1:]]] *= weight
        weights[[face in self._contents for face in range(1, len(faces))]] = 0
        self.chances, self.plain_faces = weights / weights.sum(), 1 + np.flatnonzero(rank < 0.5)

    def __getitem__(self, number: int) -> tuple[Drawn, int]:
        rng = np.random.default_rng([self.sampling.seed, number])
        parts, room = zip(*(self._episode(rng, n * self.size) for n in range(self.episodes)))
        batch = Batch(*map(torch.cat, zip(*parts)))
        return Drawn(batch, Room(*map(torch.stack, zip(*room)))), int(rng.integers(2**62))

    def _episode(self, rng: np.random.Generator, first_row: int) -> tuple[Batch, Room]:
        face = 1 + int(rng.choice(len(self.chances), p=self.chances))
        content = self.faces[face].content if rng.random() < _OWN_FORMS else 0
        if self.sampling.made_up and rng.random() < self.sampling.other_content:
            content = int(rng.choice(self.plain_faces))
        available = np.flatnonzero((self.glyph_of[[face, content]] >= 0).all(0))
        if len(available) < self.size:
            content, available = 0, np.flatnonzero(self.glyph_of[face] >= 0)
        group = self.kinship.group(available, self.size, rng)

        allowed = torch.from_numpy(group[:, None] != group)
        if rng.random() < self.sampling.few:
            allowed[:, rng.choice([1, 2, 4, 8, 8]) :] = False
        allowed[:, 0] |= ~allowed.any(1)

        outlines = [self.faces[face].polygons(glyph) for glyph in self.glyph_of[face, group]]
        manner = rng.random() / max(self.sampling.made_up, 1e-9)
        if manner < 0.06:
            outlines = chisel(outlines, rng)
        styled = np.stack([draw_polygons(polygons, DRAWN_SIZE) for polygons in outlines])
        if bare := 0.06 <= manner < 0.33:
            styled = np.stack([skeleton(picture) for picture in styled])

        batch = Batch(
            styled=torch.from_numpy(styled)[None],
            seen=torch.zeros(0),
            content=torch.from_numpy(np.stack([self._draw(content, char) for char in group]))[:, None],
            regions=(self.boxes if rng.random() < _BOXED else self.regions)[group],
            picks=first_row + self.kinship.picks(group, allowed, self.picks),
            mix=(allowed / allowed.sum(1, keepdim=True))[None],
            trust=self._trust(rng),
            labels=torch.from_numpy(np.stack([np.full_like(group, face - 1), group], 1)),
        )
        return batch, measure_room(styled, self._part_shifts(group, rng), bare=bare)

    def _trust(self, rng: np.random.Generator) -> Tensor:
        """(g) from 0 to 1, with the share `untrusted` at 0 and `trusted` at 1."""
        between = max(1 - self.sampling.untrusted - self.sampling.trusted, 1e-6)
        return torch.from_numpy((rng.random(self.size, np.float32) - self.sampling.untrusted) / between).clamp(0, 1)

    def _part_shifts(self, group: np.ndarray, rng: np.random.Generator) -> Tensor:
        """(g 2 16 16): a flow of about unit size that moves and stretches each part, like parts alike."""
        table, seed = part_table(), int(rng.integers(2**62))
        line = (np.arange(TOKEN_GRID) + 0.5) / TOKEN_GRID
        places, shifts = np.stack(np.meshgrid(line, line)), np.zeros((len(group), 2, 2, TOKEN_GRID, TOKEN_GRID))
        for shift, char in zip(shifts, group):
            if (row := table.rows.get(self.faces[0].chars[char])) is not None:
                for part, (name, box) in enumerate(zip(table.names[row], table.boxes[row] / SIZE)):
                    move, stretch = np.random.default_rng([seed, name]).normal(size=(2, 2, 1, 1))
                    offsets = (places - (box[:2] + box[2:])[:, None, None] / 2).clip(-0.45, 0.45)
                    shift[part] = 0.5 * move + 3 * stretch * offsets
        first, second = torch.from_numpy(shifts).float().unbind(1)
        return first.lerp(second, self.parts[group].view(-1, 1, TOKEN_GRID, TOKEN_GRID).float())

    def _draw(self, face: int, char: int) -> np.ndarray:
        if (face, char) in self._drawn:
            return self._drawn[face, char]
        picture = draw_polygons(self.faces[face].polygons(self.glyph_of[face, char]), SIZE)
        return self._drawn.setdefault((face, char), picture) if face in self._contents else picture

    def _likeness(self, face: int) -> float:
        chars = np.flatnonzero(self.glyph_of[face] >= 0)
        chars = chars[:: max(1, len(chars) // 16)]
        pictures = [self._draw(one, int(char)) for one in (face, 0) for char in chars]
        small = [cv2.resize(picture, (32, 32), interpolation=cv2.INTER_AREA) for picture in pictures]
        return float(torch.corrcoef(torch.from_numpy(np.stack(small)).view(2, -1).double())[0, 1])
