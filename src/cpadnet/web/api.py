"""What the page asks of the server."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi import Path as InPath
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, Response, StreamingResponse
from pydantic import BaseModel, NonNegativeInt

from cpadnet.photo import FORMATS, read_info
from cpadnet.web.command import command
from cpadnet.web.darkroom import Darkroom
from cpadnet.web.edits import Edits
from cpadnet.web.exports import ExportOptions, Exports
from cpadnet.web.library import MAX_UPLOAD, Entry, readable
from cpadnet.web.preview import Preview, Previews

T = TypeVar("T")


class TileRequest(BaseModel):
    edits: Edits
    tiles: list[NonNegativeInt]
    reduction: Literal[1, 2, 4, 8, 16, 32] = 1
    original: bool = False


class Broadcast(BaseModel):
    edits: Edits
    brushwork: bool


class ExportRequest(BaseModel):
    """Without a photo's id, all are exported."""

    photo: str | None = None
    options: ExportOptions = ExportOptions()


def library_routes(darkroom: Darkroom) -> APIRouter:
    router, library, store = APIRouter(), darkroom.library, darkroom.store

    def listing(entries: list[Entry]) -> list[dict[str, Any]]:
        edited = store.edited()
        return [
            {
                "id": each.id,
                "name": readable(each.path.name),
                "dropped": each.dropped,
                "edited": each.id in edited,
            }
            for each in entries
        ]

    @router.get("/library")
    def overview() -> dict[str, Any]:
        models = [
            {
                "name": name,
                "label": Path(name).stem,
                "max_strength": each.max_strength,
                "dials": bool(each.spec.encoder),
            }
            for name, each in darkroom.denoisers.items()
        ]
        return {
            "folder": library.folder and readable(str(library.folder)),
            "writable": library.folder is not None and os.access(library.folder, os.W_OK),
            "photos": listing(library.scan()),
            "models": models,
            "formats": list(FORMATS),
            "max_upload": MAX_UPLOAD,
        }

    @router.post("/photos")
    async def upload(name: str, request: Request) -> dict[str, Any]:
        return listing([await library.add(name, request.stream())])[0]

    @router.get("/photos/{photo_id}")
    def describe(entry: Annotated[Entry, Depends(library.find)]) -> dict[str, Any]:
        info = read_info(entry.path)
        facts = {name: getattr(info, name) for name in ("width", "height", "bit_depth", "format")}
        return {**facts, "camera": asdict(info.camera), "edits": store.load(entry.id)}

    @router.put("/edits/{photo_id}")
    def save(photo_id: Annotated[str, InPath(pattern="^[0-9a-f]+$")], edits: Edits) -> bool:
        """Also for a photo that is out of reach just now, as on a card that has been pulled."""
        return store.save(photo_id, edits)

    @router.put("/edits")
    def apply_to_all(asked: Broadcast) -> list[str]:
        """Returns the ids of the photos that now have edits. Each is read before any is written."""
        edits = dict.fromkeys((entry.id for entry in library.entries()), asked.edits)
        if not asked.brushwork:
            edits = {
                key: asked.edits.model_copy(update={"strokes": store.load(key).strokes}) for key in edits
            }
        return [key for key, own in edits.items() if store.save(key, own)]

    return router


def preview_routes(darkroom: Darkroom) -> APIRouter:
    router, find, previews = APIRouter(), darkroom.library.find, Previews()
    decoding, thumbnailing = asyncio.Semaphore(1), asyncio.Semaphore(2)
    # Shared by requests and no larger than the network can use, so a tile waits where it can be cancelled.
    pools = cache(lambda _original, workers: ThreadPoolExecutor(workers))

    def preview_of(entry: Entry, edits: Edits, reduction: int = 1) -> Preview:
        return previews.open(
            entry.path, darkroom.denoiser(edits.model), darkroom.controls(entry, edits), reduction
        )

    @router.get("/photos/{photo_id}/thumbnail/{size}")
    async def thumbnail(
        photo_id: str, size: Annotated[int, InPath(ge=16, le=2048)], request: Request
    ) -> Response:
        data = await _in_turn(thumbnailing, request, lambda: previews.thumbnail(find(photo_id).path, size))
        return Response(data, media_type="image/jpeg")

    @router.post("/photos/{photo_id}/grid")
    async def grid(photo_id: str, edits: Edits, request: Request) -> list[tuple[int, int, int, int]]:
        preview = await _in_turn(decoding, request, lambda: preview_of(find(photo_id), edits))
        # Now, because amid a stream of tiles a failure could not say why.
        await run_in_threadpool(darkroom.denoiser(edits.model).warm)
        return preview.boxes()

    @router.post("/photos/{photo_id}/tiles")
    async def tiles(photo_id: str, asked: TileRequest, request: Request) -> Response:
        """The tiles' RGBA bytes, back to back in the order asked for."""
        preview = await _in_turn(
            decoding, request, lambda: preview_of(find(photo_id), asked.edits, asked.reduction)
        )
        if max(asked.tiles, default=0) >= len(preview.job.tiles):
            raise HTTPException(409, "The photo has changed on disk. Reload the page.")
        preview.make_room(asked.tiles)
        render = preview.before if asked.original else preview.after
        pool = pools(asked.original, preview.job.workers)
        return StreamingResponse(_stream(pool, render, asked.tiles), media_type="application/octet-stream")

    return router


def export_routes(darkroom: Darkroom, exports: Exports) -> APIRouter:
    router, library = APIRouter(), darkroom.library

    @router.post("/export")
    async def start(asked: ExportRequest) -> dict[str, Any]:
        exports.start(library.find(asked.photo) if asked.photo else None, asked.options)
        return exports.progress(0)

    @router.get("/export")
    def progress(since: NonNegativeInt = 0) -> dict[str, Any]:
        return exports.progress(since)

    @router.delete("/export")
    def cancel() -> None:
        exports.cancel()

    @router.get("/export/files/{number}")
    def download(number: int) -> Response:
        path, name = exports.download(number)
        return FileResponse(path, filename=readable(name))

    @router.post("/photos/{photo_id}/command")
    def as_command(entry: Annotated[Entry, Depends(library.find)], options: ExportOptions) -> str:
        return command(darkroom, entry, options)

    return router


async def _in_turn(turns: asyncio.Semaphore, request: Request, work: Callable[[], T]) -> T:
    """Few at a time, which bounds memory, and not at all if the page has moved on while this waited."""
    async with turns:
        if await request.is_disconnected():
            raise HTTPException(408, "The page no longer waits for this.")
        return await run_in_threadpool(work)


async def _stream(pool: Executor, render: Callable[[int], bytes], tiles: list[int]) -> AsyncIterator[bytes]:
    """When the page drops the request, the server cancels this, and with it each tile not yet begun."""
    waiting = deque(pool.submit(render, index) for index in tiles)
    try:
        while waiting:
            yield await asyncio.wrap_future(waiting.popleft())
    finally:
        for tile in waiting:
            tile.cancel()
