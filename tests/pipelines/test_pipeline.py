import json
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.errors import ModelError
from vqfont.fonts import CONTENT_FRAME, charset, load_references, rasterize
from vqfont.fonts.face import built_in_face
from vqfont.fonts.making.companions import Companions
from vqfont.fonts.making.finishing import Finisher
from vqfont.layers import Encoder
from vqfont.layers.convolution import Upsample
from vqfont.parts import register_part
from vqfont.pipelines import PRESETS, bank, build_generator, load_model, painter, tuning
from vqfont.pipelines.check import StrokeCheck
from vqfont.saving import hub


@pytest.fixture(scope="module")
def pipe():
    return VQFontPipeline.from_pretrained("base", device="cpu")


@pytest.fixture(scope="module")
def references():
    return load_references(SAMPLE)


@pytest.fixture
def saved(tmp_path):
    VQFontPipeline(build_generator("tiny")).save_pretrained(tmp_path)
    return tmp_path


def inks(glyphs):
    return np.stack([np.asarray(image) < 128 for image in glyphs.images])


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


class Patches(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(1, width, 8, 8)

    def forward(self, pictures):
        return self.conv(pictures)


@register_part
class RegisteredPatches(Patches):
    pass


def test_the_shipped_model_redraws_held_back_glyphs_better_than_the_content_font(pipe, references):
    held = references.sample(8)
    real = references.draw(held) > 127
    plain = references.content.draw(held, references.content.frame) > 127
    assert overlap(inks(pipe(held, references.without(held))), real) > overlap(plain, real) + 0.1


@pytest.fixture(scope="module")
def heavy(pipe):
    sans = built_in_face()
    outlines = [sans.outline(char).emboldened(0.05, 0.05) for char in charset("common")[::90]]
    pictures = dict(zip(charset("common")[::90], 255 - rasterize(outlines, sans.frame, 256)))
    return pipe.encode(pictures, forms="cn", lazy=True)


def test_a_lone_radical_keeps_its_proportions(pipe, heavy):
    radicals = "氵忄冫讠艹灬"
    painted = pipe.paint("永" + radicals, heavy)[1:, 0].numpy() > 0.5
    for made, plain in zip(painted, heavy.references.content.draw(radicals, CONTENT_FRAME) > 127):
        np.testing.assert_allclose(np.argwhere(made).std(0), np.argwhere(plain).std(0), rtol=0.2)


def test_a_heavy_face_gets_no_ink_in_the_corners_of_its_pictures(pipe, heavy):
    assert pipe.paint("厘裕底簿人个入小", heavy)[..., :5, :5].max() == 0


def test_one_reference_is_enough(pipe, references):
    glyphs = pipe("永和", references.without(references.chars[1:]))
    assert not glyphs.missing and (inks(glyphs).mean((1, 2)) > 0.05).all()


def test_a_glyph_does_not_depend_on_what_else_is_asked(pipe, references):
    assert overlap(inks(pipe("永", references)), inks(pipe("九年永和", references, batch_size=3))[2:3]) > 0.98


def test_each_reference_is_encoded_once_and_within_the_memory_limit(pipe, references, monkeypatch):
    encoded, encode = [], painter.Painter._encode

    def record(self, chars, rehearsing=None):
        encoded.extend("" if rehearsing else chars)
        return encode(self, chars, rehearsing)

    monkeypatch.setattr(painter.Painter, "_encode", record)
    monkeypatch.setattr(painter, "STYLE_SAMPLE", 2)
    monkeypatch.setattr(bank, "MAX_MEMORY", 4 << 20)
    glyphs = pipe("永和九年岁在癸丑暮春之初", references)
    assert len(encoded) == len(set(encoded)) < 24 and not glyphs.missing


def test_a_style_encodes_nothing_twice_and_a_painter_outlasts_its_growth(pipe, references, monkeypatch):
    monkeypatch.setattr(painter, "STYLE_SAMPLE", 2)
    monkeypatch.setattr(bank, "MAX_MEMORY", 2 << 20)
    style = pipe.encode(references, lazy=True)
    early = style.painter.ready_for("永")
    before = early.paint("永")[0]
    sizes = [len(style.painter.ready_for(char).encoded.regions) for char in "永和九年岁在癸丑暮春之初鬱囊鱼猫海"]
    assert sizes[0] == len(early.encoded.regions) and sizes != sorted(sizes)  # it grew, and began again when full
    assert (early.paint("永")[0] == before).all()


def test_a_prepared_style_leaves_only_the_characters_to_later_calls(pipe, references, monkeypatch):
    wanted, style = pipe("永和A", references), pipe.encode(references)
    for owner, name in (painter.Painter, "_encode"), (Finisher, "__init__"), (Companions, "_change"):
        monkeypatch.setattr(owner, name, None)
    found = pipe("永和A", style)
    assert found.donors == wanted.donors and found.outlines.keys() == wanted.outlines.keys()
    assert (found.draw("A") == wanted.draw("A")).all()


def test_a_failing_glyph_is_tried_in_three_more_ways_and_marked_only_if_all_fail(pipe, references, monkeypatch):
    def painted(*verdicts):
        verdicts = list(verdicts)
        monkeypatch.setattr(StrokeCheck, "excess_of", lambda *_: torch.tensor(verdicts.pop(0))[:, None])
        glyphs = pipe("永和九年岁", references, batch_size=5)
        assert not verdicts
        return glyphs

    first = painted([0.0] * 5)
    remade = painted([0.0, 99.0, 99.0, 9.0, 9.0], [0.0, 98.0, 10.0, 10.0], [99.0, 10.0, 10.0], [99.0, 10.0, 0.0])
    assert remade.doubtful == "九年"
    assert (inks(first) != inks(remade)).any((1, 2)).tolist() == [False, True, True, False, True]


def test_thinning_keeps_the_inked_tokens_with_their_regions():
    generator, styled = build_generator("tiny", kept_tokens=16), torch.zeros(2, 1, 128, 128)
    styled[0, :, :32, :32] = styled[1, :, -32:, -32:] = 1
    places = torch.arange(256).expand(2, -1)
    whole = generator.encode(styled, torch.zeros_like(styled), places)
    thin = generator.thin(whole, styled)
    grid = places[0].view(16, 16)
    assert thin.memory_regions.sort().values.equal(torch.stack([grid[:4, :4].flatten(), grid[-4:, -4:].flatten()]))
    assert all(thin.memory[0][row].equal(whole.memory[0][row, thin.memory_regions[row]]) for row in range(2))
    assert build_generator("tiny").thin(whole, styled) is whole


def test_a_model_saved_without_a_later_setting_opens_unchanged(saved):
    config = json.loads((saved / "config.json").read_text())
    del config["model"]["arguments"]["kept_tokens"]
    (saved / "config.json").write_text(json.dumps(config))
    assert VQFontPipeline.from_pretrained(saved).generator.kept_tokens == 0


def test_progress_can_cancel(pipe, references):
    told = []

    def cancel(done, total):
        told.append((done, total))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipe("永和九年", references, batch_size=2, progress=cancel)
    assert told == [(2, 4)]


@pytest.mark.parametrize("preset", ["tiny", "paper"])
def test_a_saved_model_comes_back_the_same(preset, tmp_path):
    generator = build_generator(preset)
    VQFontPipeline(generator, device="cpu").save_pretrained(tmp_path)
    loaded = VQFontPipeline.from_pretrained(tmp_path, device="cpu").generator
    assert repr(loaded) == repr(generator) and (tmp_path / "README.md").exists()
    torch.testing.assert_close(loaded.state_dict(), generator.state_dict(), rtol=0, atol=0)


def test_the_shipped_tokenizer_holds_the_generators_codes(pipe):
    tokenizer = load_model(hub.SHIPPED / "base" / "tokenizer")
    torch.testing.assert_close(tokenizer.codebook, pipe.generator.codebook.table, rtol=0, atol=1e-3)


@pytest.mark.parametrize("part", [lambda: RegisteredPatches(32), lambda: Encoder(1, (8, 32), (1, 1), patch=4)])
def test_a_part_swapped_after_building_comes_back(part, tmp_path):
    generator = build_generator("tiny")
    generator.content_encoder = part()
    VQFontPipeline(generator).save_pretrained(tmp_path)
    assert repr(VQFontPipeline.from_pretrained(tmp_path).generator.content_encoder) == repr(generator.content_encoder)


def test_a_model_that_would_not_come_back_is_not_saved(tmp_path):
    with pytest.raises(ModelError, match=r"Patches can't be saved.*register_part"):
        VQFontPipeline(build_generator("tiny", content_encoder=Patches(32))).save_pretrained(tmp_path)
    generator = build_generator("tiny")
    generator.predictor.mlps[0].mlp[1] = nn.Tanh()
    with pytest.raises(ModelError, match=r"predictor\.mlps\.0\.mlp\.1 was changed"):
        VQFontPipeline(generator).save_pretrained(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_changed_setting_is_saved(tmp_path):
    generator = build_generator("tiny")
    generator.trust += 0.5
    VQFontPipeline(generator).save_pretrained(tmp_path)
    assert VQFontPipeline.from_pretrained(tmp_path).generator.trust == PRESETS["tiny"].trust + 0.5


def test_loading_is_strict(saved):
    weights = load_file(saved / "model.safetensors")
    save_file(dict(list(weights.items())[1:]), saved / "model.safetensors")
    with pytest.raises(ModelError, match="Missing key"):
        VQFontPipeline.from_pretrained(saved)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 2}, "newer vqfont"), ({"model": {"type": "os.system"}}, "part named os.system")],
)
def test_a_config_can_name_only_known_versions_and_parts(saved, change, cause):
    (saved / "config.json").write_text(json.dumps(json.loads((saved / "config.json").read_text()) | change))
    with pytest.raises(ModelError, match=cause):
        VQFontPipeline.from_pretrained(saved)


def test_hub_ids_are_fetched_and_pushed_but_mistyped_folders_are_not(saved, monkeypatch):
    calls = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *a, **k: calls.append((a, k)) or saved)
    monkeypatch.chdir(saved.parent)
    with pytest.raises(ModelError, match="has no folder"):
        VQFontPipeline.from_pretrained(f"{saved.name}/typo")
    pipe = VQFontPipeline.from_pretrained("owner/name", revision="v1")
    files = [folder + name for folder in ("", "tokenizer/") for name in ("config.json", "model.safetensors")]
    assert calls == [(("owner/name",), {"revision": "v1", "allow_patterns": files})]

    class Api:
        def create_repo(self, repo_id, private, exist_ok):
            calls.append(private)
            return SimpleNamespace(repo_id=repo_id)

        def model_info(self, repo_id):
            return SimpleNamespace(private=repo_id != "owner/public")

        def create_branch(self, _, branch, exist_ok):
            calls.append(branch)

        def file_exists(self, *_, revision):
            return False

        def upload_folder(self, folder_path, **_):
            calls.append(sorted(path.name for path in folder_path.iterdir()))
            return SimpleNamespace(commit_url="commit")

    monkeypatch.setattr(huggingface_hub, "HfApi", Api)
    assert pipe.push_to_hub("owner/name", revision="trial") == "commit"
    with pytest.raises(ModelError, match="owner/public exists and is public"):
        pipe.push_to_hub("owner/public")
    assert calls[1:] == [True, "trial", ["README.md", "config.json", "model.safetensors"], True]


def test_upsampling_is_nearest_doubling_and_a_convolution():
    torch.manual_seed(0)
    layer, features = Upsample(3, 5), torch.randn(2, 3, 4, 6)
    doubled = nn.functional.interpolate(features.relu(), scale_factor=2)
    torch.testing.assert_close(layer(features), layer.conv(doubled))


def test_tuning_improves_a_poor_model_and_leaves_the_original_alone(references, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(tuning, "MAX_PASSES", 6)
    monkeypatch.setattr(tuning, "LEARNING_RATE", 5e-3)
    monkeypatch.setattr(tuning, "VGG_STAGES", 1)
    poor, few = VQFontPipeline(build_generator("tiny"), device="cpu"), references.without(references.chars[12:])
    before = {name: tensor.clone() for name, tensor in poor.generator.state_dict().items()}
    assert poor.tune(few) is not poor
    torch.testing.assert_close(poor.generator.state_dict(), before, rtol=0, atol=0)


def test_tuning_for_a_number_of_steps_repeats_whatever_the_clock_says(references, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(tuning, "LEARNING_RATE", 5e-3)
    monkeypatch.setattr(tuning, "VGG_STAGES", 1)
    poor, few = VQFontPipeline(build_generator("tiny"), device="cpu"), references.without(references.chars[12:])
    first, second = (poor.tune(few, steps=8, seconds=seconds) for seconds in (0.001, 1000))
    assert first is not poor
    torch.testing.assert_close(first.generator.state_dict(), second.generator.state_dict(), rtol=0, atol=0)


def test_tuning_that_does_harm_is_thrown_away(pipe, references, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_PASSES", 2)
    monkeypatch.setattr(tuning, "LEARNING_RATE", 0.5)
    monkeypatch.setattr(tuning, "VGG_STAGES", 1)
    assert pipe.tune(references.without(references.chars[6:])) is pipe
    assert pipe.tune(references.without(references.chars[1:])) is pipe
