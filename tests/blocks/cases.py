"""How to build and call every public block, at sizes that test_contract.py draws. A new block needs an entry here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import save_file
from torch import nn

from vqfont import layers, losses, quant, structure
from vqfont.pipelines import PRESETS, build_generator


@dataclass(frozen=True)
class Sizes:
    b: int = 2  # batch
    heads: int = 2
    head_dim: int = 4
    c: int = 5  # channels
    h: int = 3  # a grid's height, and its side where it must be square
    w: int = 4
    n: int = 6  # queries
    m: int = 7  # keys
    option: bool = True  # switches between a block's variants
    seed: int = 0

    @property
    def dim(self):
        return self.heads * self.head_dim


class Case(nn.Module):
    """A block with inputs for it. Calling it gives a tuple of tensors, each a scalar or with the batch first.

    Args:
        block: A module or a function.
        inputs: Tensors with the batch first.
        shapes: Of the outputs.
        call: `call(block, *inputs)`, where that is not just `block(*inputs)`.
        smooth: How many of the first outputs have exact gradients. The default is all.
        fixed: (input, axis) pairs whose size the block dictates.
        any_shape: Whether it takes tensors of every shape.
        jumps: Whether it takes an argmax, which rounding may flip.
    """

    def __init__(self, block, inputs, shapes, *, call=None, smooth=None, fixed=(), any_shape=False, jumps=False):
        super().__init__()
        self.block, self.inputs, self.shapes, self.call = block, tuple(inputs), shapes, call
        self.smooth, self.fixed, self.any_shape, self.jumps = smooth, fixed, any_shape, jumps

    def forward(self, *inputs):
        result = self.call(self.block, *inputs) if self.call else self.block(*inputs)
        return (result,) if isinstance(result, torch.Tensor) else tuple(result)


CASES: dict[str, Callable[[Sizes], Case]] = {}


def case(build):
    CASES[build.__name__] = build
    return build


def regions(s, n=None):
    return torch.randint(3, (s.b, n or s.n)), torch.randint(4, (s.b, s.m))


def mask(s):
    return (torch.rand(s.b, s.m) > 0.3) | (torch.arange(s.m) < 2)


def pictures(s, side, count=2):
    return [torch.rand(s.b, 1, side, side) for _ in range(count)]


# Structure


def _attention(name, s):
    q, k, v = (torch.randn(s.b, s.heads, t, d) for t, d in ((s.n, s.head_dim), (s.m, s.head_dim), (s.m, s.c)))
    maps = name == "attention_maps"
    return Case(
        getattr(structure, name),
        [q, k, *([] if maps else [v]), *regions(s), mask(s)],
        [(s.b, s.heads, s.n, s.m if maps else s.c)],
        call=lambda attend, *inputs: attend(*inputs[:-1], key_mask=inputs[-1]),
        fixed=[(0, 3), (1, 1), (1, 2)],
    )


for name in ("structure_attention", "explicit_structure_attention", "attention_maps"):
    CASES[name] = partial(_attention, name)


@case
def SSEMDecoderLayer(s):
    def pairs(tokens):
        return (torch.arange(tokens.shape[1]) // 2).expand(len(tokens), -1)

    options = {"dim_feedforward": 6, "activation": "gelu", "batch_first": True, "norm_first": s.option}
    inputs = torch.randn(s.b, s.n, s.dim), torch.randn(s.b, s.m, s.dim)
    block = structure.SSEMDecoderLayer(s.dim, s.heads, pairs, **options)
    return Case(block, inputs, [(s.b, s.n, s.dim)], fixed=[(0, 2), (1, 2)])


@case
def SSEM(s):
    block = structure.SSEM(s.dim, s.heads, reference_dim=s.c, structure=s.option)
    inputs = torch.randn(s.b, s.n, s.dim), torch.randn(s.b, s.m, s.c), *regions(s), mask(s)
    return Case(block, inputs, [(s.b, s.n, s.dim)], fixed=[(0, 2), (1, 2), (2, 1), (3, 1), (4, 1)])


# Layers


@case
def Encoder(s):
    block = layers.Encoder(2, (s.c, s.dim), (1, 1), patch=2, norm=s.option, out_dim=3)
    return Case(block, [torch.rand(s.b, 2, 4 * s.h, 4 * s.w)], [(s.b, 3, s.h, s.w)], fixed=[(0, 1), (0, 2)])


@case
def BackboneEncoder(s):
    block = layers.BackboneEncoder("test_convnext", 2, s.c, stride=8 if s.option else 4)
    side = 2 if s.option else 4
    return Case(block, [torch.rand(s.b, 2, 16 * s.h, 16)], [(s.b, s.c, side * s.h, side)], fixed=[(0, 1)])


@case
def Decoder(s):
    return Case(
        layers.Decoder(3, (s.dim, s.c), (1, 1), patch=2, norm=s.option),
        [torch.randn(s.b, 3, s.h, s.w), torch.randn(s.b, s.c, 2 * s.h, 2 * s.w)],
        [(s.b, 1, 4 * s.h, 4 * s.w)],
        call=lambda decoder, codes, hint: decoder(codes, [hint]),
        fixed=[(0, 1), (1, 1), (1, 2)],
    )


@case
def DecoderHints(s):
    inputs = torch.randn(s.b, s.dim, s.h, s.w), torch.rand(s.b, 1, 4 * s.h, 4 * s.w)
    shapes = [(s.b, s.c, s.h, s.w), (s.b, 3, 2 * s.h, 2 * s.w)]
    return Case(layers.DecoderHints(s.dim, (s.c, 3), patch=2), inputs, shapes, fixed=[(0, 1), (1, 1), (1, 2)])


@case
def LookupTransformer(s):
    n = s.h**2 if s.option else s.n
    block = layers.LookupTransformer(
        s.dim, s.m, length=30, depth=2, heads=s.heads, hidden=9, local=s.option, style_dim=s.c
    )
    inputs = torch.randn(s.b, n, s.dim), torch.randn(s.b, s.c)
    return Case(block, inputs, [(s.b, n, s.m), (s.b, n, s.dim)], fixed=[(0, 2), (1, 1)])


@case
def CodeLookup(s):
    block = layers.CodeLookup(s.m, s.c, soft=s.option)
    return Case(block, [torch.randn(s.b, s.n, s.m)], [(s.b, s.n, s.c)], smooth=int(s.option), fixed=[(0, 2)])


@case
def StyleAttention(s):
    s = replace(s, n=s.h**2, m=s.h**2) if s.option else s
    options = {"length": s.n, "self_attention": True} if s.option else {}
    return Case(
        layers.StyleAttention(s.dim, s.heads, depth=2, hidden=9, style_dim=s.c, **options),
        [torch.randn(s.b, s.n, s.dim), torch.randn(s.b, s.m, s.dim), *regions(s), torch.randn(s.b, s.c), mask(s)],
        [(s.b, s.n, s.dim)],
        call=lambda block, tokens, references, *rest: block(tokens, block.remember(references), *rest),
        fixed=[(0, 2), (1, 2), (4, 1)],
    )


@case
def StylePool(s):
    return Case(layers.StylePool(s.dim, s.c), [torch.randn(s.b, s.m, s.dim)], [(s.b, s.c)], fixed=[(0, 2)])


@case
def Registration(s):
    return Case(
        layers.Registration(2 * s.c, rounds=2),
        pictures(s, 16 * s.h),
        [(s.b, 2, 2 * s.h, 2 * s.h)] * 2,
        call=lambda registration, *pair: registration(*pair).unbind(),
        smooth=1,
        fixed=[(0, 1), (1, 2)],
    )


@case
def LayoutStep(s):
    def call(step, content, reference, styled, query_regions, key_regions):
        memory, summary = step.remember(reference, styled, step.registration(reference, styled)[-1])
        return step(content, memory, query_regions, key_regions, summary)

    s = replace(s, m=s.h**2)
    attention = layers.StyleAttention(s.dim, s.heads, hidden=9, length=s.m, style_dim=3)
    block = layers.LayoutStep(layers.Registration(8, rounds=2), attention, dim=s.dim, width=4, out_dim=s.c, style_dim=3)
    shapes = [(s.b, 2, 2 * s.h, 2 * s.h), (s.b, s.c, 2 * s.h, 2 * s.h)]
    return Case(block, [*pictures(s, 16 * s.h, 3), *regions(s, s.m)], shapes, call=call, fixed=[(0, 1), (3, 1)])


@case
def warp(s):
    inputs = torch.rand(s.b, s.c, 4 * s.w, 4 * s.w), 9 * torch.randn(s.b, 2, s.h, s.h)
    return Case(layers.warp, inputs, [inputs[0].shape], fixed=[(0, 2), (1, 1), (1, 2)])


@case
def coverage(s):
    return Case(layers.coverage, [torch.randn(s.b, 1, s.h, s.w)], [(s.b, 1, s.h, s.w)], fixed=[(0, 1)])


@case
def PatchDiscriminator(s):
    block = layers.PatchDiscriminator(2, width=s.c, depth=2)
    return Case(block, [torch.rand(s.b, 2, 4 * s.h, 4 * s.w)], [(s.b, 1, s.h, s.w)], fixed=[(0, 1)])


@case
def ProjectionDiscriminator(s):
    block = layers.ProjectionDiscriminator([s.m] * s.heads, width=s.c, depth=3)
    inputs = torch.rand(s.b, 1, 3 * s.h, 3 * s.w), torch.randint(s.m, (s.b, s.heads))
    return Case(block, inputs, [(s.b, s.heads)], fixed=[(0, 1), (1, 1)])


# Quantizing. Gradients pass straight through the choice of code, so they are not those of the forward pass.


@case
def CodebookQuantizer(s):
    block = quant.CodebookQuantizer(s.c, 2 + s.m, ema=s.option, normalize=s.option)
    shapes = [(s.b, s.c, s.h, s.w), (s.b, s.h, s.w), (), ()]
    return Case(block, [torch.randn(s.b, s.c, s.h, s.w)], shapes, smooth=0, fixed=[(0, 1)], jumps=True)


@case
def VQGANTokenizer(s):
    def call(tokenizer, glyphs):
        field, quantized = tokenizer(glyphs)
        return field, *quantized[1:], tokenizer.decode(tokenizer.encode(glyphs))

    block = quant.VQGANTokenizer(
        layers.Encoder(1, (4, s.c), (0, 0)),
        quant.CodebookQuantizer(s.c, 2 + s.m, ema=s.option),
        layers.Decoder(s.c, (s.dim, 4), (0, 0)),
    )
    shape = (s.b, 1, 2 * s.h, 2 * s.w)
    shapes = [shape, (s.b, s.h, s.w), (), (), shape]
    return Case(block, [torch.rand(shape)], shapes, call=call, smooth=0, fixed=[(0, 1)], jumps=True)


# The generator


def paint(generator, content, content_regions, styled, drawn, reference_regions):
    """Paint each character from the reference in its own row."""
    encoded = generator.encode(styled, drawn, reference_regions)
    picks = torch.arange(len(styled))[:, None].expand(-1, generator.picks)
    painting = generator(content, content_regions, encoded, picks, encoded.summary)
    return painting.logits, painting.field, painting.ink


def small_paper_preset(**changes):
    narrow = {"widths": (4, 4, 4, 8), "decoder_widths": (8, 4, 4, 4), "codes": 64, "code_dim": 8}
    return replace(PRESETS["paper"], **narrow, heads=2, depth=1, hidden=8, **changes)


@case
def FontGenerator(s):
    generator = build_generator("tiny" if s.option else small_paper_preset())
    side, grid = (128, 16) if s.option else (8 * s.h, s.h)
    content, styled, drawn = pictures(s, side, 3)
    labels = torch.randint(3, (2, s.b, grid**2))
    shapes = [(s.b, grid**2, 64), content.shape, content.shape]
    inputs = content, labels[0], styled, drawn, labels[1]
    return Case(generator, inputs, shapes, call=paint, fixed=[(0, 1), (1, 1), (2, 1), (4, 1)], jumps=True)


# Losses. Their real weights are tested in test_losses.py.


def _on_random_vgg(kind):
    generator = torch.Generator().manual_seed(0)
    shapes = {"0.weight": (64, 3, 3, 3), "0.bias": (64,), "2.weight": (64, 64, 3, 3), "2.bias": (64,)}
    tensors = {f"features.{name}": torch.randn(shape, generator=generator) / 10 for name, shape in shapes.items()}
    with TemporaryDirectory() as folder:
        save_file(tensors, Path(folder, "vgg.safetensors"))
        return kind(1, weights=Path(folder, "vgg.safetensors"))


def _picture_loss(build, s):
    return Case(build(), torch.rand(2, s.b, 1 if s.option else 3, 2 * s.h, 2 * s.w), [()], fixed=[(0, 1), (1, 2)])


CASES["PerceptualLoss"] = partial(_picture_loss, partial(_on_random_vgg, losses.PerceptualLoss))
CASES["LPIPSLoss"] = partial(_picture_loss, partial(_on_random_vgg, losses.LPIPSLoss))
CASES["OCRPerceptualLoss"] = partial(
    _picture_loss, lambda: losses.OCRPerceptualLoss(_on_random_vgg(losses.VGG16Features))
)
CASES["l1_loss"] = partial(_picture_loss, lambda: losses.l1_loss)


@case
def VGG16Features(s):
    inputs = [torch.rand(s.b, 1, s.h, s.w)]
    return Case(_on_random_vgg(losses.VGG16Features), inputs, [(s.b, 64, s.h, s.w)], fixed=[(0, 1)])


@cache
def _detector():
    return losses.OCRPerceptualLoss().backbone


@case
def PPOCRFeatures(s):
    shapes = [(s.b, 48 << stage, 8 >> stage, 8 >> stage) for stage in range(4)]
    return Case(_detector().float(), pictures(s, 32, 1), shapes, fixed=[(0, 1)])


@case
def index_loss(s):
    inputs = torch.randn(s.b, s.n, s.m), torch.randint(s.m, (s.b, s.n))
    return Case(losses.index_loss, inputs, [()], fixed=[(0, 1)])


@case
def registration_loss(s):
    inputs = *pictures(s, 8 * s.h), torch.randn(s.b, 2, 2, s.w, s.w)
    return Case(
        losses.registration_loss,
        inputs,
        [()],
        call=lambda loss, content, styled, flows: loss(content, styled, flows.transpose(0, 1)),
        fixed=[(1, 2), (2, 2)],
    )


@case
def bending_loss(s):
    return Case(losses.bending_loss, [torch.randn(s.b, 2, s.h + 1, s.h + 1)], [()], any_shape=True)


@case
def flow_loss(s):
    inputs = *torch.randn(2, s.b, 2, s.h, s.h), *pictures(s, 8 * s.h, 1)
    return Case(losses.flow_loss, inputs, [()], fixed=[(1, 2), (2, 1)])


@case
def texture_loss(s):
    inputs = torch.rand(2, s.b, s.c, s.h, s.w)
    return Case(losses.texture_loss, inputs, [()], call=lambda loss, a, b: loss([a], [b], len(a)), fixed=[(1, 1)])


def _adversarial(name, s):
    scores = torch.randn(2 if "discriminator" in name else 1, s.b, s.h, s.w)
    return Case(getattr(losses, name), scores, [()], any_shape=True)


for name in ("hinge", "logistic"):
    for side in ("generator", "discriminator"):
        CASES[f"{name}_{side}_loss"] = partial(_adversarial, f"{name}_{side}_loss")


@case
def TokenizerObjective(s):
    def call(objective, prediction, target):
        own = {"codebook_loss": prediction.mean(), "commitment_loss": target.mean(), "fake_scores": prediction}
        return objective(prediction, target, **own).total

    block = losses.TokenizerObjective(perceptual_loss=_on_random_vgg(losses.PerceptualLoss))
    return Case(block, pictures(s, s.h), [()], call=call, fixed=[(1, 2)])


@case
def GeneratorObjective(s):
    def call(objective, prediction, target, indices, logits):
        own = {"indices": indices, "logits": logits, "self_logits": 2 * logits, "fake_scores": prediction}
        return objective(prediction, target, **own).total

    block = losses.GeneratorObjective(perceptual_loss=_on_random_vgg(losses.PerceptualLoss))
    inputs = *pictures(s, s.h), torch.randint(s.m, (s.b, s.n)), torch.randn(s.b, s.n, s.m)
    return Case(block, inputs, [()], call=call, fixed=[(1, 2), (2, 1)])
