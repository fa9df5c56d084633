import numpy as np
import pytest

from tagmend.arrays import dense
from tagmend.methods.mldn.objective import Blocks, Penalties
from tests.methods.mldn import plain
from tests.methods.mldn.problems import SHAPES, plain_inputs, problem_of, rows_and_signs


def random_blocks(problem, filled=1.0):
    rng = np.random.default_rng(1)
    shapes = (block.shape for block in problem.zeros())
    return Blocks(*(rng.normal(size=shape) * (rng.random(shape) < filled) for shape in shapes))


def test_the_shapes_cover_matrices_and_operators():
    problems = [problem_of(*rows_and_signs(kind)) for kind in SHAPES]
    assert [hasattr(p.loss, "matrix") for p in problems] == [True, False, True, False]


@pytest.mark.parametrize("filled", [1, 0.2, 0.07])
@pytest.mark.parametrize("kind", SHAPES)
def test_the_value_equals_the_plain_one(kind, filled):
    X, Y = rows_and_signs(kind)
    problem, penalties = problem_of(X, Y), Penalties(0.5, 0.7, 1.1, 0.3)
    at = random_blocks(problem, filled)
    value = problem.smooth(at, penalties.lambda_)[0] + penalties.of(at)
    assert value == pytest.approx(plain.objective(*plain_inputs(X, Y), *at, *penalties), rel=1e-10)


def test_weights_in_many_rows_but_few_cells():
    X, Y = rows_and_signs("sparse")
    weights, centred = np.eye(15), plain_inputs(X, Y)[0]
    np.testing.assert_allclose(problem_of(X, Y).loss(weights), centred.T @ centred)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("kind", SHAPES)
def test_the_gradient_against_finite_differences(kind, masked):
    rng, (X, Y) = np.random.default_rng(2), rows_and_signs(kind)
    problem = problem_of(X, Y, (rng.random(Y.shape) < 0.7) * 1.0 if masked else None)
    at = random_blocks(problem)
    at.Q[1] = 0
    for name, slope in problem.smooth(at, 0.3)[1]._asdict().items():
        for move in rng.normal(0, 1e-5, (5, *slope.shape)):
            up, down = (at._replace(**{name: getattr(at, name) + m}) for m in (move, -move))
            rise = (problem.smooth(up, 0.3)[0] - problem.smooth(down, 0.3)[0]) / 2
            assert rise == pytest.approx(np.sum(slope * move), rel=1e-5)


@pytest.mark.parametrize("kind", SHAPES)
def test_a_masked_label_is_centred_on_its_own_rows(kind):
    X, Y = rows_and_signs(kind)
    known = np.random.default_rng(2).random(Y.shape) < 0.7
    problem = problem_of(X, Y, known * 1.0)
    at = random_blocks(problem)
    misses = Y - dense(X) @ (at.W + at.P + at.W @ at.Q)
    by_label = [misses[rows, j].var() * rows.sum() / 2 for j, rows in enumerate(known.T)]
    assert problem.smooth(at, 0)[0] == pytest.approx(sum(by_label))
