import numpy as np
import pytest

from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.detection.channel.oof_scores import OutOfFoldScores, related_label_rate
from tagmend.detection.channel.sample import SampleSize, draw_cells
from tagmend.evidence.base import Scores
from tagmend.noise.cooccurrence import cooccurrence
from tests.samples import cells_of

ROWS, LABELS = 1500, 30
SMALL = SampleSize(all_up_to=0, tags_per_label=50)


@pytest.fixture(scope="module")
def case():
    """Scores, and cells of which some are unassessed and some verified."""
    rng = np.random.default_rng(0)
    chances = rng.random((ROWS, LABELS)) ** 12 * np.geomspace(1, 0.02, LABELS)
    given = rng.random(chances.shape) < chances
    unassessed = ~given & (rng.random(given.shape) < 0.1)
    verified = rng.choice([-1, 0, 1], given.shape, p=[0.002, 0.997, 0.001])
    return [Scores(chances.astype(np.float32))], cells_of(given, unassessed, verified)


@pytest.fixture(scope="module")
def fitted(case):
    return NoiseModel.fit(*case, np.random.RandomState(0))


def totals(blocks, parameters):
    losses, gradients = zip(*(block.loss_and_gradient(parameters) for block in blocks), strict=True)
    return np.append(np.sum(gradients, axis=0), sum(losses))


def test_with_few_cells_the_likelihood_is_that_of_all_rows(fitted):
    parameters = fitted.parameters.like(fitted.parameters.flat().astype(np.float32) / 2)
    exact = totals([fitted.scores.block(slice(0, ROWS))[0]], parameters)
    np.testing.assert_allclose(totals(fitted.sample, parameters), exact, rtol=1e-3, atol=1e-2)


def test_a_sample_has_the_right_likelihood_and_gradient_on_average(fitted):
    parameters = fitted.parameters.like(fitted.parameters.flat().astype(np.float32) / 2)
    draws = [draw_cells(fitted.scores, np.random.RandomState(seed), SMALL) for seed in range(100)]
    assert sum(np.count_nonzero(block.weights) for block in draws[0]) < ROWS * LABELS / 5
    verified = sum(np.count_nonzero(block.verified) for block in draws[0])
    assert verified == fitted.scores.cells.verified.nnz

    estimates = np.array([totals(blocks, parameters) for blocks in draws])
    misses = np.abs(estimates.mean(axis=0) - totals(fitted.sample, parameters))
    assert (misses < 5 * estimates.std(axis=0) / np.sqrt(len(draws)) + 1e-3).all()


def test_with_many_labels_the_related_label_rate_stays_close_to_the_exact_one(case):
    (scores,), cells = case
    related = cooccurrence(cells.targets)
    window, forms = cells.window(slice(0, ROWS)), (related.toarray(), related)
    exact, pruned = (related_label_rate(scores.values, form, window) for form in forms)
    assert 0 < np.abs(pruned - exact).sum() < 0.01 * exact.sum()


def test_a_label_that_few_rows_were_assessed_for_keeps_its_few_tags():
    given, unassessed = np.zeros((2, ROWS, 2), int)
    given[::2, 0], given[:40, 1], unassessed[80:, 1] = 1, 1, 1
    board = OutOfFoldScores(
        [Scores(np.full(given.shape, 0.5, np.float32))], cells_of(given, unassessed)
    )
    (block,) = draw_cells(board, np.random.RandomState(0), SMALL)
    common, seldom_assessed = np.bincount(block.labels, (block.sign > 0).sum(axis=0))
    assert 30 < common < 70
    assert seldom_assessed == 40
