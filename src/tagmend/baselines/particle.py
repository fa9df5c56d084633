"""PART-VLS and PART-MAP: one SVM for each pair of labels, trained on the credible tags."""

import warnings
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from tagmend.arrays import Array, Matrix, Sparse, dense
from tagmend.baselines.credible import credible_tags
from tagmend.baselines.shallow import ABOVE_ZERO, SHARE, ShallowBaseline
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import Rules


class Voters(NamedTuple):
    """Linear SVMs. One that had rows of only one side has the accuracy 0, and abstains."""

    weights: Sparse
    intercepts: Array
    accuracies: Array

    @classmethod
    def fit(cls, rows: Matrix, sides: Iterable[tuple[Array, Array]], C: float) -> "Voters":
        """One for each two masks, of the rows for and the rows against."""
        fitted = [_svm(rows, pro, contra, C) for pro, contra in sides]
        weights, intercepts, accuracies = zip(*fitted, strict=True)
        return cls(sp.vstack(weights, "csr"), np.array(intercepts), np.array(accuracies))

    def votes(self, rows: Matrix, weighted: bool) -> tuple[Array, Array]:
        """For and against; each of shape (rows, voters)."""
        is_for = dense(rows @ self.weights.T) + self.intercepts > 0
        say = self.accuracies if weighted else np.sign(self.accuracies)
        return is_for * say, ~is_for * say


def _svm(rows: Matrix, pro: Array, contra: Array, C: float) -> tuple[Sparse, float, float]:
    if not (pro.any() and contra.any()):
        return sp.csr_matrix((1, rows.shape[1]), dtype=np.float32), 0.0, 0.0
    rows, side = rows[pro | contra], pro[pro | contra]
    # On so few rows, scikit-learn's checks take longer than the fit.
    quick = config_context(assume_finite=True, skip_parameter_validation=True)
    with quick, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm = LinearSVC(C=C, loss="hinge", tol=0.01, random_state=0).fit(rows, side)
    accuracy = np.mean((rows @ svm.coef_[0] + svm.intercept_[0] > 0) == side)
    return sp.csr_matrix(svm.coef_, dtype=np.float32), svm.intercept_[0], accuracy


class Particle(ShallowBaseline):
    """PARTICLE, for data with extra tags, ranks labels by the votes of one SVM for each pair.

    Label propagation among near rows picks the credible tags. A pair's SVM then tells the rows in
    which one label is credible and the other absent from the rows in which it is the other way
    round. The time grows with the square of the number of labels.

    It follows "Partial Multi-Label Learning via Credible Label Elicitation", by Zhang and Fang
    (2021). The authors' program judges a row's tags by a propagation without the row's fold. Here
    there is one propagation, and a row is never its own neighbour. An unassessed cell counts
    neither as a tag nor as absent. `ShallowBaseline` gives the other departures and parameters.

    Args:
        n_neighbours: how many nearest rows judge a row's tags.
        alpha: how far the propagation trusts the neighbours over the row's own tags.
        threshold: the confidence, from 0 to 1, at which a tag is credible. Tune this first.
        C: the SVMs' weight on their errors.
    """

    _parameter_rules: ClassVar[Rules] = {"alpha": SHARE, "threshold": SHARE, "C": ABOVE_ZERO}

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        n_neighbours: int = 10,
        alpha: float = 0.95,
        threshold: float = 0.9,
        C: float = 1.0,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.n_neighbours = n_neighbours
        self.alpha = alpha
        self.threshold = threshold
        self.C = C
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_pairs(self, rows: Matrix, tags: Array) -> tuple[Array, Array]:
        """Returns the masks of the credible cells and of the absent ones."""
        credible = credible_tags(rows, tags == 1, self.n_neighbours, self.alpha, self.threshold)
        absent, n_labels = (tags == 0) & ~credible, tags.shape[1]

        def sides(one: int, other: int) -> tuple[Array, Array]:
            return credible[:, one] & absent[:, other], credible[:, other] & absent[:, one]

        self._against_later_labels = [
            Voters.fit(rows, (sides(one, other) for other in range(one + 1, n_labels)), self.C)
            for one in range(n_labels - 1)
        ]
        return credible, absent

    def _wins(self, rows: Matrix, weighted: bool) -> Array:
        wins = np.zeros((rows.shape[0], len(self._against_later_labels) + 1))
        for label, voters in enumerate(self._against_later_labels):
            won, lost = voters.votes(rows, weighted)
            wins[:, label] += won.sum(axis=1)
            wins[:, label + 1 :] += lost
        return wins


class PARTVLS(Particle):
    """PART-VLS, which is PARTICLE with a virtual label that splits the ranking in two.

    Each label also has an SVM against the virtual label, and each vote counts as much as its
    SVM's training accuracy. A cell's score is its label's votes less the virtual label's. The
    paper, by Zhang and Fang (2021), cuts these scores at zero, while here the cut-off is tuned.
    """

    def _fit_rows(self, rows: Matrix, tags: Array, seed: int) -> None:
        credible, absent = self._fit_pairs(rows, tags)
        self._against_virtual = Voters.fit(rows, zip(credible.T, absent.T, strict=True), self.C)

    def _scores(self, rows: Matrix) -> Array:
        won, lost = self._against_virtual.votes(rows, weighted=True)
        lead = self._wins(rows, weighted=True) + won - lost.sum(axis=1, keepdims=True)
        return lead / lead.shape[1]


class PARTMAP(Particle):
    """PART-MAP, which is PARTICLE with Bayes' rule on the number of pairs that a label wins.

    The program of Zhang and Fang (2021), in the copy that was read, counts how often each number
    goes with a true tag on the test rows, and averages the wins over neighbours. Here the counts
    and the priors come from the training rows' own wins and credible tags, so expect lower scores.
    """

    def _fit_rows(self, rows: Matrix, tags: Array, seed: int) -> None:
        credible, _ = self._fit_pairs(rows, tags)
        wins = self._wins(rows, weighted=False).astype(int)
        self._odds = log_odds_by_wins(wins, credible, ~credible & ~np.isnan(tags))

    def _scores(self, rows: Matrix) -> Array:
        wins = self._wins(rows, weighted=False).astype(int)
        return self._odds[np.arange(wins.shape[1]), wins]


def log_odds_by_wins(wins: Array, positive: Array, negative: Array) -> Array:
    """The posterior for each label and number of wins. All counts have one added."""
    n_labels = wins.shape[1]

    def log_joint(cells: Array) -> Array:
        counts = np.ones((n_labels, n_labels))
        np.add.at(counts, (cells.nonzero()[1], wins[cells]), 1)
        return np.log((cells.sum(axis=0)[:, None] + 1) * counts / counts.sum(axis=1, keepdims=True))

    return log_joint(positive) - log_joint(negative)
