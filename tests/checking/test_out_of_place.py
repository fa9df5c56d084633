"""The tag that plainly doesn't belong, and the tags that rules or definitions bar."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

import tagmend
from benchmarks.datasets import BenchmarkSet
from benchmarks.out_of_place import measure
from tagmend.cli import main
from tagmend.detection.thresholds import Thresholds
from tagmend.evidence.given_tags import Company, OwnWords
from tests.samples import ROOT

DISHES = {
    "cake": "cake sugar flour icing",
    "beef": "beef brisket mince sear",
    "soup": "soup broth ladle simmer",
    "salad": "salad lettuce dressing toss",
    "pasta": "pasta boil drain penne",
}
CAKE = "cake sugar flour icing w1 w2"


def recipes(n_rows):
    """Beef goes with everything but cake, and `quick` with nothing in the text."""
    rng = np.random.default_rng(0)
    texts = []
    tags = []
    for _ in range(n_rows):
        own = [str(rng.choice(list(DISHES)))]
        if own[0] not in ("cake", "beef") and rng.random() < 0.3:
            own.append("beef")
        words = [word for dish in own for word in DISHES[dish].split() if rng.random() < 0.8]
        texts.append(" ".join([*words, *(f"w{n}" for n in rng.integers(60, size=6))]))
        tags.append([*own, "quick"] if rng.random() < 0.3 else own)
    return texts, tags


@pytest.fixture(scope="module")
def model():
    return tagmend.ChannelClassifier().fit(*recipes(300))


def changes(result):
    return sorted(result.suggestions()["action", "label"].rows())


def test_absurd_tags_fail_and_the_right_ones_beside_them_do_not(model, tmp_path):
    model.save(tmp_path / "model")
    result = tagmend.check(tmp_path / "model", [CAKE], [["cake", "quick", "beef", "soup"]])
    assert changes(result) == [("remove", "beef"), ("remove", "soup")]
    reason = result.suggestions().filter(label="beef")["reason"][0]
    assert "but not in this one" in reason
    assert "no training row has it beside 'cake'" in reason
    assert tagmend.check(model, [CAKE], [["cake", "quick"]]).passed
    lenient = tagmend.check(model, [CAKE], [["cake", "beef"]], threshold=1)
    assert (lenient.passed, lenient.summary()["warnings"]) == (True, [])


def test_most_planted_tags_fail_and_few_right_rows():
    texts, tags = recipes(500)
    true = np.array([[dish in own for dish in DISHES] for own in tags], int)
    shares = measure(BenchmarkSet(texts, true, true, [], true[:0], list(DISHES)), n_fifths=2)
    assert shares.right_failed <= 0.02
    assert shares.right_flagged <= 0.05
    assert shares.extra_named > 0.9


def test_vague_training_rows_excuse_no_tag_on_a_clear_row(shared):
    """A third of these training rows have no word of their tags, which raises the thresholds."""
    folder = shared / "faults/curating/check_extra_tag"
    model = tagmend.ChannelClassifier().fit(tagmend.read(folder / "train.csv"))
    result = tagmend.check(model, folder / "new.csv")
    assert changes(result) == [("remove", "beef"), ("remove", "chicken"), ("remove", "soup")]


def test_a_tag_that_a_rule_needs_is_never_out_of_place(model, tmp_path):
    (tmp_path / "rules.txt").write_text("cake implies soup\n")
    result = tagmend.check(model, [CAKE], [["cake", "soup"]], rules=tmp_path / "rules.txt")
    assert (result.passed, result.summary()["warnings"]) == (True, [])


def test_a_true_rule_hides_no_finding(model, tmp_path):
    (tmp_path / "rules.txt").write_text("quick excludes cake\n")
    assert not tagmend.check(model, [CAKE], [["quick"]], rules=tmp_path / "rules.txt").passed


@pytest.mark.parametrize(
    ("rule", "change"),
    [("retire quick", ("remove", "quick")), ("quick becomes Quick", ("add", "Quick"))],
)
def test_a_retired_or_respelled_tag_fails(model, tmp_path, rule, change):
    (tmp_path / "rules.txt").write_text(rule)
    (tmp_path / "new.csv").write_text(f"text,tags\n{CAKE},cake;quick\n")
    result = tagmend.check(model, tmp_path / "new.csv", rules=tmp_path / "rules.txt")
    assert changes(result) == [change]


@pytest.mark.filterwarnings("ignore:.*not defined")
def test_a_tag_that_the_definitions_lack_fails_and_is_never_written(model, tmp_path):
    texts, tags = recipes(100)
    definitions = {dish: f"a dish of {dish}" for dish in DISHES if dish != "soup"}
    defined = tagmend.ChannelClassifier().fit(texts, tags, definitions=definitions)
    row = [CAKE], [["cake", "quick", "festive"]]
    for result in (
        tagmend.check(defined, *row, new_tags=True),
        tagmend.check(model, *row, new_tags=True, definitions=definitions),
    ):
        assert changes(result) == [("remove", "festive"), ("remove", "quick")]
    assert "soup" in defined.predict_tags([DISHES["soup"]])[0]
    defined.save(tmp_path / "model")
    new = tmp_path / "new.csv"
    new.write_text(f"text,tags\n{DISHES['soup']},\n{DISHES['pasta']},\n{CAKE},cake;quick\n")
    assert main(["predict", str(tmp_path / "model"), str(new), "--in-place"]) == 0
    assert set(tagmend.read(new).label_names) == {"cake", "quick", "pasta"}


def test_the_list_of_a_check_allows_no_unreviewed_change(model, tmp_path):
    (tmp_path / "new.csv").write_text(f"text,tags\n{CAKE},cake;beef;sallad\n{CAKE},quick\n")
    new = tagmend.read(tmp_path / "new.csv")
    suggestions = tagmend.check(model, new).suggestions()
    assert suggestions["probability"].max() > 0.9
    assert tagmend.fix(new, suggestions, auto=True).rows_changed == 0


def test_an_accepted_change_fails_until_it_is_made(model, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text(f"text,tags\n{CAKE},cake;beef\n")
    accepted = tagmend.check(model, path).suggestions().with_columns(decision=pl.lit("accept"))
    waiting = tagmend.check(model, path, decisions=accepted)
    assert changes(waiting) == [("remove", "beef")]
    assert "tagmend fix" in waiting.suggestions()["reason"][0]
    waiting.save(tmp_path / "found")
    tagmend.fix(tagmend.read(path), tmp_path / "found/suggestions.csv", in_place=True)
    assert tagmend.check(model, path, decisions=accepted).passed


def test_a_page_whose_tags_are_not_understood_fails(model, tmp_path):
    (tmp_path / "good.md").write_text(f"---\ntags: [cake]\n---\n{CAKE}\n")
    (tmp_path / "broken.md").write_text(f"---\ntags: [cake\n---\n{CAKE}\n")
    with pytest.warns(tagmend.TagmendWarning):
        result = tagmend.check(model, tmp_path, untagged="unknown")
    [message] = result.summary()["rows_not_understood"]
    assert (result.passed, "broken.md" in message) == (False, True)


def test_a_model_of_version_2_still_checks():
    folder = ROOT / "tests/stored/v2"
    result = tagmend.check(folder / "text-model", ["My parcel is late."], [["shiping"]])
    assert ("add", "shipping") in changes(result)


@pytest.mark.parametrize("seed", range(3))
def test_the_counts_leave_a_training_row_out(seed):
    """Against the definitions, worked out from the other rows alone."""
    rng = np.random.default_rng(seed)
    trained, named = (rng.random((30, 5)) < 0.4 for _ in range(2))
    tags = trained.copy()
    tags[0] = rng.random(5) < 0.6  # The row has been edited since.
    frequencies = trained.mean(axis=0)
    own, now, with_name = (sp.csr_matrix(part, dtype=np.float32) for part in (trained, tags, named))
    cells = np.zeros(5, int), np.arange(5)

    rest = trained[1:]
    lifts = []
    for label in range(5):
        others = [k for k in np.flatnonzero(tags[0]) if k != label]
        prior = 2 * frequencies[label]
        shares = [(rest[rest[:, k], label].sum() + prior) / (rest[:, k].sum() + 2) for k in others]
        lifts.append(np.mean(shares) / frequencies[label] if others else 1)
    found = Company.fit(own).log_lift(now, own, frequencies, *cells)
    np.testing.assert_allclose(found, np.log(lifts), atol=1e-5)

    typical = ((named & trained).sum() + 1) / (trained.sum() + 2)
    share = ((named[1:] & rest).sum(axis=0) + 2 * typical) / (rest.sum(axis=0) + 2)
    elsewhere = ((named & ~trained).sum(axis=0) + 0.5) / ((~trained).sum(axis=0) + 1)
    expected = np.where(named[0], 0, np.log((1 - share) / (1 - elsewhere)))
    found = OwnWords.fit(own, with_name).log_ratio(with_name, own, *cells)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_thresholds_are_quantiles_within_bounds():
    worst = np.arange(1, 100) / 100
    assert Thresholds.at(worst, (0.9, 0.5), ((0, 1), (0, 1))) == pytest.approx((0.9, 0.5))
    assert Thresholds.at(worst[:10], (0.99, 0.5), ((0, 1), (0, 1))) == pytest.approx((0.1, 0.06))
    assert Thresholds.at(worst, (0.9, 0.1), ((0, 0.7), (0.2, 1))) == (0.7, 0.2)
