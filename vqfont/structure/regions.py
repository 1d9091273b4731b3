"""The 12 structures of Chinese characters (Fig. 2 of the paper) and the regions that they cut a picture into."""

from enum import Enum

import torch
from torch import Tensor

MAX_REGIONS = 3


class Structure(Enum):
    """How a character's parts are arranged. An enclosure is named after the sides that the outer part takes."""

    INDEPENDENT = "independent"  # 大
    LEFT_RIGHT = "left-right"  # 好
    LEFT_CENTER_RIGHT = "left-center-right"  # 街
    TOP_BOTTOM = "top-bottom"  # 思
    TOP_CENTER_BOTTOM = "top-center-bottom"  # 衷
    FULL = "full"  # 国
    TOP_THREE = "top-three"  # 问
    BOTTOM_THREE = "bottom-three"  # 凶
    LEFT_THREE = "left-three"  # 区
    TOP_LEFT = "top-left"  # 庆
    TOP_RIGHT = "top-right"  # 句
    BOTTOM_LEFT = "bottom-left"  # 过


# Region 0 is what the boxes leave. Boxes are (left, top, right, bottom) in fractions of the picture, whose central
# 80% the ink fills.
_BOXES: dict[Structure, tuple[tuple[float, float, float, float], ...]] = {
    Structure.INDEPENDENT: (),
    Structure.LEFT_RIGHT: ((0.42, 0, 1, 1),),
    Structure.LEFT_CENTER_RIGHT: ((0.36, 0, 0.64, 1), (0.64, 0, 1, 1)),
    Structure.TOP_BOTTOM: ((0, 0.45, 1, 1),),
    Structure.TOP_CENTER_BOTTOM: ((0, 0.36, 1, 0.64), (0, 0.64, 1, 1)),
    Structure.FULL: ((0.26, 0.26, 0.74, 0.74),),
    Structure.TOP_THREE: ((0.26, 0.3, 0.74, 1),),
    Structure.BOTTOM_THREE: ((0.26, 0, 0.74, 0.72),),
    Structure.LEFT_THREE: ((0.26, 0.26, 1, 0.74),),
    Structure.TOP_LEFT: ((0.3, 0.32, 1, 1),),
    Structure.TOP_RIGHT: ((0, 0.36, 0.66, 1),),
    Structure.BOTTOM_LEFT: ((0.36, 0, 1, 0.74),),
}


def region_map(structure: Structure, height: int, width: int) -> Tensor:
    """Label each patch of a grid with the part of the structure that holds its centre.

    Returns:
        ``(height, width)`` int64 in ``[0, MAX_REGIONS)``. Parts count from the left, the top or the outside.
    """
    if height < 1 or width < 1:
        raise ValueError(f"the grid must be at least 1 x 1, got {height} x {width}")
    y = (torch.arange(height)[:, None] + 0.5) / height
    x = (torch.arange(width)[None, :] + 0.5) / width
    regions = torch.zeros(height, width, dtype=torch.long)
    for label, (left, top, right, bottom) in enumerate(_BOXES[structure], start=1):
        regions[(left <= x) & (x < right) & (top <= y) & (y < bottom)] = label
    return regions
