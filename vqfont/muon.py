"""The Muon optimiser (Jordan et al. 2024), with AdamW for the parameters that are not matrices."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from vqfont.devices import fastest_dtype
from vqfont.torch_internals import copy_all


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum, scaled to the size of an AdamW step.

    Unlike torch's own it takes convolutions, and does all matrices of one shape at once: launching a few
    kernels per matrix would take a GPU longer than the rest of the step.
    """

    def __init__(self, matrices: Iterable[Tensor], *, lr: float, weight_decay: float, momentum: float = 0.93) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    alike[matrix.shape].append(matrix)
            for matrices in alike.values():
                gradients, state = torch.stack([matrix.grad for matrix in matrices]), self.state[matrices[0]]
                if not state:
                    state["momentum"] = gradients.clone()
                state["momentum"].lerp_(gradients, 1 - group["momentum"])
                direction = _orthogonalise(gradients.lerp(state["momentum"], group["momentum"]).flatten(2))
                size = 0.2 * max(direction.shape[1:]) ** 0.5
                moved = torch.stack(matrices) * (1 - group["lr"] * group["weight_decay"])
                moved.sub_(direction.reshape(moved.shape).to(moved.dtype) * (group["lr"] * size))
                copy_all(matrices, moved.unbind())


def _orthogonalise(matrices: Tensor) -> Tensor:
    """(n rows columns) -> the same with singular values near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.to(fastest_dtype(x.device))
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def muon_and_adam(model: nn.Module, *, lr: float, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Muon for a model's trainable weight matrices, and AdamW for its vectors, positions and narrow ends."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            wide = name.endswith("weight") and parameter.ndim > 1 and min(len(parameter), parameter[0].numel()) >= 16
            (matrices if wide else others).append(parameter)
    adam = torch.optim.AdamW(others, lr=0.4 * lr, betas=(0.9, 0.98), weight_decay=0, fused=True)
    return [Muon(matrices, lr=lr, weight_decay=weight_decay), adam]
