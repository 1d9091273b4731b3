"""The generator, its presets, and the pipeline that makes fonts with it."""

from vqfont.pipelines.generator import EncodedReferences, FontGenerator, Painting
from vqfont.pipelines.pipeline import VQFontPipeline
from vqfont.pipelines.presets import PRESETS, Preset, build_generator, build_tokenizer
from vqfont.pipelines.storage import load_model, save_model

__all__ = [
    "PRESETS",
    "EncodedReferences",
    "FontGenerator",
    "Painting",
    "Preset",
    "VQFontPipeline",
    "build_generator",
    "build_tokenizer",
    "load_model",
    "save_model",
]
