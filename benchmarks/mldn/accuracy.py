"""Tables 1 to 4, and the sensitivity plot."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.datasets import BenchmarkSet
from benchmarks.mldn.fits import Scaled, measured, penalties_of, timed
from benchmarks.mldn.paper import MEASURES
from tagmend import MLDNClassifier
from tagmend.methods.mldn.calibration import untied
from tagmend.methods.mldn.objective import Penalties

ABLATIONS = {
    "without P": {"beta_ratio": 1},
    "without Q": {"gamma_ratio": 1},
    "without both": {"beta_ratio": 1, "gamma_ratio": 1},
}
_POWERS = np.arange(-3, 4)
_KERNEL_COLUMNS = 1000


def compare(data: BenchmarkSet, *, with_times: bool) -> dict[str, Any]:
    """MLDN with its defaults; its XW alone; the lasso at the same alpha; and ridge."""
    model, in_full = timed(lambda: MLDNClassifier().fit(data.X, data.given))
    scaled, penalties = Scaled.of(data), penalties_of(model)
    lasso, lasso_time = timed(lambda: scaled.mldn(Penalties(penalties.alpha)).blocks.W)
    ridge, ridge_time = timed(scaled.ridge)
    result = {
        "MLDN": measured(data, model.decision_function(data.test_X)),
        "XW": measured(data, model.denoised_scores(data.test_X)),
        "lasso": measured(data, scaled.scores(lasso)),
        "ridge": measured(data, scaled.scores(ridge)),
    }
    if with_times:
        _, one_fit = timed(lambda: scaled.mldn(penalties))
        result["times"] = {"one": one_fit, "all": in_full, "lasso": lasso_time, "ridge": ridge_time}
    return result


def ablate(data: BenchmarkSet) -> dict[str, dict[str, float]]:
    """The measures of XW, where neither calibration nor a tie makes or hides a difference."""
    models = {name: MLDNClassifier(**options) for name, options in ABLATIONS.items()}
    return {
        name: measured(data, untied(model.fit(data.X, data.given).denoised_scores(data.test_X)))
        for name, model in {"with both": MLDNClassifier(), **models}.items()
    }


def with_kernel(data: BenchmarkSet) -> dict[str, float]:
    kernel = Nystroem(n_components=min(_KERNEL_COLUMNS, len(data.given)), random_state=0)
    model = make_pipeline(StandardScaler(), kernel, MLDNClassifier()).fit(data.X, data.given)
    return measured(data, model.decision_function(data.test_X))


def plot_sensitivity(data: BenchmarkSet, out: Path) -> None:
    """Each penalty from 0.001 to 1000, with the others as the defaults chose them."""
    scaled, chosen = Scaled.of(data), penalties_of(MLDNClassifier().fit(data.X, data.given))
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    panels = figure.subplots(len(MEASURES), len(chosen), sharex=True, sharey="row")
    for column, (name, own) in zip(panels.T, chosen._asdict().items(), strict=True):
        fits = (scaled.mldn(chosen._replace(**{name: 10.0 ** int(power)})) for power in _POWERS)
        results = [measured(data, scaled.scores(fit.blocks.W)) for fit in fits]
        for panel, measure in zip(column, reversed(MEASURES), strict=True):
            panel.semilogx(10.0**_POWERS, [result[measure] for result in results], marker="o")
            panel.axvline(own, color="grey", linestyle=":")
            panel.set(xlabel=name.rstrip("_"), ylabel=measure.replace("_", " "))
            panel.set_xticks(10.0 ** _POWERS[::2])
            panel.grid(axis="y", alpha=0.3)
            panel.label_outer()
    figure.savefig(out, dpi=100)
