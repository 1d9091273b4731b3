"""The codebook quantizer and the VQGAN tokenizer."""

from vqfont.quant.quantizer import CodebookQuantizer, Quantized
from vqfont.quant.tokenizer import Reconstruction, VQGANTokenizer

__all__ = ["CodebookQuantizer", "Quantized", "Reconstruction", "VQGANTokenizer"]
