"""Encoders, the decoder, the lookup Transformer, the layout step and the discriminators."""

from vqfont.layers.aggregation import StyleAttention, StylePool
from vqfont.layers.backbone import BackboneEncoder
from vqfont.layers.convolution import Decoder, DecoderHints, Encoder
from vqfont.layers.discriminators import PatchDiscriminator, ProjectionDiscriminator
from vqfont.layers.layout import LayoutStep, Registration
from vqfont.layers.lookup import CodeLookup
from vqfont.layers.transformer import LookupTransformer
from vqfont.layers.warping import coverage, warp

__all__ = [
    "BackboneEncoder",
    "CodeLookup",
    "Decoder",
    "DecoderHints",
    "Encoder",
    "LayoutStep",
    "LookupTransformer",
    "PatchDiscriminator",
    "ProjectionDiscriminator",
    "Registration",
    "StyleAttention",
    "StylePool",
    "coverage",
    "warp",
]
