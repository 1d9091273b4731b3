"""Measure the stroke check on the model's real failures, and on damage done on purpose: python recipes/measure_check.py

labelled_glyphs.npz holds first tries of the shipped model, with their guides, in twelve sets: eight faces that it never
trained on from 158 references, and four from 8. Half of each set is from the face's densest sixth. A model labelled
each glyph as sound, miswritten or unclear, from pictures beside the content glyph, before any was scored.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import ndimage
from skimage.morphology import skeletonize
from torch import Tensor

from vqfont.pipelines.check import StrokeCheck

LABELS = {"Sound": 0, "Unclear": -1, "Miswritten": 1}
DAMAGE = ("lost", "broken", "extra")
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


def scores(*, damaged: bool = True) -> dict[str, Tensor]:
    """The check's scores for the glyphs of each label, and for sound ones damaged in each way."""
    with np.load(Path(__file__).with_name("labelled_glyphs.npz")) as file:
        sets = [torch.from_numpy(file[name])[:, :, None] / 3 for name in ("made", "guides", "own", "own_guides")]
        all_labels = torch.from_numpy(file["labels"])
    found: dict[str, list[Tensor]] = {}
    for made, guides, own, own_guides, labels in zip(*sets, all_labels):
        check = StrokeCheck.calibrate(own, own_guides)
        for name, label in LABELS.items():
            found.setdefault(name, []).append(check(made[labels == label], guides[labels == label]))
        for fault in DAMAGE if damaged else ():
            pictures, kept = damage(made[labels == 0], fault)
            found.setdefault(f"Stroke {fault}", []).append(check(pictures, guides[labels == 0][kept]))
    return {name: torch.cat(parts) for name, parts in found.items()}


def main() -> None:
    found = scores()
    print("| Threshold |", *(f"{name} ({len(column)}) |" for name, column in found.items()))
    print("|---" * (len(found) + 1) + "|")
    for threshold in StrokeCheck.threshold - 1, StrokeCheck.threshold, StrokeCheck.threshold + 1:
        print(f"| {threshold:.1f} |", *(f"{(column > threshold).float().mean():.0%} |" for column in found.values()))


if __name__ == "__main__":
    main()
