"""Options from tagmend.toml, or from [tool.tagmend] in pyproject.toml.

Such a file comes with a clone, and may be a stranger's. So it can only set the options that are
listed here, and a new option stays out of its reach until someone adds it.
"""

import os
import shlex
import sys
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection
from cyclopts.config import Dict

from tagmend.cli.options.curating import Unchecked, Vocabulary
from tagmend.cli.options.reading import Reading
from tagmend.errors import InputError
from tagmend.wording import did_you_mean, shortened

_OWN_FILE, _PYPROJECT = "tagmend.toml", "pyproject.toml"
_ALLOWED = {
    *(
        f.name.replace("_", "-")
        for group in (Reading, Vocabulary, Unchecked)
        for f in fields(group)
    ),
    *("method", "encoder", "decisions", "seed", "jobs", "cache", "refit", "review"),
    *("backbone", "correct", "guard", "warmup-epochs", "epochs", "batch-size", "learning-rate"),
    *("max-tokens", "min-tags", "max-tags", "by-label", "definitions", "browser", "device"),
    *("threshold", "new-tags"),
}
_BUILT_IN_MODELS = {
    "encoder": ("auto", "minilm", "minilm-fast", "multilingual"),
    "image-encoder": ("dinov2",),
    "backbone": ("mlp", "pcnn"),
}
_PATHS = ("features", "probabilities", "rules", "decisions", "definitions")
_STEER_AUTO = {field.name.replace("_", "-") for field in fields(Unchecked)}
# At the top of the file these describe the training data, so a saved model isn't given them.
_NOT_FOR_A_MODEL = {"encoder", "image-encoder", "features", "probabilities"}
_NOT_FOR_NEW_ROWS = {"labels", "group", "annotator", "ignore"}


class OptionsFile:
    """A source of options for cyclopts, which asks it once the flags are parsed."""

    def __init__(self, root: App) -> None:
        self._root = root

    def __call__(self, app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
        if not commands or (found := _find()) is None:
            return
        path, table = found
        shared = self._checked(path, {k: v for k, v in table.items() if not isinstance(v, dict)})
        own = {
            command: self._checked(path, options, command)
            for command, options in table.items()
            if isinstance(options, dict)
        }.get(commands[0], {})

        is_typed = {
            name[2:]: bool(a.tokens) for a in arguments for name in a.names if name[:2] == "--"
        }
        skipped = (
            _NOT_FOR_A_MODEL if any(a.field_info.name == "model" for a in arguments) else set()
        )
        skipped = skipped | _NOT_FOR_NEW_ROWS if commands[0] == "predict" else skipped
        options = {name: value for name, value in shared.items() if name not in skipped} | own
        if is_typed.get("auto") is False:
            options = {name: value for name, value in options.items() if name not in _STEER_AUTO}
        options = {name: value for name, value in options.items() if is_typed.get(name) is False}

        flags = shlex.join(flag for name, value in options.items() for flag in _flags(name, value))
        print(f"Options from {path}: {shortened(flags, 1000) or 'none apply'}", file=sys.stderr)
        # Without the command's key, cyclopts would drop --review, which is named like a command.
        source = Dict({commands[0]: options}, source=str(path))
        source(self._root[commands[0]], commands, arguments)

    def _checked(self, path: Path, table: dict[str, Any], command: str = "") -> dict[str, Any]:
        """The options of one table, by the names of their flags, with usable paths."""
        commands = [name for name in self._root if not name.startswith("-")]
        if command and command not in commands:
            hint = did_you_mean(command, commands)
            raise InputError(f"{path}: the table {command!r} is named after no command.{hint}")
        options = {}
        for key, value in table.items():
            name = key.replace("_", "-")
            if name.startswith("no-") and isinstance(value, bool):
                name, value = name.removeprefix("no-"), not value
            if name not in _ALLOWED or (command and name not in self._names_in([command])):
                known = self._names_in([command] if command else commands)
                if name in known:
                    raise InputError(
                        f"{path} can't set {key!r}, because such a file may be someone else's. "
                        f"Take it out, and type --{name} where you want it."
                    )
                whose = f" of {command}" if command else ""
                hint = did_you_mean(name, sorted(known & _ALLOWED))
                raise InputError(f"{path}: {key!r} is no option{whose}.{hint}")
            values = value if isinstance(value, list) else [value]
            if not values or not all(isinstance(one, str | int | float) for one in values):
                raise InputError(f"{path}: {key!r} needs a value, or a list of values.")
            values = [_usable(path, name, one) for one in values]
            options[name] = values if isinstance(value, list) else values[0]
        return options

    def _names_in(self, commands: list[str]) -> set[str]:
        collections = (self._root[name].assemble_argument_collection() for name in commands)
        return {
            name[2:] for found in collections for a in found for name in a.names if name[:2] == "--"
        }


def _find() -> tuple[Path, dict[str, Any]] | None:
    """The nearest file, in the current folder or above it, but not beyond the repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        for name in (_OWN_FILE, _PYPROJECT):
            path = Path(os.path.relpath(folder / name))
            if os.path.isfile(path) and (table := _read(path)) is not None:  # noqa: PTH113
                return path, table
        if os.path.exists(folder / ".git"):  # noqa: PTH110 (a closed folder isn't an error)
            break
    return None


def _read(path: Path) -> dict[str, Any] | None:
    content = path.read_bytes()
    if path.name == _PYPROJECT and b"tagmend" not in content:  # Its faults are none of ours.
        return None
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} isn't in UTF-8. Save it in that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is no valid TOML: {error}. Mend it.") from None
    tools = table.get("tool")
    if isinstance(tools, dict) and isinstance(tools.get("tagmend"), dict):
        return {**tools["tagmend"]} if path.name == _PYPROJECT or len(table) == 1 else table
    return None if path.name == _PYPROJECT else table


def _usable(path: Path, name: str, value: str | float) -> str | float:
    """A path counts from the file's folder, so that it holds wherever the command is typed."""
    beside = path.parent / os.path.expanduser(str(value))  # noqa: PTH111 (never raises)
    if name in _BUILT_IN_MODELS and value not in _BUILT_IN_MODELS[name]:
        if not os.path.isdir(beside):  # noqa: PTH112
            raise InputError(
                f"{path} can't set {name} to {value!r}, because such a file may be someone "
                f"else's, and must not start a download. Use {' or '.join(_BUILT_IN_MODELS[name])} "
                f"or a folder on this machine, or type --{name}."
            )
        return str(beside.absolute())  # This can't be taken for a name on the hub.
    return str(beside) if name in _PATHS else value


def _flags(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}={one}" for one in (value if isinstance(value, list) else [value])]
