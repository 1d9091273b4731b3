"""Serves the page on the loopback interface, with its files in a private folder that goes when the server does."""

import os
import socket
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse

from vqfont.app.page import Page
from vqfont.app.tab import Tabs
from vqfont.errors import InputError
from vqfont.fonts.face import built_in_face
from vqfont.pipelines import VQFontPipeline

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 100 << 20

_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
# Gradio's default fonts are remote. The fallback is the content font, fetched only where the system has no Chinese one.
_FONTS = ("system-ui", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "vqfont-fallback", "sans-serif")


def serve(pipe: VQFontPipeline, port: int = 7860) -> None:
    """Run the app until Ctrl-C. Port 0 takes any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
    with listener, _private_folder() as folder:
        tabs = Tabs(pipe, folder)
        app = FastAPI(openapi_url=None)
        app.middleware("http")(_only_this_page)
        app.get("/fallback.otf")(lambda: FileResponse(built_in_face().path))
        gr.mount_gradio_app(
            app,
            Page(tabs, folder).blocks,
            "",
            theme=gr.themes.Default(primary_hue="blue", font=_FONTS, font_mono=["monospace"]),
            css_paths=Path(__file__).parent / "style.css",
            max_file_size=MAX_UPLOAD_BYTES,
            footer_links=[],
            show_error=False,
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
        )
        print(f"Open http://{HOST}:{listener.getsockname()[1]} in a browser. Stop with Ctrl-C.", flush=True)
        try:
            uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)).run([listener])
        finally:
            tabs.close()


async def _only_this_page(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    """Turn away other sites' pages, even under a name for this machine, and keep ours from reaching out."""
    host = request.headers.get("host", "")
    if host.partition(":")[0] not in (HOST, "localhost") or request.headers.get("origin") not in (
        None,
        f"http://{host}",
    ):
        return Response("vqfont answers only its own page, at 127.0.0.1 or localhost.", 403)
    response = await respond(request)
    response.headers.append("Content-Security-Policy", _POLICY)
    return response


@contextmanager
def _private_folder() -> Iterator[Path]:
    """Gradio's default folder for uploads can be read by every user of the machine, and is never emptied."""
    earlier = os.environ.get("GRADIO_TEMP_DIR")
    with tempfile.TemporaryDirectory(prefix="vqfont-app-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        os.environ["GRADIO_TEMP_DIR"] = str(folder)
        try:
            yield folder
        finally:
            del os.environ["GRADIO_TEMP_DIR"]
            os.environ.update({"GRADIO_TEMP_DIR": earlier} if earlier else {})
