"""The printable handwriting sheet, as a vector PDF."""

import hashlib
import io
import string
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import zxingcpp
from fontTools.pens.basePen import BasePen
from fontTools.ttLib import TTFont
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from vqfont.errors import InputError
from vqfont.fonts.face import CONTENT_FRAME, built_in_face
from vqfont.fonts.sheets import geometry
from vqfont.fonts.sheets.reading import MAX_PAGES

PAPERS = {"a4": A4, "letter": LETTER}
LATIN = string.ascii_uppercase + string.ascii_lowercase + string.digits + string.punctuation
PUNCTUATION = "，。、；：？！“”‘’（）《》〈〉【】「」『』…—·～￥"
MAX_CHARS = MAX_PAGES * geometry.CELLS

_INSTRUCTIONS = (
    "Write each character in the box below it, with a dark pen.",
    "Leave out any you like. Keep the code and the squares clean.",
    "Scan the page, or photograph it with all four corners.",
    "请用深色笔，在每个字下方的格子里书写，可以留空。",
    "请勿涂画二维码和黑色方块。扫描或拍照时要包含四个角。",
)
_GUIDE_GREY, _GUIDE_DOT, _GUIDE_PITCH = 0.55, 0.28, geometry.BOX / 24


def sheet_pdf(chars: str, *, latin: bool = False, paper: str = "a4") -> bytes:
    """A sheet with one cell for each of `chars`, then, with `latin`, pages for letters, digits and punctuation."""
    if paper not in PAPERS:
        raise InputError(f"There is no paper size {paper!r}. Choose {' or '.join(PAPERS)}.")
    parts = [chars, "".join(char for char in LATIN + PUNCTUATION if latin and char not in chars)]
    pages = [part[start : start + geometry.CELLS] for part in parts for start in range(0, len(part), geometry.CELLS)]
    if not 0 < len(pages) <= MAX_PAGES:
        raise InputError(f"A sheet has 1 to {MAX_PAGES} pages of {geometry.CELLS} characters, not {len(pages):,}.")
    if unknown := "".join(char for char in chars if not built_in_face().has(char)):
        raise InputError(f"The sheet can't show {unknown[:20]!r}, which the built-in font lacks. Leave these out.")
    pdf = io.BytesIO()
    printer = _Printer(pdf, PAPERS[paper])
    for number, page in enumerate(pages, 1):
        printer.page(page, f"{number} / {len(pages)}")
    printer.canvas.save()
    return pdf.getvalue() + _seal(pdf.getvalue())


def is_blank_sheet(path: Path) -> bool:
    """Whether the file is just as `sheet_pdf` made it. Scanning or annotating one breaks its seal."""
    data, length = path.read_bytes(), len(_seal(b""))
    return not data or data[-length:] == _seal(data[:-length])


def _seal(pdf: bytes) -> bytes:
    return b"%vqfont " + hashlib.sha256(pdf).hexdigest()[:16].encode() + b"\n%%EOF\n"


class _Printer:
    """Draws pages in the sheet's millimetres. Text is drawn as outlines, so no viewer needs a Chinese font."""

    def __init__(self, pdf: io.BytesIO, size: tuple[float, float]) -> None:
        self.canvas, self._size = Canvas(pdf, size, invariant=True), size
        self.canvas.setTitle("vqfont handwriting sheet")
        font = TTFont(built_in_face().path)
        self._glyphs, self._names = font.getGlyphSet(), font.getBestCmap()

    def page(self, chars: str, number: str) -> None:
        width, height = self._size
        self.canvas.transform(mm, 0, 0, -mm, (width - geometry.WIDTH * mm) / 2, (height + geometry.HEIGHT * mm) / 2)
        for n, origin in enumerate(geometry.MARKER_ORIGINS):
            self._squares(cv2.aruco.generateImageMarker(geometry.MARKERS, n, 7), origin, geometry.MARKER)
        code = zxingcpp.create_barcode(geometry.encode_page(chars), zxingcpp.BarcodeFormat.QRCode, ec_level="M")
        self._squares(np.array(code.to_image(add_quiet_zones=False)), geometry.CODE_ORIGIN, geometry.CODE)
        for pin in geometry.PINS:
            self.canvas.rect(*(pin - geometry.PIN / 2), geometry.PIN, geometry.PIN, stroke=0, fill=1)
        self._text(f"vqfont  手写字稿  {number}", 18, 7, 6)
        for line, words in enumerate(_INSTRUCTIONS):
            self._text(words, 18, 15.5 + 5 * line, 3.4)
        self._text(f"Sheet format {geometry.VERSION}", 18, geometry.HEIGHT - 2, 2.8)
        for char, (x, y) in zip(chars, geometry.CENTRES):
            self._cell(char, x, y)
        self.canvas.showPage()

    def _cell(self, char: str, x: float, y: float) -> None:
        """The box to write in and, above it, the character in a small box that shows where in the big one it goes."""
        self._guides(char, x, y, 1.0)
        shrink = geometry.LABEL / geometry.EM
        y -= geometry.LABEL_RISE - 0.8
        if not char.isalpha() or geometry.has_baseline(char):
            self._guides(char, x, y, shrink)
        advance = self._glyphs[self._names[ord(char)]].width / 1000
        self._text(char, x - advance * geometry.LABEL / 2, y + CONTENT_FRAME.y * geometry.LABEL, geometry.LABEL)

    def _guides(self, char: str, x: float, y: float, shrink: float) -> None:
        """Everything printed inside a cell is a small pale dot, which no printer or scanner turns into a stroke."""
        half = geometry.BOX / 2
        rows, columns = [(-half, 1), (half, 1)], [(-half, 1), (half, 1)]
        if geometry.has_baseline(char):
            rows += [(geometry.BASELINE, 1), (geometry.BASELINE - 0.52 * geometry.EM, 2)]
        else:
            rows, columns = [*rows, (0, 2)], [*columns, (0, 2)]
        lines = [((-half, at, half + 0.01, at), gap) for at, gap in rows]
        lines += [((at, -half, at, half + 0.01), gap) for at, gap in columns]
        self.canvas.setStrokeGray(_GUIDE_GREY)
        self.canvas.setLineWidth(_GUIDE_DOT * shrink**0.5)
        self.canvas.setLineCap(1)
        for ends, gap in lines:
            self.canvas.setDash([0.001, gap * _GUIDE_PITCH * shrink - 0.001])
            self.canvas.line(*(np.array(ends) * shrink + (x, y, x, y)))

    def _squares(self, picture: np.ndarray, origin: np.ndarray, side: float) -> None:
        """Fill the black pixels of `picture` as one path, so that no seams show between them."""
        path, unit = self.canvas.beginPath(), side / len(picture)
        for row, pixels in enumerate(picture):
            column = 0
            for value, run in groupby(pixels):
                length = len(list(run))
                if not value:
                    path.rect(origin[0] + column * unit, origin[1] + row * unit, length * unit, unit)
                column += length
        self.canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)

    def _text(self, text: str, x: float, baseline: float, em: float) -> None:
        self.canvas.saveState()
        self.canvas.transform(em / 1000, 0, 0, -em / 1000, x, baseline)
        for char in text:
            glyph, pen = self._glyphs[self._names[ord(char)]], _PathPen(self.canvas)
            glyph.draw(pen)
            if not char.isspace():
                self.canvas.drawPath(pen.path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)
            self.canvas.translate(glyph.width, 0)
        self.canvas.restoreState()


class _PathPen(BasePen):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.path = canvas.beginPath()

    def _moveTo(self, point: tuple) -> None:
        self.path.moveTo(*point)

    def _lineTo(self, point: tuple) -> None:
        self.path.lineTo(*point)

    def _curveToOne(self, first: tuple, second: tuple, end: tuple) -> None:
        self.path.curveTo(*first, *second, *end)

    def _closePath(self) -> None:
        self.path.close()
