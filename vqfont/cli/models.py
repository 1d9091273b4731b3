"""The commands that train and score models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vqfont.cli.console import progress_bar
from vqfont.cli.options import Device, Model
from vqfont.errors import InputError

Content = Annotated[Path | None, Option(help="The content font, or folder of pictures. [default: Noto Sans SC]")]
SplitsFile = Annotated[Path | None, Option(help='JSON with the "reference" and the "unseen" characters.')]


def evaluate(
    fonts: Annotated[list[Path] | None, Argument(help="Fonts or folders of pictures that the model never saw.")] = None,
    seen: Annotated[list[Path] | None, Option(help="A font or folder that it trained on. May be repeated.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The JSON report.")] = Path("evaluation.json"),
    references: Annotated[
        int | None, Option(min=1, help="Glyphs of each font that the model is given. [default: all]")
    ] = None,
    count: Annotated[int | None, Option(min=1, help="Unseen characters that it must make. [default: all]")] = None,
    content: Content = None,
    splits: SplitsFile = None,
    results: Annotated[Path | None, Option(help="Score these pictures, a folder for each font, and no model.")] = None,
    model: Model = "base",
    device: Device = None,
) -> None:
    """Score a model against real fonts by the paper's protocol, with a picture beside the report."""
    from vqfont.fonts.files import check_output
    from vqfont.training.data.pictures import open_content, open_styles, read_splits

    if not fonts and not seen:
        raise InputError("No fonts were given. Name font files or folders to evaluate on.")
    given = {"seen": seen or (), "unseen": fonts or ()}
    groups = {group: [style for path in paths for style in open_styles(path)] for group, paths in given.items()}
    chars, plain = read_splits(splits), open_content(content)

    from vqfont.devices import choose_device
    from vqfont.pipelines import VQFontPipeline
    from vqfont.training.evaluate.protocol import evaluate
    from vqfont.training.evaluate.report import picture_path

    for path in output, picture_path(output):
        check_output(path, [*(face.path for faces in groups.values() for face in faces), *filter(None, [splits])])
    pipe = results or VQFontPipeline.from_pretrained(model, device=device)
    with progress_bar("Evaluating") as progress:
        report = evaluate(
            pipe, groups, references=references, count=count, splits=chars, content=plain,
            device=choose_device(device), progress=progress,
        )  # fmt: skip
    report.save(output)
    print(f"{report.table()}\nWrote {output} and {picture_path(output).name}.")


def train(
    fonts: Annotated[Path, Argument(help="A folder of fonts or of picture folders, or a file from `vqfont pack`.")],
    output: Annotated[Path, Option("--output", "-o", help="The model's folder. The same command again resumes it.")],
    minutes: Annotated[float | None, Option(help="The time to train for, over both stages. [default: 60]")] = None,
    steps: Annotated[int | None, Option(help="Train for this many steps instead, which repeats exactly.")] = None,
    preset: Annotated[str | None, Option(help="base, paper or tiny. [default: base]")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of further settings.")] = None,
    init: Annotated[Path | None, Option(help="Start from the model in this folder, which `train` wrote.")] = None,
    stop_after: Annotated[float, Option(min=0, help="Save and stop after this many minutes.")] = float("inf"),
    vgg_weights: Annotated[str | None, Option(help="VGG16 as a local file. [default: from the hub]")] = None,
    content: Content = None,
    splits: SplitsFile = None,
) -> None:
    """Train a model on your own fonts."""
    from vqfont.training.data.pictures import style_files
    from vqfont.training.recipe import make_recipe

    data = _data_settings(content, splits)
    recipe = make_recipe(config, minutes=minutes, steps=steps, preset=preset, vgg_weights=vgg_weights, **data)
    if not fonts.is_file():
        style_files(fonts)
    elif content:
        raise InputError(f"{fonts} has its content font already. Give --content to `vqfont pack`.")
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
    fonts: Annotated[Path, Argument(help="A folder of fonts or of picture folders.")],
    output: Annotated[Path, Option("--output", "-o", help="The pack to write.")],
    config: Annotated[Path | None, Option(help="The training settings, for exclude and glyphs_per_face.")] = None,
    content: Content = None,
    splits: SplitsFile = None,
) -> None:
    """Pack fonts into one small file, to train on another machine."""
    from vqfont.fonts.files import check_output
    from vqfont.training.data.corpus import pack_fonts
    from vqfont.training.data.pictures import style_files
    from vqfont.training.recipe import make_recipe

    recipe = make_recipe(config, **_data_settings(content, splits))
    check_output(output, [*style_files(fonts), *filter(None, [config, content, splits])])
    pack_fonts(fonts, output, content=recipe.content, exclude=recipe.exclude, glyphs_per_face=recipe.glyphs_per_face)
    print(f"Wrote {output}, {output.stat().st_size / 2**20:.1f} MiB.")


def _data_settings(content: Path | None, splits: Path | None) -> dict[str, str | None]:
    from vqfont.training.data.pictures import read_splits

    return {"content": str(content) if content else None, "exclude": read_splits(splits).unseen if splits else None}
