"""The one encoder from camera settings to a network's condition, for training and inference.

A condition is a float32 row, all in 0..1:

    0..26   the paper's vector: nine functions each of ISO, exposure and F-number
    then    one column a trained device, one-hot; a device's F-number columns are zero
    then    for a steerable model: unprocessed, push down, push up

A network folds the columns past 27 into the vector through learned embeddings.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cpadnet.camera import Camera
from cpadnet.errors import SettingError

FUNCTIONS = 9
VECTOR_SIZE = 3 * FUNCTIONS
STATES = 3
MAX_PUSH = 10.0
"""The most stops, either way, by which a steerable model can be told to remove more or less."""
STRONG_PUSH = 4.0
"""The further stops that give the strong result, at strength 2."""

Range = tuple[float, float]


def equalise(values: ArrayLike, limits: Range) -> NDArray[np.float64]:
    """The paper's nine functions of each value, clamped to `limits`: (...) -> (..., 9) in 0..1.

    NaN stands for unknown and gives nine zeros, which no known value does.
    """
    low, high = limits
    value = np.clip(np.asarray(values, dtype=np.float64), low, high)
    rising, falling, stops = value / high, low / value, np.log2(value)
    columns = [ratio**power for ratio in (rising, falling) for power in (1, 0.5, 0.25)]
    columns += [np.log(value / low) / np.log(high / low), (1 + np.sin(stops)) / 2, (1 + np.cos(stops)) / 2]
    return np.nan_to_num(np.stack(columns, axis=-1))


@dataclass(frozen=True)
class Encoder:
    """The ranges, devices and states that a model was trained on.

    With `f_number` None, the device always takes its place, as in the paper's SIDD models. A
    `steerable` model also knows unknown settings, unprocessed pictures and pushes; any other needs
    every setting, as the paper's do.
    """

    iso: Range = (25, 409600)
    exposure_s: Range = (1 / 16000, 30)
    f_number: Range | None = (1, 32)
    devices: tuple[str, ...] = ()
    steerable: bool = False

    def __post_init__(self) -> None:
        for limits in (self.iso, self.exposure_s, self.f_number):
            if limits is not None and not 0 < limits[0] < limits[1]:
                raise SettingError(f"a camera range must rise and be above zero, not {list(limits)}")

    @property
    def size(self) -> int:
        return VECTOR_SIZE + len(self.devices) + STATES * self.steerable

    def device_index(self, camera: Camera) -> int:
        """The camera's place in `devices`, or -1. A phone's own JPEG is not what its embedding learned."""
        names = [name.casefold() for name in self.devices]
        name = (camera.name or "").strip().casefold()
        return names.index(name) if name in names and not (self.steerable and camera.processed) else -1

    def encode(self, camera: Camera, push: float = 0.0) -> NDArray[np.float32]:
        """One condition. `push` is the stops by which `camera.iso` has been raised above the true ISO."""
        device = self.device_index(camera)
        if not self.steerable:
            self._require_all(camera, device)
        iso, exposure_s, f_number = np.array([camera.iso, camera.exposure_s, camera.f_number], dtype=float)
        return self.encode_arrays(iso, exposure_s, f_number, device, camera.processed is False, push)

    def encode_arrays(
        self,
        iso: ArrayLike,
        exposure_s: ArrayLike,
        f_number: ArrayLike,
        device: ArrayLike,
        unprocessed: ArrayLike,
        push: ArrayLike,
    ) -> NDArray[np.float32]:
        """Conditions for arrays of one shape: (...) -> (..., size). NaN, or device -1, is unknown."""
        device = np.asarray(device)
        f_number = np.where((device >= 0) | (self.f_number is None), np.nan, f_number)
        parts = [
            equalise(iso, self.iso),
            equalise(exposure_s, self.exposure_s),
            equalise(f_number, self.f_number or (1, 2)),
            device[..., None] == np.arange(len(self.devices)),
        ]
        if self.steerable:
            amount = np.clip(np.asarray(push) / MAX_PUSH, -1, 1)
            states = [np.logical_or(unprocessed, device >= 0), np.maximum(-amount, 0), np.maximum(amount, 0)]
            parts.append(np.stack(states, axis=-1))
        return np.concatenate(parts, axis=-1).astype(np.float32)

    def _require_all(self, camera: Camera, device: int) -> None:
        missing = [
            name
            for name, known in (
                ("ISO (--iso)", camera.iso),
                ("shutter speed (--shutter)", camera.exposure_s),
                ("F-number (--f-number)", camera.f_number or device >= 0 or self.f_number is None),
                (f"camera (--camera, one of {', '.join(self.devices)})", device >= 0 or self.f_number),
            )
            if not known
        ]
        if missing:
            raise SettingError(f"this model needs the photo's {' and '.join(missing)}")
