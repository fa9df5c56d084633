"""`tagmend.predict` and `tagmend.score_labels`: a fitted model's tags, within limits."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.special import logit

from tagmend import metrics
from tagmend.arrays import Array, Sparse, dense
from tagmend.curating.enforcing import likeliest_tags
from tagmend.curating.model_rules import rules_in_force
from tagmend.curating.rules import Rules, RulesPath
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset, as_dataset
from tagmend.data.fingerprints import Copies
from tagmend.data.labels import tag_lists
from tagmend.data.leaks import described, in_words
from tagmend.data.splits import scored_rows, take
from tagmend.errors import warn
from tagmend.methods.base import TagClassifier
from tagmend.methods.choice import Choice
from tagmend.wording import counted


def predict(
    model: TagClassifier,
    X: Any,
    *,
    min_tags: int = 0,
    max_tags: int | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    rules: RulesPath = None,
) -> list[list[str]]:
    """Each row's tags, as `model.predict_tags` gives them, but within limits and rules.

    Args:
        min_tags: a row with fewer gets its next likeliest tags.
        max_tags: a row with more keeps its likeliest. Implied tags count.
        threshold: one cut-off for all labels, in place of the model's own.
        top_k: each row's k likeliest tags; with `threshold`, those of them that are above it.
        rules: a rules file. A tag brings those that it implies, and the likelier rival wins.
            By default they are the rules that the model was trained with.
    """
    choice = Choice(min_tags, max_tags, threshold, top_k)
    scores = choice.scores(model.decision_function(X), model.cutoff_)
    tags = choose_tags(scores, rules_for(model, rules), *choice.limits)
    warn_of_too_few(Counter(map(len, tags)), min_tags)
    return tags


def rules_for(model: TagClassifier, given: RulesPath = None) -> Rules:
    """The `given` rules, or else the model's own, for the model's labels."""
    if given is not None:
        return Rules.read(given, model.label_names_)
    # The tags that they have merged are rightly gone, so there is nothing to warn of.
    return Rules.read(rules_in_force(model._rules), model.label_names_, warns=False)


def choose_tags(margins: Array, rules: Rules, least: int, most: int | None) -> list[list[str]]:
    return tag_lists(chosen_cells(margins, rules, least, most), rules.names)


def chosen_cells(margins: Array, rules: Rules, least: int, most: int | None) -> Sparse:
    """`margins` are a model's `decision_function`. The result has the columns `rules.names`."""
    most = len(rules.names) if most is None else most
    if rules.path is not None:
        margins = rules.merge_scores(margins, -np.inf)
    chosen = margins > 0
    counts = chosen.sum(axis=1)
    unsettled = np.flatnonzero((counts < least) | (counts > most))
    if rules.parents or rules.rivals:
        for row in np.union1d(unsettled, rules.rows_in_breach(sp.csr_matrix(chosen))):
            chosen[row] = False
            chosen[row, list(likeliest_tags(rules, margins[row], least, most))] = True
    else:
        ranks = np.argsort(np.argsort(-margins[unsettled], kind="stable"))
        wanted = counts[unsettled].clip(least, most)
        chosen[unsettled] = (ranks < wanted[:, None]) & (margins[unsettled] > -np.inf)
    return sp.csr_matrix(chosen)


def warn_of_too_few(rows_with: Counter[int], least: int) -> None:
    """`rows_with` counts the rows by their number of tags."""
    if short := sum(n_rows for n_tags, n_rows in rows_with.items() if n_tags < least):
        warn(f"Under {least} tags in {counted(short, 'row')}: the labels or rules allow no more.")


def score_labels(model: TagClassifier, X: Any, y: Any = None) -> pl.DataFrame:
    """A row a label: `true` and `predicted` tags, `precision`, `recall`, `f1`, `average_precision`.

    A measure that isn't defined for a label is null. Of data with splits, the test rows are scored.
    """
    scored = Evaluation.of(model, as_dataset(X, y))
    if scored.copies is not None and (copies := described(scored.data, scored.copies)):
        warn(
            f"{len(copies):,} of the {counted(len(scored.data), 'row')} are copies of training "
            f"rows ({in_words(copies)}), and flatter the model. Leave them out."
        )
    return scored.label_table()


class Evaluation(NamedTuple):
    """Trusted tags beside a model's predictions, both under the model's rules.

    The arrays have the model's columns. `truth` is NaN where nobody assessed a cell.
    `copies` are those of training rows, unless the model is too old to know.
    """

    data: Dataset
    names: list[str]
    truth: Array
    predicted: Array
    margins: Array
    copies: Copies | None

    @classmethod
    def of(cls, model: TagClassifier, data: Dataset) -> "Evaluation":
        data = Scope.of(data, rules_in_force(model._rules), warns=False).whole
        data = take(data, scored_rows(data))
        truth = model.true_cells(data)
        margins = model.decision_function(data)
        rules = rules_for(model)
        scores = Choice().scores(margins, model.cutoff_)
        predicted = dense(chosen_cells(scores, rules, 0, None))[:, rules.targets]
        margins = margins + logit(model.cutoff_)  # Each label may have a cut-off of its own.
        trained = model._fingerprints
        copies = (
            None if trained is None else trained.copies_among(model._features_like_training(data))
        )
        return cls(data, model.label_names_, truth, predicted, margins, copies)

    def measures(self, rows: Array | slice = slice(None)) -> dict[str, float]:
        return metrics.evaluate(self.truth[rows], self.predicted[rows], self.margins[rows])

    def label_table(self) -> pl.DataFrame:
        is_true = self.truth == 1
        is_predicted = self.predicted & ~np.isnan(self.truth)
        counts = {"true": is_true.sum(axis=0), "predicted": is_predicted.sum(axis=0)}
        hits = pl.lit(pl.Series((is_true & is_predicted).sum(axis=0)))
        ranked = [
            metrics.mean_average_precision(self.truth[:, [j]], self.margins[:, [j]])
            for j in range(len(self.names))
        ]
        table = pl.DataFrame({"label": self.names, **counts}).with_columns(
            precision=hits / pl.col("predicted"),
            recall=hits / pl.col("true"),
            f1=2 * hits / (pl.col("true") + pl.col("predicted")),
            average_precision=pl.Series(ranked),
        )
        return table.fill_nan(None)
