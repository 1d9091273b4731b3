"""Measure the stroke check on glyphs damaged on purpose: python recipes/measure_check.py FONTS [ROLE [MODEL]]

FONTS is the folder of fetch_fonts.py, and ROLE is validation or test. For each face the model paints unseen
characters from the reference ones, and each glyph is then damaged once in each way.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from fetch_fonts import fetch_faces
from scipy import ndimage
from skimage.morphology import skeletonize
from torch import Tensor

from vqfont import VQFontPipeline
from vqfont.fonts import Face, load_references
from vqfont.pipelines import Painting
from vqfont.pipelines.check import FAULTS, StrokeCheck
from vqfont.pipelines.painter import Painter
from vqfont.training.data.splits import REFERENCE, UNSEEN

GLYPHS = 100
SHORTEST, ERASED, ADDED = 14, {"lost": 40, "broken": 6}, 24  # lengths along a stroke, in pixels


def erase(ink: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray | None:
    """Remove up to `length` pixels from the middle of a stretch of stroke that lies between junctions."""
    line, around = skeletonize(ink > 0.5), np.ones((3, 3), int)
    labels, count = ndimage.label(line & (ndimage.convolve(line.astype(int), around) <= 3), around)
    stretches = [points for label in range(1, count + 1) if len(points := np.argwhere(labels == label)) >= SHORTEST]
    if not stretches:
        return None
    points = stretches[rng.integers(len(stretches))]
    middle = points[np.linalg.norm(points - points.mean(0), axis=1).argmin()]
    gone = np.zeros_like(line)
    gone[*points[np.linalg.norm(points - middle, axis=1) <= length / 2].T] = True
    return ink * ~gone[*ndimage.distance_transform_edt(~line, return_distances=False, return_indices=True)]


def add(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Draw a straight stroke of the glyph's own weight, mostly on blank paper, in the middle of the picture."""
    inked = ink > 0.5
    width = max(2, round(2 * np.median(ndimage.distance_transform_edt(inked)[skeletonize(inked)]) - 1))
    clear = ~ndimage.binary_dilation(inked)
    for _ in range(200):
        centre, angle = rng.uniform(24, 104, 2), rng.integers(4) * np.pi / 4
        half = ADDED / 2 * np.array([np.cos(angle), np.sin(angle)])
        start, end = np.rint([centre - half, centre + half]).astype(int).tolist()
        stroke = cv2.line(np.zeros(ink.shape, np.uint8), start, end, 1, width) > 0
        if clear[stroke].mean() > 0.7:
            return np.maximum(ink, stroke)
    return None


def damage(pictures: Tensor, fault: str) -> tuple[Tensor, list[int]]:
    """The damaged pictures, and which of the given ones they are. A few glyphs offer no place for the damage."""
    rng = np.random.default_rng(0)
    made = [add(ink, rng) if fault == "extra" else erase(ink, ERASED[fault], rng) for ink in pictures[:, 0].numpy()]
    kept = [index for index, ink in enumerate(made) if ink is not None]
    return torch.from_numpy(np.stack([made[index] for index in kept]))[:, None], kept


def first_tries(pipe: VQFontPipeline, face: Face) -> tuple[StrokeCheck, Tensor, Tensor]:
    """The pipeline's check for this face, and its pictures and guides before any is made again."""
    references = load_references(face).without(set(face.chars) - set(REFERENCE))
    painter = Painter(pipe.generator, references, UNSEEN[:GLYPHS], dtype=pipe.dtype)
    check, painter.check = painter.check, replace(painter.check, threshold=math.inf)
    made: list[Painting] = []
    with pipe.generator.register_forward_hook(lambda _module, _inputs, painting: made.append(painting)):
        list(painter.batches())
    return check, torch.cat([p.ink for p in made]).cpu(), torch.cat([p.guide for p in made]).cpu()


def main(fonts: str, role: str = "validation", model: str = "base") -> None:
    pipe, scores = VQFontPipeline.from_pretrained(model), {}
    for name, face in fetch_faces(Path(fonts), role).items():
        check, pictures, guides = first_tries(pipe, face)
        scores[name] = [check(pictures, guides)]
        scores[name] += [check(inks, guides[kept]) for inks, kept in (damage(pictures, fault) for fault in FAULTS)]
    together = [torch.cat(column) for column in zip(*scores.values())]
    rows = [(name, StrokeCheck.threshold, columns) for name, columns in scores.items()]
    rows += [("All", StrokeCheck.threshold + change, together) for change in (0, -0.5, 0.5, 1.5)]
    print("| Face | Threshold | Undamaged | Lost | Broken | Extra |\n|---|---|---|---|---|---|")
    for name, threshold, columns in rows:
        print(f"| {name} | {threshold} |", *(f"{(column > threshold).float().mean():.1%} |" for column in columns))


if __name__ == "__main__":
    main(*sys.argv[1:])
