import pytest
import torch

from vqfont.fonts import content_face
from vqfont.layers import warp
from vqfont.pipelines.regions import PAPER, laid_out, part_maps
from vqfont.structure import region_maps


def regions(char, flow=None):
    picture = torch.from_numpy(content_face().draw(char, content_face().frame))[:, None] / 255
    return laid_out(part_maps(char, 16), picture if flow is None else warp(picture, flow), flow).view(16, 16)


@pytest.mark.parametrize(("char", "last"), [("河", range(4, 7)), ("到", range(8, 11))])
def test_the_line_between_parts_is_the_characters_own(char, last):
    assert (regions(char) == 0).any(0).nonzero().max() in last


def test_paper_is_a_region_and_regions_move_with_the_layout():
    still = regions("到")
    assert (still[0] == PAPER).all() and set(regions("大").unique().tolist()) == {0, PAPER}
    one_token_left = torch.tensor([8.0, 0.0]).view(1, 2, 1, 1).expand(1, 2, 16, 16)
    assert torch.equal(regions("到", one_token_left), still.roll(-1, 1))


def test_a_character_without_known_parts_gets_its_boxes():
    assert torch.equal(part_maps("\U0002a6d6A", 16), region_maps("\U0002a6d6A", 16).clamp(max=1))
