"""The generator, its presets, and the pipeline that makes fonts with it."""

from vqfont.pipelines.generator import EncodedReferences, FontGenerator, Painting
from vqfont.pipelines.pipeline import VQFontPipeline
from vqfont.pipelines.presets import PRESETS, Preset, build_generator, build_tokenizer
from vqfont.pipelines.style import Style
from vqfont.saving.storage import load_model, save_model

__all__ = [
    "PRESETS",
    "EncodedReferences",
    "FontGenerator",
    "Painting",
    "Preset",
    "Style",
    "VQFontPipeline",
    "build_generator",
    "build_tokenizer",
    "load_model",
    "save_model",
]
