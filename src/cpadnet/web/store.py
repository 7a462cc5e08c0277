"""Saved edits: a small JSON file a photo, in a folder of the user's, so that photos are never written to."""

import hashlib
import io
import json
from pathlib import Path

from PIL import Image

from cpadnet import files
from cpadnet.errors import SettingError
from cpadnet.runtime.protocol import Pixels
from cpadnet.web.edits import Edits

FORMAT_VERSION = 1


class Store:
    """Edits by photo id. A photo without a file has `default`."""

    def __init__(self, home: Path, default: Edits) -> None:
        self.home, self.default = home, default

    def edited(self) -> set[str]:
        return {path.stem for path in self.home.glob("edits/*.json")}

    def load(self, photo_id: str) -> Edits:
        path = self._path(photo_id)
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] <= FORMAT_VERSION:
                return Edits.model_validate(stored["edits"])
        except FileNotFoundError:
            return self.default
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise SettingError(f"{path}: these saved settings are unreadable; remove the file") from error
        raise SettingError(f"{path}: these settings were saved by a newer cpadnet; upgrade")

    def save(self, photo_id: str, edits: Edits) -> bool:
        """Returns whether the photo now differs from the default."""
        if edits == self.default:
            self._path(photo_id).unlink(missing_ok=True)
            return False
        stored = {"version": FORMAT_VERSION, "edits": edits.model_dump()}
        files.write_bytes(self._path(photo_id), json.dumps(stored).encode())
        return True

    def mask_file(self, mask: Pixels) -> Path:
        """A 16-bit PNG named by its contents, so that a copied command outlives later brushwork."""
        picture = io.BytesIO()
        Image.fromarray(mask).save(picture, "PNG", compress_level=3)
        path = self.home / "masks" / f"{hashlib.sha256(picture.getvalue()).hexdigest()[:12]}.png"
        files.write_bytes(path, picture.getvalue())
        return path

    def _path(self, photo_id: str) -> Path:
        return self.home / "edits" / f"{photo_id}.json"
