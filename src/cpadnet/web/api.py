"""What the page asks of the server."""

import os
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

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
from cpadnet.web.preview import Box, Preview, Previews
from cpadnet.web.work import Queue


class TileRequest(BaseModel):
    """At full size, the tiles are cut to what lies `within` a box."""

    edits: Edits
    tiles: list[NonNegativeInt]
    reduction: Literal[1, 2, 4, 8, 16, 32] = 1
    original: bool = False
    within: Box | None = None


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
    decoding, thumbnailing = Queue(1), Queue(2)
    # No wider than the network can use, so that a tile waits where it can still be dropped.
    rendering = cache(lambda _original, workers: Queue(workers))

    def preview_of(entry: Entry, edits: Edits, reduction: int = 1, within: Box | None = None) -> Preview:
        denoiser, controls = darkroom.denoiser(edits.model), darkroom.controls(entry, edits)
        return previews.open(entry.path, denoiser, controls, reduction, within if reduction == 1 else None)

    @router.get("/photos/{photo_id}/thumbnail/{size}")
    async def thumbnail(
        photo_id: str, size: Annotated[int, InPath(ge=16, le=2048)], request: Request
    ) -> Response:
        data = await thumbnailing.run(request, lambda: previews.thumbnail(find(photo_id).path, size))
        return Response(data, media_type="image/jpeg")

    @router.post("/photos/{photo_id}/grid")
    async def grid(photo_id: str, edits: Edits, request: Request) -> list[Box]:
        preview = await decoding.run(request, lambda: preview_of(find(photo_id), edits))
        # Now, because amid a stream of tiles a failure could not say why.
        await run_in_threadpool(darkroom.denoiser(edits.model).warm)
        return preview.boxes()

    @router.post("/photos/{photo_id}/tiles")
    async def tiles(photo_id: str, asked: TileRequest, request: Request) -> Response:
        """The tiles' RGBA bytes, back to back in the order asked for."""
        preview = await decoding.run(
            request, lambda: preview_of(find(photo_id), asked.edits, asked.reduction, asked.within)
        )
        if not all(map(preview.has, asked.tiles)):
            raise HTTPException(409, "The photo has changed on disk. Reload the page.")
        preview.make_room(asked.tiles)
        render = preview.before if asked.original else preview.after
        stream = rendering(asked.original, preview.job.workers).stream(render, asked.tiles)
        return StreamingResponse(stream, media_type="application/octet-stream")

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
