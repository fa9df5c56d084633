"""A model folder: versioned JSON, and its arrays as safetensors."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
import scipy.sparse as sp

from tagmend.arrays import Array
from tagmend.errors import InputError
from tagmend.storage.access import PRIVATE, Access
from tagmend.storage.files import TEMPORARY, check_folder_target, failure_explained, write_files
from tagmend.storage.packing import PACKED, unpacked

# Nested dictionaries and lists of JSON values, arrays and CSR matrices.
State: TypeAlias = dict[str, Any]

MODEL_FORMAT = "tagmend-model"
MODEL_VERSION = 3
_MANIFEST = "model.json"
_ARRAYS = "arrays.safetensors"
_NEXT_ARRAYS = "arrays.next.safetensors"  # It exists only while a model is being saved.


def check_model_target(path: Path) -> None:
    """Refuse a folder that holds anything but an earlier model."""
    check_folder_target(path)
    with failure_explained(path):
        names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    own = {_MANIFEST, _ARRAYS, _NEXT_ARRAYS, ".DS_Store"}
    foreign = {name for name in names - own if not TEMPORARY.fullmatch(name)}
    if foreign or (_MANIFEST in names and not names & {_ARRAYS, _NEXT_ARRAYS}):
        raise InputError(
            f"{path} holds other files, which aren't part of a tagmend model, such as "
            f"{min(foreign or names)!r}. Choose a new or empty folder."
        )


def save_state(path: Path, state: State, access: Access = PRIVATE) -> None:
    """Save a model so that the folder holds a whole one, old or new, wherever the run is killed.

    The new arrays wait under a second name until the manifest is replaced, and the manifest's
    checksum tells a reader which of the two files belongs to it.
    """
    check_model_target(path)
    arrays: dict[str, Array] = {}
    tree = _extract_arrays(state, arrays)
    tensors = safetensors.numpy.save(arrays)
    manifest = {
        "format": MODEL_FORMAT,
        "version": MODEL_VERSION,
        "sha256": _checksum(tree, tensors),
        "model": tree,
    }
    with failure_explained(path):
        if (path / _NEXT_ARRAYS).exists():  # Finish the save that was killed.
            with suppress(InputError):
                _read_model(path)[1].replace(path / _ARRAYS)
        files = {path / _NEXT_ARRAYS: tensors, path / _MANIFEST: json.dumps(manifest).encode()}
        for link in filter(Path.is_symlink, files):  # What it points to isn't the model's.
            link.unlink()
        write_files(files, access)
        (path / _NEXT_ARRAYS).replace(path / _ARRAYS)


def load_state(path: Path) -> State:
    manifest, _, tensors = _read_model(path)
    with damage_explained(path, _ARRAYS):
        arrays = safetensors.numpy.load(tensors)
    with damage_explained(path, "its contents"):
        return _insert_arrays(manifest["model"], arrays)


def _read_model(path: Path) -> tuple[State, Path, bytes]:
    """The manifest, and the file of arrays that belongs to it, with its contents."""
    with damage_explained(path, _MANIFEST):
        if not (path / _MANIFEST).exists():
            problem = (
                f"no {_MANIFEST} here, so it is no model" if path.exists() else "no such folder"
            )
            raise InputError(
                f"{path}: there is {problem}. Give the folder that 'tagmend train' wrote."
            )
        manifest = json.loads(_read_inside(path, _MANIFEST))
        if manifest["format"] != MODEL_FORMAT:
            raise ValueError("another format")
        if manifest["version"] > MODEL_VERSION:
            raise InputError(
                f"{path}: the model has format version {manifest['version']}, and this tagmend "
                f"reads up to {MODEL_VERSION}. Upgrade tagmend."
            )
    with damage_explained(path, "its contents"):
        was_killed = (path / _NEXT_ARRAYS).exists()
        for name in [_NEXT_ARRAYS, _ARRAYS] if was_killed else [_ARRAYS]:
            tensors = _read_inside(path, name)
            if manifest["sha256"] == _checksum(manifest["model"], tensors):
                return manifest, path / name, tensors
        raise ValueError("the checksum differs")


def _read_inside(folder: Path, name: str) -> bytes:
    file = folder / name
    if file.is_symlink() or (file.exists() and not file.is_file()):
        raise InputError(
            f"{file} is a link or a device, and a model may not reach outside its folder. "
            "Copy the file itself there."
        )
    return file.read_bytes()


@contextmanager
def damage_explained(path: Path, part: str) -> Iterator[None]:
    """Report whatever goes wrong while a model is taken apart as damage to the model."""
    try:
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError(
            f"You have no permission to read the model in {path}. Ask its owner for access."
        ) from None
    except (
        OSError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
        OverflowError,
        safetensors.SafetensorError,
    ) as error:
        raise InputError(
            f"{path}: the model is damaged ({part}: {error}). Copy it again, or train it again."
        ) from None


def _extract_arrays(value: Any, arrays: dict[str, Array]) -> Any:
    """`value` as plain JSON, with each array moved into `arrays` and named in its place."""
    if isinstance(value, np.ndarray):
        # `packed` gives equal arrays as one object, which is stored once.
        name = next((name for name, known in arrays.items() if known is value), str(len(arrays)))
        arrays[name] = np.ascontiguousarray(value)
        return {"$array": name}
    if sp.issparse(value):
        parts = [value.data, value.indices, value.indptr]
        return {"$csr": _extract_arrays(parts, arrays), "shape": list(map(int, value.shape))}
    if isinstance(value, dict):
        return {key: _extract_arrays(item, arrays) for key, item in value.items()}
    if isinstance(value, list):  # The long lists are those of words, which need no call.
        return [item if type(item) is str else _extract_arrays(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _insert_arrays(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else _insert_arrays(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    if PACKED in value:
        return unpacked(_insert_arrays(value[PACKED], arrays), value["dtype"], value["shape"])
    if "$csr" in value:
        parts = _insert_arrays(value["$csr"], arrays)
        matrix = sp.csr_matrix(tuple(parts), shape=tuple(value["shape"]))
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("sparse rows out of order")
        matrix.check_format(full_check=True)  # SciPy's loops trust the indices blindly.
        return matrix
    return {key: _insert_arrays(item, arrays) for key, item in value.items()}


def _checksum(tree: Any, tensors: bytes) -> str:
    digest = hashlib.sha256(json.dumps(tree, sort_keys=True).encode())
    digest.update(tensors)
    return digest.hexdigest()
