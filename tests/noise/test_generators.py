import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy import optimize, special, stats

from tagmend import InputError, TagmendWarning, noise
from tagmend.noise import generators

GENERATORS = {
    "ccn": lambda X, y, rate, **more: noise.class_conditional(y, rate, **more),
    "ldn": lambda X, y, rate, **more: noise.label_dependent(y, rate, **more),
    "extra": noise.instance_dependent,
    "missing": lambda *given, **more: noise.instance_dependent(*given, kind="missing", **more),
}
every_generator = pytest.mark.parametrize("name", GENERATORS)


def problem(n_rows=3000, n_labels=12):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n_rows, 5))
    return X, (X @ rng.normal(size=(5, n_labels)) > 2.5).astype(int)


def balanced(weights, target):
    factor = optimize.brentq(lambda c: np.minimum(c * weights, 1).sum() - target, 0, 1e12)
    return np.minimum(factor * weights, 1)


def assert_drawn_with(flipped, chances):
    """Cells are grouped by their chance, and each group must flip about as often as it should."""
    assert not flipped[chances == 0].any()
    for group in np.array_split(np.argsort(chances, axis=None), 30):
        expected = chances.flat[group]
        deviation = np.sqrt((expected * (1 - expected)).sum())
        assert abs(flipped.flat[group].sum() - expected.sum()) <= 5 * deviation + 1


@every_generator
@pytest.mark.parametrize("rate", [0, 0.2, 0.6, 1])
def test_counts_are_the_realised_ones_and_near_the_rate(name, rate):
    X, y = problem()
    noisy = GENERATORS[name](X, y, rate)
    assert isinstance(noisy.Y, sp.csr_matrix)
    assert set(noisy.Y.data) <= {1}
    change = noisy.Y.toarray() - y
    assert (noisy.wrong, noisy.missing) == ((change == 1).sum(), (change == -1).sum())
    expected = pytest.approx(rate * y.sum(), abs=4 * np.sqrt(rate * y.sum()))
    assert noisy.wrong == (0 if name == "missing" else expected)
    assert noisy.missing == (0 if name == "extra" else expected)


@every_generator
def test_only_the_seed_changes_the_draw(name, monkeypatch):
    X, y = problem(300)
    first = GENERATORS[name](X, y, 0.3).Y
    assert (first != GENERATORS[name](X, y, 0.3, random_state=1).Y).nnz
    monkeypatch.setattr(generators, "_BLOCK_CELLS", 100)
    assert not (first != GENERATORS[name](sp.csr_matrix(X), sp.coo_matrix(y), 0.3).Y).nnz


@every_generator
def test_unassessed_cells_stay_empty(name):
    X, y = problem()
    hidden = np.random.default_rng(2).random(y.shape) < 0.3
    noisy = GENERATORS[name](X, np.where(hidden, np.nan, y), 0.4)
    assert not noisy.Y.toarray()[hidden].any()
    assert max(noisy.wrong, noisy.missing) == pytest.approx(0.4 * y[~hidden].sum(), rel=0.1)


def test_class_conditional_flips_all_absent_cells_alike():
    y = problem()[1]
    mean = y.sum(axis=1).mean()
    wrong = noise.class_conditional(y, 0.4).Y.toarray() > y
    assert_drawn_with(wrong, (1 - y) * 0.4 * mean / (12 - mean))


@pytest.mark.parametrize("scale", ["balanced", "printed", "x100"])
def test_label_dependent_follows_the_papers_equations(scale):
    y = problem(8000)[1]
    together = y.T @ y * (1 - np.eye(12))
    company = together / np.maximum(together.sum(axis=1, keepdims=True), 1)
    weights = np.array([company[row == 1].sum(axis=0) / max(row.sum(), 1) for row in y]) * (1 - y)
    mean = y.sum(axis=1).mean()
    printed = 0.4 * mean / (12 - mean) * weights
    chances = {
        "balanced": balanced(weights, 0.4 * y.sum()),
        "printed": printed,
        "x100": np.minimum(100 * printed, 1),
    }
    assert_drawn_with(noise.label_dependent(y, 0.4, scale=scale).Y.toarray() > y, chances[scale])


@pytest.mark.parametrize("scale", ["balanced", "printed"])
@pytest.mark.parametrize("kind", ["extra", "missing"])
def test_instance_dependent_follows_the_papers_recipe(kind, scale):
    X, y = problem(8000)
    rng = np.random.default_rng(0)
    rates = stats.truncnorm(-2, 8, loc=0.2, scale=0.1).ppf(rng.random(len(y)))
    logits = X @ rng.standard_normal((5, 12)) + y @ rng.standard_normal((12, 12))
    weights = rates[:, None] * special.softmax(logits, axis=1) * (y == (kind == "missing"))
    chances = balanced(weights, 0.2 * y.sum()) if scale == "balanced" else 1 - (1 - weights) ** 12
    noisy = noise.instance_dependent(X, y, 0.2, kind=kind, scale=scale)
    assert_drawn_with(noisy.Y.toarray() != y, chances)


@pytest.mark.parametrize("name", ["extra", "missing"])
def test_huge_features_still_reach_the_rate(name):
    X, y = problem()
    noisy = GENERATORS[name](X * 1e6, y, 0.5)
    assert noisy.wrong + noisy.missing == pytest.approx(0.5 * y.sum(), rel=0.05)


def test_tag_names_come_back_with_their_columns():
    noisy = noise.label_dependent([["b", "a"], ["c"]], 0)
    assert noisy.label_names == ["a", "b", "c"]
    assert noisy.Y.toarray().tolist() == [[1, 1, 0], [0, 0, 1]]


def test_labels_without_company_draw_no_wrong_tags():
    with pytest.warns(TagmendWarning, match="asks for 5 wrong tags, but there is room for only 0"):
        assert noise.label_dependent(np.eye(10), 0.5).wrong == 0


@pytest.mark.parametrize("name", ["ccn", "ldn", "extra"])
@pytest.mark.parametrize("room", [0, 2])
def test_too_few_absent_cells_are_all_flipped_with_a_warning(name, room):
    y = np.ones((10, 3))
    y[:room, 0] = 0
    with pytest.warns(TagmendWarning, match=f"room for only {room}"):
        assert GENERATORS[name](np.ones((10, 1)), y, 0.5).wrong == room


@pytest.mark.parametrize("name", ["ccn", "ldn"])
def test_nothing_is_dense_in_rows_by_labels(name):
    rows, columns = np.arange(60_000) // 2, np.random.default_rng(0).integers(4000, size=60_000)
    y = sp.csr_matrix((np.ones(60_000), (rows, columns))).sign()
    tracemalloc.start()
    noisy = GENERATORS[name](None, y, 0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000 * 4000 / 4
    assert noisy.wrong == pytest.approx(12_000, rel=0.05)


@every_generator
@pytest.mark.parametrize("rate", [-0.1, 20, float("nan"), "0.2", None, True])
def test_bad_rates_are_refused(name, rate):
    with pytest.raises(InputError, match="share from 0 to 1"):
        GENERATORS[name](*problem(20), rate)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: noise.label_dependent(y, 0.2, scale="x10"), "no scale 'x10'"),
        (lambda X, y: noise.instance_dependent(X, y, 0.2, scale="x100"), "no scale 'x100'"),
        (lambda X, y: noise.instance_dependent(X, y, 0.2, kind="both"), "no kind 'both'"),
        (lambda X, y: noise.instance_dependent(X[:5], y, 0.2), "X has 5 rows, but y has 20"),
        (lambda X, y: noise.instance_dependent(["a text"] * 20, y, 0.2), "X holds texts"),
        (lambda X, y: noise.class_conditional(y * 0, 0.2), "has no tags"),
        (lambda X, y: noise.class_conditional(y, 0.2, random_state=-1), "The seed is -1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(*problem(20))
