"""What to refuse, or warn of, before a model is run over a data set."""

import re
from collections.abc import Sequence

from cpadnet.camera import Camera
from cpadnet.datasets import Picture, overlaps
from cpadnet.datasets.sidd import SETTINGS_ADVICE, Block
from cpadnet.errors import DataError, SettingError
from cpadnet.evaluation.results import Method
from cpadnet.models.spec import ModelSpec


def check_settings(spec: ModelSpec, shots: Sequence[tuple[Picture, Camera]], method: Method) -> list[str]:
    """Refuse a picture that lacks a setting that the model needs. Returns a warning if none has an ISO."""
    if not spec.encoder:
        return []
    no_iso = not any(camera.iso for _, camera in shots)
    advice = f"; {SETTINGS_ADVICE}" if no_iso and isinstance(shots[0][0], Block) else ""
    for picture, camera in shots:
        try:
            spec.encoder.encode(method.shot(camera))
        except SettingError as error:
            needs = re.sub(r" \(--[\w-]+\)|--camera, ", "", str(error))  # those options are not eval's
            raise DataError(f"{picture.path}: {needs}{advice}") from error
    return [f"no picture's ISO is given{advice}"] if no_iso and not method.unknown_settings else []


def check_unseen(label: str, spec: ModelSpec, data: str) -> list[str]:
    """Returns a warning if the model was trained on the data set."""
    seen = [name for name in spec.trained_on if overlaps(name, data)]
    return [f"{label} was trained on {name}, so its score on {data} is not a test score" for name in seen]
