"""One glyph from one picture, in any format, size, colour and light."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from vqfont.errors import InputError
from vqfont.fonts.outline import SIZE, Frame, Outline, rasterize
from vqfont.fonts.trace import MIN_AREA, trace

MAX_PIXELS = 120_000_000
Picture = Image.Image | np.ndarray | str | PathLike

_WORKING_SIDE = 1024
_TRACED_SPAN = (100, 200)  # a glyph is traced at its own size, within these bounds in pixels
_MIN_CONTRAST = 0.1


def open_picture(picture: Picture, name: str, page: int = 0) -> Image.Image:
    """`picture` upright and opaque, as 8-bit grey or RGB. `name` stands for it in messages."""
    with _reading(name):
        if isinstance(picture, Image.Image):
            return _plain(picture, name)
        if isinstance(picture, np.ndarray):
            return _plain(_from_array(picture), name)
        with Image.open(Path(picture)) as opened:
            if page:
                opened.seek(page)
            return _plain(opened, name)


def count_pages(path: Path) -> int:
    """How many pages a TIFF has. The further frames of other formats are previews, layers or animation."""
    with _reading(str(path)), Image.open(path) as opened:
        return getattr(opened, "n_frames", 1) if opened.format == "TIFF" else 1


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of sizes and EXIF faults that are dealt with here
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Can't read {name}: {error.strerror}. Check the path.") from None
    except Exception:  # each of Pillow's decoders reports a broken file in its own way
        raise InputError(f"{name} is damaged, empty or not a picture. Save it again as PNG or JPEG.") from None


def find_ink(picture: Image.Image, name: str, expected: Outline | None = None) -> np.ndarray:
    """The glyph in a picture from `open_picture`, as uint8 with ink = 255.

    `expected`, the same character in any face, tells ink from paper where the crop leaves no margin to go by.
    """
    if max(picture.size) > _WORKING_SIDE:
        picture = picture.reduce(-(-max(picture.size) // _WORKING_SIDE))
    grey = _best_grey(picture)
    flat = expected and np.ptp(expected.points[:, 1]) < 0.25 and picture.width > 4 * picture.height > 16
    if flat and np.ptp(grey[2:-2, 2:-2]) < _MIN_CONTRAST:
        return np.full(grey.shape, 255, np.uint8)  # 一, cropped so tightly that no paper is left
    ink = _darkness(grey if _is_dark_on_light(grey, expected) else 1 - grey)
    if not ink.any():
        raise InputError(f"{name} is blank, or too faint to read. Redraw it or remove it.")
    return ink


def trace_ink(ink: np.ndarray, name: str) -> Outline:
    """The outline of uint8 (h, w) ink, in units of the picture's longer side, with the picture's centre at 0."""
    left, top, width, height = cv2.boundingRect((ink > 127).view(np.uint8))
    span = max(width, height, 1)
    zoom = float(np.clip(span, *_TRACED_SPAN)) / span
    side = span + 6
    square = Image.fromarray(ink).crop((left - 3, top - 3, left - 3 + side, top - 3 + side))
    if zoom > 0.5 and np.isin(np.asarray(square), (0, 255)).all():  # without antialiasing, the steps would be traced
        square = Image.fromarray(cv2.GaussianBlur(np.asarray(square), (0, 0), 0.6))
    size = round(side * zoom)
    tile = np.asarray(square.resize((size, size), Image.Resampling.BOX if zoom < 0.5 else Image.Resampling.BICUBIC))
    unit = max(ink.shape)
    x, y = left - 3 + side / 2 - ink.shape[1] / 2, top - 3 + side / 2 - ink.shape[0] / 2
    frame = Frame(SIZE * unit / side, x / unit, -y / unit)
    (outline,) = trace(tile[None], frame, min_area=MIN_AREA / 2 * (span * zoom / 100) ** 2)
    if not outline:
        raise InputError(f"{name} shows only specks, and no strokes. Redraw it or remove it.")
    return outline


def _from_array(pixels: np.ndarray) -> Image.Image:
    pixels = pixels.squeeze()
    if pixels.dtype != np.uint8:
        pixels = (pixels * (255 / max(float(pixels.max()), 1e-6))).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels)


def _plain(picture: Image.Image, name: str) -> Image.Image:
    if picture.width * picture.height > MAX_PIXELS:
        raise _too_large(name)
    if picture.format == "EPS":  # Pillow would hand it to Ghostscript
        raise InputError(f"{name} is PostScript. Save it as PNG or JPEG.")
    picture = ImageOps.exif_transpose(picture)
    if picture.mode[0] in "IF":  # converting would clip these at 255
        return _from_array(np.asarray(picture, np.float32))
    if not picture.has_transparency_data:
        return picture.convert("L" if picture.mode in ("1", "L") else "RGB")

    picture = picture.convert("RGBA")
    sample = np.asarray(picture.resize((256, 256), Image.Resampling.NEAREST))
    opaque = sample[sample[..., 3] > sample[..., 3].max() // 2, :3]
    if len(opaque) in (0, 256 * 256):
        return picture.convert("RGB") if len(opaque) else picture.getchannel("A")
    paper = np.median(opaque, axis=0)
    if (np.abs(opaque - paper).max(1) > 100).mean() < 0.02:  # all one colour: the transparency is the drawing
        return ImageOps.invert(picture.getchannel("A"))
    return Image.alpha_composite(Image.new("RGBA", picture.size, (*paper.astype(int), 255)), picture).convert("RGB")


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down.")


def _best_grey(picture: Image.Image) -> np.ndarray:
    """Brightness from 0 to 1, or the one colour channel that shows far more, as for yellow ink or black on red."""
    greys = [picture.convert("L"), *(picture.split() if picture.mode == "RGB" else ())]
    spreads = [np.asarray(grey)[::2, ::2].std() for grey in greys]
    spreads[0] *= 1.5
    return np.asarray(greys[int(np.argmax(spreads))], np.float32) / 255


def _is_dark_on_light(grey: np.ndarray, expected: Outline | None) -> bool:
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)
    shades = (small - small.min()) / max(float(np.ptp(small)), 1e-3)
    border = np.array([shades[0], shades[-1], shades[:, 0], shades[:, -1]])
    # The border is paper, though less surely so where strokes reach it. Dark ink is the more usual.
    evidence = 0.1 + (2 * np.median(border) - 1) * (0.9 - 0.6 * np.ptp(border))
    if expected:
        model = _gist(rasterize([expected], Frame(64, expected.advance / 2, 0.38))[0])
        evidence += (model * (_gist(_darkness(small)) - _gist(_darkness(1 - small)))).sum()
    return bool(evidence > 0)


def _gist(ink: np.ndarray) -> np.ndarray:
    """The rough shape inside the ink's box, scaled so that products of two are correlations."""
    left, top, width, height = cv2.boundingRect((ink > 63).view(np.uint8))
    if not width:
        return np.zeros((12, 12))
    gist = cv2.resize(ink[top : top + height, left : left + width], (12, 12), interpolation=cv2.INTER_AREA)
    centred = gist - gist.mean()
    return centred / (np.linalg.norm(centred) + 255)


def _darkness(grey: np.ndarray) -> np.ndarray:
    """Dark marks measured against the paper around them, as uint8 from paper = 0 to the ink's own shade = 255."""
    # Closing wipes out whatever is narrower than its window, and leaves the light on the paper, shadows and all.
    side = max(grey.shape)
    smooth = cv2.blur(grey, (side // 200 + 1,) * 2)
    reach = side // 5 + 1
    padded = np.pad(smooth, reach, "edge")
    window = np.ones((2 * reach + 1,) * 2, np.uint8)
    paper = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, window)[reach:-reach, reach:-reach]
    # Where paper seems as dark as ink, and borders sharply on light, it is a blot or a stroke along the edge.
    darkest, brightest = float(smooth.min()), float(smooth.max())
    steepest = float(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((side // 32 + 3,) * 2, np.uint8)).max())
    if steepest > 0.5 * (brightest - darkest):
        paper[paper < 0.75 * darkest + 0.25 * brightest] = brightest
    dark = (255 * (1 - grey / np.maximum(paper, 0.02))).clip(0, 255).astype(np.uint8)

    inked = dark > cv2.threshold(dark, 0, 255, cv2.THRESH_OTSU)[0]
    if not inked.any() or inked.all():
        return np.zeros_like(dark)
    clear, full = float(np.median(dark[~inked])), float(np.percentile(dark[inked], 75))
    if full - clear < max(255 * _MIN_CONTRAST, 4.5 * float(dark[~inked].std())):
        return np.zeros_like(dark)
    return np.rint((dark - clear) * (255 / (full - clear))).clip(0, 255).astype(np.uint8)
