"""Rules files of every version keep their meaning. Never change the samples."""

from pathlib import Path

import pytest

from tagmend.curating.rules import Rules
from tagmend.data.labels import from_tag_names, tag_lists

TAGS = ["a implies b", "garden/fruit", "image/*", "image/png", "Pests", "retire early", "rye"]


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        (1, {"c#", "garden/fruit", "picture/*", "image/png", "pests", "fire", "rye"}),
        (2, {"yard/fruit", "image/*", "image/png", "Pests", "retire early", "bread"}),
    ],
)
def test_a_stored_rules_file_gives_the_same_tags(version, expected):
    labels, _ = from_tag_names([TAGS], ["soup", "soap"])
    rules = Rules.read(Path(__file__).parent / f"v{version}/rules.txt", labels.names, warns=False)
    assert set(tag_lists(rules.merge(labels).given, rules.names)[0]) == expected
    rye, bread, soup = map(rules.names.index, ["rye", "bread", "soup"])
    assert rules.parents == {rye: {bread}}
    assert rules.allows(soup, {bread}) == (version == 2)
