"""Decoding of page images, and JPEG encoding."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import open_seekable
from lector_widgets.slides.limits import MAX_PIXELS

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)  # in EXIF


def read_aspect_ratio(path: Path) -> float:
    """Return the ratio of width to height of the image at `path`, reading only its header."""
    with _open_image(path) as image:
        # A PNG may store EXIF data after the pixels, so `getexif` alone would decode the image.
        orientation = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation)
        is_transposed = orientation in _TRANSPOSED_ORIENTATIONS
        return image.height / image.width if is_transposed else image.width / image.height


def load_image(path: Path, longest_side: int) -> Image.Image:
    """Return the image at `path` in RGB on white, EXIF-rotated and scaled to `longest_side`."""
    with _open_image(path) as image:
        rotated = ImageOps.exif_transpose(image).convert("RGBA")
        resized = ImageOps.contain(rotated, (longest_side, longest_side))
    return Image.alpha_composite(Image.new("RGBA", resized.size, "white"), resized).convert("RGB")


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with open_seekable(path) as file, Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels. Save it smaller.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{path} is missing, damaged or not a picture. Copy or export it again."
        ) from error


def encode_jpeg(image: Image.Image) -> tuple[bytes, str]:
    """Return `image` as JPEG data, and its MIME type."""
    # JPEG encodes ten times faster than PNG; without subsampling, colored text stays sharp.
    data = io.BytesIO()
    image.save(data, "JPEG", quality=92, subsampling=0)
    return data.getvalue(), "image/jpeg"
