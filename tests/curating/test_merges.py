import random
from itertools import combinations

import numpy as np
import pytest

import tagmend
from benchmarks import vocabularies
from tagmend.curating.nearest import NearestTag
from tagmend.curating.rule_file import RulesText
from tagmend.curating.scope import Scope
from tagmend.curating.synonyms.by_encoder import synonym_links
from tagmend.curating.synonyms.by_reader import reader_links, tags_prompts
from tagmend.data.dataset import as_dataset

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")


def scope_of(common, rare, rules=None):
    """The two tags are on rows about one topic. Two spellings of a third make the set untidy."""
    rows = [(f"alpha beta {common}", [common, "topic"])] * 8 + [("alpha beta", [rare, "topic"])]
    rows += [(f"gamma delta {n}", ["other", f"untidy{'-' * (n % 2)}thing"]) for n in range(30)]
    data = as_dataset(*map(list, zip(*rows, strict=True)))
    return Scope.of(data, rules and RulesText(rules, "rules"))


def reason_for(scope, rare, further=()):
    groups = scope.vocabulary.merges(further).groups
    return next((group.reason for group in groups if rare in group.rows), None)


@pytest.mark.parametrize(
    ("common", "rare", "reason"),
    [
        ("ice-cream", "Ice Cream", "punctuation"),
        ("30DaysOfArt", "30 Days of Art", "punctuation"),
        ("crème", "creme", "accents"),
        ("Japonés", "Japonès", None),
        ("c++", "cpp", "punctuation"),
        ("q&a", "q and a", "punctuation"),
        ("berries", "berry", "plural"),
        ("cookies", "cookie", "plural"),
        ("tomatoes", "tomato", "plural"),
        ("knives", "knife", "plural"),
        ("dishes", "dish", "plural"),
        ("caches", "cache", "plural"),
        ("videos", "video", "plural"),
        ("buses", "bus", "plural"),
        ("VMs", "VM", "plural"),
        ("flavour", "flavor", "British and American"),
        ("organisations", "organization", "British and American"),
        ("centre", "center", "British and American"),
        ("tagging", "tag", "word form"),
        ("chocolate", "chocolaet", "typo"),
        ("smart meters", "smar meters", "typo"),
        ("machine learning", "ml", "abbreviation"),
        ("accessibility", "a11y", "abbreviation"),
        ("web development", "webdev", "abbreviation"),
        ("vue", "vue.js", "abbreviation"),
        *((*pair, None) for pair in combinations(["c", "c++", "c#", "c--", "f#"], 2)),
        ("python-2.7", "python-3.7", None),
        ("1.1", "11", None),
        ("net", ".net", None),
        ("http", "https", None),
        ("io", "ios", None),
        ("new", "news", None),
        ("baking", "making", None),
        ("pan", "pane", None),
        ("content", "context", None),
        ("math.IT", "math.NT", None),
        ("java", "javascript", None),
        ("text to image", "image to text", None),
        ("cooking with kids", "cooking for kids", None),
        ("milk chocolate", "chocolate milk", None),
        ("vitamin a deficiency", "vitamin deficiency", None),
        ("OGR", "OGRS", None),
        ("géométrie", "GEOS", None),
        ("BanqueDeFrance", "BD", None),
        ("local", "locale", None),
        ("vitamin a", "vitamin", None),
        ("мой", "мои", None),
        ("机器学习方法", "机器学习算法", None),
    ],
)
def test_which_names_are_one(common, rare, reason):
    assert reason_for(scope_of(common, rare), rare) == reason


def test_an_add_on_that_stands_beside_its_tag_is_only_doubtful():
    tags = [["shiny"]] * 9 + [["shiny", "shinyjs"]] * 3
    merges = Scope.of(as_dataset(["a b"] * len(tags), tags)).vocabulary.merges()
    assert not merges.groups
    assert [list(group.rows) for group in merges.maybe] == [["shiny", "shinyjs"]]


@pytest.mark.parametrize("verb", ["differs from", "excludes", "implies"])
def test_tags_that_a_rule_tells_apart_are_not_proposed(verb):
    merges = scope_of("windows", "window", f"window {verb} windows").vocabulary.merges()
    assert not [group for group in merges.groups + merges.maybe if "window" in group.rows]


def test_the_rules_for_any_vocabulary_agree_and_leave_nothing_to_merge(write):
    rng = random.Random(0)
    words = ["web", "Web", "app", "apps", "test", "testing", "colour", "color", "js", "c#", "#a"]
    for _ in range(20):
        tags = {rng.choice("- _").join(rng.sample(words, rng.choice([1, 2]))) for _ in range(40)}
        rows = (";".join(rng.sample(sorted(tags), 2)) for _ in range(60))
        data = tagmend.read(write("d.csv", "text,tags\n" + "".join(f"a b,{r}\n" for r in rows)))
        merges = Scope.of(data).vocabulary.merges()
        groups = [*merges.groups, *merges.maybe_at_once()]
        lines = "\n".join(str(rule) for group in groups for rule in group.rules())
        left = Scope.of(data, RulesText(lines, "rules")).vocabulary.spellings.values()
        names = {name for spellings in left for name in spellings}
        assert all(len(names & set(group.rows)) <= 1 for group in merges.groups)


def test_an_encoder_adds_synonyms():
    class Thesaurus:
        def encode(self, texts):
            seeds = (sum(text.replace("movie", "film").encode()) for text in texts)
            return [np.random.default_rng(seed).normal(size=64) for seed in seeds]

    scope = scope_of("film", "movie")
    assert reason_for(scope, "movie") is None
    assert reason_for(scope, "movie", synonym_links(scope.vocabulary, Thesaurus())) == "synonym"


def test_a_reader_is_believed_only_where_the_rows_allow():
    scope = scope_of("film", 'mo"vie')
    (prompt,) = tags_prompts(scope)
    assert '"mo\\"vie" 1\n' in prompt
    assert prompt.count("untidy") == 1
    reply = {"groups": [["film", 'mo"vie'], ["topic", "other"], ["film", "nothing"], 7], "maybe": 1}
    with pytest.warns(tagmend.TagmendWarning, match="'nothing'"):
        links = reader_links(scope.vocabulary, [reply])
    assert reason_for(scope, 'mo"vie', links) == "synonym"
    assert [set(one.rows) for one in scope.vocabulary.merges(links).maybe] == [{"topic", "other"}]


@pytest.mark.parametrize(
    ("unknown", "same", "hint"),
    [
        ("veggies", None, "vegetables"),
        ("vegetable", "vegetables", "vegetables"),
        ("chiken", "chicken", "chicken"),
        ("glutenfree", "gluten-free", "gluten-free"),
        ("gf", None, "gluten-free"),
        ("baked", None, "baking"),
        ("caching", None, "coaching"),
        ("legs", None, None),
        ("chickpeas", None, None),
        ("teatime", None, None),
        ("", None, None),
    ],
)
def test_the_nearest_known_tag(unknown, same, hint):
    known = {"eggs": 90, "vegan": 50, "vegetables": 9, "chicken": 9, "gluten-free": 5, "baking": 3}
    nearest = NearestTag(known | {"coaching": 2})
    assert (nearest.same_as(unknown), nearest.to(unknown)) == (same, hint)


def test_three_real_vocabularies(shared):
    folders = (path.parent for path in shared.glob("vocabularies/*/groups.json"))
    results = [vocabularies.measure(folder) for folder in folders]
    assert sum(one["found"] for one in results) >= 0.75 * sum(one["needed"] for one in results)
    wrong = sum(len(one["wrong"]) for one in results)
    assert wrong <= 0.05 * sum(one["recommended"] for one in results)
