"""Train a plain autoencoder with the OCR perceptual loss and the projection discriminator.

    python examples/foreign_autoencoder.py

Neither block needs anything else of vqfont. The pictures here are digits in colour, labelled by digit and by ink.
"""

from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor, nn

from vqfont.layers import ProjectionDiscriminator
from vqfont.losses import OCRPerceptualLoss, hinge_discriminator_loss, hinge_generator_loss

INKS = ("black", "crimson", "navy")


def digits() -> tuple[Tensor, Tensor]:
    """Pictures (30 3 32 32) in [0, 1], and their labels (30 2)."""
    labels, pictures = list(product(range(10), range(len(INKS)))), []
    for digit, ink in labels:
        pictures.append(Image.new("RGB", (32, 32), "white"))
        ImageDraw.Draw(pictures[-1]).text((16, 16), str(digit), INKS[ink], font_size=32, anchor="mm", stroke_width=1)
    return torch.from_numpy(np.stack(pictures)).movedim(-1, 1) / 255, torch.tensor(labels)


def main(steps: int = 200) -> tuple[float, float]:
    """Return the OCR distance of the reconstructions before and after training."""
    torch.manual_seed(0)
    pictures, labels = digits()
    model = nn.Sequential(
        nn.Flatten(),
        nn.Linear(3 * 32 * 32, 64),
        nn.BatchNorm1d(64),
        nn.GELU(),
        nn.Linear(64, 3 * 32 * 32),
        nn.Unflatten(1, (3, 32, 32)),
        nn.Sigmoid(),
    )
    ocr = OCRPerceptualLoss()
    critic = ProjectionDiscriminator((10, len(INKS)), channels=3, width=16, depth=3)
    model_optimizer = torch.optim.Adam(model.parameters(), 2e-2)
    critic_optimizer = torch.optim.Adam(critic.parameters(), 2e-4, betas=(0.0, 0.9))

    before = ocr(model(pictures).detach(), pictures).item()
    for _ in range(steps):
        batch = torch.randperm(len(pictures))[:8]
        real, made, label = pictures[batch], model(pictures[batch]), labels[batch]

        loss = F.l1_loss(made, real) + 0.01 * ocr(made, real) + 0.002 * hinge_generator_loss(critic(made, label))
        model_optimizer.zero_grad()
        loss.backward()
        model_optimizer.step()

        critic_optimizer.zero_grad()
        hinge_discriminator_loss(critic(real, label), critic(made.detach(), label)).backward()
        critic_optimizer.step()

    after = ocr(model(pictures).detach(), pictures).item()
    print(f"OCR distance: {before:.2f} before, {after:.2f} after {steps} steps")
    return before, after


if __name__ == "__main__":
    main()
