"""The user's projects, in a folder that only they can read."""

import secrets
import shutil
import threading
from pathlib import Path
from typing import Any

from vqfont.app.project import MANIFEST, NoProject, Project, Unavailable, lock, read_state, saving, worded, write
from vqfont.app.state import Settings, State, new_id
from vqfont.app.studio import Studio
from vqfont.errors import InputError
from vqfont.pipelines import VQFontPipeline


class Library:
    """Opens each project once. A browser must know `key`: any user of the computer can reach the port."""

    def __init__(self, pipe: VQFontPipeline, data: Path) -> None:
        self._pipe, self.folder = pipe, data.resolve() / "projects"
        self._open: dict[str, Studio] = {}
        self._turn = threading.Lock()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            if not (self.folder / "key").exists():
                write(self.folder / "key", secrets.token_hex(16).encode())
            self.key = (self.folder / "key").read_text()
        except (OSError, Unavailable):
            raise InputError(f"Can't keep projects in {self.folder}. Choose another folder with --data.") from None
        for deleted in self.folder.glob("*.deleted"):
            shutil.rmtree(deleted, ignore_errors=True)

    def __getitem__(self, id: str) -> Studio:
        with self._turn:
            if id not in self._open:
                self._open[id] = Studio(self._pipe, Project(self.folder / id))
            return self._open[id]

    def listed(self) -> list[dict[str, Any]]:
        """The last changed first. One that can't be opened says why."""
        rows = []
        for manifest in self.folder.glob(f"{'?' * 32}/{MANIFEST}"):
            row: dict[str, Any] = {"id": manifest.parent.name, "changed": manifest.stat().st_mtime}
            try:
                state = read_state(manifest.parent)
                glyphs = sum(source.count or 0 for source in state.sources) + len(state.drawings)
                row |= {"name": state.settings.name, "references": glyphs, "built": state.font and state.font.count}
            except (NoProject, Unavailable) as error:
                row["error"] = worded(error.message, self.folder)
            rows.append(row)
        return sorted(rows, key=lambda row: -row["changed"])

    def create(self, name: str) -> str:
        state = State(settings=Settings(name=name))
        with saving():
            (self.folder / (id := new_id()) / "files").mkdir(parents=True)
        write(self.folder / id / MANIFEST, state.model_dump_json().encode())
        return id

    def delete(self, id: str) -> None:
        """It goes at once, so that a kill leaves no half of it."""
        with self._turn:
            if id in self._open:
                self._open.pop(id).project.close()
            lock(self.folder / id).release()  # another process may have it open
            with saving():
                shutil.rmtree((self.folder / id).rename(self.folder / f"{id}.deleted"))

    def close(self) -> None:
        with self._turn:
            for studio in self._open.values():
                studio.project.close()
