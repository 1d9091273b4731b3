"""Uploads. Files arrive one by one, so that each can be sent again, and become sources once all are there."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from vqfont.app.project import Project, saving, worded
from vqfont.app.state import Source, new_id
from vqfont.errors import InputError
from vqfont.fonts.files import too_large
from vqfont.fonts.references.loading import is_picture_file

MAX_FILE_BYTES = 100 << 20


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise too_large(name, MAX_FILE_BYTES)


def stage(project: Project, batch: str, number: int, name: str, data: bytes) -> None:
    """Hold one file of an upload under its own name, which may say what it shows."""
    safe = Path(re.sub(r"[\\/\x00-\x1f]", "_", name).rstrip(". ") or "_")
    stem = safe.stem.encode()[:200].decode(errors="ignore")
    project.write(project.path(batch, ".upload") / str(number) / f"{stem}{safe.suffix[:12]}", data)


@contextmanager
def staged(project: Project, batch: str, count: int) -> Iterator[list[Path]]:
    """The files of an upload, in order. What is not moved away is deleted."""
    folder = project.path(batch, ".upload")
    try:
        paths = sorted(folder.glob("*/*"), key=lambda path: int(path.parent.name))
        if len(paths) != count:
            raise InputError("The upload was interrupted. Choose the files again.", "上传中断了。请重新选择文件。")
        yield paths
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def receive(project: Project, batch: str, paths: Sequence[Path]) -> list[Source]:
    """A source for each font, then one for all other files, yet to be read. The first has the id of the batch."""
    ids, sources, pictures = chain([batch], iter(new_id, None)), list[Source](), list[Path]()
    for path in paths:
        try:
            if is_picture_file(path):
                pictures.append(path)
            else:
                sources.append(Source(id=next(ids), kind="font", name=path.name))
                _move(path, project.path(sources[-1].id))
        except InputError as error:
            notes = (worded(error.message, project.folder),)
            sources.append(Source(id=next(ids), kind="pictures", name=path.name, count=0, notes=notes))
    if pictures:
        sources.append(Source(id=next(ids), kind="pictures", name=pictures[0].name, files=len(pictures)))
        for path in pictures:
            _move(path, project.path(sources[-1].id))
    return sources


def _move(path: Path, folder: Path) -> None:
    """A second file of the same name counts as a copy."""
    target, copy = folder / path.name, 0
    while target.exists():
        target = folder / f"{path.stem} ({(copy := copy + 1)}){path.suffix}"
    with saving():
        folder.mkdir(exist_ok=True)
        path.rename(target)
