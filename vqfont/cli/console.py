"""What a terminal shows of a job: progress bars and the closing report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vqfont.progress import Progress

if TYPE_CHECKING:
    from vqfont.fonts import Face, Glyphs


def beside(output: Path, suffix: str) -> Path:
    """a.ttf has a.proof.png beside it. Any other output keeps its whole name, so that no two share such a file."""
    output = output.resolve()
    return output.with_name(output.name.removesuffix(".ttf") + suffix)


def proof_paths(output: Path) -> list[Path]:
    return [beside(output, ".proof.png"), beside(output, ".proof.html")]


def check_proofs(output: Path, inputs: list[Path]) -> None:
    from vqfont.fonts.files import check_output

    for path in proof_paths(output):
        check_output(path, inputs)


def report(glyphs: "Glyphs", output: Path, family: str, *notes: object, behind: "Face | None" = None) -> None:
    """Write the proofs. Then say what was made, what to check, all that is missing, and where the files are.

    `behind` is the font that was extended.
    """
    from vqfont.fonts.face import FORMS
    from vqfont.fonts.files import atomic
    from vqfont.fonts.write.proof_page import proof_page

    sheet, page = proof_paths(output)
    with atomic(sheet) as target:
        glyphs.proof().save(target, compress_level=1)
    with atomic(page) as target:
        target.write_text(
            proof_page(glyphs, family, None if output.is_dir() or behind else output.read_bytes(), behind), "utf-8"
        )
    own = len(set(glyphs.own) & set(glyphs.asked))
    print(f"Made {len(glyphs.chars):,} of {len(glyphs.asked):,} characters, {own:,} of them your own.")
    if (forms := glyphs.forms) and own < len(glyphs.chars):
        print(f"New glyphs have {FORMS[forms]} forms (--forms {forms}).")
    if doubtful := glyphs.doubtful:
        print(f"Doubtful ({len(doubtful):,}): {doubtful[:60]}{'…' * (len(doubtful) > 60)}")
    if missing := glyphs.missing:
        print(f"Could not be made ({len(missing):,}): {' '.join(f'{c} U+{ord(c):04X}' for c in missing)}")
    print(*notes, glyphs.terms, f"Wrote {output}, {sheet.name} and {page.name}.", sep="\n")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Yield a callback that shows (done, total) on a terminal."""
    from tqdm import tqdm

    with tqdm(desc=title, disable=None, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False) as bar:

        def show(done: float, total: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
