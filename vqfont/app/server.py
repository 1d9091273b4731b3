"""Serves the page on the loopback interface, and the projects to browsers that have the key."""

import mimetypes
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from platformdirs import user_data_path
from pydantic import ValidationError

from vqfont.app.library import Library
from vqfont.app.project import NoProject, Unavailable, worded
from vqfont.app.routes import router
from vqfont.app.studio import explained
from vqfont.errors import InputError, Message, VQFontError
from vqfont.fonts.face import built_in_face
from vqfont.pipelines import VQFontPipeline

HOST = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_KEY = Message(
    "Open the whole address that the app printed in the terminal when it started. It is the key to your projects.",
    "请打开应用启动时在终端显示的完整网址，它是打开你的项目的钥匙。",
)
_INVALID = Message("That is too long, or not a value that fits here.", "内容太长，或不是此处可用的值。")


def serve(pipe: VQFontPipeline, port: int = 7860, data: Path | None = None) -> None:
    """Run the app until it is stopped. Port 0 takes any free one. Projects lie in `data`, or the user's data folder."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
    with listener:
        library = Library(pipe, data or user_data_path("vqfont", appauthor=False))
        print(f"Open http://{HOST}:{listener.getsockname()[1]}/#{library.key} in a browser. Stop with Ctrl-C.")
        print(f"Projects are kept in {library.folder}.", flush=True)
        uvicorn.Server(uvicorn.Config(_app(library), log_level="critical", timeout_graceful_shutdown=1)).run([listener])


def _app(library: Library) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        library.close()

    def refusal(message: Message, status: int) -> Response:
        return JSONResponse({"error": worded(message, library.folder).model_dump()}, status)

    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        """Turn away other sites' pages, even under a name for this machine, and keep ours from reaching out."""
        host, private = request.headers.get("host", ""), request.url.path.startswith("/api")
        origin = request.headers.get("origin", f"http://{host}")
        if host.partition(":")[0] not in (HOST, "localhost") or origin != f"http://{host}":
            return Response("vqfont answers only its own page, at 127.0.0.1 or localhost.", 403)
        if private and not secrets.compare_digest(request.headers.get("key", "").encode(), library.key.encode()):
            return refusal(_NO_KEY, 403)
        try:
            response = await respond(request)
        except ValidationError:
            response = refusal(_INVALID, 400)
        except Exception as error:
            usual = 400 if isinstance(error, VQFontError) else 500
            response = refusal(explained(error), {NoProject: 404, Unavailable: 503}.get(type(error), usual))  # type: ignore[call-overload]
        response.headers.update(_HEADERS | {"Cache-Control": "no-store" if private else "no-cache"})
        return response

    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.library = library
    app.middleware("http")(guard)
    app.exception_handler(RequestValidationError)(lambda request, error: refusal(_INVALID, 400))
    app.include_router(router)
    app.get("/content.otf")(lambda: FileResponse(built_in_face().path))
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app
