"""Fonts and pictures in and out: read, draw, trace and write. Nothing here imports torch."""

from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, Face, Frame, content_face, face_count, fit_frame

__all__ = ["CONTENT_FRAME", "Face", "Frame", "content_face", "face_count", "fit_frame", "is_hanzi"]
