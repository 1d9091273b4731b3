"""Scans, PDFs and photos of filled-in sheets, read into one clean picture per written character.

The corner markers give the perspective, the pins between the cells give the bend of the paper, and the QR code gives
the characters. Ink is then measured against the paper around it, which takes out shadows and dim light.
"""

import threading
from collections.abc import Generator
from contextlib import closing
from os import PathLike

import cv2
import numpy as np
import pypdfium2
import zxingcpp
from numpy.polynomial.polynomial import polyvander2d
from PIL import Image

from vqfont.errors import InputError, zh
from vqfont.fonts.pictures.opening import page_name
from vqfont.fonts.pictures.paper import paper_behind
from vqfont.fonts.sheets import geometry

MAX_PAGES = 100
SCALE = 12  # pixels per millimetre at which cells are read
TILE = round(geometry.WINDOW * SCALE)

_MIN_SCALE = 2.5  # pixels per millimetre below which a pen stroke is thinner than a pixel
_PIN_SCALE, _PIN_REACH = 5, 7.0  # pins are sought at this many pixels per millimetre, this many millimetres around
_PDF_SIDE = 3500  # 300 dpi for A4
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe


def read_page(picture: Image.Image, name: str) -> dict[str, np.ndarray] | None:
    """The written cells of one page, or None if `picture` shows no sheet.

    Each is uint8 (TILE, TILE) with ink = 255, and shows the whole cell. `name` stands for the picture in messages.
    """
    grey = np.asarray(picture.convert("L"))
    homography = _find_markers(grey, name)
    if homography is None:
        return None
    page = _Page(grey, homography)
    if page.scale < _MIN_SCALE:
        raise InputError(
            f"The sheet in {name} is too small to read. Use a picture at least 1,200 pixels high.",
            f"{zh(name)} 中的字稿太小，无法识别。请使用高度至少 1200 像素的图片。",
        )
    chars = _read_code(page, name)
    page.follow_pins(name)
    cells = [_darkness(page.view(centre, geometry.WINDOW, SCALE), SCALE) for centre in geometry.CENTRES[: len(chars)]]
    floor = max(0.14, 1.7 * float(np.median([_guide_darkness(cell) for cell in cells])))
    inks = {char: _ink(cell, floor) for char, cell in zip(chars, cells)}
    return {char: ink for char, ink in inks.items() if _is_written(char, ink)}


def read_pdf(path: str | PathLike) -> dict[str, np.ndarray]:
    """The written cells of all pages of a scanned or annotated PDF. Blank pages, as in duplex scans, are skipped."""
    inks: dict[str, np.ndarray] = {}
    with _PDFIUM_LOCK, closing(_render(path)) as pages:
        for number, picture in enumerate(pages, 1):
            name = page_name(path, number)
            if (found := read_page(picture, name)) is not None:
                inks |= found
            elif (np.asarray(picture) < 128).mean() > 0.01:
                raise InputError(
                    f"There is no vqfont sheet on {name}. Scan whole pages of one.",
                    f"{zh(name)} 上没有 vqfont 字稿。请扫描完整的字稿页。",
                    command="`vqfont sheet` prints them.",
                )
    return inks


def _render(path: str | PathLike) -> Generator[Image.Image, None, None]:
    try:
        with closing(pypdfium2.PdfDocument(path)) as document:
            if len(document) > MAX_PAGES:
                raise InputError(
                    f"{path} has {len(document)} pages, and the limit is {MAX_PAGES}. Split it.",
                    f"{path} 有 {len(document)} 页，而上限是 {MAX_PAGES} 页。请拆分文件。",
                )
            for page in document:
                yield page.render(_PDF_SIDE / max(page.get_size()), grayscale=True).to_pil().copy()
    except (pypdfium2.PdfiumError, OSError):
        raise InputError(
            f"{path} is damaged, locked or not a PDF. Save it again, without a password.",
            f"{path} 已损坏、已加密或不是 PDF。请去掉密码后重新保存。",
        ) from None


class _Page:
    """A picture of a page, looked at in the sheet's own millimetres."""

    def __init__(self, grey: np.ndarray, homography: np.ndarray) -> None:
        corners = cv2.perspectiveTransform(geometry.UNIT_SQUARE[None] * (geometry.WIDTH, geometry.HEIGHT), homography)
        self.scale = float(np.sqrt(cv2.contourArea(corners.astype(np.float32)) / (geometry.WIDTH * geometry.HEIGHT)))
        if self.scale > 1.25 * SCALE:  # sampling would skip pixels
            grey, to_small = _shrink(grey, SCALE / self.scale)
            homography = to_small @ homography
        self._grey, self._homography = grey, homography
        self._bend = np.zeros((16, 2))

    def view(self, centre: np.ndarray, side: float, scale: float) -> np.ndarray:
        """The upright square of `side` mm around `centre`, at `scale` pixels per millimetre."""
        size = round(side * scale)
        corners = centre + (geometry.UNIT_SQUARE - 0.5) * side
        found = cv2.perspectiveTransform((corners + _cubic(corners) @ self._bend)[None], self._homography)
        matrix = cv2.getPerspectiveTransform(
            found[0].astype(np.float32), (geometry.UNIT_SQUARE * size - 0.5).astype(np.float32)
        )
        return cv2.warpPerspective(
            self._grey, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )

    def follow_pins(self, name: str) -> None:
        """Fit the paper's bend to where the pins are found. Pins that are hidden or mistaken are outvoted."""
        pin, side = round(geometry.PIN * _PIN_SCALE), round(2.5 * geometry.PIN * _PIN_SCALE)
        template = np.pad(np.ones((pin, pin), np.float32), (side - pin) // 2)
        offsets = []
        for centre in geometry.PINS:
            around = _darkness(self.view(centre, 2 * _PIN_REACH + side / _PIN_SCALE, _PIN_SCALE), _PIN_SCALE)
            best = cv2.minMaxLoc(cv2.matchTemplate(around, template, cv2.TM_SQDIFF))[2]
            offsets.append(np.array(best) / _PIN_SCALE - _PIN_REACH)
        terms, found = _cubic(geometry.PINS), np.array(offsets)
        weights = np.ones((len(found), 1))
        for _ in range(20):
            self._bend = np.linalg.lstsq(terms * weights, found * weights)[0]
            errors = np.linalg.norm(terms @ self._bend - found, axis=1, keepdims=True)
            weights = 1 / np.hypot(errors, 0.3)
        if (errors < 1).mean() < 0.75:
            raise InputError(
                f"The sheet in {name} is creased or partly hidden. Lay it flat and photograph it again.",
                f"{zh(name)} 中的字稿有折痕或被遮挡。请铺平后重新拍摄。",
            )


def _cubic(points: np.ndarray) -> np.ndarray:
    x, y = (2 * points / (geometry.WIDTH, geometry.HEIGHT) - 1).T
    return polyvander2d(x, y, (3, 3))


def _shrink(grey: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """The smaller picture, and the matrix that takes pixel positions to it."""
    small = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    shift = (factor - 1) / 2
    return small, np.array([(factor, 0, shift), (0, factor, shift), (0, 0, 1)])


def _find_markers(grey: np.ndarray, name: str) -> np.ndarray | None:
    """The homography from sheet millimetres to pixels. Three of the four markers are enough."""
    if min(grey.shape) < 200 or max(grey.shape) > 20 * min(grey.shape):
        return None
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeMax = 13, 53
    settings.adaptiveThreshWinSizeStep = 20
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    detector = cv2.aruco.ArucoDetector(geometry.MARKERS, settings)
    markers: dict[int, np.ndarray] = {}
    for side in (1600, 2600):
        small, to_small = _shrink(grey, min(1.0, side / max(grey.shape)))
        quads, ids, _ = detector.detectMarkers((255 - 255 * _darkness(small, max(small.shape) / 100)).astype(np.uint8))
        ours = [(int(n), quad) for n, quad in zip(() if ids is None else ids.ravel(), quads) if n < 4]
        if len(ours) > 1 + len(dict(ours)):
            raise InputError(
                f"{name} shows more than one sheet. Photograph each page on its own.",
                f"{zh(name)} 中有不止一页字稿。请逐页拍摄。",
            )
        markers |= {n: cv2.perspectiveTransform(quad.reshape(1, 4, 2), np.linalg.inv(to_small))[0] for n, quad in ours}
        if len(markers) == 4 or side >= max(grey.shape):
            break
    if len(markers) < 2:
        return None
    if len(markers) == 2:
        raise InputError(
            f"Only part of the sheet shows in {name}. Photograph it with all four corner squares.",
            f"{zh(name)} 只拍到了字稿的一部分。请把四角的方块都拍进去。",
        )
    printed = geometry.MARKER_ORIGINS[list(markers), None] + geometry.UNIT_SQUARE * geometry.MARKER
    return cv2.findHomography(printed.reshape(-1, 2), np.concatenate(list(markers.values())))[0]


def _read_code(page: _Page, name: str) -> str:
    scale = 8
    code = _darkness(page.view(geometry.CODE_ORIGIN + geometry.CODE / 2, geometry.CODE + 12, scale), scale)
    for smoothing, sharpening in ((0.1, 0), (0.15, 1.5), (0.25, 0), (0.1, 3), (0.2, 4)):
        smooth = _blur(code, smoothing * scale)
        sharp = smooth + sharpening * (smooth - _blur(smooth, 0.6 * scale))
        picture = (255 - 255 * sharp.clip(0, 1)).astype(np.uint8)
        if found := zxingcpp.read_barcode(picture, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)):
            return geometry.decode_page(found.bytes, name)
    raise InputError(
        f"The QR code of the sheet in {name} is blurred or covered. Photograph the page again, in focus.",
        f"{zh(name)} 中字稿的二维码模糊或被遮挡。请对好焦后重新拍摄。",
    )


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def _darkness(grey: np.ndarray, scale: float) -> np.ndarray:
    """The share of light that each pixel takes from the paper around it, for marks up to 5 * scale pixels wide."""
    light = grey.astype(np.float32)
    paper = paper_behind(_blur(light, min(0.12 * scale, 1.5)), round(5 * scale))
    darkness = 1 - light / np.maximum(paper, 1)
    return darkness - np.percentile(darkness[::4, ::4], 30)  # a closing rides on the peaks of the noise


_DISTANCES = np.abs(np.indices((TILE, TILE)) - (TILE - 1) / 2).max(0) / SCALE  # from the centre, square-wise, in mm
_ON_BOX = np.abs(_DISTANCES - geometry.BOX / 2) < 0.4
_IN_BOX = np.less(_DISTANCES, geometry.BOX / 2 - 0.6)
_SPREAD = 0.22 * SCALE  # a blur that fades the guides' dots and leaves a pen's stroke


def _guide_darkness(cell: np.ndarray) -> float:
    return float(np.percentile(_blur(cell, _SPREAD)[_ON_BOX], 90))


def _ink(cell: np.ndarray, floor: float) -> np.ndarray:
    """Keep what the pen left: marks that reach into the box and, once blurred, are darker than guides and grain."""
    spread = _blur(cell, _SPREAD)
    low, middle = np.percentile(spread, (10, 40))  # paper, even in a dense cell, and one deviation of its grain apart
    grain = float(middle - low)
    floor = max(floor, middle + 6 * grain)
    written = (spread > floor) & _IN_BOX
    if not written.any():
        return np.zeros(cell.shape, np.uint8)
    cell = _blur(cell, min(0.06 + 2 * grain, 0.16) * SCALE)
    edge = 0.5 * float(np.percentile(cell[written], 85))
    # Guide dots that touch a stroke stand out from it, but hardly show in the blurred picture.
    strength = np.minimum(cell / edge, spread / max(0.7 * floor, 0.55 * edge))
    solid = (strength > 1).astype(np.uint8)
    count, marks, stats, _ = cv2.connectedComponentsWithStats(solid)
    pen = 4 * cv2.distanceTransform(solid, cv2.DIST_L2, 3).sum() / max(solid.sum(), 1) - 2  # stroke width in pixels
    kept = np.bincount(marks[written], minlength=count) >= 0.04 * SCALE**2
    kept &= stats[:, cv2.CC_STAT_AREA] >= min(0.4 * pen**2, 0.25 * SCALE**2)  # dust is smaller than the pen's tip
    kept[0] = False
    near = cv2.dilate(kept[marks].astype(np.uint8), np.ones((3, 3), np.uint8))
    return (255 * near * (2 * strength - 1.5).clip(0, 1)).round().astype(np.uint8)


def _is_written(char: str, ink: np.ndarray) -> bool:
    """A dot may be a full stop, but in the cell of a letter or a hanzi it is dirt or a false start."""
    return max(cv2.boundingRect(ink)[2:]) > (2.5 * SCALE if char.isalnum() else 0)
