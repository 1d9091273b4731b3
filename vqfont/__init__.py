"""Few-shot Chinese font generation, after VQ-Font (Yao et al., AAAI 2024)."""

from typing import TYPE_CHECKING

from vqfont.errors import VQFontError

if TYPE_CHECKING:
    from vqfont.pipelines import VQFontPipeline

__all__ = ["VQFontError", "VQFontPipeline"]


def __getattr__(name: str) -> object:
    """Import the pipeline on first use, so that the command and `vqfont.fonts` start without torch."""
    if name != "VQFontPipeline":
        raise AttributeError(f"module 'vqfont' has no attribute {name!r}")
    from vqfont.pipelines import VQFontPipeline

    return VQFontPipeline
