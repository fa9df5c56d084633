"""How far the loss and the selection metrics tell noisy cells from clean ones."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import BenchmarkSet
from tagmend import LeDClassifier, led, noise
from tagmend.arrays import Array, Matrix

_NOISES = {"class-conditional": noise.class_conditional, "label-dependent": noise.label_dependent}
_COLOURS = {"clean": "#0072b2", "noisy": "#d55e00"}
_BINS = 25


class _Recording(LeDClassifier):
    def _metric(self, probabilities: Array, features: Matrix, tags: Array) -> Array:
        loss = led.ranking_enhanced_loss(probabilities, tags, theta=1)
        enhanced = led.ranking_enhanced_loss(probabilities, tags)
        distance = led.centroid_distance(features, probabilities, tags)
        self.losses_ = loss
        self.metrics_ = {
            "loss": led.holistic_metric(loss, distance, tags, alpha=1),
            "REL": led.holistic_metric(enhanced, distance, tags, alpha=1),
            "CD": led.holistic_metric(enhanced, distance, tags, alpha=0),
            "HSM": super()._metric(probabilities, features, tags),
        }
        return self.metrics_["HSM"]


def draw(data: BenchmarkSet, rate: float, options: dict[str, Any], out: Path) -> None:
    """Writes led-losses.png, led-metrics-given.png and led-metrics-absent.png."""
    figures = {
        "losses": _figure(2, "The loss after the warm-up"),
        "metrics-given": _figure(4, "Given tags: each metric, scaled within its label"),
        "metrics-absent": _figure(4, "Absent tags: each metric, scaled within its label"),
    }
    for row, (kind, generator) in enumerate(_NOISES.items()):
        given = generator(data.true, rate).Y.toarray()
        model = _Recording(epochs=1, **options).fit(data.X, given)
        noisy = given != data.true
        for column, (side, cells) in enumerate({"given": given == 1, "absent": given == 0}.items()):
            axes = figures["losses"].axes[2 * row + column]
            _histograms(axes, model.losses_[cells], noisy[cells], f"{side} tags", kind)
            for place, (name, values) in enumerate(model.metrics_.items()):
                axes = figures[f"metrics-{side}"].axes[4 * row + place]
                _histograms(axes, values[cells], noisy[cells], name, kind)
    out.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.axes[0].legend(frameon=False)
        figure.savefig(out / f"led-{name}.png", dpi=90)


def _figure(n_columns: int, title: str) -> Figure:
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    figure.subplots(len(_NOISES), n_columns, sharex="col", sharey="col")
    figure.suptitle(title)
    return figure


def _histograms(axes: Axes, values: Array, noisy: Array, title: str, kind: str) -> None:
    edges = np.linspace(0, values.max(), _BINS + 1)
    for name, part in {"clean": values[~noisy], "noisy": values[noisy]}.items():
        shares = 100 * np.histogram(part, edges)[0] / len(part)
        axes.stairs(shares, edges, fill=True, alpha=0.55, color=_COLOURS[name], label=name)
    axes.set_title(f"{title}, AUC {roc_auc_score(noisy, values):.3f}", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_subplotspec().is_first_col():
        axes.set_ylabel(f"{kind} noise\n% of the clean, of the noisy", fontsize=9)
