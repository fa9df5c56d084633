"""Lists at any depth of a YAML or TOML text."""

from dataclasses import replace

import pytest

from tagmend.sources.folders.syntax.editing import Unchangeable, with_values
from tagmend.sources.folders.syntax.toml_json import TOML
from tagmend.sources.folders.syntax.yaml_text import YAML


@pytest.mark.parametrize(
    ("syntax", "before", "values", "after"),
    [
        (
            YAML,
            "rows:\n  - tags:\n      - a\n    id: 1\n  - id: 2\n  - {id: 3}\n",
            {("rows", k, "tags"): ["a", "b"] for k in range(3)},
            "rows:\n  - tags:\n      - a\n      - b\n    id: 1\n"
            "  - id: 2\n    tags:\n      - a\n      - b\n  - {id: 3, tags: [a, b]}\n",
        ),
        (
            YAML,
            "- tags:\n  - name: 'a'\n    shown: true\n- id: 2\n",
            {(1, "tags"): [{"name": "b", "shown": "true"}]},
            "- tags:\n  - name: 'a'\n    shown: true\n"
            "- id: 2\n  tags:\n  - name: 'b'\n    shown: true\n",
        ),
        (
            YAML,
            "---\ntags: [a]\n---\n---\ntags: a, b\n",
            {(0, "tags"): [], (1, "tags"): "a, c"},
            "---\ntags: []\n---\n---\ntags: a, c\n",
        ),
        (
            TOML,
            "[[r]]\ntags = [{ n = 'a' }]\n[r.x]\nk = 1\n\n[[r]]\nid = 2\n[r.x]\nk = 2\n",
            {("r", 0, "tags"): [{"n": "a"}, {"n": "b"}], ("r", 1, "x", "t"): ["a"]},
            "[[r]]\ntags = [{ n = 'a' }, { n = 'b' }]\n[r.x]\nk = 1\n\n"
            '[[r]]\nid = 2\n[r.x]\nk = 2\nt = ["a"]\n',
        ),
    ],
)
def test_a_changed_list_keeps_its_layout(syntax, before, values, after):
    assert with_values(before, syntax, values) == after


def test_the_row_that_cannot_change_is_named():
    text = "- tags: [a]\n- tags: &t [a]\n- tags: *t\n"
    with pytest.raises(Unchangeable) as refusal:
        with_values(text, YAML, {(0, "tags"): ["b"], (1, "tags"): ["b"]})
    assert refusal.value.route == (1, "tags")


def test_the_text_is_parsed_as_often_for_many_changes_as_for_one():
    parsed = []
    counting = replace(YAML, load=lambda text: parsed.append(text) or YAML.load(text))
    rows = "- tags: [a, b]\n- id: 1\n" * 100
    with_values(rows, counting, {(k, "tags"): ["b", "c"] for k in range(200)})
    items = "tags:\n" + "".join(f"- t{k}\n" for k in range(400))
    with_values(items, counting, {("tags",): [f"u{k}" for k in range(200)]})
    assert len(parsed) == 4
