"""The #tags in the bodies of notes."""

import pytest

import tagmend
from tagmend.errors import TagmendWarning
from tagmend.sources.source import source_of
from tests.sources.folders.helpers import apply_rules, notes_of, page, retag, tags_of

VAULT = {".obsidian/app.json": "{}", "z.md": "---\ntags: [a, b]\n---\nWords.\n"}
NO_TAGS = """# A heading #no

See http://x.org/#no, [a #no](#no), [[Note #no]], `a #no`, $a #no$, C#, #12 and \\#no.
<span style="color: #no">x</span> %% #no %% <!-- #no -->

- An item

  ```c
  #no
  ```

Code:

    #no
"""


def test_tags_are_found_outside_code_headings_and_addresses(folder):
    root = folder(VAULT | {"n.md": NO_TAGS + "\nI like #a/b-c, (and #été🌱).\n#2020s\n"})
    data = tagmend.read(root)
    assert tags_of(data)["n.md"] == {"a/b-c", "été🌱", "2020s"}
    assert "2020s" not in data.X[0]
    assert source_of(data).tags.place(0, "2020s") == (root / "n.md", 17)


def test_a_rename_changes_each_tag_where_it_stands(folder):
    text = "---\ntags: [{0}]\n---\nI like #{0}, not #older.\r\n\r\n#{0} #b\r\n`#old`\r\n"
    root = folder(VAULT | {"n.md": text.format("old"), "m.md": "Only #Old here.\n"})
    before = tagmend.read(root).X
    apply_rules(root, "old becomes new/one\n")
    assert (root / "n.md").read_bytes().decode() == text.format("new/one")
    assert (root / "m.md").read_text() == "Only #new/one here.\n"
    assert tagmend.read(root).X == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#a\n\nWords.\n", "Words.\n"),
        ("One.\n\n#a\n\nTwo.\n", "One.\n\nTwo.\n"),
        ("Words.\n\n#a\n", "Words.\n"),
        ("#a #b\n", "#b\n"),
        ("Tags: #b, #a\nWords.", "Tags: #b\nWords."),
        ("It rains. #a\n", "It rains.\n"),
        ("- #a\n- Two\n", "- Two\n"),
    ],
)
def test_a_tag_that_stands_apart_is_removed(folder, before, after):
    root = folder(VAULT | {"n.md": before})
    data = tagmend.read(root)
    retag(data, {"n.md": tags_of(data)["n.md"] - {"a"}})
    assert (root / "n.md").read_text() == after
    assert tagmend.read(root).X == data.X


@pytest.mark.parametrize("text", ["\nI like #a\n", "\n#a is fine.\n", "I like\n#a\nin May.\n"])
def test_a_tag_in_a_sentence_is_left_to_its_writer(folder, text):
    root = folder(VAULT | {"n.md": text})
    with pytest.warns(TagmendWarning, match=r"(?s)by hand.*n\.md, line 2: remove #a"):
        mending = apply_rules(root, "retire a\n")
    assert (mending.removed, mending.rows_changed) == (1, 1)
    assert (root / "n.md").read_text() == text
    assert tags_of(tagmend.read(root))["z.md"] == {"b"}


def test_an_addition_goes_into_the_front_matter(folder):
    root = folder(VAULT | {"n.md": "Date: today\nTags: #a\n"})
    retag(tagmend.read(root), {"n.md": ["a", "b"]})
    assert (root / "n.md").read_text() == "---\ntags: [b]\n---\nDate: today\nTags: #a\n"


def test_notes_without_settings_are_a_vault_and_posts_are_not(folder):
    assert tags_of(tagmend.read(folder({"n.md": "#a\n\nWords."}, "notes"))) == {"n.md": {"a"}}
    post = {"p.md": page("tags: [a]", "Words.\n\n#b\n")}
    posts = tagmend.read(folder(post, "posts"))
    assert tags_of(posts) == {"p.md": {"a"}}
    assert "#words in 1 page" in notes_of(posts)
    site = folder(post | {"hugo.toml": "", ".obsidian/app.json": "{}"})
    assert tags_of(tagmend.read(site)) == {"p.md": {"a"}}
