"""From font files to a trained model."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from vqfont.errors import InputError, TrainingError
from vqfont.pipelines.generator import FontGenerator
from vqfont.pipelines.presets import Preset, build_generator, build_tokenizer, get_preset
from vqfont.quant import VQGANTokenizer
from vqfont.saving.storage import CONFIG, load_model, save_model, write_files
from vqfont.training.data.corpus import cached_pack
from vqfont.training.data.episodes import Episodes
from vqfont.training.data.pack import read_pack
from vqfont.training.loop import Plan, run_stage
from vqfont.training.recipe import Recipe
from vqfont.training.stages import GeneratorStage, TokenizerStage, start_from

_FREE_ON_RESUME = ("minutes", "steps", "lr", "tokenizer_lr", "compile", "replay", "vgg_weights", "content")


def train(
    fonts: str | PathLike,
    out: str | PathLike,
    recipe: Recipe | None = None,
    *,
    init: str | PathLike | None = None,
    stop_after: float = math.inf,
    ready: Callable[[], None] | None = None,
) -> bool:
    """Train both stages and write a model that `VQFontPipeline.from_pretrained(out)` opens.

    Calling it again with the same `out` goes on from the last checkpoint.

    Args:
        fonts: A folder of font files or of picture folders, or a glyph pack.
        out: The folder for the model, its tokenizer, checkpoints, sample sheets and logs.
        recipe: See `make_recipe`.
        init: A folder that `train` wrote. Its tokenizer is used as it is, and its generator, if any, is trained on.
        stop_after: Save and return after this many minutes, however far the run has come. So does SIGTERM.
        ready: Called once the step is compiled, before the checkpoint is read. Another process can train until then.

    Returns:
        Whether the run is finished.
    """
    deadline, fonts, out, recipe = time.monotonic() + 60 * stop_after, Path(fonts), Path(out), recipe or Recipe()
    cv2.setNumThreads(0)  # its thread pool does not survive the fork into data workers
    handlers = [DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)]
    accelerator = Accelerator(log_with="tensorboard", project_dir=out, kwargs_handlers=handlers, mixed_precision="no")
    torch.manual_seed(recipe.seed)
    tokenizer, generator = _models(recipe, Path(init) if init else None)  # after the processes have met, to share codes
    with accelerator.main_process_first():
        if not fonts.is_file():
            fonts = cached_pack(
                fonts, out, content=recipe.content, exclude=recipe.exclude, glyphs_per_face=recipe.glyphs_per_face
            )
        faces = read_pack(fonts)
        sources = {
            "faces": [f"{face.family} {face.style}: {len(face.chars)}" for face in faces[1:]],
            "glyphs": _digest(face.points for face in faces),
            "init": _digest(tensor.numpy() for tensor in tokenizer.state_dict().values()) if init else None,
        }
        recipe = _claim(out, recipe, sources)
    data = Episodes(faces, recipe, picks=generator.picks, regions=generator.regions_of)
    accelerator.init_trackers("logs")
    torch.backends.cudnn.benchmark = recipe.compile or recipe.replay

    def run(stage: TokenizerStage | GeneratorStage, name: str, lr: float, share: float) -> bool:
        plan = Plan(name, lr, math.ceil(recipe.steps * share), 60 * recipe.minutes * share)
        finished = run_stage(stage, data, plan, recipe, out, accelerator, deadline, ready)
        if accelerator.is_main_process:
            save_model(getattr(stage, name), out if name == "generator" else out / name)
        return finished

    share = 0 if init else recipe.tokenizer_share
    if share and (out / "checkpoints" / "generator.safetensors").exists():  # it has learnt these codes: they are final
        tokenizer, finished = load_model(out / "tokenizer"), True  # type: ignore[assignment]
    else:
        finished = not share or run(TokenizerStage(tokenizer, recipe), "tokenizer", recipe.tokenizer_lr, share)
        if not share and accelerator.is_main_process:
            save_model(tokenizer, out / "tokenizer")
    if finished and share < 1:
        if not (init and Path(init, CONFIG).exists()):
            start_from(generator, tokenizer)
        torch.manual_seed(recipe.seed)
        stage = GeneratorStage(generator, tokenizer, recipe, classes=(len(faces) - 1, len(faces[0].chars)))
        finished = run(stage, "generator", recipe.lr, 1 - share)
    for tracker in accelerator.trackers:
        tracker.finish()
    accelerator.wait_for_everyone()
    return finished


def _models(recipe: Recipe, init: Path | None) -> tuple[VQGANTokenizer, FontGenerator]:
    if unknown := recipe.model.keys() - {f.name for f in fields(Preset)}:
        raise InputError(f"A model has no setting {min(unknown)!r}. See vqfont.pipelines.Preset for the names.")
    preset = replace(get_preset(recipe.preset), **recipe.model)
    tokenizer = load_model(init / "tokenizer") if init else build_tokenizer(preset)
    generator = load_model(init) if init and (init / CONFIG).exists() else build_generator(preset)
    return tokenizer, generator  # type: ignore[return-value]


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _claim(out: Path, recipe: Recipe, sources: dict) -> Recipe:
    """Record what is trained in `out`, and refuse to mix it with an earlier, different run or to replace a model.

    Returns the recipe to go on with. A setting that is newer than the run stays as it was then, which is its default.
    """
    record, run = out / "recipe.json", json.loads(json.dumps(asdict(recipe) | sources))
    try:
        earlier = json.loads(record.read_bytes()) if record.exists() else run
        ours = {"preset", "faces"} <= earlier.keys()
    except (ValueError, AttributeError):
        ours = False
    if not ours:
        raise TrainingError(f"{record} is not from a run of vqfont, and would be replaced. Train into a new folder.")
    if (out / "checkpoints").exists() and record.exists():
        newer = {name: value for name, value in asdict(Recipe()).items() if name not in earlier}
        recipe, run = replace(recipe, **newer), {name: value for name, value in run.items() if name not in newer}
        if changed := [name for name in earlier if name not in _FREE_ON_RESUME and run.get(name) != earlier[name]]:
            raise TrainingError(
                f"{out} holds a run with other {', '.join(changed)}. Restore them, or use a new folder."
            )
    elif (out / CONFIG).exists() or ((out / "tokenizer").exists() and not record.exists()):
        raise TrainingError(f"{out} already holds a model. Train into a new folder, with --init to start from it.")
    write_files(out, {record.name: json.dumps(run, ensure_ascii=False, indent=1).encode()})
    return recipe
