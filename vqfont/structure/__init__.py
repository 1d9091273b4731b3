"""Character structure, and the attention that uses it."""

from vqfont.structure.attention.functions import attention_maps, explicit_structure_attention, structure_attention
from vqfont.structure.components import component_matrix
from vqfont.structure.decoder import SSEMDecoderLayer
from vqfont.structure.decomposition import components_of, region_maps, structure_of
from vqfont.structure.references import choose_references, most_useful, pick_references
from vqfont.structure.regions import MAX_REGIONS, Structure, region_map
from vqfont.structure.ssem import SSEM

__all__ = [
    "MAX_REGIONS",
    "SSEM",
    "SSEMDecoderLayer",
    "Structure",
    "attention_maps",
    "choose_references",
    "component_matrix",
    "components_of",
    "explicit_structure_attention",
    "most_useful",
    "pick_references",
    "region_map",
    "region_maps",
    "structure_attention",
    "structure_of",
]
