"""The paper's Algorithm 1, corrected and written plainly. It shares no code with the package.

X and Y are dense and centred, and the letters are the paper's.
"""

import numpy as np
from numpy.linalg import norm, solve
from sklearn.metrics.pairwise import euclidean_distances


def dense_laplacian(X, k):
    distances = euclidean_distances(X, squared=True)
    np.fill_diagonal(distances, np.inf)
    near = np.zeros(distances.shape, bool)
    for row, to_others in enumerate(distances):
        near[row, np.argpartition(to_others, k)[:k]] = True
    S = np.zeros_like(distances)
    mutual = near & near.T
    S[mutual] = np.exp(-distances[mutual] / distances[near].mean())
    del distances
    degrees = S.sum(axis=1)
    scale = np.divide(1, np.sqrt(degrees), out=np.zeros_like(degrees), where=degrees > 0)
    S *= scale
    S *= -scale[:, None]
    np.fill_diagonal(S, degrees > 0)
    return S


def objective(X, Y, L, W, P, Q, alpha, beta, gamma, lam):
    E = X @ P + X @ W @ Q
    penalty = alpha * abs(W).sum() + beta * norm(P, axis=1).sum() + gamma * norm(Q, axis=1).sum()
    return norm(Y - X @ W - E) ** 2 / 2 + lam * np.sum(E * (L @ E)) + penalty


def rounds(X, Y, L, alpha, beta, gamma, lam):
    """Yields the objective and (W, P, Q) after each round, for ever."""
    d, q = X.shape[1], Y.shape[1]
    XX, S4, eye = X.T @ X, X.T @ (L @ X), np.eye(q)  # These never change.
    XX_norm, S4_norm = norm(XX, 2), norm(S4, 2)
    W = before = solve(XX + np.eye(d), X.T @ Y)
    P, Q, R5, S5, omega = np.zeros((d, q)), np.zeros((q, q)), np.eye(q), np.eye(d), 1
    while True:
        next_omega = 0.5 + np.sqrt(4 * omega**2 + 1) / 2
        ahead = W + (omega - 1) / next_omega * (W - before)
        gradient = X.T @ (X @ ahead @ (eye + Q) - Y + X @ P) @ (eye + Q).T
        gradient += 2 * lam * S4 @ (P + ahead @ Q) @ Q.T
        lipschitz = XX_norm * norm(eye + Q, 2) ** 2 + 2 * lam * S4_norm * norm(Q, 2) ** 2
        moved = ahead - gradient / lipschitz
        before, omega = W, next_omega
        W = np.sign(moved) * np.maximum(abs(moved) - alpha / lipschitz, 0)

        Z = X @ W
        R1, R2, R4 = Y - Z - X @ P, W.T @ S4 @ P, W.T @ S4 @ W
        Q = solve(Z.T @ Z + 2 * gamma * R5 + 2 * lam * R4, Z.T @ R1 - 2 * lam * R2)

        S1, S2 = Y - Z - Z @ Q, S4 @ W @ Q
        P = solve(XX + 2 * beta * S5 + 2 * lam * S4, X.T @ S1 - 2 * lam * S2)

        R5, S5 = (np.diag(0.5 / np.maximum(norm(block, axis=1), 1e-10)) for block in (Q, P))
        yield objective(X, Y, L, W, P, Q, alpha, beta, gamma, lam), (W, P, Q)
