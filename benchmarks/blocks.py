"""Our Transformer and quantizer against the stock ones, at the paper's sizes."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from vector_quantize_pytorch import VectorQuantize

from benchmarks.timing import against, compare, table
from vqfont.layers import LookupTransformer
from vqfont.quant import CodebookQuantizer

Rival = tuple[nn.Module, Callable[[], Tensor]]  # a module, and a call of it that gives something to differentiate


def run(device: torch.device) -> None:
    torch.manual_seed(0)
    batch = 64 if device.type == "cuda" else 2
    tokens = torch.randn(batch, 256, 256, device=device)
    layer = nn.TransformerEncoderLayer(256, 8, 512, dropout=0.0, batch_first=True, norm_first=True)
    encoder = nn.TransformerEncoder(layer, 15, nn.LayerNorm(256), enable_nested_tensor=False)
    stock, ours = nn.Sequential(encoder, nn.Linear(256, 1024)), LookupTransformer(256, 1024)
    rivals = {
        "nn.TransformerEncoder": (stock, lambda: stock(tokens)),
        "LookupTransformer": (ours, lambda: ours(tokens)[0]),
    }
    _report(f"Transformer, 15 layers, batch {batch} of 256 tokens", rivals, device)

    features = torch.randn(8 * batch, 16, 16, 256, device=device, requires_grad=True).movedim(-1, 1)
    library = VectorQuantize(
        256, 1024, learnable_codebook=True, ema_update=False, rotation_trick=False, accept_image_fmap=True
    )
    quantizer = CodebookQuantizer(256, 1024)
    rivals = {
        "vector-quantize-pytorch": (library, lambda: library(features)[2]),
        "CodebookQuantizer": (quantizer, lambda: torch.add(*quantizer(features)[2:])),
    }
    _report(f"Nearest of 1,024 codes, batch {8 * batch} of 256 vectors", rivals, device)


def _report(title: str, rivals: dict[str, Rival], device: torch.device) -> None:
    def step(call: Callable[[], Tensor]) -> None:
        call().sum().backward()

    for module, _ in rivals.values():
        module.to(device).eval()
    with torch.inference_mode():
        inference = compare({name: call for name, (_, call) in rivals.items()}, device)
    for module, _ in rivals.values():
        module.train()
    training = compare({name: partial(step, call) for name, (_, call) in rivals.items()}, device)
    peer = next(iter(rivals))
    rows = ([name, against(inference, name, peer), against(training, name, peer)] for name in rivals)
    table(f"{title}, float32", ["", "Inference", "Training step"], rows)
