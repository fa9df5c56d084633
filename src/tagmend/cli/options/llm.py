"""The options that make a language model a second reader."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter, validators

from tagmend.cli.terminal import say, show_notice
from tagmend.errors import InputError
from tagmend.wording import counted


@Parameter(name="*", group=Group("A second reader", sort_key=1.7))
@dataclass(frozen=True, kw_only=True)
class SecondReader:
    """
    Parameters
    ----------
    llm
        The name of a language model to ask about the most doubtful cells. The texts and tags of
        their rows are sent to --llm-url. Its answers count as evidence, and never as decisions.
    llm_url
        The address of an OpenAI-compatible server that has the model, such as Ollama's
        `http://localhost:11434/v1`. If it needs a key, set the variable `OPENAI_API_KEY`.
    llm_limit
        The most questions to ask, each about one tag of one row. The default is 500.
    """

    llm: str | None = None
    llm_url: str | None = None
    llm_limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None

    def flags(self) -> list[str]:
        """The options that were given, to be typed again."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]

    def keywords(self) -> dict[str, Any]:
        """For `tagmend.audit`."""
        if self == NO_SECOND_READER:
            return {}
        if not self.llm:
            raise InputError("Name the language model with --llm, or leave its options out.")
        if not self.llm_url:
            raise InputError(
                "--llm needs --llm-url, the address of the server that the rows are sent to. "
                "For Ollama on this machine, that is http://localhost:11434/v1."
            )
        from tagmend.llm.reader import LanguageModel

        limit = {} if self.llm_limit is None else {"reader_limit": self.llm_limit}
        return {"reader": LanguageModel(self.llm, self.llm_url, show_notice), **limit}


NO_SECOND_READER = SecondReader()


def say_skill(reader: dict[str, Any]) -> None:
    """`reader` is that part of an audit's summary."""
    say(
        f"  The language model answered {counted(reader['answered'], 'question')}, and was right "
        f"on {reader['controls_right']:,} of the {reader['controls']:,} whose answer is known."
    )
    if not reader["beats_chance"]:
        say("  That could be chance, so it gets no weight. Try a larger model or --llm-limit.")
