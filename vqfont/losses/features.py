"""What the losses on a network's features have in common."""

import torch
from torch import Tensor, nn

_IMAGENET = ((0.485, 0.229), (0.456, 0.224), (0.406, 0.225))  # mean and deviation of each channel


def imagenet_input(pictures: Tensor) -> Tensor:
    """Pictures in [0, 1] -> (b 3 h w), standardised as for ImageNet, channels-last.

    Glyphs, (b 1 h w) with ink = 1, become black on white. Colour pictures, (b 3 h w), are taken as they are.
    """
    if pictures.ndim != 4 or pictures.shape[1] not in (1, 3):
        raise ValueError(f"pictures must be (b 1 h w) or (b 3 h w), got {tuple(pictures.shape)}")
    planes = [1 - pictures[:, 0]] * 3 if pictures.shape[1] == 1 else pictures.unbind(1)
    scaled = [(plane - mean) / deviation for plane, (mean, deviation) in zip(planes, _IMAGENET)]
    return torch.stack(scaled, -1).movedim(-1, 1)


def frozen[Network: nn.Module](network: Network) -> Network:
    """`network` in eval mode, with tensors that follow ``.to()`` but reach neither an optimiser nor a state dict."""
    for module in network.modules():
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            delattr(module, name)
            module.register_buffer(name, tensor.detach(), persistent=False)
    return network.eval()


def widen(features: Tensor) -> Tensor:
    """To at least float32, in which squares don't overflow and small differences survive."""
    return features.to(torch.promote_types(features.dtype, torch.float32))


def unit_normalize(features: Tensor) -> Tensor:
    """Scale (b c h w) to unit length over channels. Zeros stay zero, with a finite gradient.

    bfloat16 is kept as it is: on a CPU, widening these large maps costs nearly as much as the network that made them.
    """
    features = widen(features) if features.dtype == torch.float16 else features
    return features * (torch.linalg.vector_norm(features, dim=1, keepdim=True) + 1e-6).reciprocal()


def spatial_mean(features: Tensor) -> Tensor:
    """(b c h w) -> (b c), in at least float32."""
    return widen(features.movedim(1, -1).flatten(1, 2).mean(1))
