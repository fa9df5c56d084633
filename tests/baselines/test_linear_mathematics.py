"""Each method against its objective, written out plainly, with and without the mask."""

import numpy as np
import pytest

from tagmend.baselines import fpml, glocal, leml, maxide, pmlni
from tagmend.baselines.solvers import settle, shrink_singular_values
from tests.baselines.planted import after, assert_nuclear_optimum, planted, seeded, slope


@pytest.fixture(params=[(False, False), (True, True)], ids=["full and dense", "masked and sparse"])
def case(request):
    return planted(masked=request.param[0], sparse=request.param[1])


def squares(matrix):
    return (matrix**2).sum()


def test_maxide_meets_the_conditions_of_its_optimum_at_the_planted_rank(case):
    problem, X, Y, J = case
    Z, _ = after(maxide.steps(problem, 5.0, seeded()), 300)
    assert_nuclear_optimum(Z, X.T @ (J * (X @ Z - Y)), 5.0)
    values = np.linalg.svd(Z, compute_uv=False)
    assert values[2] < values[1] / 5


@pytest.mark.parametrize("gamma", [0.8, 2.0])
def test_pmlni_meets_the_conditions_of_its_optimum(case, gamma):
    problem, X, Y, J = case
    parts, _ = after(pmlni.steps(problem, 0.7, 2.0, gamma, seeded()), 1000)
    U, V = parts[0], parts[1:].sum(axis=0)
    gradient = X.T @ (J * (X @ (U + V) - Y)) + 0.7 * (U + V)
    assert_nuclear_optimum(U, gradient, 2.0)
    assert np.abs(gradient).max() <= gamma * (1 + 1e-5)
    np.testing.assert_allclose(gradient[V != 0], -gamma * np.sign(V[V != 0]), rtol=1e-4)
    assert V.any() == (gamma < 2)


def test_leml_at_full_rank_finds_the_nuclear_norms_optimum(case):
    problem, X, Y, J = case
    (W, Ht), objectives = after(leml.rounds(problem, 6, 5.0, seeded()), 200)
    plain = (squares(J * (X @ W @ Ht - Y)) + 5 * (squares(W) + squares(Ht))) / 2
    assert objectives[-1] == pytest.approx(plain)
    assert (np.diff(objectives) < 1e-6).all()
    Z, _ = after(maxide.steps(problem, 5.0, seeded()), 300)
    np.testing.assert_allclose(W @ Ht, Z, atol=1e-4)


def test_leml_without_a_penalty_is_reduced_rank_regression():
    problem, X, Y, _ = planted()
    least_squares = np.linalg.lstsq(X, Y)[0]
    main = np.linalg.svd(X @ least_squares)[2][:2]
    (W, Ht), _ = after(leml.rounds(problem, 2, 0.0, seeded()), 50)
    np.testing.assert_allclose(W @ Ht, least_squares @ main.T @ main, atol=1e-6)


def test_fpml_descends_to_a_stationary_point_of_its_objective(case):
    problem, X, Y, J = case
    raw, tags = X + problem.centre, Y + problem.frequencies
    (G, S, F, W), objectives = after(fpml.rounds(problem, 3, (0.5, 2.0, 6.0), seeded()), 400)
    misfit, gap = J * (G @ S.T - tags), X @ W + problem.frequencies - G @ S.T
    lengths = np.linalg.norm(W, axis=1)
    plain = squares(misfit) + 0.5 * squares(raw - G @ F.T) + 2 * squares(gap) + 6 * lengths.sum()
    assert objectives[-1] == pytest.approx(plain)
    assert (np.diff(objectives) < 1e-6).all()

    on_G = (misfit - 2 * gap) @ S + 0.5 * (G @ F.T - raw) @ F
    for factor, gradient in ((G, on_G), (S, (misfit - 2 * gap).T @ G)):
        assert (factor >= 0).all()
        assert np.abs(factor * gradient).max() < 0.01
    kept = lengths > 1e-2
    assert 0 < kept.sum() < len(W)
    np.testing.assert_allclose((-4 * X.T @ gap)[kept], 6 * W[kept] / lengths[kept, None], atol=0.02)


def test_glocal_descends_to_a_stationary_point_of_the_papers_objective(case):
    problem, X, Y, J = case
    groups = np.minimum(np.arange(len(X)) % 4, 2)

    def plain(V, U, W, Z):
        total = squares(J * (Y - V @ U.T)) + 1.5 * squares(V - X @ W)
        for m in range(3):
            own = X[groups == m]
            C = 0.2 * len(own) / len(X) * X.T @ X + 0.3 * own.T @ own
            total += np.trace(U @ W.T @ C @ W @ U.T @ Z[m] @ Z[m].T)
        return (total + 0.4 * squares(V) + 2 * squares(U) + 0.7 * squares(W)) / 2

    objective = glocal.Objective(problem, glocal.emphasis_of(groups, 0.2, 0.3), 1.5, 0.4, 2, 0.7)
    at, objectives = after(glocal.rounds(objective, 3, seeded()), 300)
    assert objectives[-1] == pytest.approx(plain(*at))
    assert (np.diff(objectives) < 1e-9).all()
    np.testing.assert_allclose(np.linalg.norm(at.Z, axis=2), 1)
    for name, block in at._asdict().items():
        direction = seeded().standard_normal(block.shape)
        if name == "Z":  # Along the spheres that its rows lie on.
            direction -= block * (direction * block).sum(axis=2, keepdims=True)
        rise = slope(lambda moved, n=name: plain(*at._replace(**{n: moved})), block, direction)
        assert abs(rise) < 0.01, name


@pytest.mark.parametrize("shape", [(7, 4), (4, 7)])
def test_singular_values_shrink_as_by_the_svd(shape):
    matrix = seeded().standard_normal(shape)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    expected = (left * np.maximum(values - 2, 0)) @ right
    np.testing.assert_allclose(shrink_singular_values(matrix, 2), expected, atol=1e-12)


def test_settling_stops_at_the_tolerance_or_the_limit():
    rounds = [("a", 1.0), ("b", 0.1), ("c", 0.01)]
    assert settle(iter(rounds), 0.1, 3) == ("b", 2, True)
    assert settle(iter(rounds), 0.01, 2) == ("b", 2, False)
