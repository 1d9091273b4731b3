import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch._subclasses import FakeTensorMode

from vqfont.structure import (
    MAX_REGIONS,
    Structure,
    choose_references,
    component_matrix,
    components_of,
    most_useful,
    pick_references,
    region_map,
    region_maps,
    structure_of,
)

quick = settings(max_examples=25, deadline=None, derandomize=True)
hanzi = st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA5), min_size=1, max_size=30)
EXAMPLES = dict(zip("大好街思衷国问凶区庆句过", Structure, strict=True))
THOUSANDS = "".join(map(chr, range(0x4E00, 0x9FA5, 7)))


def chosen(target, available, count, **options):
    return "".join(available[i] for i in choose_references(target, available, count, **options)[0])


def test_each_layout_is_recognised():
    assert {char: structure_of(char) for char in EXAMPLES} == EXAMPLES
    assert structure_of("好").value == "left-right"


@pytest.mark.parametrize("char", ["A", "あ", "\0", "\U0010ffff", "\U000f2711", "\ud800"])
def test_a_character_without_an_entry_is_one_region(char):
    assert structure_of(char) is Structure.INDEPENDENT
    assert components_of(char) == ()


def test_rare_and_compatibility_characters_have_entries():
    assert structure_of("\U00020bb7") is Structure.TOP_BOTTOM  # 𠮷
    assert structure_of("\uf9f4") is structure_of("林") is Structure.LEFT_RIGHT


def test_components_come_in_writing_order():
    assert [components_of(char) for char in "好森国"] == [("女", "子"), ("木", "木", "木"), ("囗", "玉")]


@pytest.mark.parametrize("text", ["", "你好"])
def test_structure_of_takes_one_character(text):
    with pytest.raises(ValueError, match="one character"):
        structure_of(text)


@quick
@given(st.sampled_from(Structure), st.integers(1, 40), st.integers(1, 40))
def test_region_maps_partition_any_grid(structure, height, width):
    regions = region_map(structure, height, width)
    assert regions.shape == (height, width) and regions.dtype == torch.long
    assert regions.min() >= 0 and regions.max() < MAX_REGIONS
    if min(height, width) >= 4:
        parts = 1 if structure is Structure.INDEPENDENT else 3 if "center" in structure.value else 2
        assert regions.unique().tolist() == list(range(parts))


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("full", "ltrb"),
        ("top-three", "ltr"),
        ("bottom-three", "lrb"),
        ("left-three", "ltb"),
        ("top-left", "lt"),
        ("top-right", "tr"),
        ("bottom-left", "lb"),
    ],
)
def test_an_enclosure_takes_the_sides_that_name_it(name, sides):
    regions = region_map(Structure(name), 16, 16)
    edges = {"l": regions[8, 2], "t": regions[2, 8], "r": regions[8, 13], "b": regions[13, 8]}
    assert "".join(side for side, label in edges.items() if label == 0) == sides


def test_region_maps_follow_the_characters():
    maps = region_maps("".join(EXAMPLES), 16)
    assert torch.equal(maps, torch.stack([region_map(layout, 16, 16).flatten() for layout in Structure]))
    assert len(maps.unique(dim=0)) == 12
    assert region_maps("", 16).shape == (0, 256)


def test_first_picks_cover_every_part_and_later_ones_repeat_them():
    picks = chosen("清", "请情晴睛河海山口", 4)
    assert sum(char in "河海" for char in picks[:2]) == 1
    assert sum(char in "河海" for char in picks) == sum(char in "请情晴睛" for char in picks) == 2


def test_a_component_in_the_same_place_is_preferred():
    assert chosen("松", "呆杏沐杜", 1) == "杜"


def test_a_large_pool_still_covers_both_parts():
    first, second = map(components_of, chosen("清", THOUSANDS + "请", 2, exclude_self=True))
    assert {"氵", "青"} <= {*first, *second}


@pytest.mark.parametrize("pool", ["", THOUSANDS[100:600]])
def test_a_target_prefers_references_that_are_frequent_or_rare_as_it_is(pool):
    assert chosen("清", pool + "请靖", 1, common="清请") == "请"
    assert chosen("清", pool + "请靖", 1, common="清靖") == "靖" == chosen("清", pool + "请靖", 1, common="请")


def test_a_character_is_its_own_best_reference_unless_excluded():
    assert chosen("林", "森林木", 1) == "林"
    assert "林" not in chosen("林", "森林木林", 8, exclude_self=True)
    assert chosen("林", "林", 2, exclude_self=True) == "林林"


@quick
@given(hanzi, st.one_of(hanzi, st.just(THOUSANDS)), st.integers(1, 9))
def test_choice_ignores_order_and_other_targets_and_cycles(targets, available, count):
    picks = chosen(targets, available, count)
    assert picks == chosen(targets[0], available[::-1], count)
    distinct = min(count, len(set(available)))
    assert len(set(picks)) == distinct
    assert picks == (picks[:distinct] * count)[:count]


def test_every_chunk_of_targets_is_served():
    picks = choose_references(THOUSANDS[:300], THOUSANDS, 1)
    assert picks[:, 0].tolist() == list(range(300))
    assert choose_references("", "一", 3).shape == (0, 3)


def test_picks_on_dense_rows_match_the_choice_by_characters():
    chars = "".join(sorted("清请情河海松杜呆杏国园过这"))
    rows = component_matrix(chars)[None]
    others = ~torch.eye(len(chars), dtype=torch.bool)[None]
    assert torch.equal(pick_references(rows, rows, 2, others)[0], choose_references(chars, chars, 2, exclude_self=True))


def test_picks_never_read_values_back_from_the_device():
    with FakeTensorMode():  # these tensors hold no values, so reading one raises
        rows = torch.empty(2, 24, 50)
        assert pick_references(rows, rows, 8).shape == (2, 24, 8)


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="offers"):
        pick_references(torch.ones(1, 2, 3), torch.ones(1, 2, 4), 1)
    with pytest.raises(ValueError, match="allowed"):
        pick_references(torch.ones(1, 2, 3), torch.ones(1, 2, 3), 1, torch.ones(2, 2, dtype=torch.bool))
    with pytest.raises(ValueError, match="at least one"):
        choose_references("好", "", 3)


def test_the_most_useful_characters_cover_different_parts():
    assert set(most_useful(2, "河海江湖松柏杜", "汁汗村口")) in ({"汁", "村"}, {"汗", "村"})
    assert sorted(most_useful(9, "好好人")) == sorted("好人")
    assert most_useful(40, THOUSANDS).startswith(most_useful(10, THOUSANDS))
