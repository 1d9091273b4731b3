"""The requests that the page makes. Each change is answered with the project's summary."""

from base64 import b64encode
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from vqfont.app import downloads, making, sources, uploads, views
from vqfont.app.library import Library
from vqfont.app.state import Char, Format, Forms, Id, Line, Work
from vqfont.app.studio import Studio
from vqfont.app.views import View
from vqfont.fonts.characters import distinct

router = APIRouter(prefix="/api/projects")


def _library(request: Request) -> Library:
    return request.app.state.library


Projects = Annotated[Library, Depends(_library)]


def _studio(project: Id, library: Projects) -> Studio:
    return library[project]


Open = Annotated[Studio, Depends(_studio)]
OnPad = Annotated[int, Field(ge=0, le=sources.PAD)]
Given = Body(embed=True)


@router.get("")
def list_projects(library: Projects) -> list[View]:
    return library.listed()


@router.post("")
def create_project(library: Projects, name: Annotated[Line, Given]) -> View:
    return {"id": library.create(name)}


@router.delete("/{project}")
def delete_project(project: Id, library: Projects) -> None:
    library.delete(project)


@router.get("/{project}")
def show_project(studio: Open) -> View:
    return views.summary(studio)


@router.post("/{project}/set")
def set_fields(studio: Open, fields: dict[str, Any]) -> View:
    studio.set(fields)
    return views.summary(studio)


@router.put("/{project}/file")
async def upload_file(
    studio: Open, request: Request, id: Id, number: Annotated[int, Query(ge=0)], name: str, size: int
) -> None:
    """A file that is too large need not be sent to be refused."""
    uploads.check_size(name, max(size, int(request.headers["content-length"])))
    await run_in_threadpool(uploads.stage, studio.project, id, number, name, await request.body())


@router.post("/{project}/add")
def add_upload(studio: Open, id: Annotated[Id, Given], count: Annotated[int, Given]) -> View:
    studio.add_upload(id, count)
    return views.summary(studio)


@router.post("/{project}/face")
def choose_face(
    studio: Open, id: Annotated[Id, Given], face: Annotated[int, Given], instance: Annotated[Line | None, Given] = None
) -> View:
    studio.choose_face(id, face, instance)
    return views.summary(studio)


@router.post("/{project}/remove")
def remove(studio: Open, ids: Annotated[list[Id], Given]) -> View:
    studio.remove(ids)
    return views.summary(studio)


@router.post("/{project}/drop")
def drop(studio: Open, id: Annotated[Id, Given], char: Annotated[Char, Given], dropped: Annotated[bool, Given]) -> View:
    studio.drop(id, char, dropped=dropped)
    return views.summary(studio)


@router.post("/{project}/draw")
def draw(
    studio: Open,
    id: Annotated[Id, Given],
    char: Annotated[Line, Given],
    strokes: Annotated[list[list[tuple[OnPad, OnPad]]], Given],
    pen: Annotated[int, Field(ge=1, le=200), Given],
    correction: Annotated[bool, Given],
) -> View:
    outline = sources.drawn(char, strokes, pen)
    (studio.correct if correction else studio.draw)(id, char, outline)
    return views.summary(studio)


@router.post("/{project}/picture")
def correct_by_upload(studio: Open, id: Annotated[Id, Given], char: Annotated[Char, Given]) -> View:
    studio.correct_by_upload(id, char)
    return views.summary(studio)


@router.post("/{project}/choose")
def choose(
    studio: Open,
    id: Annotated[Id, Given],
    char: Annotated[Char, Given],
    seed: Annotated[int, Field(ge=0), Given],
    forms: Annotated[Forms | None, Given] = None,
) -> View:
    studio.choose(id, char, forms, seed)
    return views.summary(studio)


@router.post("/{project}/start")
def start(studio: Open, id: Annotated[Id, Given], work: Annotated[Work, Given]) -> View:
    studio.start(id, work)
    return views.summary(studio)


@router.post("/{project}/cancel")
def cancel(studio: Open, id: Annotated[Id, Given]) -> View:
    studio.cancel(id)
    return views.summary(studio)


@router.get("/{project}/references")
def show_references(studio: Open, find: str = "", page: int = 0) -> View:
    return views.references(studio, find, page)


@router.get("/{project}/review")
def show_review(studio: Open, find: str = "", page: int = 0) -> View:
    return views.review(studio, find, page)


@router.get("/{project}/glyph")
def show_glyph(studio: Open, char: Char) -> View:
    return views.glyph(studio, char)


@router.get("/{project}/options")
def show_options(
    studio: Open, char: Char, batch: Annotated[int, Query(ge=0)], forms: Forms | None = None
) -> list[View]:
    return views.options(studio, char, forms, batch)


@router.get("/{project}/preview")
def show_preview(studio: Open) -> View | None:
    text = studio.project.state.settings.preview
    return _specimen(downloads.preview(studio.pipe, studio.project, text)) if distinct(text) else None


@router.get("/{project}/specimen")
def show_font(studio: Open) -> View | None:
    """The font as it is installed. A designer's source that was filled has no such form."""
    format = making.last_font(studio.project.state).formats[0]
    return _specimen(downloads.font(studio.project, format)) if format in ("ttf", "otf") else None


@router.get("/{project}/font")
def download_font(studio: Open, format: Format) -> Response:
    return _attached(downloads.font(studio.project, format))


@router.get("/{project}/sheet")
def download_sheet(
    studio: Open, count: Annotated[int, Query(ge=1, le=480)], latin: bool, paper: Literal["a4", "letter"]
) -> Response:
    return _attached(downloads.sheet(studio.project, count, latin=latin, paper=paper))


@router.get("/{project}/export")
def download_export(studio: Open) -> Response:
    return _attached(downloads.export(studio.project))


def _specimen(font: downloads.File) -> View:
    return {"font": b64encode(font.data).decode(), "drawn": "".join(font.drawn)}


def _attached(file: downloads.File) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}"}
    return Response(file.data, headers=headers, media_type="application/octet-stream")
