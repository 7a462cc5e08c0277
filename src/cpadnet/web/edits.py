"""What the user has set for one photo, and the `Controls` that it stands for."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from cpadnet.camera import Camera
from cpadnet.controls import MAX_STRENGTH, Controls
from cpadnet.web.brush import Stroke, paint

Dial = Annotated[float | None, Field(gt=0)]
Amount = Annotated[float, Field(ge=0, le=MAX_STRENGTH)]


class Edits(BaseModel):
    """A dial that is None is as shot."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = "fast"
    iso: Dial = None
    exposure_s: Dial = None
    f_number: Dial = None
    strength: Amount = 1.0
    luma: Amount = 1.0
    chroma: Amount = 1.0
    strokes: tuple[Stroke, ...] = ()

    def controls(self, height: int, width: int, max_strength: float) -> Controls:
        """The same controls serve the preview, the export and the command line."""
        strength, mask = paint(self.strokes, height, width, self.strength, max_strength)
        override = Camera(self.iso, self.exposure_s, self.f_number)
        return Controls(override, strength, self.luma, self.chroma, mask)
