"""The `vqfont` command. Each subcommand imports what it needs, and checks its input before it loads torch."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vqfont.console import paint, progress_bar, proof_path, report
from vqfont.errors import InputError, VQFontError

DEMO_TEXT = "永和九年岁在癸丑暮春之初会于稽山阴兰亭修禊事也群贤毕至少长咸集此地有崇峻岭茂林竹又清流激湍映带左右"

app = typer.Typer(
    help="Make a Chinese font from a few of its glyphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Output = Annotated[Path, Option("--output", "-o", help="The font to write: .ttf, .otf, .woff2, .woff or .ufo.")]
Text = Annotated[str | None, Option("--chars", help="Characters to make, as text.")]
CharsFile = Annotated[Path | None, Option(help="A text file with characters to make.")]
Charset = Annotated[list[str] | None, Option(help="common (3,500), gb2312, gbk, big5 or jisx0208. May be repeated.")]
Encoding = Annotated[str | None, Option(help="The encoding of --chars-file if it isn't Unicode, such as gbk or big5.")]
Model = Annotated[str, Option(help="base, a model folder or a hub id.")]
ContentFont = Annotated[Path | None, Option(help="The font that gives the characters' shapes. [default: Noto Sans SC]")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps. [default: a GPU if there is one]")]
Tune = Annotated[bool, Option("--tune", help="First adapt the model to the references. Takes up to three minutes.")]
TuneSeconds = Annotated[float | None, Option(min=1, help="Tune for this long. Implies --tune.")]
SaveModel = Annotated[Path | None, Option(help="Keep the tuned model in this new folder, for --model. Implies --tune.")]
FaceName = Annotated[str | None, Option("--face", help="The face of a collection, by number or name.")]
Instance = Annotated[str | None, Option(help="The instance of a variable font: a style's name, or wght=650.")]


@app.command()
def generate(
    references: Annotated[
        list[Path],
        Argument(help="A font, a folder of pictures named by character, or filled-in sheets. Later ones win."),
    ],
    output: Output,
    text: Text = None,
    chars_file: CharsFile = None,
    charset: Charset = None,
    encoding: Encoding = None,
    family: Annotated[str | None, Option(help="The name in font menus. [default: the output's name]")] = None,
    format: Annotated[str | None, Option(help="svg or png for a folder of pictures. [default: by suffix]")] = None,
    model: Model = "base",
    content_font: ContentFont = None,
    device: Device = None,
    tune: Tune = False,
    tune_seconds: TuneSeconds = None,
    save_model: SaveModel = None,
    face: FaceName = None,
    instance: Instance = None,
) -> None:
    """Make a font in the style of some reference glyphs, with a proof sheet beside it."""
    from vqfont.fonts import load_references, select_characters
    from vqfont.fonts.files import check_output
    from vqfont.fonts.glyphs import plan_output
    from vqfont.fonts.references import Source

    chars = select_characters(text, chars_file, charset or (), encoding)
    inputs = [*references, *filter(None, (chars_file, content_font))]
    plan_output(output, inputs, family, format)
    sources: list[Source] = [*references]
    if face is not None or instance is not None:
        from vqfont.fonts.extend_source import choose_face

        sources[0], _ = choose_face(references[0], face, instance)
    loaded = load_references(sources, content_font)
    for path, folder in (output, output.is_dir()), (proof_path(output), False):
        check_output(path, [*inputs, *loaded.paths], folder=folder)

    glyphs = paint(
        chars, loaded, model=model, device=device, tune=tune, tune_seconds=tune_seconds, save_model=save_model
    )
    glyphs.save(output, family=family, format=format)
    report(glyphs, output)


@app.command()
def demo(output: Output = Path("vqfont-demo.ttf"), model: Model = "base", device: Device = None) -> None:
    """Make a small font from a built-in sample, offline."""
    sample = Path(__file__).parent / "fonts" / "data" / "sample.ttf"
    generate([sample], output, DEMO_TEXT, model=model, device=device)
    print(f"Install it, and type: {DEMO_TEXT[:8]}")


@app.command()
def extend(
    font: Annotated[Path, Argument(help="The font to complete: TTF, OTF, TTC, WOFF or WOFF2. It is left as it is.")],
    output: Annotated[Path, Option("--output", "-o", help="The font to write: .ttf, .otf, .woff2 or .woff.")],
    family: Annotated[str, Option(help="The new font's name in menus. It must differ from the old one.")],
    text: Text = None,
    chars_file: CharsFile = None,
    charset: Charset = None,
    encoding: Encoding = None,
    companion: Annotated[bool, Option("--companion", help="Write a font with only the new glyphs.")] = False,
    model: Model = "base",
    content_font: ContentFont = None,
    device: Device = None,
    tune: Tune = False,
    tune_seconds: TuneSeconds = None,
    save_model: SaveModel = None,
    face: FaceName = None,
    instance: Instance = None,
) -> None:
    """Add to a font the characters that it lacks, in its own style, with a proof sheet beside it."""
    from vqfont.fonts import load_references, select_characters
    from vqfont.fonts.extend import Extension
    from vqfont.fonts.files import check_output

    chars = select_characters(text, chars_file, charset or (), encoding)
    job = Extension(font, chars, family=family, face=face, instance=instance, companion=companion)
    job.check_output(output)
    for path in output, proof_path(output):
        check_output(path, filter(None, (font, chars_file, content_font)))
    loaded = load_references(job.face, content_font)

    glyphs = paint(
        job.missing, loaded, model=model, device=device, tune=tune, tune_seconds=tune_seconds, save_model=save_model
    )
    report(glyphs, output, job.save(glyphs, output))


@app.command()
def sheet(
    output: Annotated[Path, Option("--output", "-o", help="The PDF to write.")] = Path("sheet.pdf"),
    count: Annotated[int | None, Option("--count", "-n", help="Choose this many, 48 to a page. [default: 48]")] = None,
    text: Annotated[str | None, Option("--chars", help="Characters to write, or with --count to choose from.")] = None,
    chars_file: Annotated[Path | None, Option(help="The same, from a text file.")] = None,
    charset: Annotated[list[str] | None, Option(help="The set to choose from. [default: common]")] = None,
    encoding: Encoding = None,
    latin: Annotated[bool, Option("--latin", help="Add pages for Latin letters, digits and punctuation.")] = False,
    paper: Annotated[str, Option(help="a4 or letter.")] = "a4",
) -> None:
    """Write a PDF to print, fill in by hand and give to `vqfont generate` as scans or photos."""
    from vqfont.fonts import select_characters
    from vqfont.fonts.files import check_output
    from vqfont.handwriting import DEFAULT_COUNT, write_sheet

    check_output(output, filter(None, [chars_file]))
    chars = select_characters(text, chars_file, charset or (), encoding) if text or chars_file or charset else None
    if charset and count is None:
        count = DEFAULT_COUNT
    written = write_sheet(output, chars, count=count, latin=latin, paper=paper.lower())
    print(f"Wrote {output}, with {len(written):,} characters{', Latin and punctuation' * latin} to fill in.")
    print("Then scan or photograph the pages, and run: vqfont generate PAGES --charset gb2312 -o mine.ttf")


@app.command()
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
    from vqfont.training.corpus import font_files
    from vqfont.training.evaluate_report import picture_path

    if not fonts and not seen:
        raise InputError("No fonts were given. Name font files or folders to evaluate on.")
    groups = {}
    for group, paths in ("seen", seen), ("unseen", fonts):
        files = [file for path in paths or () for file in (font_files(path) if path.is_dir() else [path])]
        groups[group] = [Face(file, index) for file in files for index in range(face_count(file))]
    for path in output, picture_path(output):
        check_output(path, (face.path for faces in groups.values() for face in faces))

    from vqfont import VQFontPipeline
    from vqfont.training.evaluate import evaluate

    pipe = VQFontPipeline.from_pretrained(model, device=device)
    with progress_bar("Evaluating") as progress:
        results = evaluate(pipe, groups, references=references, count=count, device=pipe.device, progress=progress)
    results.save(output)
    print(f"{results.table()}\nWrote {output} and {picture_path(output).name}.")


@app.command("app")
def browser_app(
    port: Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes any free one.")] = 7860,
    model: Model = "base",
    device: Device = None,
) -> None:
    """Start the browser app, on this computer only."""
    from importlib.util import find_spec

    if not find_spec("gradio"):
        raise InputError('The app needs Gradio. Install the `app` extra: pip install ".[app]" in vqfont\'s folder.')
    from vqfont import VQFontPipeline
    from vqfont.app.server import serve

    serve(VQFontPipeline.from_pretrained(model, device=device), port)


@app.command()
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
    from vqfont.training.corpus import font_files
    from vqfont.training.recipe import make_recipe

    recipe = make_recipe(config, minutes=minutes, steps=steps, preset=preset, vgg_weights=vgg_weights)
    if not fonts.is_file():
        font_files(fonts)
    try:
        from vqfont.pipelines.devices import keep_freed_memory
        from vqfont.training.train import train
    except ModuleNotFoundError as error:
        raise InputError(f"Training needs {error.name}. Install vqfont with its extra, [train].") from None

    keep_freed_memory()
    if train(fonts, output, recipe, init=init, stop_after=stop_after):
        print(f"Wrote {output}. Use it with: vqfont generate --model {output}")
    else:
        print(f"Stopped, with a checkpoint in {output}. Run the same command to go on.")


@app.command()
def pack(
    fonts: Annotated[Path, Argument(help="A folder of font files.")],
    output: Annotated[Path, Option("--output", "-o", help="The pack to write.")],
    config: Annotated[Path | None, Option(help="The training settings, for exclude and glyphs_per_face.")] = None,
) -> None:
    """Pack fonts into one small file, to train on another machine."""
    from vqfont.fonts.files import check_output
    from vqfont.training.corpus import font_files, pack_fonts
    from vqfont.training.recipe import make_recipe

    recipe = make_recipe(config)
    check_output(output, [*font_files(fonts), *filter(None, [config])])
    pack_fonts(fonts, output, exclude=recipe.exclude, glyphs_per_face=recipe.glyphs_per_face)
    print(f"Wrote {output}, {output.stat().st_size / 2**20:.1f} MiB.")


def main() -> None:
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on oddities that many working fonts have
    for stream in sys.stdout, sys.stderr:  # not every console can show hanzi
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except VQFontError as error:
        sys.exit(f"vqfont: {' '.join(str(error).splitlines())}")


if __name__ == "__main__":
    main()
