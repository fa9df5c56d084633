"""Only the tags' own bytes change, in whatever way a file writes them."""

import json
import random
import re
import tomllib

import pytest
import yaml

import tagmend
from tagmend.errors import InputError
from tests.sources.folders.helpers import contents, page, retag, tags_of

YAML_CASES = [
    ("tags: [a, b]", "a b c", "tags: [a, b, c]"),
    ("tags: [ a,b ] # why", "a b c", "tags: [ a,b,c ] # why"),
    ("tags: [xs, a, b_c]", "a b-c x", "tags: [x, a, b-c]"),
    ("tags: ['a', 'b',]", "a c", "tags: ['a', 'c',]"),
    ("tags: [a]", "", "tags: []"),
    ("tags: []", "a", "tags: [a]"),
    ("tags: [ ]", "a", "tags: [a]"),
    ("tags: #fill in later", "a", "tags: [a] #fill in later"),
    ('tags: [""]', "a", 'tags: ["a"]'),
    ("tags: [\n  a, # one\n  b # two\n]", "a", "tags: [\n  a # one\n  # two\n]"),
    ("tags: [\n  a,\n  b # two\n]", "a b c", "tags: [\n  a,\n  b, # two\n  c\n]"),
    ("tags: [a,\n       b]", "a", "tags: [a]"),
    ("tags:\n- a\n- b", "b c", "tags:\n- c\n- b"),
    ('tags:\n  # old\n    -   "b"', "b c", 'tags:\n  # old\n    -   "b"\n    -   "c"'),
    ("tags:\n  - a # sure?\n  - b", "b", "tags:\n  # sure?\n  - b"),
    ("tags: # list\n  - a", "", "tags: [] # list"),
    ("tags:\n  -", "a", "tags:\n  - a"),
    ("tags:\n  - >-\n    a\n\n  - b", "b", "tags:\n\n  - b"),
    ("tags: &t\n  - a", "", "tags: &t []"),
    ("tags: &t [a]", "a b", "tags: &t [a, b]"),
    ("x: &t [a, b]\ntags: *t", "a", "x: &t [a, b]\ntags: [a]"),
    ("x: &t a\ntags: [*t, b]", "b", "x: &t a\ntags: [b]"),
    ("x: &t {tags: [a]}\n<<: *t", "a b", "tags: [a, b]\nx: &t {tags: [a]}\n<<: *t"),
    ("tags: a", "b", "tags: b"),
    ("tags: 'a' # one", "a b", "tags: ['a', 'b'] # one"),
    ("tags: a", "[z]", 'tags: ["[z]"]'),
    ("tags: a", "", "tags: []"),
    ("tags: a, b", "a b c", "tags: [a, b, c]"),
    ('tags: "a,b"', "b c", 'tags: ["c", "b"]'),
    ("tags: a b", "a b c", "tags: [a, b, c]"),
    ("tags: [a, b]", "a b why?", 'tags: [a, b, "why?"]'),
    ("tags: [a, null]", "a b", "tags: [a, null, b]"),
    ("tags:\n  - null", "a", "tags:\n  - a"),
    ("tags:\n- {label: a, permalink: /a}", "a z", "tags:\n- {label: a, permalink: /a}\n- z"),
    ("tags:\n- name: a\n  n: 1", "a z", "tags:\n- name: a\n  n: 1\n- name: z"),
    ("tags:", "a", "tags: [a]"),
    ("tags:   # none yet", "a", "tags: [a]   # none yet"),
    ("tags: null", "a", "tags: [a]"),
    ("tags: ''", "a", "tags: [a]"),
    ("Tags: [a]", "a b", "Tags: [a, b]"),
    ('tags: ["#a", "#b"]', "b", 'tags: ["#b"]'),
    ("tags: [A, a, b]", "b", "tags: [b]"),
    (
        "tags: [a, 2020]",
        "a 007 1.10 2020 C# no x:",
        'tags: [a, 2020, "007", "1.10", C#, "no", "x:"]',
    ),
    ("é😀: ü\ntags: [é, a]", "é a b", "é😀: ü\ntags: [é, a, b]"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_yaml_keeps_its_style(folder, line_end):
    def file(fields):
        return page(f"{fields}\nz: 1").replace("\n", line_end).encode()

    for k, (before, wanted, after) in enumerate(YAML_CASES):
        others = {f"{name}.md": page("tags: [a, b, c]") for name in "xyz"}
        root = folder({"a.md": file(before), **others}, f"site{k}")
        retag(tagmend.read(root), {"a.md": wanted.split()})
        assert (root / "a.md").read_bytes() == file(after)


@pytest.mark.parametrize(
    ("suffix", "neighbour", "before", "after"),
    [
        (
            "md",
            page("by: X\ntags:\n- a\n- b\nsummary: S"),
            page("by:\n- Y\n- Z\n\nsummary: S"),
            page("by:\n- Y\n- Z\ntags:\n- a\n- b\n\nsummary: S"),
        ),
        (
            "md",
            page("tags:\n  - 'a'\n  - 'b'"),
            page("tags: # later"),
            page("tags: # later\n  - 'a'\n  - 'b'"),
        ),
        ("md", page("tags:\n  - a\n  - b"), page("tags: a"), page("tags:\n  - a\n  - b")),
        ("md", page("tags: a, b"), page("tags: a"), page("tags: [a, b]")),
        ("md", page("tags: a, b"), page("z: 1"), page("tags: [a, b]\nz: 1")),
        ("yml", "name: N\ntags: a, b", "name: N\ntags: a", "name: N\ntags: a, b"),
        ("yml", "name: N\ntags: a, b", "name: N\nz: 1", "name: N\ntags: a, b\nz: 1"),
        (
            "md",
            page("tags: [a, b]"),
            "\ufeffA note\r\n",
            "\ufeff---\r\ntags: [a, b]\r\n---\r\nA note\r\n",
        ),
        ("md", page("tags: [a, b]"), "---\n---\nA note", "---\ntags: [a, b]\n---\nA note"),
        (
            "md",
            "+++\ntitle = 'T'\ntags = ['a', 'b']\n+++\nWords",
            "+++\nz = 1\n[params]\ntitle = 'T'\n+++\nWords",
            "+++\nz = 1\ntags = ['a', 'b']\n[params]\ntitle = 'T'\n+++\nWords",
        ),
        (
            "md",
            '+++\ntitle = "T"\n[taxonomies]\ntags = ["a", "b"]\n+++\nWords',
            '+++\ntitle = "T"\n[extra]\nz = 1\n+++\nWords',
            '+++\ntitle = "T"\n[extra]\nz = 1\n[taxonomies]\ntags = ["a", "b"]\n+++\nWords',
        ),
        (
            "toml",
            'title = "T"\n[taxonomies]\ntags = [\n  "a",\n  "b",\n]\n',
            'title = "T"\n[taxonomies] # all\n\n[extra]',
            'title = "T"\n[taxonomies] # all\ntags = [\n  "a",\n  "b",\n]\n\n[extra]',
        ),
        (
            "toml",
            'title = "T"\ntaxonomies.tags = ["a", "b"]',
            'title = "T"\ntaxonomies.authors = ["X"]',
            'title = "T"\ntaxonomies.authors = ["X"]\ntaxonomies.tags = ["a", "b"]',
        ),
        (
            "md",
            '{\n  "title": "T",\n  "tags": ["a", "b"]\n}\n\nWords',
            '{\n  "title": "T"\n}\n\nWords',
            '{\n  "title": "T",\n  "tags": ["a", "b"]\n}\n\nWords',
        ),
        (
            "json",
            json.dumps({"name": "N", "tags": ["a", "b"], "z": 1}, indent="\t"),
            json.dumps({"name": "N", "z": 1}, indent="\t"),
            json.dumps({"name": "N", "tags": ["a", "b"], "z": 1}, indent="\t"),
        ),
        ("json", '{"name":"N","tags":["a","b"]}', '{"name":"N"}', '{"name":"N","tags":["a","b"]}'),
        ("yml", "name: N\ntags:\n- a\n- b", "name: N", "name: N\ntags:\n- a\n- b"),
        ("yml", "name: N\ntags: [a, b]", "name: |\n  N", "tags: [a, b]\nname: |\n  N"),
        ("yml", "name: N\ntags:\n- a\n- b", "{name: N}", "{name: N, tags: [a, b]}"),
    ],
)
def test_a_file_without_tags_gets_them_as_its_neighbours_write_theirs(
    folder, suffix, neighbour, before, after
):
    root = folder({f"a.{suffix}": neighbour, f"b.{suffix}": before})
    retag(tagmend.read(root), {f"b.{suffix}": ["a", "b"]})
    assert (root / f"b.{suffix}").read_bytes().decode() == after


def test_the_files_in_its_own_folder_are_the_nearest_neighbours(folder):
    files = {f"a/{k}.md": page("tags: [a, b]") for k in range(5)}
    root = folder(files | {"b/1.md": page("z: 1"), "b/2.md": page("tags:\n- a\n- b")})
    retag(tagmend.read(root), {"b/1.md": ["a"]})
    assert (root / "b/1.md").read_text() == page("tags:\n- a\nz: 1")


def test_a_tag_goes_under_the_key_that_has_it_elsewhere(folder):
    root = folder({"a.md": page("tags: [a]\ncategories: [X]"), "b.md": page("tags: [b]")})
    retag(tagmend.read(root, labels="tags,categories"), {"b.md": ["a", "X"]})
    assert (root / "b.md").read_text() == page("tags: [a]\ncategories: [X]")


def test_a_string_becomes_a_list_for_a_tag_that_it_would_split(folder):
    root = folder({"a.md": page("tags: a, b"), "b.md": page('tags: ["Food, drink"]')})
    retag(tagmend.read(root), {"a.md": ["a", "Food, drink"]})
    assert (root / "a.md").read_text() == page('tags: [a, "Food, drink"]')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_stays(folder, encoding):
    root = folder({"a.md": page("tags: [é]").encode(encoding)})
    retag(tagmend.read(root, encoding="cp1252"), {"a.md": ["é", "ü"]})
    assert (root / "a.md").read_bytes() == page("tags: [é, ü]").encode(encoding)


@pytest.mark.parametrize("fields", ["tags: &t [a, b]\nalso: *t", "tags: [&t a, b]\nalso: *t"])
def test_tags_that_another_key_refers_to_are_refused_and_nothing_is_written(folder, fields):
    root = folder({"a.md": page("tags: [a]"), "b.md": page(fields)})
    before = contents(root)
    with pytest.raises(InputError, match=r"b\.md, line 3: .* by hand: remove 'a'"):
        retag(tagmend.read(root), {"a.md": ["b"], "b.md": ["b"]})
    assert contents(root) == before


NAMES = r"""go|web dev|C#|007|no|1.10|é😀|it's|a "b"|x: y|p, q|[z]|*|a\b""".split("|")  # noqa: SIM905
TRAPS = {  # Other keys, whose values look like tags or hold every sign of the syntax.
    "yaml": [
        "note: |\n  tags: [x]\n  - y",
        "by:\n- a # c\n- b",
        "m:\n  k: [1, {tags: 2}]",
        "q: 'a\n  # b'",
        "# tags: [x]",
        "",
        "é: 😀",
    ],
    "toml": [
        'note = """\ntags = ["x"]\n[y] ""\\""""',
        "d = 1979-05-27 07:32:00Z",
        "m = { k = [1, [2]], 'a.b' = '#' }",
        "# tags = [1]",
        "",
        "r = '''\n'a''''",
    ],
    "json": [
        '"note": "\\"tags\\": [1], # }"',
        '"m": {"k": [1, {"tags": 2}], "e": {}}',
        '"n": -1.5e3',
        '"é": "😀"',
    ],
}
PARSERS = {"yaml": yaml.safe_load, "toml": tomllib.loads, "json": json.loads}


def random_value(rng, syntax, tags):
    """All that follows the key."""

    def spelled(tag):
        if syntax == "yaml" and tag in ("go", "web dev", "C#", "é😀") and rng.random() < 0.6:
            return tag
        if syntax != "json" and "'" not in tag and rng.random() < 0.5:
            return f"'{tag}'"
        return json.dumps(tag, ensure_ascii=syntax == "json" and rng.random() < 0.5)

    def comment():
        return f" # c{rng.randrange(10**6)}, - ]" if syntax != "json" and rng.random() < 0.3 else ""

    def gap():
        return rng.choice(["", " ", f"{comment()}\n  ", f"{comment()}\n\n {comment()}\n    "])

    sign, items = " =" if syntax == "toml" else ":", list(map(spelled, tags))
    if syntax == "yaml" and rng.random() < 0.5:
        dash = rng.choice(["- ", "  - ", "    -   "])
        lines = (f"{rng.choice(['', '', chr(10) + comment()])}\n{dash}{item}" for item in items)
        anchor = rng.choice(["", "", " &all"]) if tags else ""
        return sign + anchor + comment() + "".join(line + comment() for line in lines)
    if len(tags) == 1 and tags[0] in ("go", "C#", "no") and rng.random() < 0.5:
        return f"{sign} {items[0]}{comment()}"
    listed = "".join(f"{item}{rng.choice(['', '', '', gap()])},{gap()}" for item in items[:-1])
    last = items[-1] + rng.choice(["", "," * (syntax != "json")]) if items else ""
    return f"{sign} [{gap()}{listed}{last}{gap()}]{comment()}"


def random_file(rng, tags):
    """Its suffix and syntax, and its text as what precedes the tags, the tags, and the rest."""
    syntax = rng.choice(list(TRAPS))
    others = rng.sample(TRAPS[syntax], rng.randrange(4))
    others.append({"yaml": "title: T", "toml": "title = 'T'", "json": '"title": "T"'}[syntax])
    rng.shuffle(others)
    cut = rng.randrange(len(others) + 1)
    own = ('"tags"' if syntax == "json" else "tags") + random_value(rng, syntax, tags)
    joiner = rng.choice([", ", ",\n  "]) if syntax == "json" else "\n"
    before = "".join(line + joiner for line in others[:cut])
    after = "".join(joiner + line for line in others[cut:])
    if not tags and rng.random() < 0.5:
        before, own, after = joiner.join(others), "", ""
    if syntax == "json":
        before, after = "{" + before, after + "}"
    suffix, after = syntax, after + rng.choice(["", "\n"])
    if syntax != "json" and rng.random() < 0.5:
        fence = "---" if syntax == "yaml" else "+++"
        suffix, before = "md", f"{fence}\n{before}"
        after += f"\n{fence}" + rng.choice(["", f"\nText\n{fence}\ntags: [x]\n{fence}\n"])
    line_end = rng.choice(["\n", "\r\n"])
    parts = rng.choice(["", "", "\ufeff"]) + before, own, after
    return suffix, syntax, [part.replace("\n", line_end) for part in parts]


def parsed(text, suffix, syntax):
    text = text.removeprefix("\ufeff")
    return PARSERS[syntax](re.split(r"(?m)^(?:---|\+\+\+)", text)[1] if suffix == "md" else text)


@pytest.mark.parametrize("seed", range(3))
def test_any_change_to_any_file_gives_the_tags_and_keeps_the_rest(folder, seed):
    rng = random.Random(seed)
    given = [rng.sample(NAMES, rng.randrange(5)) for _ in range(200)]
    made = [random_file(rng, tags) for tags in given]
    names = [f"{k:03}.{suffix}" for k, (suffix, _, _) in enumerate(made)]
    root = folder({name: "".join(parts) for name, (*_, parts) in zip(names, made, strict=True)})

    read = {}
    for suffix in ("md", *TRAPS):
        data = tagmend.read(root / f"*.{suffix}")
        read |= tags_of(data)
        wanted = {
            name: {tag for tag in NAMES if rng.random() < (0.5 if tag in tags else 0.08)}
            for name, tags in tags_of(data).items()
        }
        retag(data, wanted)
        assert tags_of(tagmend.read(root / f"*.{suffix}")) == wanted
        for name, tags in wanted.items():
            _, syntax, (before, own, after) = made[names.index(name)]
            old, new = before + own + after, (root / name).read_bytes().decode()
            values, old_values = parsed(new, suffix, syntax), parsed(old, suffix, syntax)
            found = values.pop("tags", None) or []
            old_values.pop("tags", None)
            assert sorted([found] if isinstance(found, str) else found) == sorted(tags), (old, new)
            assert values == old_values
            assert re.findall(r"# c\d+, - \]", new) == re.findall(r"# c\d+, - \]", old)
            assert not re.search(r"(?<!\r)\n" if "\r" in old else "\r", new), (old, new)
            if own:
                assert new.startswith(before)
                assert new.endswith(after)
            else:  # One stretch was put in, and nothing taken out.
                same = next((k for k, c in enumerate(old) if c != new[k]), len(old))
                assert new.endswith(old[same:])
    assert read == dict(zip(names, map(set, given), strict=True))
