"""Scoring a model against real fonts."""

from vqfont.training.evaluate.protocol import evaluate
from vqfont.training.evaluate.report import Report

__all__ = ["Report", "evaluate"]
