"""Completing an existing font."""

from vqfont.fonts.extend.extension import Coverage, Extension

__all__ = ["Coverage", "Extension"]
