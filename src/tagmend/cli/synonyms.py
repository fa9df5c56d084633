"""Finds synonyms among the tags, with the encoder and the reader that the options name."""

import threading
from typing import TYPE_CHECKING

from tagmend.cli.options.llm import SecondReader
from tagmend.cli.terminal import show_warning
from tagmend.errors import TagmendError

if TYPE_CHECKING:
    from tagmend.curating.merges.links import Link
    from tagmend.curating.scope import Scope
    from tagmend.server.review.tags.page import TagsPage

_FEWEST_TAGS_IN_A_REVIEW = 30  # A person reads fewer at a glance.


def synonyms(scope: "Scope", encoder: str, second_reader: SecondReader) -> "list[Link]":
    links = []
    if encoder != "auto":
        from tagmend.curating.synonyms.by_encoder import synonym_links

        links += synonym_links(scope.vocabulary, encoder)
    model = second_reader.model()
    if model is not None or second_reader.opinions is not None:
        from tagmend.curating.synonyms.by_reader import reader_links, replies_on_tags

        replies = replies_on_tags(scope, model, second_reader.opinions)
        links += reader_links(scope.vocabulary, replies)
    return links


def bring_synonyms(
    page: "TagsPage", scope: "Scope", encoder: str, second_reader: SecondReader
) -> None:
    """Adds them to a live review's page once they are found. The review doesn't wait for them."""
    from tagmend.server.review.tags.listing import named_links

    def find() -> None:
        try:
            page.links = named_links(synonyms(scope, encoder, second_reader), scope.rules.names)
        except TagmendError as error:
            show_warning(f"The review goes on without synonyms among the tags. {error}")

    if len(scope.rules.names) >= _FEWEST_TAGS_IN_A_REVIEW:
        threading.Thread(target=find, daemon=True).start()
