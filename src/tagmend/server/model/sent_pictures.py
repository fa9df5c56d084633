"""The pictures in a request. They come as their bytes, so no request can name a file."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagmend.data.pictures import Picture, PictureColumn, UnreadableError, quiet_pillow
from tagmend.errors import InputError

MAX_PIXELS = 50_000_000  # A small file can unpack to gigabytes.


@dataclass(frozen=True)
class SentPicture(Picture):
    content: bytes = field(repr=False)

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedReader]:
        yield io.BufferedReader(io.BytesIO(self.content))


def sent_picture(image: Any, column: PictureColumn, place: int) -> SentPicture:
    """`image` is a file's bytes in base64, alone or as a data URL."""
    try:
        encoded = image.partition(",")[2] if image.startswith("data:") else image
        content = base64.b64decode("".join(encoded.split()), validate=True)
    except (AttributeError, ValueError):
        raise InputError(
            f"Row {place} needs 'image', which is the picture's file in base64, and not its path."
        ) from None
    picture = SentPicture("image", Path(), column, content)
    try:
        with quiet_pillow():
            picture.pixels(1, MAX_PIXELS)
    except UnreadableError as fault:
        raise InputError(f"Row {place}: the 'image' {fault}.") from None
    return picture


def blank_image() -> str:
    """The smallest picture that a request can hold."""
    return base64.b64encode(b"P5 1 1 255 \0").decode()
