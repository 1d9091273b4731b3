"""The terms of Eq. 4, 5 and 11-14, the two stages' objectives, LPIPS and the OCR perceptual loss."""

from vqfont.losses.adversarial import (
    hinge_discriminator_loss,
    hinge_generator_loss,
    logistic_discriminator_loss,
    logistic_generator_loss,
)
from vqfont.losses.flows import bending_loss, flow_loss, registration_loss
from vqfont.losses.objectives import GeneratorObjective, Losses, TokenizerObjective
from vqfont.losses.ocr import OCRPerceptualLoss, PPOCRFeatures
from vqfont.losses.painting import texture_loss
from vqfont.losses.perceptual import LPIPSLoss, PerceptualLoss
from vqfont.losses.reconstruction import index_loss, l1_loss
from vqfont.losses.vgg import VGG16Features

__all__ = [
    "GeneratorObjective",
    "LPIPSLoss",
    "Losses",
    "OCRPerceptualLoss",
    "PPOCRFeatures",
    "PerceptualLoss",
    "TokenizerObjective",
    "VGG16Features",
    "bending_loss",
    "flow_loss",
    "hinge_discriminator_loss",
    "hinge_generator_loss",
    "index_loss",
    "l1_loss",
    "logistic_discriminator_loss",
    "logistic_generator_loss",
    "registration_loss",
    "texture_loss",
]
