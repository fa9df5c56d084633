"""Asks a person at a terminal, once, whether reviews should use a sentence encoder."""

import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tagmend.cli.terminal import show_notice, show_warning
from tagmend.errors import TagmendError
from tagmend.wording import duration

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset

_OFFERED = "minilm"
_NONE = "auto"
_CHOICE_FILE = "review-encoder"
_LONGEST_WAIT = 600  # In seconds. Beyond it, the encoder is used only if it is named.
_MIN_LATIN_SHARE = 0.9  # The model is for English.
_SAMPLED_TEXTS = 200


def offered_encoder(dataset: "Dataset", jobs: int | None) -> str:
    """The encoder for a review that names none. Nothing is downloaded without a yes."""
    from tagmend import parallel
    from tagmend.encoders.embedding import Embedding, seconds_to_embed
    from tagmend.storage.cache import cache_folder

    texts = dataset.X
    if not (_is_interactive() and isinstance(texts, list) and _may_be_english(texts)):
        return _NONE
    seconds = seconds_to_embed(texts, parallel.thread_count(jobs))
    file = cache_folder() / _CHOICE_FILE
    earlier = _choice_in(file)
    if earlier == _NONE or seconds > _LONGEST_WAIT:
        return _NONE
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        show_notice("With the 'embed' extra installed, a review could use what the texts mean.")
        return _NONE

    choice = earlier or _ask(seconds)
    if choice is None:
        return _NONE
    if choice == _OFFERED:
        try:
            Embedding.of(_OFFERED)
        except TagmendError as error:
            show_warning(f"The review goes on without the encoder. {error}")
            return _NONE
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(choice, encoding="utf-8")
    use = "Reviews use" if choice == _OFFERED else "Reviews go without"
    show_notice(f"{use} --encoder {_OFFERED}. To be asked again, delete {file}.")
    return choice


def _ask(seconds: float) -> str | None:
    """None if the input ends without an answer."""
    show_notice("MiniLM, a small model of English, knows what texts mean, and finds more errors.")
    show_notice(
        "It is a download of 90 MB from huggingface.co. It runs on this machine, and takes about "
        f"{duration(seconds)} for these texts, the first time."
    )
    print("Use it for your reviews? [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        return None
    return _OFFERED if answer.strip().lower() in ("y", "yes") else _NONE


def _choice_in(file: Path) -> str | None:
    with suppress(OSError, UnicodeError):
        if (choice := file.read_text(encoding="utf-8").strip()) in (_OFFERED, _NONE):
            return choice
    return None


def _is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _may_be_english(texts: list[str]) -> bool:
    some = texts[:: max(len(texts) // _SAMPLED_TEXTS, 1)]
    letters = [sign for text in some for sign in text[:500] if sign.isalpha()]
    return sum(map(str.isascii, letters)) > _MIN_LATIN_SHARE * len(letters)
