"""Numeric and categorical columns beside a text."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tagmend
from tagmend import InputError, TagmendWarning, metrics
from tagmend.data.features import Features, as_features
from tagmend.encoders.views import AUTO, fit_view, fit_views, view_from_state, view_to_state
from tagmend.methods.registry import method_named


class Lengths:
    def encode(self, texts):
        return [[len(text), 1] for text in texts]


@pytest.fixture(scope="module")
def orders():
    """Each of the three labels follows from one column alone."""
    rng = np.random.default_rng(0)
    Y = rng.random((240, 3)) < 0.4
    words = rng.choice(["please", "help", "with", "this", "order", "now"], (240, 5))
    frame = pl.DataFrame(
        {
            "text": [
                " ".join([*w, "broken" * int(y)]) for w, y in zip(words, Y[:, 0], strict=True)
            ],
            "price": (rng.random(240) + 1.5 * Y[:, 1]).round(4) * 1000,
            "plan": np.where(Y[:, 2], "A", rng.choice(["B", "C"], 240)),
        }
    )
    return frame, Y.astype(int)


@pytest.mark.parametrize("method", ["channel", "led", "mldn"])
def test_every_column_is_learnt_from_and_a_saved_model_takes_one_row(orders, tmp_path, method):
    if method == "led":
        pytest.importorskip("torch")
    frame, Y = orders
    method_named(method)().fit(frame[:180], Y[:180]).save(tmp_path / "m")
    model = tagmend.load(tmp_path / "m")
    assert metrics.macro_f1(Y[180:], model.predict(frame[180:])) > 0.95
    alone = pd.DataFrame(frame[-1].to_dict(as_series=False))[["plan", "text", "price"]]
    np.testing.assert_allclose(
        model.predict_proba(alone), model.predict_proba(frame)[-1:], rtol=1e-5
    )


@pytest.mark.parametrize("encoder", [AUTO, Lengths()])
def test_each_view_has_the_columns_after_its_own(orders, encoder):
    features = as_features(orders[0])
    for view, rows in fit_views(features, encoder):
        assert (view.fields.texts, view.fields.numbers) == (["text"], ["price"])
        assert view.fields.column_names() == ["price", "plan", "plan", "plan"]
        restored = view_from_state(view_to_state(view))
        if encoder != AUTO and hasattr(restored, "use"):
            restored.use(encoder)
        again = restored.transform(copy.deepcopy(features.values))
        assert abs(again - rows).max() == 0
        assert rows[:, -3:].sum() == pytest.approx(240 * (0.25 / 2) ** 0.5, rel=1e-4)


def test_new_rows_may_lack_a_value_but_not_a_column(orders):
    view, _ = fit_view(as_features(orders[0]), AUTO)
    empty = pl.DataFrame({"text": ["help"], "price": [None], "plan": ["Z"]})
    assert view.transform(as_features(empty).values)[:, -4:].count_nonzero() == 0
    with pytest.raises(InputError, match="'price' holds 'cheap'"):
        view.transform(as_features(empty.with_columns(price=pl.lit("cheap"))).values)
    with pytest.raises(InputError, match="lacks 'plan'"):
        view.transform(as_features(empty.drop("plan")).values)
    with pytest.warns(TagmendWarning, match="gets none here"):
        assert (view.transform(["help"]) != view.transform(as_features(empty).values)).nnz == 0


def test_numbers_and_categories_need_no_text(orders):
    frame, Y = orders[0].drop("text"), orders[1][:, 1:]
    assert tagmend.ChannelClassifier().fit(frame[:180], Y[:180]).score(frame[180:], Y[180:]) > 0.95


def test_columns_of_prose_alone_are_one_text(tickets):
    frame = pl.DataFrame({"title": tickets.X[::-1], "body": tickets.X})
    assert fit_view(as_features(frame), AUTO)[0].fields is None


def test_categories_among_numbers_have_no_order():
    X = np.array([[1.0], [2], [30]] * 2)
    view, rows = fit_view(Features(X, categorical=(0,)), AUTO)
    assert view.column_names(["place"]) == ["place"] * 3
    distances = [np.linalg.norm(rows[a] - rows[b]) for a, b in ((0, 1), (1, 2), (0, 2))]
    assert distances == pytest.approx([distances[0]] * 3)
    np.testing.assert_array_equal(view_from_state(view_to_state(view)).transform(X), rows)
