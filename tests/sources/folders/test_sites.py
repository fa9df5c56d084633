"""Tags are read and written as the site's own generator reads them."""

import json
import shutil
import subprocess

import pytest

import tagmend
from tagmend.errors import TagmendWarning
from tests.sources.folders.helpers import apply_rules, contents, notes_of, page, retag, tags_of

HUGO = {
    "hugo.toml": 'baseURL = "/"\ndisableKinds = ["taxonomy", "term", "rss", "sitemap"]',
    "layouts/single.html": "{{ .Params.tags | jsonify | safeHTML }}",
    "content/_index.md": page("z: 1"),
    "content/one.md": page("tags: ml"),
    "content/two.md": page("tags: go, web"),
    "content/three.md": page("tags: go"),
    "content/four.md": page("tags: [ml]"),
    "content/five.org": "#+title: T\n#+tags[]: web go\n\nWords",
    "content/draft.md": page("draft: true"),
    "content/six/index.md": page("z: 1"),
    "content/six/resource.md": page("z: 1"),
    "content/news/_index.md": page("cascade:\n  params:\n    tags: [news, web]"),
    "content/news/seven.md": page("z: 1"),
    "content/news/eight.md": page("z: 1"),
    "content/news/nine.md": page("tags: [go]"),
}
JEKYLL = {
    "_config.yml": "permalink: /:title/\ndefaults:\n"
    "- {scope: {path: ''}, values: {layout: tags}}\n"
    "- {scope: {path: _posts/news, type: posts}, values: {tags: [news]}}",
    "_layouts/tags.html": "{{ page.tags | jsonify }}",
    "_posts/2020-01-01-one.md": page("tags: ml"),
    "_posts/2020-01-01-two.md": page("tags: ruby rails"),
    "_posts/2020-01-01-three.md": page("tags: ml ruby"),
    "_posts/2020-01-01-four.html": page("tags: ruby, rails"),
    "_posts/news/2020-01-01-five.md": page("z: 1"),
}


def mended(root):
    """Renames a tag, gives every page another, and returns the tags that were meant."""
    apply_rules(root, "ml becomes machine learning\n")
    data = tagmend.read(root)
    wanted = {name: tags | {"new"} for name, tags in tags_of(data).items()}
    retag(data, wanted)
    assert tags_of(tagmend.read(root)) == wanted
    return wanted


def test_what_hugo_builds_no_page_of_is_left_out(folder):
    data = tagmend.read(folder(HUGO) / "content")
    assert not {"_index.md", "news/_index.md", "draft.md", "six/resource.md"} & set(data.ids)
    assert len(data.ids) == 9
    assert "'_index.md', 'news/_index.md', 'six/resource.md'" in notes_of(data)


def test_a_partial_is_a_row_only_if_it_has_tags(folder):
    files = {"a.mdx": page("tags: [a]"), "_b.mdx": "Words", "_c.mdx": page("tags: [a]")}
    assert tagmend.read(folder(files)).ids == ["_c.mdx", "a.mdx"]


def test_a_page_that_replaces_its_inherited_tags_keeps_those_that_stay(folder):
    root = folder(HUGO) / "content"
    data = tagmend.read(root)
    assert tags_of(data)["news/seven.md"] == {"news", "web"}
    assert tags_of(data)["news/nine.md"] == {"go"}
    retag(data, {"news/seven.md": ["news", "web", "go"], "news/eight.md": ["web"]})
    assert "tags: [news, web, go]" in (root / "news/seven.md").read_text()
    assert "tags: [web]" in (root / "news/eight.md").read_text()


def test_a_folders_data_in_eleventy_joins_the_tags_and_is_no_row(folder):
    pages = {f"posts/{k}.md": page("tags: [a]") for k in "xyz"}
    root = folder(pages | {"posts/posts.json": '{"tags": "post"}'})
    assert tags_of(tagmend.read(root)) == {name: {"a", "post"} for name in pages}
    before = contents(root)
    with pytest.warns(TagmendWarning, match=r"posts\.json: rename 'post' to 'posts'"):
        mending = apply_rules(root, "post becomes posts\n")
    assert (mending.renamed, mending.rows_changed) == (0, 0)
    assert contents(root) == before


def test_a_cascade_under_a_condition_is_not_understood(folder):
    section = page("cascade:\n- {target: {path: /a*}, tags: [x]}")
    root = folder({"_index.md": section, "a.md": page("z: 1"), "b.md": page("tags: [b]")})
    with pytest.warns(TagmendWarning, match=r"a\.md: it can't be told"):
        assert tagmend.read(root).summary()["rows_not_understood"] == 1


def test_jekyll_splits_at_spaces_even_without_its_settings(folder):
    root = folder({"_posts/2020-01-01-a.md": page("tags: ruby rails")}) / "_posts"
    retag(tagmend.read(root), {"2020-01-01-a.md": ["ruby", "rails", "web"]})
    assert (root / "2020-01-01-a.md").read_text() == page("tags: ruby rails web")


def test_a_site_whose_own_code_may_split_strings_keeps_them(folder):
    files = {"a.md": page("tags: a, b"), "b.md": page("tags: a"), "c.md": page("tags: b,a")}
    root = folder(files | {"pelicanconf.py": ""})
    retag(tagmend.read(root), {"b.md": ["a", "b c"], "c.md": ["a", "b", "c"]})
    assert (root / "b.md").read_text() in (page("tags: a, b c"), page("tags: a,b c"))
    assert (root / "c.md").read_text() == page("tags: b,a,c")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files", "pages", "command"),
    [
        ("hugo", HUGO, "content", ["--quiet", "-d", "built"]),
        ("jekyll", JEKYLL, "_posts", ["build", "-q", "-d", "built"]),
    ],
)
def test_the_generator_builds_the_tags_that_were_meant(folder, program, files, pages, command):
    if shutil.which(program) is None:
        pytest.skip(f"{program} isn't installed")
    root = folder(files)
    wanted = mended(root / pages)
    subprocess.run([program, *command], cwd=root, check=True)
    for name, tags in wanted.items():
        address = name.rpartition(".")[0].removesuffix("/index").rpartition("-")[2]
        assert set(json.loads((root / "built" / address / "index.html").read_text())) == tags
