"""Fetch the faces in fonts.tsv and pack the training ones: python recipes/fetch_fonts.py FOLDER OUT.pack

The fonts come from Debian's and npm's packages, so it needs apt-get (after `apt-get update`), dpkg-deb and npm.
Nothing is installed.
"""

import csv
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from vqfont.fonts import Face
from vqfont.training.data.corpus import pack_fonts


def fetch_faces(folder: Path, role: str) -> dict[str, Face]:
    """The faces whose role is train, validation or test, by name."""
    with Path(__file__).with_name("fonts.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["role"] == role]
    faces = {}
    for row in rows:
        unpacked = folder.resolve() / row["package"].removeprefix("@").replace("/", "-")
        if not (unpacked / row["file"]).exists():
            unpack(row["source"], row["package"], unpacked)
        faces[row["name"]] = Face(unpacked / row["file"], int(row["index"]))
    return faces


def unpack(source: str, package: str, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as downloads:
        if source == "npm":
            subprocess.run(["npm", "pack", "--silent", package], cwd=downloads, check=True)
            with tarfile.open(next(Path(downloads).glob("*.tgz"))) as archive:
                archive.extractall(into, filter="data")
        else:
            subprocess.run(["apt-get", "download", package], cwd=downloads, check=True)
            subprocess.run(["dpkg-deb", "--extract", next(Path(downloads).glob("*.deb")), into], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    pack_fonts(list(fetch_faces(Path(sys.argv[1]), "train").values()), Path(sys.argv[2]))
