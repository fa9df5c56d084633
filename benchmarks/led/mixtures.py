"""All labels' mixtures at once, beside a loop over scikit-learn's."""

import time

import numpy as np
from sklearn.mixture import GaussianMixture

from tagmend import led, parallel
from tagmend.arrays import Array
from tagmend.methods.led.mixtures import VARIANCE_FLOOR


def compare(n_rows: int, n_labels: int) -> str:
    """Both run on one thread, and are timed by the processor time that they take."""
    rng, shape = np.random.default_rng(0), (n_rows, n_labels)
    tags = (rng.random(shape) < rng.uniform(0.005, 0.1, n_labels)).astype(np.float32)
    noisy = rng.random(shape) < np.where(tags, 0.4, 0.03)
    metric = np.where(noisy, rng.beta(6, 3, shape), rng.beta(2, 12, shape))

    results, seconds = [], []
    for method in (led.clean_probabilities, _one_by_one):
        with parallel.threads(1):
            start = time.process_time()
            results.append(method(metric, tags))
            seconds.append(time.process_time() - start)
    ours, theirs = results
    difference, alike = np.abs(ours - theirs).mean(), ((ours > 0.5) == (theirs > 0.5)).mean()
    return (
        f"together {seconds[0]:.1f} s, scikit-learn {seconds[1]:.1f} s: "
        f"{seconds[1] / seconds[0]:.1f} times as fast. The clean probabilities differ by "
        f"{difference:.5f} on average, and {alike:.3%} are on the same side of 0.5."
    )


def _one_by_one(metric: Array, tags: Array) -> Array:
    clean = np.ones(metric.shape)
    for label in range(metric.shape[1]):
        for side in (0, 1):
            rows = tags[:, label] == side
            values = metric[rows, label, None]
            mixture = GaussianMixture(2, reg_covar=VARIANCE_FLOOR, random_state=0).fit(values)
            clean[rows, label] = mixture.predict_proba(values)[:, mixture.means_.argmin()]
    return clean
