"""Small problems in float64, in the package's form and in the plain version's."""

import numpy as np
import scipy.sparse as sp

from tagmend.methods.mldn.forms import graph_form
from tagmend.methods.mldn.graph import laplacian, neighbour_graph
from tagmend.methods.mldn.objective import Penalties, Problem
from tagmend.methods.mldn.solver import Stopping, solve
from tests.methods.mldn import plain

K = 5
EXACTLY = Stopping(tol=1e-13, max_iter=20_000)
# Tall shapes get matrices, and wide ones operators.
SHAPES = {"dense": (60, 8), "wide": (12, 40), "sparse": (80, 15), "sparse wide": (30, 120)}


def rows_and_signs(kind, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(0.5, size=SHAPES[kind])
    if "sparse" in kind:
        X *= rng.random(X.shape) < (0.12 if "wide" in kind else 0.4)
    scores = X[:, :6] @ rng.normal(size=(6, 4))
    Y = np.sign(scores - scores.mean(axis=0) + rng.normal(size=scores.shape))
    return sp.csr_matrix(X) if "sparse" in kind else X, Y


def problem_of(X, Y, known=None):
    return Problem.of(X, Y, known, graph_form(X, laplacian(neighbour_graph(X, K))))


def plain_inputs(X, Y):
    X = X.toarray() if sp.issparse(X) else X
    return X - X.mean(axis=0), Y - Y.mean(axis=0), plain.dense_laplacian(X, K)


def lasso_and_penalties(problem, ratio=0.5):
    """A start, and penalties at which P and Q leave zero."""
    alpha = 0.2 * problem.zeroing(problem.zeros()).alpha
    lasso = solve(problem, Penalties(alpha), problem.zeros(), EXACTLY).blocks
    zeroing = problem.zeroing(lasso)
    return lasso, Penalties(alpha, ratio * zeroing.beta, ratio * zeroing.gamma, 0.3)
