"""A document that the reader doesn't fully understand is refused, or changes in its tags alone.

The judges are other parsers than the reader's: PyYAML in pure Python, tomllib and json.
"""

import json
import random
import re
import subprocess
import sys
import tomllib
import warnings

import pytest
import yaml

import tagmend
from tagmend.errors import InputError
from tagmend.sources.source import source_of
from tests.sources.folders.helpers import page, tags_of, with_tags

NEW = ["new", "why?", "x: y", "no", "1.10", "a, b", "#c", "two words", "é'\"", "-", "a]"]
# None of these is a list of names, so to write over one would lose what it says.
ODD_YAML = [
    *("{env: prod}", "\n  env: prod\n  by: [ann]", "!include common.yaml", "!ref [a, b]"),
    *("[a, !env B]", "[a, [b, c]]", "\n- a\n- k: v", "\n  - #a\n  - b", "#a #b", "\n  -a\n  -b"),
    *("|\n  a\n  b", "'{{ site.tags }}'", "<% tags %>", "'[a, b]'", "!!set {a, b}", "false"),
    *("[a, b", "a: b", "*missing", "[[Wiki link]]", "!!binary YQ=="),
]
KNOWN_YAML = ["[a, b]", "\n- a\n- null\n- b", "a", "", "!!seq [a]", "&t [a]", "\n  - &t a", "*x"]
OTHER_YAML = [
    *("by: !person {name: N}", "see: !include x.yaml", "? [complex, key]\n: 1", "# tags: [x]"),
    *("note: |+\n  tags: [x]\n", "$schema: s", "when: 2020-01-01", "n: 0x1f", "also: *t"),
]
OTHER_VALUES = [{"env": "prod"}, ["a", {"k": "v"}], [["a"]], True, ["a", "b"], "a", []]
FRAMES = [
    *["---\n{}\n---\n"] * 6,
    *("--- # keys\n{}\n---\n", "---yaml\n{}\n...\n", "{}\n---\n", "\n---\n{}\n---\n"),
    *("---js\n{}\n---\n", "----\n{}\n----\n", ";;;\n{}\n;;;\n", "= yaml =\n{}\n= yaml =\n"),
    *("<!-- made by x -->\n---\n{}\n---\n", "<!--\n{}\n-->\n", "\u2014\n{}\n\u2014\n"),
]
BODY = "\nSome words.\n\n---\n\n```\ntags: [x]\n```\n"


class Judge(yaml.SafeLoader):
    """Keeps what it has no type for, and lets a list be a key."""

    def construct_mapping(self, node, deep=False):
        self.flatten_mapping(node)
        pairs = ([self.construct_object(part, True) for part in pair] for pair in node.value)
        return {str(key): value for key, value in pairs}


Judge.add_multi_constructor("!", lambda _, name, node: (name, yaml.serialize(node)))


def random_document(rng):
    """What precedes its keys, the keys, what follows, their parser, and if the tags are odd."""
    if rng.random() < 0.25:
        tags = rng.choice(OTHER_VALUES)
        is_odd = OTHER_VALUES.index(tags) < 4
        if rng.random() < 0.5:
            return "", json.dumps({"title": "T", "tags": tags}), BODY, json.loads, is_odd
        fields = "title = 'T'\ntags = " + json.dumps(tags).replace('":', '" =')
        return "+++\n", fields, "\n+++" + BODY, tomllib.loads, is_odd
    value = rng.choice([*ODD_YAML, *KNOWN_YAML * 3, *[None] * 8])
    lines = ["title: T", "x: &x [a]", *rng.sample(OTHER_YAML, rng.randrange(3))]
    if value is not None:
        lines.insert(rng.randrange(2, len(lines) + 1), f"tags: {value}")
    before, after = rng.choice(FRAMES).split("{}")

    def parse(text):
        return yaml.load(text, Judge)

    return before, "\n".join(lines), after + BODY, parse, value in ODD_YAML


@pytest.mark.parametrize("seed", range(2))
def test_a_document_is_refused_or_changes_in_its_tags_alone(folder, seed):
    rng = random.Random(seed)
    made = {f"{k:03}.md": random_document(rng) for k in range(150)}
    root = folder({name: "".join(parts[:3]) for name, parts in made.items()})
    with warnings.catch_warnings(action="ignore"):
        data = tagmend.read(root)
    assert data.ids == list(made)
    n_changed = 0
    for name, (before, fields, after, parse, is_odd) in made.items():
        wanted = {tag for tag in tags_of(data)[name] if rng.random() < 0.5} | {rng.choice(NEW)}
        wider, Y = with_tags(data, {name: wanted})
        try:
            files = source_of(wider).tags.rewritten(Y, with_original=False)
        except InputError as error:
            assert name in str(error)  # noqa: PT017 (a refusal is one of two right results)
            continue
        new = b"".join(files[root / name]).decode()
        assert not is_odd, new
        assert new.startswith(before), new
        assert new.endswith(after), new
        old_values = parse(fields + "\n")
        values = parse(new[len(before) : -len(after)] + "\n")
        old_values.pop("tags", None)
        tags = values.pop("tags")
        assert {*filter(None, [tags] if isinstance(tags, str) else tags)} == wanted, new
        assert values == old_values, new
        assert re.findall("# .*", new) == re.findall("# .*", before + fields + after)
        n_changed += 1
    assert 30 < n_changed < 120


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_files_past_a_limit_are_refused_under_a_memory_cap(folder):
    long_key = ".".join("a" * 20_000)
    doubled = "".join(f"k{k + 1}: &k{k + 1} [*k{k}, *k{k}]\n" for k in range(50))
    hostile = {
        "key.toml": f"{long_key} = 1",
        "header.toml": f"[{long_key}]",
        "inline.toml": f"x = {{ {long_key} = 1 }}",
        "deep.toml": "x = " + "[" * 300 + "]" * 300,
        "deep.json": '{"x": ' + "[" * 900 + "]" * 900 + "}",
        "deep.md": page("q: " + "[" * 500 + "]" * 500),
        "doubled.yaml": f"k0: &k0 x\n{doubled}",
        "string.yaml": f"s: &s {'x ' * 10_000}\nname: [{'*s, ' * 20_000}]",
        "merge.yaml": "m: &m {" + "".join(f"k{k}: 1, " for k in range(3000)) + "}\n"
        "all: [" + "{<<: *m}, " * 3000 + "]",
    }
    roots = [folder({name: text}, name + ".d") for name, text in hostile.items()]
    program = """
import resource, sys, psutil
from tagmend import InputError, read
read(sys.argv[1])
cap = psutil.Process().memory_info().vms + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for root in sys.argv[2:]:
    try:
        read(root)
    except InputError as error:
        print(error)
"""
    command = [sys.executable, "-c", program, folder({"a.md": page("tags: [a]")}), *roots]
    messages = subprocess.check_output(command, text=True).splitlines()
    assert len(messages) == len(hostile)
    assert all("which is the limit" in message for message in messages)
