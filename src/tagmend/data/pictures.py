"""A picture file that a row names, and its pixels as a person would see them."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from tagmend.errors import MissingExtraError

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow knows more, but would hand some of them, such as EPS, to another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM")
_MAX_JPEG_PIXELS = 1_000_000_000  # It is decoded at an eighth of its width and height.
_LIGHT = 200  # A drawing in a lighter grey than this would hardly show on white.
_JPEG_QUALITY = 80


class UnreadableError(Exception):
    """Says what is wrong with a picture, as in "is missing"."""


class PictureColumn(NamedTuple):
    name: str
    encoder: str | None  # The vision model that the user has named, if any.


@dataclass(frozen=True)
class Picture:
    """`name` is the cell as typed. Nothing is read until it is needed."""

    name: str
    folder: Path
    column: PictureColumn

    @cached_property
    def digest(self) -> str:
        """A hash of the file, or "" if it can't be read."""
        try:
            with self._opened() as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except UnreadableError:
            return ""

    def pixels(self, edge: int, most: int | None = None) -> "Image":
        """Upright and in RGB. A large JPEG comes smaller, but with no edge under twice `edge`.

        One that would have over `most` pixels is refused before it is unpacked.
        """
        check_pillow()
        from PIL import Image, ImageOps, UnidentifiedImageError

        with self._opened() as file:
            try:
                image = _header(file)
                image.draft(None, (2 * edge, 2 * edge))
                if most is not None and image.width * image.height > most:
                    raise Image.DecompressionBombError
                image.load()
                ImageOps.exif_transpose(image, in_place=True)
                return _in_rgb(image)
            except UnidentifiedImageError:
                raise UnreadableError("is no picture in a known format") from None
            except (Image.DecompressionBombError, MemoryError):
                raise UnreadableError("has too many pixels") from None
            except Exception:  # Each of Pillow's decoders fails in its own way.
                raise UnreadableError("is damaged") from None

    def thumbnail(self, edge: int) -> bytes:
        """A new JPEG, so that nothing of the file but its pixels is passed on."""
        image, jpeg = self.pixels(edge // 2), io.BytesIO()
        image.thumbnail((edge, edge))
        image.info.clear()
        image.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
        return jpeg.getvalue()

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedReader]:
        if not self.name:
            raise UnreadableError("is empty")
        if "://" in self.name:
            raise UnreadableError("is an address, and nothing is downloaded")
        try:
            # The file may have been written on Windows. A device or a pipe is never opened.
            paths = (self.folder / name for name in (self.name, self.name.replace("\\", "/")))
            if (path := next(filter(Path.is_file, paths), None)) is None:
                raise UnreadableError("is missing")
            with path.open("rb") as file:
                yield file
        except OSError as error:
            raise UnreadableError(f"can't be read ({error.strerror})") from None


def check_pillow() -> None:
    try:
        import PIL  # noqa: F401
    except ImportError:
        raise MissingExtraError("Pictures", "images") from None


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Pillow warns of large pictures and of odd metadata. Enter this from one thread at a time."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


def _header(file: BinaryIO) -> "Image":
    from PIL import Image, JpegImagePlugin

    Image.init()
    try:
        return Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])
    except Image.DecompressionBombError:
        # Some phones take larger photos than Pillow allows.
        file.seek(0)
        if file.read(2) == b"\xff\xd8" and not file.seek(0):
            image = JpegImagePlugin.JpegImageFile(file)
            if image.width * image.height <= _MAX_JPEG_PIXELS:
                return image
        raise


def _in_rgb(image: "Image") -> "Image":
    from PIL import Image, ImageStat

    if image.mode.startswith(("I", "F")):  # Pillow would turn every value above 255 white.
        values = np.nan_to_num(np.asarray(image, np.float32), copy=True, posinf=0, neginf=0)
        low, high = min(float(values.min()), 0), float(values.max())
        if image.mode != "F" and not low:
            # Many cameras and scanners fill only 10 or 12 of the 16 bits.
            high = 2 ** max(int(high).bit_length(), 8) - 1
        values -= low
        values *= 255 / ((high - low) or 1)
        image = Image.fromarray(values.round().astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    visible = ImageStat.Stat(image.convert("L"), alpha)
    is_light = visible.sum[0] > _LIGHT * visible.count[0]  # Older Pillows have no mean of nothing.
    flat = Image.new("RGB", image.size, "black" if is_light else "white")
    flat.paste(image, mask=alpha)
    return flat
