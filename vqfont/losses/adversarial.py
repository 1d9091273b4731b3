"""Adversarial losses on a discriminator's logits, of any shape: patches and heads are averaged."""

import torch.nn.functional as F
from torch import Tensor


def logistic_generator_loss(fake: Tensor) -> Tensor:
    """``-log D(fake)`` of Eq. 4, where ``D`` is the sigmoid of the logits."""
    return F.softplus(-fake).mean()


def logistic_discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
    """``-log D(real) - log(1 - D(fake))``, the other side of `logistic_generator_loss`."""
    return F.softplus(-real).mean() + F.softplus(fake).mean()


def hinge_generator_loss(fake: Tensor) -> Tensor:
    """``-D(fake)`` of Eq. 13."""
    return -fake.mean()


def hinge_discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
    """The usual hinge loss. Eq. 13 misprints it with ``max`` for ``min``, which has no lower bound."""
    return F.relu(1 - real).mean() + F.relu(1 + fake).mean()
