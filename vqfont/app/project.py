"""A project's folder. Files are written first and `project.json` last, so a kill loses only the change under way."""

import json
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout
from safetensors import safe_open
from safetensors.numpy import save

from vqfont.app.state import FORMAT, State, Words, new_id
from vqfont.errors import InputError, Message, VQFontError
from vqfont.fonts import Outline
from vqfont.fonts.files import atomic

MANIFEST = "project.json"
_PARTS = "points", "tags", "ends"


class NoProject(VQFontError):
    def __init__(self) -> None:
        super().__init__("This project doesn't exist, or was deleted.", "此项目不存在，或已被删除。")


class Unavailable(VQFontError):
    """The project can't be read or saved for now. The same request may succeed later."""


class Project:
    """An open project, which no other process can open."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.closed = folder, False
        self._turn, self._lock = threading.RLock(), lock(folder)
        try:
            self.state = read_state(folder)
        except VQFontError:
            self._lock.release()
            raise
        self._sweep()

    def close(self) -> None:
        with self._turn:
            self.closed = True
            self._sweep()
            self._lock.release()

    def update(self, changes: Callable[[State], Mapping[str, Any]]) -> None:
        """Save the fields that `changes` gives for the latest state, and delete the files that fall out of use."""
        with self.writing():
            if not (changed := changes(old := self.state)):
                return
            new = old.model_copy(update={**changed, "revision": old.revision + 1})
            write(self.folder / MANIFEST, new.model_dump_json().encode())
            self.state = new
            if unused := old.ids - new.ids:
                self._delete(lambda id: id in unused)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Writers take turns, and there are none once it is closed or deleted."""
        with self._turn:
            if self.closed:
                raise Unavailable("The app is stopping.", "应用正在关闭。")
            yield

    def write(self, path: Path, data: bytes) -> None:
        with self.writing():
            write(path, data)

    def path(self, id: str, suffix: str = "") -> Path:
        return self.folder / "files" / f"{id}{suffix}"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for the time of one request."""
        with saving():
            (folder := self.path(new_id())).mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def write_outlines(self, id: str, outlines: Mapping[str, Outline], **notes: Any) -> None:
        """Characters that share one outline still do when they are read."""
        rows = {outline: row for row, outline in enumerate(dict.fromkeys([Outline(), *outlines.values()]))}
        arrays = {part: np.concatenate([getattr(outline, part) for outline in rows]) for part in _PARTS}
        arrays["index"] = np.array([(ord(char), rows[one]) for char, one in outlines.items()], np.int32)
        arrays["sizes"] = np.array([(len(outline.tags), len(outline.ends)) for outline in rows], np.int32)
        arrays["advances"] = np.array([outline.advance for outline in rows], np.float64)
        self.write(self.path(id, ".safetensors"), save(arrays, {"notes": json.dumps(notes)}))

    def read_outlines(self, id: str) -> tuple[dict[str, Outline], dict[str, Any]]:
        with safe_open(self.path(id, ".safetensors"), "numpy") as file:
            points, contours = file.get_tensor("sizes").cumsum(0).T[:, :-1]
            parts = (np.split(file.get_tensor(part), cuts) for part, cuts in zip(_PARTS, (points, points, contours)))
            rows = list(map(Outline, *parts, file.get_tensor("advances").tolist()))
            outlines = {chr(code): rows[row] for code, row in file.get_tensor("index").tolist()}
            return outlines, json.loads(file.metadata()["notes"])

    def _sweep(self) -> None:
        """Delete what interrupted work left behind."""
        ids = self.state.ids
        self._delete(lambda id: id not in ids)
        for scratch in self.folder.glob(".vqfont-*"):
            shutil.rmtree(scratch, ignore_errors=True)

    def _delete(self, unused: Callable[[str], bool]) -> None:
        for path in self.folder.glob("files/*"):
            if unused(path.stem) and path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif unused(path.stem):
                path.unlink(missing_ok=True)


def lock(folder: Path) -> BaseFileLock:
    if not folder.is_dir():
        raise NoProject
    try:
        return FileLock(folder / "lock", thread_local=False, timeout=0).acquire().lock
    except Timeout:
        raise Unavailable(
            "This project is open in another running copy of the app. Stop that one first.",
            "此项目已在另一个正在运行的应用中打开。请先关闭那个应用。",
        ) from None


def read_state(folder: Path) -> State:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise Unavailable(
                "This project was saved by a newer vqfont. Upgrade vqfont to open it.",
                "此项目由更新版本的 vqfont 保存。请升级 vqfont 后再打开。",
            )
        return State.model_validate(stored)
    except FileNotFoundError:
        raise NoProject from None
    except (OSError, ValueError, LookupError, TypeError):
        raise Unavailable(
            "This project's record is damaged or can't be read. Restore its folder from a backup.",
            "此项目的记录已损坏或无法读取。请从备份中恢复它的文件夹。",
        ) from None


def write(path: Path, data: bytes) -> None:
    with saving(), atomic(path) as temporary:
        temporary.write_bytes(data)


@contextmanager
def saving() -> Iterator[None]:
    try:
        yield
    except (OSError, InputError):
        raise Unavailable(
            "The project can't be saved. Check that the disk has free space.", "无法保存项目。请确认磁盘还有剩余空间。"
        ) from None


def worded(message: Message, root: Path) -> Words:
    """`message` for the page, with the files under `root` called by their own names."""
    folders = re.compile(re.escape(str(root)) + r"(?:[\\/](?:files|[0-9a-f]{32}(?:\.[a-z]+)?|\d+)(?=[\\/]))*[\\/]")
    return Words(en=folders.sub("", message.english), zh=folders.sub("", message.chinese))
