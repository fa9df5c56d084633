"""Rules that change a tag everywhere, from the rules file to the bytes of the data."""

import warnings
from pathlib import Path

import numpy as np
import pytest

import tagmend
from tagmend import InputError
from tagmend.curating.rule_file import REVIEW_HEADING, Rule, RulesText, parse_rule
from tagmend.curating.rules import Rules
from tagmend.curating.scope import Scope
from tagmend.data.dataset import as_dataset
from tagmend.large.fix import excerpt_to_fix
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.side_files.definitions import with_definitions


def text(lines):
    return RulesText(lines.replace("|", "\n"), "r.txt")


def remarks(lines, labels):
    with warnings.catch_warnings(record=True, action="always") as caught:
        Rules.read(text(lines), labels)
    return " ".join(str(one.message) for one in caught)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        ("Pests becomes pests", "Pests;x|pests|pests|PESTS;x;pests", "pests;x|pests|pests|pests;x"),
        ("pests becomes Pests", "pests;x|pests|Pests;pests", "Pests;x|Pests|Pests"),
        ("py becomes Python|python becomes Python", "py;x;python|python", "Python;x|Python"),
        ("a becomes b|a becomes c|b becomes c", "a;x|b;a|c", "c;x|c|c"),
        ("retire a", "a;x|A|x;y", "x||x;y"),
        ("a implies b|a implies c|retire a", "a;x|b", "x;b;c|b"),
        ("x implies a|a implies b|retire a", "a;y|x", "y;b|x;b"),
        ("old becomes a|retire a", "old;x|a;y|x;y", "x|y|x;y"),
        ("retire early becomes fire", "retire early;x", "fire;x"),
        ("g/* becomes y/*", "g;g/a|G/b/c;gg/a", "g;y/a|y/b/c;gg/a"),
        ("Clothing/* becomes Wear/*", "Clothing > Hats;x", "Wear > Hats;x"),
        ("a > * becomes a/*", "a > b;x", "a/b;x"),
        ("a/* becomes a/b/*", "a/c;a/b/d", "a/b/c;a/b/d"),
        ("a/* becomes b/*|a/x/* becomes c/*|a/y becomes z", "a/w;a/x/1;a/y", "b/w;c/1;z"),
        ("G/* becomes g/*", "G/a;x|g/a", "g/a;x|g/a"),
        ("image/* becomes picture/*", "image/*;image/png", "picture/*;image/png"),
        ("retire a/*", "a;a/b|a/c/d;x", "a|x"),
    ],
)
def test_a_rule_reaches_the_file_and_a_second_run_changes_nothing(write, rules, before, after):
    def table(cells):
        return "text,tags\n" + "".join(f"some words,{cell}\n" for cell in cells.split("|"))

    path = write("d.csv", table(before))
    options = {"rules": write("r.txt", text(rules).text), "in_place": True}
    done = tagmend.fix(tagmend.read(path, labels="tags", separator=";"), **options)
    assert Path(path).read_text() == table(after)
    pairs = zip(before.split("|"), after.split("|"), strict=True)
    assert done.rows_changed == sum(old != new for old, new in pairs)
    if "image" not in rules:
        assert not tagmend.fix(tagmend.read(path, labels="tags", separator=";"), **options).renamed


@pytest.mark.parametrize("name", ["retire", "retire x", "a differs from b", "x becomes y", "a/*"])
def test_every_kind_of_rule_can_name_any_tag(name):
    for rule in (Rule(name, "retire"), Rule(name, "differs from", name)):
        assert parse_rule(f"{rule}  # why") == rule


def test_all_contradictions_and_bad_lines_are_listed_at_once():
    lines = "a becomes b|a becomes c|d implies e|d excludes e|f implies d|retire g|g becomes h"
    with pytest.raises(InputError, match="in 4 ways") as refusal:
        Rules.read(text(f"{lines}|x/* becomes y/*|y/* becomes x/*"), ["a"])
    named = [[n for n in range(1, 10) if f"line {n} " in x] for x in str(refusal.value).split("\n")]
    assert named == [[], [1, 2], [3, 4], [6, 7], [8, 9]]
    with pytest.raises(InputError, match=r"(?s)'retire A'.*line 1: .*line 3: "):
        Rules.read(text('inbox becomes ""|a implies b|a -> b'), ["a"])


def test_a_rule_that_changes_nothing_says_so_unless_it_guards_future_rows():
    labels = ["pests", "bugs", "yard/a", "ci", "ci/cd"]
    assert not remarks(
        "retire x|gone becomes bugs|Bugs becomes bugs|garden/* becomes yard/*", labels
    )
    assert "line 1 (pest becomes bugs). Did you mean 'pests'?" in remarks(
        "pest becomes bugs", labels
    )
    for idle in (
        "x becomes y",
        "retire pest",
        "x implies bugs",
        "bugs becomes bugs",
        "x/* becomes y/*",
    ):
        assert f"changes nothing in this data: line 1 ({idle})" in remarks(idle, labels)
    assert not remarks(f"{REVIEW_HEADING}|ci becomes new", labels)
    assert "add 'ci/* becomes bugs/*'" in remarks("ci becomes bugs", labels)
    assert "add 'ci becomes yard'" in remarks("ci/* becomes yard/*", labels)


def unwanted(tags, label, definitions=None, rules=None):
    """Whether the first row must not be given the label."""
    data = with_definitions(as_dataset(["a b"] * len(tags), tags), definitions, warns=False)
    scope = Scope.of(data, rules and text(rules), warns=False)
    return scope.unwanted_additions(np.array([0]), np.array([scope.rules.names.index(label)]))[0]


def test_additions_that_are_never_offered():
    spellings = [["tic-tac-toe"], ["tictactoe"], ["chess"]]
    assert unwanted(spellings, "tictactoe")
    assert not unwanted(spellings, "chess")
    assert not unwanted(spellings, "tictactoe", rules="tictactoe differs from tic-tac-toe")
    assert unwanted(spellings, "chess", {"tictactoe": "A game"})
    nested = [["garden/fruit/apple"], ["garden/herbs"], ["garden"]]
    assert unwanted(nested, "garden")
    assert not unwanted(nested, "garden", rules="garden/fruit/apple implies garden")
    assert not unwanted([*nested, *[["garden", "garden/herbs"]] * 5], "garden")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.yaml", "fruit: Sweet\napple:\n  aliases: [Pomme, apfel]\n  parent: fruit\n"),
        ("v.csv", 'tag,synonyms,parent\nfruit,,\napple,"pomme, apfel",fruit\n'),
        ("v.json", '["fruit", {"name": "apple", "alias": "pomme", "broader": ["fruit"]}]'),
    ],
)
def test_definitions_are_a_controlled_vocabulary(write, name, content):
    path = write(name, content)
    data = tagmend.read(write("d.csv", "text,tags\na b,pomme;tea\nc d,fruit\n"))
    with pytest.warns(tagmend.TagmendWarning, match="used but not defined .*: 'tea'"):
        tagmend.fix(data, definitions=path, in_place=True)
    assert Path(data.summary()["file"]["path"]).read_text().split("\n")[1] == "a b,apple;tea"
    assert unwanted([["apple"], ["fruit"]], "fruit", path)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_large_data_is_respelt_and_loses_retired_tags_in_every_piece(write):
    cells = ["pests;x", "x;y", "y"] * 20 + ["Pests;y", "old;x", "a/b"]
    path = write(
        "d.csv", "text,tags\n" + "".join(f"some words {n},{c}\n" for n, c in enumerate(cells))
    )
    rules = write("r.txt", "Pests becomes pests\nretire old\na/* becomes c/*")
    large = LargeData.open(path, PieceSize(rows=4, characters=200), 15)
    excerpt, options = excerpt_to_fix(large, None, {"rules": rules})
    tagmend.fix(excerpt, in_place=True, **options)
    assert [line.split(",")[1] for line in path.read_text().splitlines()[1:]] == [
        *cells[:-3],
        *["pests;y", "x", "c/b"],
    ]
