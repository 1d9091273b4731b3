"""Redrawing traced outlines with a face's own corners, stroke ends, straight edges and stem widths."""

from vqfont.fonts.redraw.manner import Manner

__all__ = ["Manner"]
