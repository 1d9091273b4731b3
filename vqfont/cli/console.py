"""What a terminal shows of a job: progress bars and the closing report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vqfont.progress import Progress

if TYPE_CHECKING:
    from vqfont.fonts import Glyphs


def proof_path(output: Path) -> Path:
    """a.ttf has a.proof.png. Any other output keeps its whole name, so that no two share a proof."""
    output = output.resolve()
    return output.with_name(f"{output.name.removesuffix('.ttf')}.proof.png")


def report(glyphs: "Glyphs", output: Path, *notes: object) -> None:
    """Write the proof sheet. Then say what was made, what to check, all that is missing, and where the files are."""
    from vqfont.fonts.face import FORMS
    from vqfont.fonts.files import atomic

    with atomic(proof_path(output)) as target:
        glyphs.proof().save(target, compress_level=1)
    own = len(set(glyphs.own) & set(glyphs.asked))
    print(f"Made {len(glyphs.chars):,} of {len(glyphs.asked):,} characters, {own:,} of them your own.")
    if forms := glyphs.references.forms:
        print(f"New glyphs have {FORMS[forms]} forms (--forms {forms}).")
    if doubtful := glyphs.doubtful:
        print(f"Doubtful ({len(doubtful):,}): {doubtful[:60]}{'…' * (len(doubtful) > 60)}")
    if missing := glyphs.missing:
        print(f"Could not be made ({len(missing):,}): {' '.join(f'{c} U+{ord(c):04X}' for c in missing)}")
    print(*notes, f"Wrote {output} and {proof_path(output).name}.", sep="\n")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Yield a callback that shows (done, total) on a terminal."""
    from tqdm import tqdm

    with tqdm(desc=title, disable=None, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False) as bar:

        def show(done: float, total: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
