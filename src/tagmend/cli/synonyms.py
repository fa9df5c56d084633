"""Finds synonyms among the tags, with the encoder and the reader that the options name."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tagmend.cli.options.llm import SecondReader
from tagmend.cli.terminal import show_notice, show_warning
from tagmend.errors import TagmendError

if TYPE_CHECKING:
    from tagmend.curating.merges.links import Link
    from tagmend.curating.scope import Scope
    from tagmend.server.review.tags.page import TagsPage

_SECONDS_BETWEEN_LOOKS = 2
_FEWEST_TAGS_IN_A_REVIEW = 30  # A person reads fewer at a glance.


def synonyms(scope: "Scope", encoder: str, second_reader: SecondReader) -> "list[Link]":
    from tagmend.curating.synonyms.by_reader import reader_links
    from tagmend.llm.folder import replied_objects

    links = _found_now(scope, encoder, second_reader)
    if (folder := _folder_of(second_reader)) is not None:
        if not (replies := replied_objects(folder)):
            show_notice(f"{folder} has no reply to the list of tags yet.")
        links += reader_links(scope.vocabulary, replies)
    return links


def bring_synonyms(
    page: "TagsPage", scope: "Scope", encoder: str, second_reader: SecondReader
) -> None:
    """Adds them to a live review's page once they are found. The review doesn't wait for them."""
    from tagmend.curating.synonyms.by_reader import reader_links
    from tagmend.llm.folder import replied_objects
    from tagmend.server.review.tags.listing import named_links

    def find() -> None:
        found = []
        try:
            if len(scope.rules.names) >= _FEWEST_TAGS_IN_A_REVIEW:
                found = _found_now(scope, encoder, second_reader)
        except TagmendError as error:
            show_warning(f"The review goes on without synonyms among the tags. {error}")
        page.links = named_links(found, scope.rules.names)
        seen: object = []
        while (folder := _folder_of(second_reader)) is not None:
            with suppress(TagmendError, OSError):  # An editor may be writing the reply.
                if (replies := replied_objects(folder)) != seen:
                    seen = replies
                    links = found + reader_links(scope.vocabulary, replies)
                    page.links = named_links(links, scope.rules.names)
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    threading.Thread(target=find, daemon=True).start()


def _found_now(scope: "Scope", encoder: str, second_reader: SecondReader) -> "list[Link]":
    links = []
    if encoder != "auto":
        from tagmend.curating.synonyms.by_encoder import synonym_links

        links += synonym_links(scope.vocabulary, encoder)
    if (model := second_reader.model()) is not None:
        from tagmend.curating.synonyms.by_reader import reader_links, replies_on_tags

        links += reader_links(scope.vocabulary, replies_on_tags(scope, model))
    return links


def _folder_of(second_reader: SecondReader) -> Path | None:
    """That of `ask`. A table of opinions says nothing about the tags."""
    opinions = second_reader.opinions
    return opinions if opinions is not None and opinions.is_dir() else None
