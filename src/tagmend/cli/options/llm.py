"""The options that make a language model a second reader."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, validators

from tagmend.cli.terminal import say, show_notice
from tagmend.errors import InputError
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.llm.reader import LanguageModel

DEFAULT_ROWS = 1_000
_PARTIAL_TRUST = 0.8


@Parameter(name="*", group=Group("A second reader", sort_key=1.7))
@dataclass(frozen=True, kw_only=True)
class SecondReader:
    """
    Parameters
    ----------
    opinions
        What an assistant suggests: the folder of `tagmend ask` with its replies, or a table.
    llm
        The name of a language model that is to read the rows. Their texts and tags are sent to
        --llm-url. What it says counts as evidence, and never as a decision.
    llm_url
        The address of an OpenAI-compatible server that has the model, such as Ollama's
        `http://localhost:11434/v1`. If it needs a key, set the variable `OPENAI_API_KEY`.
    llm_limit
        The most rows for the model to read, the likeliest first. The default is 1,000.
    llm_option
        A field for every request, as NAME=VALUE, such as `reasoning_effort=low` or
        `max_tokens=32000`. Repeat it for several.
    """

    opinions: Path | None = None
    llm: str | None = None
    llm_url: str | None = None
    llm_limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None
    llm_option: list[str] | None = None

    @property
    def limit(self) -> int:
        return self.llm_limit or DEFAULT_ROWS

    def flags(self) -> list[str]:
        """The options that were given, to be typed again."""
        flags = []
        for name, value in vars(self).items():
            values = value if isinstance(value, list) else [value]
            flags += [f"--{name.replace('_', '-')}={one}" for one in values if one is not None]
        return flags

    def model(self) -> "LanguageModel | None":
        if self.llm is None and not (self.llm_url or self.llm_limit or self.llm_option):
            return None
        if not self.llm:
            raise InputError("Name the language model with --llm, or leave its options out.")
        if not self.llm_url:
            raise InputError(
                "--llm needs --llm-url, the address of the server that the rows are sent to. "
                "For Ollama on this machine, that is http://localhost:11434/v1."
            )
        from tagmend.llm.reader import LanguageModel

        options = dict(map(_field, self.llm_option or []))
        return LanguageModel(self.llm, self.llm_url, show_notice, options)

    def keywords(self) -> dict[str, Any]:
        """For `tagmend.audit`."""
        keywords: dict[str, Any] = {} if self.opinions is None else {"opinions": self.opinions}
        if model := self.model():
            keywords |= {"reader": model, "reader_limit": self.limit}
        return keywords


NO_SECOND_READER = SecondReader()


def _field(option: str) -> tuple[str, Any]:
    name, equals, value = option.partition("=")
    if not name or not equals or name in ("model", "messages", "stream"):
        raise InputError(
            f"--llm-option can't be {listed([option])}. Give a field of the request and its "
            "value, such as reasoning_effort=low."
        )
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def say_skill(reader: dict[str, Any]) -> None:
    """`reader` is that part of an audit's summary."""
    rows = counted(reader["rows_read"], "row")
    say(f"  A model read {rows}, and suggests {counted(reader['suggested'], 'change')}.")
    if not reader["suggested"]:
        say("  That says nothing of its skill, so the statistics count as before.")
    elif not reader["trust"]:
        say("  They fit the evidence no better than chance, so they get no weight.")
    elif reader["agreement"] is None:
        say("  There is too little evidence to test it, so it is taken to be capable.")
    elif reader["trust"] < _PARTIAL_TRUST:
        say(f"  They fit the evidence only in part, so they get {reader['trust']:.0%} of a weight.")
    if reader["new_tags"]:
        say(f"  For several rows, it proposes the new tags {listed(reader['new_tags'], 5)}.")
