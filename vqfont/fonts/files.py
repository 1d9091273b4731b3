"""Reading within a limit, and writing that never leaves half a file or touches an input."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from vqfont.errors import InputError

EXPORT_NOTICE = "NOTICE.txt"  # in every folder of glyphs that vqfont writes


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a file that is neither empty nor over `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = b"" if (huge := path.stat().st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise InputError(
            f"Can't read {path}.", f"无法读取 {path}。", command=f"{error.strerror}. Check the path."
        ) from None
    if huge or len(data) > limit:
        raise too_large(path, limit)
    if not data:
        raise InputError(f"{path} is empty. Save it again.", f"{path} 是空文件。请重新保存。")
    return data


def too_large(path: str | PathLike, limit: int) -> InputError:
    return InputError(
        f"{path} is over the limit of {limit >> 20} MB. Use a smaller file.",
        f"{path} 超过 {limit >> 20} MB 的上限。请使用较小的文件。",
    )


def check_output(path: str | PathLike, inputs: Iterable[str | PathLike] = (), *, folder: bool = False) -> None:
    """Refuse now what writing to `path` would refuse after the long work.

    An earlier file may be replaced, unless it is one of `inputs`. A `folder` must be new or empty.
    """
    path = Path(path)
    try:
        if path.resolve() == path.resolve().parent:
            raise InputError(f"{path} is the top of a disk. Choose a place in a folder.")
        if path.exists():
            if any(Path(source).exists() and path.samefile(source) for source in inputs):
                raise InputError(f"{path} is an input, and inputs are never overwritten. Choose another output.")
            if folder and (not path.is_dir() or any(path.iterdir())):
                raise InputError(f"{path} exists and is not an empty folder. Remove it, or choose another output.")
            if not folder and not path.is_file():
                raise InputError(f"{path} is a folder or device. Name a file to write.")
            if not os.access(path, os.W_OK):
                raise InputError(f"{path} is read-only. Choose another output.")
        # On Windows, `tempfile` takes a refusal for a name in use, and tries another 2,000 million.
        probe = _scratch_in(next(parent for parent in path.resolve().parents if parent.exists()))
        probe.rmdir()
    except OSError as error:
        raise _unwritable(path, error) from None


@contextmanager
def atomic(path: str | PathLike) -> Iterator[Path]:
    """Yield a place to write a file or folder, which becomes `path` only if the block ends well."""
    target, scratch = Path(path).resolve(), None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = _scratch_in(target.parent)
        written = scratch / target.name
        yield written
        if written.is_file():
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, written)
        if target.is_dir() and written.is_dir():  # it may be the working folder, which must stay what it is
            if any(target.iterdir()):
                raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))
            for entry in written.iterdir():
                entry.rename(target / entry.name)
        else:
            written.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


def _scratch_in(folder: Path) -> Path:
    (scratch := folder / f".vqfont-{secrets.token_hex(8)}").mkdir(0o700)
    return scratch


def _unwritable(path: str | PathLike, error: OSError) -> InputError:
    return InputError(
        f"Can't write {path}. Check that the place is writable and has free space.",
        f"无法写入 {path}。请确认该位置可写，且有剩余空间。",
        command=f"({error.strerror or error})",
    )
