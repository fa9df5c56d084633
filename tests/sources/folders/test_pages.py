"""Pages in any language, with front matter or with a header that has no fence."""

import pytest

import tagmend
from tagmend.errors import InputError, TagmendWarning
from tests.sources.folders.helpers import apply_rules, notes_of, page, retag, tags_of

# Each has {} for its line of tags, that line with a and b, and that with a, c and "d e".
FORMS = [
    ("html", "---\ntitle: T\n{}---\n<p>Words</p>\n", "tags: [a, b]", "tags: [a, c, d e]"),
    ("njk", "--- # keys\ntitle: T\n{}---\nWords\n", "tags: [a, b]", "tags: [a, c, d e]"),
    ("md", "title: T\n{}---\nWords\n", "tags:\n- a\n- b", "tags:\n- a\n- c\n- d e"),
    ("md", "Title: T\n{}Date: 2020\n\nWords\n", "Tags: a, b", "Tags: a, c, d e"),
    ("txt", "Title: T\n{}\nWords\n", "Tags: a;b", "Tags: a;c;d e"),
    ("md", "title:: T\n{}\n- Words\n", "tags:: [[a]], #b", "tags:: [[a]], #c, [[d e]]"),
    ("md", "- title:: T\n{}- Words\n", "  tags:: a, b", "  tags:: a, c, d e"),
    ("md", "<!--\n.. title: T\n{}-->\n\nWords\n", ".. tags: a, b", ".. tags: a, c, d e"),
    ("rst", "T\n###\n\n:date: 2020\n{}\nWords\n", ":tags: a, b", ":tags: a, c, d e"),
    ("rst", ".. title: T\n{}\nWords\n", ".. tags: a, b", ".. tags: a, c, d e"),
    ("adoc", "= T\n:toc:\n{}\nWords\n", ":page-tags: [a, b]", ":page-tags: [a, c, d e]"),
    ("org", "#+title: T\n{}\nWords\n", "#+filetags: :a:b:", "#+filetags: :a:c:d_e:"),
    ("org", "#+TITLE: T\n{}\nWords\n", "#+TAGS[]: a b", "#+TAGS[]: a c d_e"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("suffix", "text", "old", "new"), FORMS)
def test_only_the_tags_of_a_page_change(folder, suffix, text, old, new, newline):
    def file(line):
        return text.format(line and line + "\n").replace("\n", newline).encode()

    last = "d_e" if suffix == "org" else "d e"
    names = [f"{stem}.{suffix}" for stem in "xyz"]
    root = folder(dict(zip(names, [file(old), file(old), file("")], strict=True)))
    data = tagmend.read(root)
    assert list(tags_of(data).values()) == [{"a", "b"}, {"a", "b"}, set()]
    assert data.X == ["T\nWords"] * 3
    retag(data, {names[0]: ["a", "c", last], names[2]: ["a", "b"]})
    assert (root / names[0]).read_bytes() == file(new)
    if "[[" not in old:  # A new line has one kind of mark for all its tags.
        assert (root / names[2]).read_bytes() == file(old)
    assert tags_of(tagmend.read(root / names[2])) == {names[2]: {"a", "b"}}


@pytest.mark.parametrize(
    ("name", "text", "tag"),
    [
        ("a.md", "Title: T\nTags: a, b\n\nWords", "x, y"),
        ("a.org", "#+title: T\n#+tags[]: a b\n\nWords", "x y"),
        ("a.org", "#+title: T\n#+filetags: :a:b:\n\nWords", "x y"),
    ],
)
def test_a_tag_that_a_header_would_split_is_refused(folder, name, text, tag):
    with pytest.raises(InputError, match=f"{name}, line 2: .* by hand: add '{tag}'"):
        retag(tagmend.read(folder({name: text})), {name: ["a", "b", tag]})


def test_prose_with_a_colon_is_no_header(folder):
    root = folder({"a.md": page("tags: [a]"), "b.md": "Note: it rains.\n"})
    retag(tagmend.read(root), {"b.md": ["a"]})
    assert (root / "b.md").read_text() == "---\ntags: [a]\n---\nNote: it rains.\n"


def test_pages_that_hugo_builds_are_read(folder):
    root = folder(
        {
            "a.md": '+++\ntags = ["a"]\nat = 07:30\nby = {\n  name = "N",\n}\n+++\nWords',
            "b.md": '{"title": "T", "tags": ["a"]}\nWords',
            "c.md": '---\n{"title": "T"}\n---\nWords',
        }
    )
    retag(tagmend.read(root), {"a.md": ["a", "b"], "b.md": ["b"], "c.md": ["b"]})
    assert (root / "c.md").read_text() == '---\n{"title": "T", "tags": ["b"]}\n---\nWords'
    assert (root / "a.md").read_text().startswith('+++\ntags = ["a", "b"]\nat = 07:30\nby = {\n')
    assert (root / "b.md").read_text() == '{"title": "T", "tags": ["b"]}\nWords'


def test_a_note_without_a_body_is_known_by_its_name(folder):
    root = folder({"Broad beans.md": "---\ntags: [a]\n---\n", "b.md": "---\nshelf: [X]\n---\n"})
    assert tagmend.read(root).X == ["Broad beans", "b"]
    assert tags_of(tagmend.read(root, labels="shelf")) == {"Broad beans.md": set(), "b.md": {"X"}}


def test_a_file_with_tags_that_gives_no_row_is_named(folder):
    others = {"list.yml": "- name: N\n  tags: [a]", "p.jsx": "export const meta = {tags: ['a']}"}
    ignored = {".gitignore": "x.md", "x.md": page("tags: [a]")}
    root = folder({f"{k}.md": page("tags: [a]") for k in range(3)} | others | ignored)
    with pytest.warns(TagmendWarning, match=r"won't be changed: 'list\.yml', 'p\.jsx'"):
        assert "seem to have tags: 'x.md'" in notes_of(tagmend.read(root))


@pytest.mark.parametrize("suffix", ["key", "tsv"])
def test_a_corpus_of_annif_is_refused_by_name(folder, suffix):
    files = {f"{k}.txt": "Words" for k in range(3)} | {f"{k}.{suffix}": "a\n" for k in range(3)}
    with pytest.raises(InputError, match=r"Annif.*Export"):
        tagmend.read(folder(files))


def test_a_rename_stays_in_its_place_even_if_only_the_case_differs(folder):
    files = {
        "a.md": page("tags:\n- Pests # mine\n- zz\n- PESTS"),
        "b.md": page("tags: [pests, aa]"),
        "c.md": "Title: T\nTags: Pests, aa\n\nWords",
    }
    root = folder(files)
    apply_rules(root, "Pests becomes pests\naa becomes zzz\n")
    assert (root / "a.md").read_text() == page("tags:\n- pests # mine\n- zz")
    assert (root / "b.md").read_text() == page("tags: [pests, zzz]")
    assert (root / "c.md").read_text() == "Title: T\nTags: pests, zzz\n\nWords"
