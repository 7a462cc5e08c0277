"""The application, and serving it on this computer alone."""

import mimetypes
import os
import secrets
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from string import Template

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from cpadnet.errors import CpadnetError, SettingError
from cpadnet.web import api
from cpadnet.web.darkroom import Darkroom
from cpadnet.web.exports import Exports
from cpadnet.web.guard import Guard

STATIC = Path(__file__).with_name("static")

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers refuse


def create_app(darkroom: Darkroom, token: str) -> Guard:
    exports = Exports(darkroom)
    page = Template((STATIC / "index.html").read_text("utf-8")).substitute(token=token)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        # If this fails, opening a photo tries again and says why.
        ThreadPoolExecutor(1).submit(darkroom.denoiser(darkroom.store.default.model).warm)
        yield
        exports.cancel()

    async def explain(_request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": darkroom.library.shorten(str(error))}, 400)

    app = FastAPI(
        openapi_url=None,
        telemetry={"auto_configure": False},
        lifespan=lifespan,
        exception_handlers={CpadnetError: explain, OSError: explain, ClientDisconnect: explain},
    )
    app.get("/", response_class=HTMLResponse)(lambda: page)
    app.mount(f"/{token}/static", StaticFiles(directory=STATIC))
    for router in (
        api.library_routes(darkroom),
        api.preview_routes(darkroom),
        api.export_routes(darkroom, exports),
    ):
        app.include_router(router, prefix=f"/{token}/api")
    return Guard(app, token)


class Server(uvicorn.Server):
    """Listens from the moment it is made, on `port` or, for 0, a free one. `run` then answers."""

    def __init__(self, darkroom: Darkroom, port: int) -> None:
        try:
            self.listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise SettingError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        token = secrets.token_urlsafe(24)
        self.address = f"http://127.0.0.1:{self.listener.getsockname()[1]}/?token={token}"
        app = create_app(darkroom, token)
        super().__init__(uvicorn.Config(app, ws="none", log_level="error", proxy_headers=False))

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run(sockets or [self.listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hang up first, or Ctrl-C would wait for every tile that the page has asked for."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)
