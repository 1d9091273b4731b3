"""The commands that train and score models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vqfont.cli.console import progress_bar
from vqfont.cli.options import Device, Model
from vqfont.errors import InputError


def evaluate(
    fonts: Annotated[list[Path] | None, Argument(help="Fonts, or folders of them, that the model never saw.")] = None,
    seen: Annotated[list[Path] | None, Option(help="A font or folder that it trained on. May be repeated.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The JSON report.")] = Path("evaluation.json"),
    references: Annotated[int, Option(min=1, max=158, help="Glyphs of each font that the model is given.")] = 158,
    count: Annotated[int, Option(min=1, max=500, help="Unseen characters that it must make.")] = 500,
    model: Model = "base",
    device: Device = None,
) -> None:
    """Score a model against real fonts by the paper's protocol, with a picture beside the report."""
    from vqfont.fonts import Face, face_count
    from vqfont.fonts.files import check_output
    from vqfont.training.data.corpus import font_files

    if not fonts and not seen:
        raise InputError("No fonts were given. Name font files or folders to evaluate on.")
    groups = {}
    for group, paths in ("seen", seen), ("unseen", fonts):
        files = [file for path in paths or () for file in (font_files(path) if path.is_dir() else [path])]
        groups[group] = [Face(file, index) for file in files for index in range(face_count(file))]

    from vqfont.pipelines import VQFontPipeline
    from vqfont.training.evaluate.protocol import evaluate
    from vqfont.training.evaluate.report import picture_path

    for path in output, picture_path(output):
        check_output(path, (face.path for faces in groups.values() for face in faces))
    pipe = VQFontPipeline.from_pretrained(model, device=device)
    with progress_bar("Evaluating") as progress:
        results = evaluate(pipe, groups, references=references, count=count, device=pipe.device, progress=progress)
    results.save(output)
    print(f"{results.table()}\nWrote {output} and {picture_path(output).name}.")


def train(
    fonts: Annotated[Path, Argument(help="A folder of font files, or a file from `vqfont pack`.")],
    output: Annotated[Path, Option("--output", "-o", help="The model's folder. The same command again resumes it.")],
    minutes: Annotated[float | None, Option(help="The time to train for, over both stages. [default: 60]")] = None,
    steps: Annotated[int | None, Option(help="Train for this many steps instead, which repeats exactly.")] = None,
    preset: Annotated[str | None, Option(help="base, paper or tiny. [default: base]")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of further settings.")] = None,
    init: Annotated[Path | None, Option(help="Start from the model in this folder, which `train` wrote.")] = None,
    stop_after: Annotated[float, Option(min=0, help="Save and stop after this many minutes.")] = float("inf"),
    vgg_weights: Annotated[str | None, Option(help="VGG16 as a local file. [default: from the hub]")] = None,
) -> None:
    """Train a model on your own fonts."""
    from vqfont.training.data.corpus import font_files
    from vqfont.training.recipe import make_recipe

    recipe = make_recipe(config, minutes=minutes, steps=steps, preset=preset, vgg_weights=vgg_weights)
    if not fonts.is_file():
        font_files(fonts)
    try:
        from vqfont.devices import keep_freed_memory
        from vqfont.training.train import train
    except ModuleNotFoundError as error:
        raise InputError(f"Training needs {error.name}. Install vqfont with its extra, [train].") from None

    keep_freed_memory()
    if train(fonts, output, recipe, init=init, stop_after=stop_after):
        print(f"Wrote {output}. Use it with: vqfont generate --model {output}")
    else:
        print(f"Stopped, with a checkpoint in {output}. Run the same command to go on.")


def pack(
    fonts: Annotated[Path, Argument(help="A folder of font files.")],
    output: Annotated[Path, Option("--output", "-o", help="The pack to write.")],
    config: Annotated[Path | None, Option(help="The training settings, for exclude and glyphs_per_face.")] = None,
) -> None:
    """Pack fonts into one small file, to train on another machine."""
    from vqfont.fonts.files import check_output
    from vqfont.training.data.corpus import font_files, pack_fonts
    from vqfont.training.recipe import make_recipe

    recipe = make_recipe(config)
    check_output(output, [*font_files(fonts), *filter(None, [config])])
    pack_fonts(fonts, output, exclude=recipe.exclude, glyphs_per_face=recipe.glyphs_per_face)
    print(f"Wrote {output}, {output.stat().st_size / 2**20:.1f} MiB.")
