"""The help that fits a screen. `--help-all` gives the whole of it."""

import re
import shutil
import textwrap

from cyclopts import App, Argument

WHOLE_HELP = "--help-all"
_MOST_OPTIONS = 14  # A command with no more than these shows them all.
_INDENT = 19
# Of the groups of options that commands share, only these are shown.
_EVERYDAY = {
    "--decisions",
    "--definitions",
    "--encoder",
    "--labels",
    "--llm",
    "--llm-url",
    "--method",
    "--opinions",
    "--rules",
    "--text",
    "--untagged",
}
_RARE = {"--cache", "--refit", "--sample-rows", "--show"}  # Of a command's own.


def short_help(app: App, arguments: list[str]) -> str | None:
    """The text to print, if `arguments` ask for the help of a command that has many options."""
    if not {"--help", "-h"} & set(arguments[1:]) or arguments[0] not in app:
        return None
    name = arguments[0]
    options = app[name].assemble_argument_collection(
        default_parameter=app.default_parameter, parse_docstring=True
    )
    shown = [option for option in options if option.show]
    if len(shown) <= _MOST_OPTIONS:
        return None
    everyday = list(filter(_is_everyday, shown))
    required = " ".join(_typed(option) for option in shown if option.required)
    return "\n".join(
        [
            f"Usage: tagmend {name} {required} [OPTIONS]",
            "",
            textwrap.fill(_first_sentence(app[name].help), _width()),
            "",
            *map(_entry, everyday),
            "",
            f"For all {len(shown)} options in full: tagmend {name} {WHOLE_HELP}",
        ]
    )


def _is_everyday(option: Argument) -> bool:
    is_own = len(option.keys) == 0  # A shared option is a field of its group's dataclass.
    return option.name not in _RARE if is_own else option.name in _EVERYDAY


def _typed(option: Argument) -> str:
    if option.is_positional_only():
        return option.name
    return f"{option.name} {option.name.lstrip('-').upper()}"


def _entry(option: Argument) -> str:
    meaning = _first_sentence(option.parameter.help or "")
    if choices := option.get_choices():
        meaning += f" [{', '.join(choices)}]"
    start = f"  {option.name} ".ljust(_INDENT)
    return textwrap.fill(
        meaning,
        _width(),
        initial_indent=start,
        subsequent_indent=" " * _INDENT,
        break_on_hyphens=False,
    )


def _first_sentence(text: str) -> str:
    words = " ".join(text.replace("`", "").split())
    return re.split(r"(?<=\.) (?=[A-Z])", words)[0]


def _width() -> int:
    return max(shutil.get_terminal_size().columns, 2 * _INDENT)
