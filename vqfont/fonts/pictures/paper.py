"""The light on the paper behind the writing, shadows and all."""

import cv2
import numpy as np


def paper_behind(grey: np.ndarray, widest: int, *, extend_edges: bool = False) -> np.ndarray:
    """`grey` without the dark marks that are up to `widest` pixels wide.

    It is a morphological closing, which fills narrow marks in and yet keeps the edge of a shadow sharp. With
    `extend_edges`, what is dark at the picture's edge is taken to go on beyond it, as a shadow does.
    """
    reach, (height, width) = widest // 2, grey.shape
    margin, window = reach * extend_edges, np.ones((2 * reach + 1,) * 2, np.uint8)
    closed = cv2.morphologyEx(np.pad(grey, margin, "edge"), cv2.MORPH_CLOSE, window)
    return closed[margin : margin + height, margin : margin + width]
