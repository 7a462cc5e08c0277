"""What a running page has open: its photos, their saved edits and the models."""

from functools import lru_cache
from pathlib import Path

from cpadnet.batch import Treatment
from cpadnet.controls import Controls
from cpadnet.denoiser import Denoiser
from cpadnet.errors import ModelError
from cpadnet.models import SHIPPED, locate
from cpadnet.photo import SaveOptions, read_info
from cpadnet.web.edits import Edits
from cpadnet.web.library import Entry, Library
from cpadnet.web.store import Store


class Darkroom:
    """`home` keeps edits between runs; `scratch` need last only for this one.

    `model` is the one that unedited photos use. If it is a file, it is offered beside the shipped ones.
    """

    def __init__(
        self, folder: Path | None, home: Path, scratch: Path, model: str = "fast", device: str = "auto"
    ) -> None:
        model = model if model in SHIPPED else str(locate(model).resolve())
        self.scratch, self.device = scratch, device
        self.library = Library(folder, scratch)
        self.store = Store(home, Edits(model=model))
        self.denoisers = {name: Denoiser(name, device) for name in dict.fromkeys((*SHIPPED, model))}

    def denoiser(self, model: str) -> Denoiser:
        if model not in self.denoisers:
            raise ModelError(f"{model}: this model is not open; choose another, or start with --model")
        return self.denoisers[model]

    def controls(self, entry: Entry, edits: Edits) -> Controls:
        info = read_info(entry.path)
        return _controls(edits, info.height, info.width, self.denoiser(edits.model).max_strength)

    def treatment(self, entry: Entry, save: SaveOptions) -> Treatment:
        """How a photo is exported, by its saved edits."""
        edits = self.store.load(entry.id)
        return Treatment(self.denoiser(edits.model), self.controls(entry, edits), save)


# Brushwork that was applied to a whole folder is then one mask in memory, not thousands.
_controls = lru_cache(maxsize=8)(Edits.controls)
