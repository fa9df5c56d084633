"""The reference of the command line. A group of options that commands share is shown once."""

import inspect
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import docstring_parser
from cyclopts import Argument

from docs.reference.markdown import code, link, prose, table
from tagmend.cli import app

_OWN_GROUPS = ("Arguments", "Parameters")
_VALUES = {Path: "PATH", int: "N", float: "NUMBER", str: "TEXT"}
_INTRODUCTION = """\
This page lists every command and option, as `tagmend COMMAND --help-all` does. All of them \
[keep working in later releases](compatibility.md). [Input formats](input-formats.md) and \
[Output files](output-files.md) describe the files that the commands read and write."""


class Option(NamedTuple):
    """A positional argument has one name, in capitals."""

    names: tuple[str, ...]
    value: str
    is_required: bool
    default: str
    meaning: str
    group: str | None

    @property
    def typed(self) -> str:
        return f"{', '.join(self.names)} {self.value}".strip()


def options() -> dict[str, list[Option]]:
    """Of each command."""
    collections = {
        name: app[name].assemble_argument_collection(
            default_parameter=app.default_parameter, parse_docstring=True
        )
        for name in app
        if not name.startswith("-")
    }
    return {name: [_option(a) for a in found if a.show] for name, found in collections.items()}


def page() -> list[str]:
    commands = options()
    texts = {name: docstring_parser.parse(inspect.cleandoc(app[name].help)) for name in commands}
    users = Counter(group for found in commands.values() for group in _groups(found))
    # Only groups that are alike in every command can be shown once under their title.
    titles = Counter(title for title, _ in users)
    shared = [group for group, count in users.items() if count > 1 and titles[group[0]] == 1]

    overview = [(link(f"`{name}`", name), prose(texts[name].short_description)) for name in texts]
    blocks = ["# Command reference", _INTRODUCTION, table(("command", "what it does"), overview)]
    for name, found in commands.items():
        required = [option.typed for option in found if option.is_required]
        links = [link(title, title) for title, some in _groups(found) if (title, some) in shared]
        own = [option for option in found if option.group not in dict(shared)]
        blocks += [
            f"## {name}",
            code(" ".join(["tagmend", name, *required, "[OPTIONS]"])),
            prose(texts[name].description),
            _table(own),
            f"It also takes: {'; '.join(links)}." if links else "",
        ]
    blocks.append("## Shared options")
    return blocks + [block for title, some in shared for block in (f"### {title}", _table(some))]


def _groups(found: list[Option]) -> list[tuple[str, tuple[Option, ...]]]:
    titles = dict.fromkeys(option.group for option in found if option.group)
    return [(title, tuple(o for o in found if o.group == title)) for title in titles]


def _table(some: list[Option] | tuple[Option, ...]) -> str:
    rows = [(f"`{option.typed}`", option.default, option.meaning) for option in some]
    return table(("option", "default", "meaning"), rows)


def _option(argument: Argument) -> Option:
    default, group = argument.field_info.default, argument.parameter.group[0].name
    is_unset = argument.required or default is None or default is False
    choices = argument.get_choices()
    value = "|".join(choices) if choices else _value_of(argument.hint)
    return Option(
        argument.names,
        "" if argument.is_positional_only() else value,
        argument.required,
        "" if is_unset else "on" if default is True else f"`{default}`",
        prose(argument.parameter.help),
        None if group in _OWN_GROUPS else group,
    )


def _value_of(hint: Any) -> str:
    """What stands for the value in the usage; nothing for a switch."""
    if get_origin(hint) is None:
        return "" if hint is bool else _VALUES[hint]
    return _value_of(get_args(hint)[0])
