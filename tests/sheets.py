"""Sheets filled in from a font, and the things that printers, scanners and phones do to them."""

import io

import cv2
import numpy as np
import pypdfium2
from PIL import Image

from vqfont.fonts import Frame
from vqfont.fonts.sheets import geometry
from vqfont.fonts.sheets.reading import SCALE, TILE


def print_page(pdf, number=0):
    """A page as float32 (height, width, 3) with paper = 1, at SCALE pixels per millimetre."""
    page = pypdfium2.PdfDocument(pdf)[number]
    return np.asarray(page.render(SCALE * 25.4 / 72).to_pil().convert("RGB"), np.float32) / 255


def fill(page, chars, face, *, pen=(0.1, 0.1, 0.25), em=geometry.EM, jitter=0.0, skip=""):
    """Write `chars` into their cells. Returns the page and the ink of each character, as it should be read."""
    rng, page, inks = np.random.default_rng(0), page.copy(), {}
    margin = (np.array(page.shape[1::-1]) / SCALE - (geometry.WIDTH, geometry.HEIGHT)) / 2
    for char, centre in zip(chars, geometry.CENTRES):
        if char in skip or not face.has(char):
            continue
        x, y = face.advance(char) / 2, geometry.BASELINE / em if geometry.has_baseline(char) else face.frame.y
        dx, dy = rng.uniform(-jitter, jitter, 2) / em * char.isalpha() * (not char.isascii())
        inks[char] = face.draw(char, Frame(128 * em / geometry.WINDOW, x + dx, y + dy), TILE)[0]
        left, top = ((margin + centre) * SCALE - TILE / 2).round().astype(int)
        page[top : top + TILE, left : left + TILE] *= 1 - inks[char][..., None] / 255 * (1 - np.array(pen))
    return page, inks


def scan(page):
    return Image.fromarray((255 * page).astype(np.uint8))


def photograph(page, seed=0, *, height=2000, turn=0, light=0.6, blur=0.8, noise=4, bend=2.0):
    """The page curled by `bend` mm on a desk, seen askew in warm, uneven light under a hard shadow, as a JPEG."""
    rng, width = np.random.default_rng(seed), height * 3 // 4
    page = cv2.resize(page, None, fx=height / len(page), fy=height / len(page), interpolation=cv2.INTER_AREA)
    rows, columns = page.shape[:2]
    y, x = np.indices((rows, columns), np.float32)
    curl = np.float32(bend * rows / 297) * np.sin(np.pi * y / rows) * np.cos(2 * x / columns)
    page = cv2.remap(page, x + curl, y + curl * x / columns, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    corners = ((geometry.UNIT_SQUARE - 0.5) * 0.86 + rng.uniform(-0.06, 0.06, (4, 2)) + 0.5) * (width, height)
    matrix = cv2.getPerspectiveTransform(np.float32(geometry.UNIT_SQUARE * (columns, rows)), np.float32(corners))
    seen = cv2.warpPerspective(page, matrix, (width, height), borderValue=(0.45, 0.3, 0.2))
    y, x = np.indices((height, width), np.float32) / height
    shadow = ((x + rng.uniform(-1, 1) * (y - 0.5) - rng.uniform(0.3, 0.5)) * 150).clip(0, 1)
    lit = light * (1 - 0.35 * y) * (1 - 0.45 * shadow)
    seen = cv2.GaussianBlur((0.08 + 0.92 * seen) * lit[..., None] * np.float32([255, 240, 205]), (0, 0), blur)
    seen += noise * rng.standard_normal((height, width, 1), np.float32)
    picture = Image.fromarray(seen.clip(0, 255).astype(np.uint8))
    picture = picture.rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=(60, 40, 30))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=70)
    return Image.open(jpeg)


def likeness(read, written):
    """The correlation of two inks, give or take a shift of half a millimetre: 1 for the same picture."""
    read, written = (cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 2) for ink in (read, written))
    return cv2.matchTemplate(np.pad(read, SCALE // 2), written, cv2.TM_CCOEFF_NORMED).max()
