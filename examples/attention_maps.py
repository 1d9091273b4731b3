"""Where a component looks in the references, without and with SSEM's bias, as in Fig. 8 of the VQ-Font paper.

    python examples/attention_maps.py [OUT.png [MODEL]]

Each row is one region of a character, in blue. Red is the attention of that region's inked patches, averaged over
heads and layers, on one scale for the row. Both sides use the same trained weights.
"""

import sys

import torch
import torch.nn.functional as F
from einops import rearrange
from PIL import Image, ImageDraw

from vqfont import VQFontPipeline
from vqfont.fonts import CONTENT_FRAME
from vqfont.fonts.face import built_in_face

REFERENCES = {"沪": "河护芳吐", "花": "草货林江"}  # the first two of each hold its two components
GRID, GAP = 16, 24


def draw(chars, serif=False):
    return torch.from_numpy(built_in_face(serif=serif).draw(chars, CONTENT_FRAME))[:, None] / 255


@torch.no_grad()
def attention(generator, char, written):
    """The weights (2 n m) without and with the bias. Hooks catch what each SSEM is given."""
    stack, queries, references, regions = generator.attention, [], [], []
    hooks = [norm.register_forward_hook(lambda _, __, out: queries.append(out)) for norm in stack.norms]
    hooks.append(stack.reference_norm.register_forward_hook(lambda _, __, out: references.append(out)))
    hooks.append(stack.register_forward_pre_hook(lambda _, inputs: regions.extend(inputs[2:4])))
    encoded = generator.encode(draw(written, serif=True), draw(written), generator.regions_of(written))
    picks = torch.arange(generator.picks)[None] % len(written)
    guide = generator(
        draw(char), generator.regions_of(char), encoded, picks, encoded.summary.mean(0, keepdim=True)
    ).guide
    for hook in hooks:
        hook.remove()

    keys = references[0][picks[0, : generator.references]].flatten(0, 1)[None]
    layers = list(zip(stack.ssems, queries))
    maps = [[ssem.attention_maps(q, keys, *regions, structure=on) for ssem, q in layers] for on in (False, True)]
    return torch.stack([torch.cat(side).mean((0, 1)) for side in maps]), guide


def tinted(glyphs, heat, colour):
    """Glyphs (r 1 s s) side by side, under heat (r·n) in [0, 1] -> (s r·s 3)."""
    heat = F.interpolate(heat.view(-1, 1, GRID, GRID), glyphs.shape[-2:], mode="nearest")
    glyphs, heat = (rearrange(x, "r 1 h w -> h (r w) 1") for x in (glyphs, heat))
    return F.pad((1 - 0.8 * glyphs) * (1 - 0.8 * heat * (1 - torch.tensor(colour))), (0, 0, 0, GAP), value=1)


def main(output: str = "attention-maps.png", model: str = "base") -> torch.Tensor:
    """Returns, for each row and side, the share of attention on the reference that holds the component."""
    generator = VQFontPipeline.from_pretrained(model, device="cpu").generator
    rows, shares = [], []
    for char, written in REFERENCES.items():
        written = (written * generator.references)[: generator.references]
        weights, guide = attention(generator, char, written)
        for region in (0, 1):
            inside = (generator.regions_of(char)[0] == region).float()
            ink = inside * F.adaptive_avg_pool2d(guide, GRID).flatten()
            heats = ink / ink.sum() @ weights
            sides = [tinted(draw(written, serif=True), (heat / heats.max()).sqrt(), (1, 0, 0)) for heat in heats]
            rows.append(torch.cat([tinted(guide, inside / 2, (0, 0.4, 1)), *sides], 1))
            shares.append(heats.view(2, len(written), -1).sum(-1)[:, region])
            print(f"{char} on {written[region]}: {shares[-1][0]:.0%} without SSEM, {shares[-1][1]:.0%} with")

    picture = Image.fromarray((255 * F.pad(torch.cat(rows), (0, 0, 0, 0, GAP, 0), value=1)).byte().numpy())
    for title, left in ("Content", 0), ("Without SSEM", 128 + GAP), ("With SSEM", 128 + GAP + sides[0].shape[1]):
        ImageDraw.Draw(picture).text((left + 8, 2), title, "black", font_size=18)
    picture.save(output)
    return torch.stack(shares)


if __name__ == "__main__":
    main(*sys.argv[1:])
