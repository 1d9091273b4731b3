"""Fonts and pictures in and out: read, draw, trace and write. Nothing here imports torch."""

from vqfont.fonts.characters import CHARSETS, charset, is_hanzi, read_characters, select_characters
from vqfont.fonts.face import CONTENT_FRAME, Face, content_face, face_count, fit_frame
from vqfont.fonts.making.glyphs import Glyphs
from vqfont.fonts.making.job import FontJob
from vqfont.fonts.outline import Frame, Outline, rasterize
from vqfont.fonts.references.collection import References
from vqfont.fonts.references.loading import Writing, load_references
from vqfont.fonts.trace import trace

__all__ = [
    "CHARSETS",
    "CONTENT_FRAME",
    "Face",
    "FontJob",
    "Frame",
    "Glyphs",
    "Outline",
    "References",
    "Writing",
    "charset",
    "content_face",
    "face_count",
    "fit_frame",
    "is_hanzi",
    "load_references",
    "rasterize",
    "read_characters",
    "select_characters",
    "trace",
]
