"""Makes a model's arrays small without changing a bit of them.

The first bytes of all of an array's numbers are compressed together, then the second bytes, and so
on. Exponents and the high bytes of indices repeat often, and `rounded` makes the low bytes zero.
"""

import hashlib
import math
import zlib
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array

PACKED = "$packed"
_SMALLEST = 16_384  # Bytes. Packing gains nothing below this,
_LARGEST = 64_000_000  # and above this, it would slow the loading of a model too much.
_SAMPLE = 20_000
_WORTHWHILE = 0.75  # A network's weights shrink less than this, and aren't worth the time.


def rounded(values: Array, bits: int) -> Array:
    """As float32, with so many of its 23 binary digits after the first."""
    dropped = 23 - bits
    words = np.ascontiguousarray(values, np.float32).view(np.uint32)
    nearest = (words + np.uint32(1 << (dropped - 1))) >> np.uint32(dropped) << np.uint32(dropped)
    return nearest.view(np.float32)


def packed(value: Any, known: dict[object, Any] | None = None) -> Any:
    """A state with its larger arrays packed. Equal arrays become one object, to be stored once."""
    known = {} if known is None else known
    if isinstance(value, dict):
        return {key: packed(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [packed(item, known) for item in value]
    if sp.issparse(value):
        parts = packed([value.data, value.indices, value.indptr], known)
        return {"$csr": parts, "shape": list(map(int, value.shape))}
    if not isinstance(value, np.ndarray) or not _SMALLEST <= value.nbytes <= _LARGEST:
        return value

    numbers = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
    key = hashlib.sha256(numbers.data).hexdigest(), numbers.dtype.str, numbers.shape
    if key not in known:
        known[key] = numbers
        flat = numbers.reshape(-1)
        sample = flat[:_SAMPLE]
        if len(_compressed(sample)) < _WORTHWHILE * sample.nbytes:
            content = np.frombuffer(_compressed(flat), np.uint8)
            known[key] = {PACKED: content, "dtype": key[1], "shape": list(key[2])}
    return known[key]


def _compressed(numbers: Array) -> bytes:
    return zlib.compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes(), 1)


def unpacked(content: Array, dtype: str, shape: list[int]) -> Array:
    kind = np.dtype(dtype)
    size = math.prod(shape) * kind.itemsize
    if kind.kind not in "biuf" or not 0 < size <= _LARGEST:
        raise ValueError("a packed array of an impossible size or type")
    try:
        planes = zlib.decompressobj().decompress(content.tobytes(), size)
    except zlib.error as error:
        raise ValueError(error) from None
    by_number = np.frombuffer(planes, np.uint8).reshape(kind.itemsize, -1).T.copy()
    return by_number.view(kind).reshape(shape)
