"""The three models that come ready-made: their sizes, and the wiring that turns sizes into modules."""

from dataclasses import dataclass, replace
from typing import Any

from vqfont.errors import ModelError
from vqfont.layers import (
    CodeLookup,
    Decoder,
    DecoderHints,
    Encoder,
    LayoutStep,
    LookupTransformer,
    Registration,
    StyleAttention,
    StylePool,
)
from vqfont.pipelines.generator import TOKEN_GRID, FontGenerator
from vqfont.quant import CodebookQuantizer, VQGANTokenizer
from vqfont.structure import MAX_REGIONS


@dataclass(frozen=True)
class Preset:
    """The defaults are the paper's. `patch` and the widths must together reduce a picture eightfold."""

    patch: int = 1
    widths: tuple[int, ...] = (32, 64, 128, 256)  # of the encoders; the last is the width of the tokens
    content_depths: tuple[int, ...] = (0, 0, 0, 0)
    style_depths: tuple[int, ...] = (0, 0, 2, 2)
    tokenizer_depths: tuple[int, ...] = (0, 0, 0, 0)
    decoder_patch: int = 1
    decoder_widths: tuple[int, ...] = (256, 128, 64, 32)
    decoder_depths: tuple[int, ...] = (3, 0, 0, 0)
    norm: bool = True

    codes: int = 1024
    code_dim: int = 256
    ema: bool = False  # normalised codes, moved by a moving average
    codebook: bool = True
    soft_lookup: bool = False
    hints: bool = False

    references: int = 3
    kept_tokens: int = 0
    structure: bool = True
    true_regions: bool = False
    heads: int = 8
    head_dim: int | None = None
    attention_scale: float | None = 256**-0.5
    attention_depth: int = 0  # 0: one bare SSEM. More: that many, with residuals, positions and MLPs
    depth: int = 15
    self_attention: bool = True  # in the lookup Transformer
    hidden: int = 512
    style_dim: int = 0

    layout_depth: int = 0
    layout_dim: int = 0
    layout_heads: int = 0
    layout_width: int = 0
    layout_references: int = 0
    trust: float = 1.0


_BASE = Preset(
    patch=4,
    widths=(48, 192),
    content_depths=(1, 0),
    style_depths=(2, 2),
    tokenizer_depths=(1, 0),
    decoder_patch=2,
    decoder_widths=(128, 64, 32),
    decoder_depths=(0, 2, 1),
    norm=False,
    codes=512,
    code_dim=16,
    ema=True,
    soft_lookup=True,
    hints=True,
    references=4,
    heads=3,
    head_dim=40,
    attention_scale=None,
    attention_depth=3,
    depth=2,
    hidden=512,
    style_dim=256,
    layout_depth=4,
    layout_dim=256,
    layout_heads=4,
    layout_width=64,
    layout_references=8,
    trust=0.0,
)
PRESETS = {
    "paper": Preset(),
    "base": _BASE,
    "tiny": replace(
        _BASE,
        widths=(16, 32),
        content_depths=(0, 0),
        style_depths=(0, 1),
        decoder_patch=4,
        decoder_widths=(32, 24),
        decoder_depths=(0, 1),
        codes=64,
        code_dim=8,
        references=2,
        heads=2,
        head_dim=16,
        attention_depth=1,
        depth=1,
        hidden=64,
        style_dim=16,
        layout_depth=1,
        layout_dim=32,
        layout_heads=2,
        layout_width=16,
        layout_references=3,
    ),
}


def get_preset(preset: str | Preset) -> Preset:
    if isinstance(preset, Preset):
        return preset
    if preset not in PRESETS:
        raise ModelError(f"There is no preset named {preset!r}. Choose one of {', '.join(PRESETS)}.")
    return PRESETS[preset]


def build_tokenizer(preset: str | Preset) -> VQGANTokenizer:
    """An untrained tokenizer."""
    p = get_preset(preset)
    return VQGANTokenizer(
        Encoder(1, p.widths, p.tokenizer_depths, patch=p.patch, norm=p.norm, out_dim=p.code_dim),
        CodebookQuantizer(p.code_dim, p.codes, ema=p.ema, normalize=p.ema),
        _decoder(p),
    )


def build_generator(preset: str | Preset, **parts: Any) -> FontGenerator:
    """An untrained generator. `parts` replace the preset's own, by their names in `FontGenerator`."""
    p = get_preset(preset)
    dim, deep = p.widths[-1], bool(p.attention_depth)
    attention = {"hidden": p.hidden, "length": TOKEN_GRID**2, "depth": p.attention_depth} if deep else {}
    defaults: dict[str, Any] = {
        "content_encoder": Encoder(1, p.widths, p.content_depths, patch=p.patch, norm=p.norm),
        "style_encoder": Encoder(2 if p.layout_depth else 1, p.widths, p.style_depths, patch=p.patch, norm=p.norm),
        "attention": _attention(p, dim, p.heads, p.references, **attention),
        "predictor": LookupTransformer(
            dim,
            p.codes if p.codebook else p.code_dim,
            length=TOKEN_GRID**2,
            depth=p.depth,
            heads=p.heads,
            hidden=p.hidden,
            local=deep,
            style_dim=p.style_dim,
            self_attention=p.self_attention,
        ),
        "codebook": CodeLookup(p.codes, p.code_dim, soft=p.soft_lookup) if p.codebook else None,
        "decoder": _decoder(p),
        "layout": _layout(p) if p.layout_depth else None,
        "pool": StylePool(dim, p.style_dim) if p.style_dim else None,
        "hints": DecoderHints(dim, p.decoder_widths, patch=4) if p.hints else None,
        "style_dim": p.style_dim,
        "references": p.references,
        "layout_references": p.layout_references if p.layout_depth else 0,
        "kept_tokens": p.kept_tokens,
        "trust": p.trust,
        "true_regions": p.true_regions,
    }
    return FontGenerator(**defaults | parts)


def _decoder(p: Preset) -> Decoder:
    return Decoder(p.code_dim, p.decoder_widths, p.decoder_depths, patch=p.decoder_patch, norm=p.norm)


def _attention(p: Preset, dim: int, heads: int, references: int, **options: Any) -> StyleAttention:
    return StyleAttention(
        dim,
        heads,
        head_dim=p.head_dim,
        scale=p.attention_scale,
        structure=p.structure,
        max_query_regions=MAX_REGIONS,
        max_key_regions=MAX_REGIONS * references,
        style_dim=p.style_dim,
        **options,
    )


def _layout(p: Preset) -> LayoutStep:
    dim = p.layout_dim
    options = {"depth": p.layout_depth, "hidden": 2 * dim, "length": TOKEN_GRID**2 // 4, "self_attention": True}
    return LayoutStep(
        Registration(p.layout_width),
        _attention(p, dim, p.layout_heads, p.layout_references, **options),
        dim=dim,
        width=p.layout_width,
        out_dim=p.widths[-1],
        style_dim=p.style_dim,
    )
