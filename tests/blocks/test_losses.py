import math
import subprocess
import sys

import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import safe_open, save_file
from torch import nn

from vqfont.errors import ModelError
from vqfont.layers import PatchDiscriminator, ProjectionDiscriminator
from vqfont.losses import (
    GeneratorObjective,
    LPIPSLoss,
    OCRPerceptualLoss,
    PerceptualLoss,
    TokenizerObjective,
    VGG16Features,
    hinge_discriminator_loss,
    hinge_generator_loss,
    index_loss,
    logistic_discriminator_loss,
    logistic_generator_loss,
)
from vqfont.losses.features import imagenet_input
from vqfont.losses.ocr import _STAGES, ppocr_path
from vqfont.losses.vgg import HUB_ID


@pytest.fixture(scope="module")
def networks():
    return {"perceptual": PerceptualLoss(), "lpips": LPIPSLoss(), "ocr": OCRPerceptualLoss()}


@pytest.fixture(params=["perceptual", "lpips", "ocr"])
def loss(request, networks):
    return networks[request.param]


@pytest.fixture
def pictures():
    """Two batches of blocky ink."""
    blocks = torch.rand(2, 2, 1, 8, 8, generator=torch.Generator().manual_seed(0)) > 0.6
    return blocks.repeat_interleave(4, -1).repeat_interleave(4, -2).float().unbind()


def vgg_tensors(layers):
    with safe_open(hf_hub_download(HUB_ID, "model.safetensors"), "pt") as file:
        names = [f"features.{layer}.{kind}" for layer in layers for kind in ("weight", "bias")]
        return {name: file.get_tensor(name) for name in names}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lpips_equals_the_lpips_package(networks, pictures, monkeypatch):
    import lpips
    from torchvision.models import vgg

    trunk = nn.Module()
    trunk.features = vgg.make_layers(vgg.cfgs["D"])  # without the classifier, which takes seconds to initialise
    trunk.load_state_dict(vgg_tensors(i for i, layer in enumerate(trunk.features) if isinstance(layer, nn.Conv2d)))
    monkeypatch.setattr("torchvision.models.vgg16", lambda **_: trunk)
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # its own calibration file predates safe loading
    expected = lpips.LPIPS(net="vgg", verbose=False)(*(1 - 2 * batch for batch in pictures)).flatten()
    ours = networks["lpips"]
    torch.testing.assert_close(ours.distance(*map(ours.features, pictures)), expected.detach())
    torch.testing.assert_close(ours(*pictures), expected.detach().mean())


def test_detector_features_equal_onnxruntime(networks, pictures):
    import onnx
    import onnxruntime

    model = onnx.load(ppocr_path("det"))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in _STAGES)
    inputs = {"x": imagenet_input(pictures[0]).contiguous().numpy()}
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(_STAGES, inputs)
    for ours, theirs in zip(networks["ocr"].backbone(pictures[0]), expected, strict=True):
        torch.testing.assert_close(ours, torch.from_numpy(theirs), atol=1e-3, rtol=1e-3)


def test_a_picture_loss_grows_with_the_difference(loss, pictures):
    a, b = pictures
    assert loss(a, a) == 0
    assert 0 < loss(a.lerp(b, 0.1), a) < loss(b, a)


@pytest.mark.parametrize("autocast", [False, True])
def test_gradients_are_finite_on_blank_glyphs(loss, pictures, autocast):
    for target in (pictures[0], torch.zeros(2, 1, 32, 32)):
        blank = torch.zeros(2, 1, 32, 32, requires_grad=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            value = loss(blank, target)
        value.backward()
        assert value.dtype == torch.float32 and blank.grad.isfinite().all()
        assert blank.grad.any() == target.any()


def test_trunks_reach_neither_optimisers_nor_checkpoints(loss):
    assert not list(loss.parameters()) and not loss.state_dict()


def test_a_glyph_is_seen_as_black_on_white(loss, pictures):
    torch.testing.assert_close(loss(*pictures), loss(*((1 - batch).expand(-1, 3, -1, -1) for batch in pictures)))


def test_picture_losses_compile_whole(loss, pictures):
    torch.testing.assert_close(torch.compile(loss, fullgraph=True, backend="eager")(*pictures), loss(*pictures))


def test_picture_losses_refuse_wrong_shapes(loss, pictures):
    a, b = pictures
    for wrong in ((a, b[:1]), (a[0], b[0]), (a.expand(-1, 2, -1, -1), b.expand(-1, 2, -1, -1))):
        with pytest.raises(ValueError, match="must"):
            loss(*wrong)


def test_vgg_loads_early_stages_from_a_local_file(networks, pictures, tmp_path):
    save_file({name: tensor.half() for name, tensor in vgg_tensors([0, 2]).items()}, tmp_path / "vgg.safetensors")
    (features,) = VGG16Features(1, weights=tmp_path / "vgg.safetensors")(pictures[0])
    torch.testing.assert_close(features, networks["lpips"].trunk(pictures[0])[0], atol=0.02, rtol=0.01)
    assert features.is_contiguous(memory_format=torch.channels_last)
    for name in ("vgg.safetensors", "missing"):
        with pytest.raises(ModelError, match="can't read VGG16"):
            VGG16Features(2, weights=tmp_path / name)


def test_ocr_loss_follows_its_formula_on_any_backbone():
    east, north = torch.eye(2).view(2, 1, 2, 1, 1).expand(-1, -1, -1, 3, 3)
    two_maps = OCRPerceptualLoss(lambda x: [x, 5 * x[..., :1]])
    torch.testing.assert_close(two_maps.distance(east, 7 * north), torch.tensor([4.0]))


def test_ocr_loss_freezes_a_copy_of_a_backbone(pictures):
    class Backbone(nn.Sequential):
        def forward(self, x):
            return [super().forward(x)]

    backbone = Backbone(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Dropout())
    loss = OCRPerceptualLoss(backbone).train()
    assert loss(*pictures) == loss(*pictures) and not loss.state_dict()
    assert backbone.training and len(list(backbone.parameters())) == 4


def test_adversarial_and_index_losses_match_values_worked_out():
    real, fake = torch.tensor([2.0, 0.5]), torch.tensor([-3.0, 1.0])
    assert hinge_discriminator_loss(real, fake) == 0.25 + 1.0
    assert hinge_generator_loss(fake) == 1.0
    torch.testing.assert_close(logistic_generator_loss(fake), -fake.sigmoid().log().mean())
    expected = -real.sigmoid().log().mean() - (1 - fake.sigmoid()).log().mean()
    torch.testing.assert_close(logistic_discriminator_loss(real, fake), expected)
    assert index_loss(torch.zeros(2, 3, 3, 8), torch.ones(2, 3, 3).long()).item() == pytest.approx(math.log(8))
    with pytest.raises(ValueError, match="logits"):
        index_loss(torch.zeros(2, 8, 9), torch.ones(2, 9).long())


def test_the_tokenizer_objective_is_eq_5(networks, pictures):
    two, three, scores = torch.tensor(2.0), torch.tensor(3.0), torch.zeros(2, 1, 4, 4)
    total, terms = TokenizerObjective()(*pictures, codebook_loss=two, commitment_loss=three, fake_scores=scores)
    l1, perceptual = (pictures[0] - pictures[1]).abs().mean(), networks["perceptual"](*pictures)
    torch.testing.assert_close(total, l1 + perceptual + 0.8 * math.log(2) + 2 + 0.5 * 3)
    assert set(terms) == {"l1", "perceptual", "adversarial", "codebook", "commitment"}


def test_the_generator_objective_is_eq_14(networks, pictures):
    logits, self_logits, indices = torch.randn(2, 4, 8), torch.randn(2, 4, 8), torch.randint(8, (2, 4))
    objective = GeneratorObjective(perceptual_loss=networks["lpips"], ocr=0.3, ocr_loss=networks["ocr"])
    scores = torch.full((2, 1), 100.0)
    total, _ = objective(*pictures, indices=indices, logits=logits, self_logits=self_logits, fake_scores=scores)
    on_pictures = 2 * (pictures[0] - pictures[1]).abs().mean() + networks["lpips"](*pictures) - 0.2
    on_indices = 2 * index_loss(logits, indices) + index_loss(self_logits, indices)
    torch.testing.assert_close(total, on_pictures + on_indices + 0.3 * networks["ocr"](*pictures))
    assert not objective.state_dict()


def test_a_term_needs_its_input_unless_its_weight_is_zero(pictures):
    objective = TokenizerObjective(perceptual=0, codebook=0, commitment=0)
    with pytest.raises(ValueError, match="adversarial"):
        objective(*pictures)
    objective.weights["adversarial"] = 0
    assert list(objective(*pictures).terms) == ["l1"] and not list(objective.children())


def test_importing_blocks_pulls_in_no_heavy_library():
    heavy = "{'timm', 'lpips', 'onnx', 'torchvision', 'fontTools', 'scipy', 'accelerate', 'fastapi'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, vqfont.losses, vqfont.pipelines; assert not {heavy} & {{*sys.modules}}"],
        check=True,
    )


def learn(discriminator, loss):
    optimizer = torch.optim.Adam(discriminator.parameters(), 3e-3)
    for _ in range(60):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def test_the_patch_discriminator_learns_to_tell_blurred_from_sharp(pictures):
    torch.manual_seed(0)
    real, judge = pictures[0], PatchDiscriminator(width=4)
    fake = torch.nn.functional.avg_pool2d(real, 5, 1, 2)
    learn(judge, lambda: logistic_discriminator_loss(*judge(torch.cat([real, fake])).chunk(2)))
    assert judge(real).shape == (2, 1, 4, 4)
    assert judge(real).mean() > 1 > -1 > judge(fake).mean()


def test_the_projection_discriminator_learns_which_label_goes_with_which_picture(pictures):
    torch.manual_seed(0)
    judge = ProjectionDiscriminator((2, 5), width=8, depth=3)
    right, wrong = torch.tensor([[0, 3], [1, 4]]), torch.tensor([[1, 4], [0, 3]])
    learn(judge, lambda: hinge_discriminator_loss(judge(pictures[0], right), judge(pictures[0], wrong)))
    assert (judge(pictures[0], right) > 0).all() and (judge(pictures[0], wrong) < 0).all()
    with pytest.raises(ValueError, match="labels"):
        judge(pictures[0], right[:, 0])
