"""Files are made, and results are checked, by other software than the product's own wherever possible."""

import io
import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
import tifffile
from PIL import Image

from cpadnet.photo import SaveOptions, encode_photo, read_photo


class Files:
    @staticmethod
    def scene(height=48, width=64):
        """Smooth, colourful, and different under every turn and flip."""
        down, across = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
        return np.rint(np.stack([across, down, across * down], axis=2) * 200 + 30).astype(np.uint8)

    @classmethod
    def pillow(cls, kind, pixels=None, tags=None, exif_tags=None, **options):
        if tags or exif_tags:
            options["exif"] = exif = Image.Exif()
            exif.update(tags or {})
            if exif_tags:
                exif[0x8769] = exif_tags
        file = io.BytesIO()
        Image.fromarray(cls.scene() if pixels is None else pixels).save(file, kind, **options)
        return file.getvalue()

    @staticmethod
    def tiff(samples, **options):
        file = io.BytesIO()
        bands = samples.shape[2]
        options.setdefault("photometric", "rgb" if bands > 2 else "minisblack")
        if bands in (2, 4) and options["photometric"] != "separated":
            options.setdefault("extrasamples", ["unassalpha"])
        planes = {"planarconfig": "contig"} if bands > 1 else {}
        tifffile.imwrite(file, samples if bands > 1 else samples[..., 0], metadata=None, **planes, **options)
        return file.getvalue()

    @staticmethod
    def tiff_samples(data):
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            page = file.pages[0]
            return page.asarray().reshape(page.imagelength, page.imagewidth, -1)

    @classmethod
    def dng(cls, orientation=1, xmp=b"", height=64, width=96, scene=None, jpeg=b""):
        """A Bayer mosaic of `scene`, from a camera with sRGB's colours and weak red and blue."""
        light = ((cls.scene(height, width) if scene is None else scene) / 255) ** 2.2 * (0.5, 1, 0.8)
        light[0, 0] = light[0, 1] = 1  # a glint, which shows LibRaw where the sensor clips
        rows, columns = np.indices(light.shape[:2])
        mosaic = np.rint(light[rows, columns, rows % 2 + columns % 2] * 16383).astype(np.uint16)
        xyz_to_srgb = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
        gains = np.repeat((0.5, 1, 0.8), 3)
        matrix = [part for value in np.rint(xyz_to_srgb * gains) for part in (int(value), 10000)]
        tags = [
            (271, "s", 0, "Acme"),
            (272, "s", 0, "Acme One"),
            (274, "H", 1, orientation),
            (33421, "H", 2, (2, 2)),
            (33422, "B", 4, (0, 1, 1, 2)),
            (34855, "H", 1, 6400),
            (50706, "B", 4, (1, 4, 0, 0)),
            (50717, "I", 1, 16383),
            (50721, "2i", 9, matrix),
            (50728, "2I", 3, (5, 10, 1, 1, 8, 10)),
            (50778, "H", 1, 21),
            *([(700, "B", len(xmp), xmp)] if xmp else []),
        ]
        file = bytearray(cls.tiff(mosaic[..., None], photometric="cfa", extratags=tags))
        if jpeg:  # in a second directory
            (entries,) = struct.unpack_from("<H", file, 8)
            struct.pack_into("<I", file, 10 + 12 * entries, len(file))
            file += struct.pack(
                "<H" + 2 * "HHII" + "I", 2, 513, 4, 1, len(file) + 30, 514, 4, 1, len(jpeg), 0
            )
        return bytes(file) + jpeg

    @staticmethod
    def xmp(body):
        """`body` is the attributes, `>` and the children of one description."""
        namespaces = {
            "dc": "http://purl.org/dc/elements/1.1/",
            "xmp": "http://ns.adobe.com/xap/1.0/",
            "exif": "http://ns.adobe.com/exif/1.0/",
            "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
            "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
            "GCamera": "http://ns.google.com/photos/1.0/camera/",
            "Container": "http://ns.google.com/photos/1.0/container/",
            "Item": "http://ns.google.com/photos/1.0/container/item/",
        }
        declared = " ".join(
            f'xmlns:{prefix}="{uri}"' for prefix, uri in namespaces.items() if f"{prefix}:" in body
        )
        return (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            f'<rdf:Description rdf:about="" {declared} {body}</rdf:Description></rdf:RDF></x:xmpmeta>'
        ).encode()

    @staticmethod
    def again(source, record=None, **options):
        """The photo written with its pixels unchanged."""
        photo = read_photo(source)
        return encode_photo(photo, photo.pixels, SaveOptions(**options), record)


@pytest.fixture(scope="session")
def files():
    return Files


@pytest.fixture
def exiftool(tmp_path):
    """Reads each file's tags as {"Group:Name": value}. Its `write` returns a file with tags set."""
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")

    def read(*contents):
        paths = [tmp_path / f"file{index}" for index in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        output = subprocess.run(
            ["exiftool", "-j", "-n", "-a", "-G1", *paths], capture_output=True, check=True
        )
        return json.loads(output.stdout)

    def write(data, *assignments):
        return subprocess.run(
            ["exiftool", *assignments, "-"], input=data, capture_output=True, check=True
        ).stdout

    read.write = write
    return read
