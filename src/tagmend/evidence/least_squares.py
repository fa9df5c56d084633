"""Ridge regression for many targets at once, with an intercept that isn't penalised."""

import numpy as np

from tagmend.arrays import Array, Matrix, column_sums, dense
from tagmend.settings import EVIDENCE

ALPHA = EVIDENCE.ridge_alpha
_MAX_STEPS = 15
_TOLERANCE = 0.03  # The scores are then within a few percent of the exact ones.
_MAX_FEATURES_TO_FACTOR = 1500
_MAX_ROWS_IN_FLOAT32 = 20_000


def solve_ridge(
    X: Matrix, Y: Array, known: Array | None, tolerance: float = _TOLERANCE
) -> tuple[Array, Array]:
    """W and b that minimise |known * (XW + b - Y)|^2 + ALPHA |W|^2.

    X is (rows, features); Y and the 0/1 mask `known` are (rows, labels). The search ends when
    the gradient has shrunk to `tolerance` of its first size.
    """
    if known is None and is_quicker_to_factor(X.shape[1], Y.shape[1]):
        weights = _by_cholesky(X, Y)
    else:
        weights = _by_conjugate_gradients(X, Y, known, tolerance)
    if known is None:
        return weights, ((column_sums(Y) - column_sums(X) @ weights) / len(Y)).astype(weights.dtype)
    return weights, _known_means(Y - X @ weights, known)


def is_quicker_to_factor(n_features: int, n_labels: int) -> bool:
    """X'X costs one product a feature, and the search two a label and step."""
    return 0 < n_features <= min(_MAX_STEPS * n_labels, _MAX_FEATURES_TO_FACTOR)


def _by_cholesky(X: Matrix, Y: Array) -> Array:
    from scipy.linalg import cho_factor, cho_solve  # Slow to import, and only a fit needs it.

    if not isinstance(X, np.ndarray) and len(Y) > _MAX_ROWS_IN_FLOAT32:
        # A sparse product adds row by row, and its rounding errors would outgrow ALPHA.
        X = X.astype(np.float64)
    sums = column_sums(X)
    system = dense(X.T @ X) - np.outer(sums, sums / len(Y))
    system[np.diag_indices_from(system)] += ALPHA
    wanted = X.T @ Y - np.outer(sums, column_sums(Y) / len(Y))
    factor = cho_factor(system, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(cho_solve(factor, wanted, check_finite=False), dtype=Y.dtype)


def _by_conjugate_gradients(X: Matrix, Y: Array, known: Array | None, tolerance: float) -> Array:
    def centre(columns: Array) -> Array:
        # Centring the products leaves X itself sparse.
        columns -= _known_means(columns, known)
        return columns if known is None else columns * known

    def dots(left: Array, right: Array) -> Array:
        return np.einsum("ij,ij->j", left, right)

    # Scaling by the diagonal keeps the steps few, however uneven the words' frequencies are.
    squares = column_sums(X * X if isinstance(X, np.ndarray) else X.power(2))
    diagonal = np.maximum(squares - column_sums(X) ** 2 / len(Y), 0) + ALPHA
    scale = (1 / diagonal).astype(Y.dtype)[:, None]

    residual = X.T @ centre(Y.copy())
    weights = np.zeros_like(residual)
    direction = scale * residual
    size = first_size = dots(residual, direction)
    for _ in range(_MAX_STEPS):
        active = size > 1e-12 * first_size + 1e-20
        if not active.any() or np.mean(size[active] / first_size[active]) < tolerance**2:
            break
        product = X.T @ centre(X @ direction)
        product += ALPHA * direction
        length = np.divide(size, dots(direction, product), out=np.zeros_like(size), where=active)
        weights += length * direction
        residual -= length * product
        scaled = np.multiply(scale, residual, out=product)
        size, earlier = dots(residual, scaled), size
        direction *= np.divide(size, earlier, out=np.zeros_like(size), where=active)
        direction += scaled
    return weights


def _known_means(columns: Array, known: Array | None) -> Array:
    if known is None:
        return np.ones(len(columns), columns.dtype) @ columns / len(columns)
    return (columns * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
