"""Build vqfont/fonts/data/parts.npz, where each character's two parts lie: python recipes/build_parts.py FONTS

FONTS is the folder of fetch_fonts.py. The variable Noto Sans CJK leaves its strokes unmerged, so a character is split
by dealing out its strokes: each side should look as its part does alone, and in the other characters that have it.
A character that those fonts lack takes the split of the most similar one.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fetch_fonts import unpack

from vqfont.fonts import CONTENT_FRAME, Face, content_face, is_hanzi, rasterize
from vqfont.fonts.graft.table import GRID, TABLE_PATH
from vqfont.structure.decomposition import STRUCTURES, UNNAMED, load_table
from vqfont.structure.regions import Structure

SIDE, THUMB = 64, 20  # pixels of a stroke's picture, and of a part's once it is stretched to a square
# For each structure, how far inside a point (x, y) is, from the first part towards the second.
DEPTHS = {
    Structure.LEFT_RIGHT: lambda x, y: x,
    Structure.TOP_BOTTOM: lambda x, y: y,
    Structure.LEFT_CENTER_RIGHT: lambda x, y: np.minimum(x, 1 - x),
    Structure.TOP_CENTER_BOTTOM: lambda x, y: np.minimum(y, 1 - y),
    Structure.FULL: lambda x, y: np.minimum.reduce([x, 1 - x, y, 1 - y]),
    Structure.TOP_THREE: lambda x, y: np.minimum.reduce([x, 1 - x, y]),
    Structure.BOTTOM_THREE: lambda x, y: np.minimum.reduce([x, 1 - x, 1 - y]),
    Structure.LEFT_THREE: lambda x, y: np.minimum.reduce([x, y, 1 - y]),
    Structure.TOP_LEFT: lambda x, y: np.minimum(x, y),
    Structure.TOP_RIGHT: lambda x, y: np.minimum(1 - x, y),
    Structure.BOTTOM_LEFT: lambda x, y: np.minimum(x, 1.5 - 1.5 * y),
}


class Part(NamedTuple):
    structure: Structure
    side: int
    rows: tuple[int, ...]  # in the table of decompositions

    @property
    def strokes(self) -> int:
        return int(load_table().strokes[list(self.rows)].sum())


def parts_of(char: str) -> tuple[Part, Part] | None:
    table = load_table()
    rows = table.rows(char)
    structure = STRUCTURES[table.structures[rows[0]]]
    while len(rows) == 1:  # the same shape under another code
        rows = table.parts[table.starts[rows[0]] :][: table.counts[rows[0]]]
    if structure not in DEPTHS or not len(rows):
        return None
    if len(rows) > 2:
        in_a_row = {
            Structure.LEFT_CENTER_RIGHT: Structure.LEFT_RIGHT,
            Structure.TOP_CENTER_BOTTOM: Structure.TOP_BOTTOM,
        }
        structure = in_a_row.get(structure, structure)
    return Part(structure, 0, (int(rows[0]),)), Part(structure, 1, tuple(rows[1:].tolist()))


def read_strokes(folder: Path, chars: set[str]) -> dict[str, np.ndarray]:
    """(strokes, SIDE, SIDE) pictures for those of `chars` that a variable font has, in its mainland form if any."""
    found = {}
    for region in "sc", "hk", "tc", "jp":
        unpacked = folder / f"fontsource-variable-noto-sans-{region}"
        if not unpacked.exists():
            unpack("npm", f"@fontsource-variable/noto-sans-{region}", unpacked)
        for path in sorted(unpacked.glob("package/files/*-[0-9]*-wght-normal.woff2")):
            face = Face(path, location={"wght": 400})
            found |= {char: strokes_of(face, char) for char in face.chars if char in chars and char not in found}
    return found


def strokes_of(face: Face, char: str) -> np.ndarray:
    """A picture of each outer contour, less the counters that it is the smallest to enclose."""
    whole = face.outline(char)
    contours = [
        replace(whole, points=whole.points[a:b], tags=whole.tags[a:b], ends=np.array([b - a - 1], np.int16))
        for a, b in zip([0, *whole.ends + 1], whole.ends + 1)
    ]
    areas = np.array([cv2.contourArea(contour.points, oriented=True) for contour in contours])
    inks = rasterize(contours, CONTENT_FRAME, SIDE)
    outer = np.flatnonzero(areas < 0)[np.argsort(-areas[areas < 0])]
    for hole in inks[areas > 0]:
        if around := [index for index in outer if np.minimum(inks[index], hole).sum() > 0.95 * hole.sum()]:
            inks[around[0]] = cv2.subtract(inks[around[0]], hole)
    return inks[outer]


def thumb(ink: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(ink)
    small = cv2.resize(ink[y : y + max(height, 1), x : x + max(width, 1)], (THUMB, THUMB), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small.astype(np.float32), (5, 5), 0.9).ravel()
    small -= small.mean()
    return small / (np.linalg.norm(small) + 1e-6)


def deal(strokes: np.ndarray, parts: tuple[Part, Part], looks: list[np.ndarray]) -> np.ndarray:
    """Which strokes belong to the second part, given what each part should look like."""
    y, x = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
    depth = DEPTHS[parts[0].structure](x, y)
    mass = strokes.sum((1, 2)) + 1e-6
    middle = (strokes * depth).sum((1, 2)) / mass
    share = (parts[1].strokes + 1) / (parts[0].strokes + parts[1].strokes + 2)

    def score(second: np.ndarray) -> float:
        if second.all() or not second.any():
            return -np.inf
        first_ink, second_ink = strokes[~second].max(0), strokes[second].max(0)
        shared = np.minimum(first_ink, second_ink).sum() / 255
        disorder = max(middle[~second].max() - middle[second].min(), -0.08)
        likeness = thumb(first_ink) @ looks[0] + thumb(second_ink) @ looks[1]
        return likeness - 0.02 * min(shared, 15) - disorder - 2 * (mass[second].sum() / mass.sum() - share) ** 2

    orders = middle, np.where(strokes > 100, depth, 1).min((1, 2))
    best = max((order >= cut for order in orders for cut in order), key=score)
    while score(flipped := max(best ^ np.eye(len(best), dtype=bool), key=score)) > score(best):
        best = flipped
    return best


def split_all(strokes: dict[str, np.ndarray], parts: dict[str, tuple[Part, Part]]) -> dict[str, list[np.ndarray]]:
    """Each character's two pictures. The second round knows how the parts came out in the first."""
    face, codes = content_face(), load_table().codes
    looks: dict[Part, np.ndarray] = {}
    for part in {part for char in strokes for part in parts[char]}:
        alone = chr(codes[part.rows[0]]) if len(part.rows) == 1 and codes[part.rows[0]] < UNNAMED else " "
        looks[part] = thumb(face.draw(alone, face.frame, SIDE)[0])
    inks: dict[str, list[np.ndarray]] = {}
    for _ in range(2):
        seen = {char: [thumb(ink) for ink in pair] for char, pair in inks.items()}
        for char, pair in seen.items():
            for part, own in zip(parts[char], pair):
                looks[part] = looks[part] + own
        for char, pictures in strokes.items():
            others = [looks[part] - own for part, own in zip(parts[char], seen.get(char, (0, 0)))]
            second = deal(pictures, parts[char], [look / max(np.linalg.norm(look), 1) for look in others])
            inks[char] = [pictures[~second].max(0), pictures[second].max(0)]
    return inks


def come_apart(inks: list[np.ndarray], structure: Structure) -> bool:
    """Parts that stand side by side touch by chance. Others, such as those of 古, are built to."""
    return np.minimum(*inks).sum() / 255 < (12 if structure is Structure.LEFT_RIGHT else 2)


def main(folder: str) -> None:
    face = content_face()
    parts = {char: pair for char in face.chars if is_hanzi(char) and (pair := parts_of(char))}
    strokes = {char: inks for char, inks in read_strokes(Path(folder), set(parts)).items() if len(inks) > 1}
    inks = split_all(strokes, parts)

    having = defaultdict(list)
    for char in sorted(inks):
        for part in parts[char]:
            having[part].append(char)
    for char in parts.keys() - inks.keys():
        small, large = sorted(parts[char], key=lambda part: -len(having[part]))
        if alike := having[small]:
            inks[char] = inks[min(alike, key=lambda other: abs(parts[other][large.side].strokes - large.strokes))]

    chars = sorted(char for char in inks if come_apart(inks[char], parts[char][0].structure))
    names = {part: name for name, part in enumerate(dict.fromkeys(part for char in chars for part in parts[char]))}
    far = (
        [cv2.distanceTransform((ink < 100).astype(np.uint8), cv2.DIST_L2, 5) for ink in inks[char]] for char in chars
    )
    sides = np.array([cv2.resize(a - b, (GRID, GRID), interpolation=cv2.INTER_AREA) > 0 for a, b in far])
    boxes = np.array([[cv2.boundingRect((ink >= 100).astype(np.uint8)) for ink in inks[char]] for char in chars])
    boxes[..., 2:] += boxes[..., :2]
    np.savez_compressed(
        TABLE_PATH,
        code_steps=np.diff([*map(ord, chars)], prepend=0).astype(np.int32),
        names=np.array([[names[part] for part in parts[char]] for char in chars], np.uint16),
        boxes=(boxes * (128 // SIDE)).astype(np.uint8),
        sides=np.packbits(sides, -1),
    )
    print(f"{len(chars):,} characters, {len(strokes):,} from their own strokes, {TABLE_PATH.stat().st_size:,} bytes")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
