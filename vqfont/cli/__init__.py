"""The `vqfont` command. Each subcommand imports what it needs, and checks its input before it loads torch."""

import logging
import sys

import typer

from vqfont.cli import making, models
from vqfont.errors import VQFontError

app = typer.Typer(
    help="Make a Chinese font from a few of its glyphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in making.generate, making.demo, making.extend, making.sheet, models.train, models.pack, models.evaluate:
    app.command()(command)
app.command("app")(making.browser_app)


def main() -> None:
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on oddities that many working fonts have
    for stream in sys.stdout, sys.stderr:  # not every console can show hanzi
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except VQFontError as error:
        sys.exit(f"vqfont: {' '.join(str(error).splitlines())}")
    except MemoryError:
        sys.exit("vqfont: The computer ran out of memory. Close other programs, or give fewer or smaller files.")
