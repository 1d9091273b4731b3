"""Version 1 of the handwriting sheet: what is printed where, and how a page names its characters.

People keep filled-in sheets, so a change to any number here is a new format version.
Lengths are millimetres from the top left of the printed area, which fits A4 and US Letter alike.
"""

import cv2
import numpy as np

from vqfont.errors import InputError, zh

VERSION = 1
WIDTH, HEIGHT = 184.0, 248.0
COLUMNS, ROWS = 8, 6
CELLS = COLUMNS * ROWS

MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_50)
MARKER = 12.0  # ArUco marker n has its top left at MARKER_ORIGINS[n]
MARKER_ORIGINS = np.array([(0, 0), (WIDTH - MARKER, 0), (WIDTH - MARKER, HEIGHT - MARKER), (0, HEIGHT - MARKER)])
CODE, CODE_ORIGIN = 37.0, np.array([129.0, 0.0])  # the QR code
PIN = 1.6  # black squares between the cells, which show how the paper is bent

BOX = 19.0  # what the user writes in
WINDOW = 23.0  # what is read: strokes may overshoot the box
LABEL, LABEL_RISE = 6.0, 15.5  # the printed character's em, and how far its centre is above the box's
EM, BASELINE = 16.0, 6.0  # Latin letters: the em that the guides suggest, and the baseline below the box's centre

_PITCH = np.array([WINDOW, 31.0])
_LATTICE = np.stack(np.meshgrid(np.arange(COLUMNS + 1), np.arange(ROWS + 1)), -1) * _PITCH + (0, 45)
PINS = _LATTICE.reshape(-1, 2)
CENTRES = _LATTICE[:-1, :-1].reshape(-1, 2) + np.array([WINDOW / 2, LABEL_RISE])
UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])

_MAGIC = b"VQF"


def has_baseline(char: str) -> bool:
    """Whether the cell of `char` is ruled for Latin writing instead of with a cross."""
    return char.isascii()


def encode_page(chars: str) -> bytes:
    """The content of a page's QR code: the format version, then the characters in reading order."""
    return _MAGIC + bytes([VERSION]) + chars.encode("utf-16-be")


def decode_page(payload: bytes, name: str) -> str:
    """The characters of the page whose QR code holds `payload`."""
    magic, version, chars = payload[:3], int.from_bytes(payload[3:4]), payload[4:].decode("utf-16-be", "replace")
    if magic == _MAGIC and version > VERSION:
        raise InputError(
            f"{name} is a sheet of format {version}, and this vqfont reads up to {VERSION}. Upgrade vqfont.",
            f"{zh(name)} 是第 {version} 版格式的字稿，而此 vqfont 最高只能读取第 {VERSION} 版。请升级 vqfont。",
        )
    if magic != _MAGIC or not 0 < len(chars) <= CELLS:
        raise InputError(
            f"{name} has a QR code that is not a vqfont sheet's. Write on a sheet that vqfont made.",
            f"{zh(name)} 中的二维码不属于 vqfont 字稿。请使用 vqfont 生成的字稿。",
            command="Print one with `vqfont sheet`.",
        )
    return chars
