"""From pictures to outlines."""

from vqfont.fonts.trace.curves import trace

__all__ = ["trace"]
