"""The glyph pack: many faces' glyphs as compressed polygons, small enough to carry to another machine.

It is a zip file with `index.json` and, for each face, an LZMA stream of 16-bit numbers: contours per glyph,
points per contour, then each point's step from the one before. The first face is the content font.
A face of another region may name a later one, which has its forms, as its own `content`.
"""

import json
import lzma
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from os import cpu_count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from vqfont.errors import InputError
from vqfont.fonts.files import atomic
from vqfont.training.data.pictures import Drawable

FORMAT_VERSION = 1
RESOLUTION = 768  # polygon coordinates to a picture's side
TOLERANCE = 1.3  # in those coordinates: a fifth of a pixel at 128 px


@dataclass(frozen=True)
class PackedFace:
    family: str
    style: str
    chars: str
    first_contours: np.ndarray  # of each glyph, and one past the last
    first_points: np.ndarray  # of each contour, likewise
    points: np.ndarray  # (n, 2)
    content: int = 0

    def polygons(self, glyph: int) -> list[np.ndarray]:
        ends = self.first_points[self.first_contours[glyph] : self.first_contours[glyph + 1] + 1]
        return [self.points[start:end] for start, end in pairwise(ends)]


def write_pack(path: Path, faces: Sequence[tuple[Drawable, str]], contents: Sequence[int] = ()) -> None:
    """Pack each face's given characters, leaving out those that come out blank. `contents` has a number for each."""
    index = []
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive, ThreadPoolExecutor(cpu_count()) as pool:
        packed = pool.map(lambda job: _pack_face(*job), faces)
        for number, (entry, data) in enumerate(tqdm(packed, "Drawing glyphs", len(faces), unit="face", disable=None)):
            index.append(entry | ({"content": contents[number]} if contents else {}))
            archive.writestr(zipfile.ZipInfo(f"{number}.xz"), data)
        listing = json.dumps({"format_version": FORMAT_VERSION, "faces": index}, ensure_ascii=False)
        archive.writestr(zipfile.ZipInfo("index.json"), listing, zipfile.ZIP_DEFLATED)


def read_pack(path: Path) -> list[PackedFace]:
    try:
        with zipfile.ZipFile(path) as archive, ThreadPoolExecutor(cpu_count()) as pool:
            index = json.loads(archive.read("index.json"))
            if index["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was packed by a newer vqfont. Upgrade vqfont, or pack the fonts again.")
            streams = [archive.read(f"{number}.xz") for number in range(len(index["faces"]))]
            return list(pool.map(_unpack_face, index["faces"], streams))
    except (OSError, KeyError, ValueError, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a glyph pack. Give a folder of fonts, or a file from `vqfont pack`."
        ) from error


def draw_polygons(polygons: Sequence[np.ndarray], size: int) -> np.ndarray:
    """Draw one glyph's polygons as uint8 (size, size)."""
    canvas = cv2.fillPoly(np.zeros((RESOLUTION, RESOLUTION), np.uint8), polygons, (255,))
    while len(canvas) // 2 >= size and len(canvas) % (2 * size) == 0:  # halving has a fast path
        canvas = cv2.resize(canvas, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)


def _unpack_face(entry: dict[str, Any], data: bytes) -> PackedFace:
    planes = np.frombuffer(lzma.decompress(data), np.uint8).reshape(2, -1)
    counts, numbers = np.split(planes[0] | planes[1].astype(np.int32) << 8, [len(entry["chars"])])
    lengths, steps = np.split(numbers, [counts.sum()])
    points = ((steps >> 1) ^ -(steps & 1)).reshape(-1, 2).cumsum(0, dtype=np.int32)
    starts = [np.concatenate([[0], sizes.cumsum()]) for sizes in (counts, lengths)]
    return PackedFace(
        entry["family"], entry["style"], entry["chars"], starts[0], starts[1], points, entry.get("content", 0)
    )


def _pack_face(face: Drawable, chars: str) -> tuple[dict[str, Any], bytes]:
    glyphs = {}
    for char in chars:
        _, ink = cv2.threshold(face.draw(char, face.frame, RESOLUTION)[0], 127, 1, cv2.THRESH_BINARY)
        outlines, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        polygons = [cv2.approxPolyDP(outline, TOLERANCE, True)[:, 0] for outline in outlines]
        if polygons := [polygon for polygon in polygons if cv2.contourArea(polygon) > 16]:
            glyphs[char] = polygons
    contours = [polygon for polygons in glyphs.values() for polygon in polygons]
    steps = np.diff(np.concatenate([np.zeros((1, 2), np.int32), *contours]), axis=0).ravel()
    counts = [len(polygons) for polygons in glyphs.values()] + [len(contour) for contour in contours]
    numbers = np.concatenate([counts, (steps << 1) ^ (steps >> 31)]).astype("<u2")
    data = lzma.compress(numbers.view(np.uint8).reshape(-1, 2).T.tobytes())
    return {"family": face.family, "style": face.style_name, "chars": "".join(glyphs)}, data
