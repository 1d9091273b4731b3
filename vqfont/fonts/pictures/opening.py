"""Opening a picture of any format and size, and tracing the ink that was found in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from vqfont.errors import InputError, Message, quietly, zh
from vqfont.fonts.outline import SIZE, Frame, Outline
from vqfont.fonts.trace.curves import MIN_AREA, trace

MAX_PIXELS = 120_000_000
type Picture = Image.Image | np.ndarray | str | PathLike

_TRACED_SPAN = (100, 200)  # a glyph is traced at its own size, within these bounds in pixels

with suppress(ModuleNotFoundError):  # it has no build for Python 3.15
    import pi_heif

    pi_heif.register_heif_opener()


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


def page_name(path: str | PathLike, number: int) -> Message:
    return Message(f"page {number} of {path}", f"{path}（第 {number} 页）")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with quietly():  # Pillow warns of sizes and EXIF faults that are dealt with here
            yield
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"Can't read {name}.", f"无法读取 {zh(name)}。", command=f"{error.strerror}. Check the path."
        ) from None
    except Exception:  # each of Pillow's decoders reports a broken file in its own way
        raise InputError(
            f"{name} is damaged, empty or not a picture. Save it again as PNG or JPEG.",
            f"{zh(name)} 已损坏、为空或不是图片。请重新保存为 PNG 或 JPEG。",
        ) from None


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
        raise InputError(
            f"{name} shows only specks, and no strokes. Redraw it or remove it.",
            f"{zh(name)} 只有斑点，没有笔画。请重写或移除。",
        )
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
        raise InputError(
            f"{name} is PostScript. Save it as PNG or JPEG.", f"{zh(name)} 是 PostScript 文件。请另存为 PNG 或 JPEG。"
        )
    picture = ImageOps.exif_transpose(picture)
    if picture.mode[0] in "IF":  # converting would clip these at 255
        return _from_array(np.asarray(picture, np.float32))
    if not picture.has_transparency_data:
        return picture.convert("L" if picture.mode in ("1", "L") else "RGB")

    picture = picture.convert("RGBA")
    sample = np.asarray(picture.resize((256, 256), Image.Resampling.NEAREST))
    solid = sample[..., 3] > sample[..., 3].max() // 2
    if solid.all() or not solid.any():
        return picture.convert("RGB") if solid.any() else picture.getchannel("A")
    # Where white was made transparent, the edges of strokes keep its colour. Only the inside tells ink from paper.
    margin = 2 * (1 + 256 // min(picture.size)) + 1
    inside = cv2.erode(solid.view(np.uint8), np.ones((margin, margin), np.uint8)).view(bool)
    colours = sample[inside if inside.any() else solid, :3]
    behind = np.median(colours, axis=0)
    if (np.abs(colours - behind).max(1) > 100).mean() < 0.02:  # all one colour, so that is not paper with ink on it
        behind = np.full(3, 255 if behind.mean() < 170 else 0)
    return Image.alpha_composite(Image.new("RGBA", picture.size, (*behind.astype(int), 255)), picture).convert("RGB")


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down.",
        f"{zh(name)} 超过 {MAX_PIXELS / 10**8:g} 亿像素的上限。请缩小图片。",
    )
