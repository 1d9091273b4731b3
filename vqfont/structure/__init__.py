"""Character structure, and the attention that uses it."""

from vqfont.structure.attention import attention_maps, explicit_structure_attention, structure_attention
from vqfont.structure.ssem import SSEM

__all__ = ["SSEM", "attention_maps", "explicit_structure_attention", "structure_attention"]
