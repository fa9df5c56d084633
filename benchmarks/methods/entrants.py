"""The methods by name, each with the candidates among which the held-out given tags choose."""

import hashlib
import inspect
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier

import tagmend
from tagmend import InputError, baselines

OURS = ("channel", "LeD", "MLDN")


@dataclass(frozen=True)
class Entrant:
    """`source` is a hash of the file behind a user's own estimator."""

    name: str
    make: Callable[..., Any]
    candidates: Sequence[Mapping[str, Any]] = ({},)
    source: str = ""

    def models(self, seed: int) -> list[Any]:
        """Seeded and held to one thread, where they have those parameters."""
        models = [self.make(**candidate) for candidate in self.candidates]
        for model in (model for model in models if hasattr(model, "get_params")):
            wanted = {"random_state": seed, "n_jobs": 1}
            own = model.get_params(deep=False)
            model.set_params(**{name: value for name, value in wanted.items() if name in own})
        return models

    def recipe(self) -> list[Any]:
        """What a stored run must share with this entrant."""
        if self.source:
            return [self.name, self.source, repr(self.candidates)]
        return [self.name, *(repr(sorted(m.get_params().items())) for m in self.models(0))]


def _over(name: str, *values: Any) -> list[dict[str, Any]]:
    return [{name: value} for value in values]


def _baseline(name: str, candidates: list[dict[str, Any]]) -> Entrant:
    # The comparison tunes the cut-off itself, so their own needs no second fit.
    return Entrant(name, lambda **c: getattr(baselines, name)(hold_out=False, **c), candidates)


def _uncorrected(**candidate: Any) -> tagmend.LeDClassifier:
    return tagmend.LeDClassifier(correct=False, **candidate)


def _logistic(C: float) -> OneVsRestClassifier:
    return OneVsRestClassifier(LogisticRegression(C=C, solver="liblinear", random_state=0))


_ENTRANTS = [
    # These two choose their own settings within one fit.
    Entrant("channel", tagmend.ChannelClassifier),
    Entrant("MLDN", tagmend.MLDNClassifier),
    Entrant("LeD", tagmend.LeDClassifier, _over("epsilon", 0.05, 0.15, 0.1)),
    Entrant("BCE", _uncorrected, _over("learning_rate", None, 2e-3, 1e-2)),
    _baseline("GCE", _over("q", 0.7, 0.3, 0.1)),
    _baseline("RTM", _over("percentile", 97, 85, 100)),
    _baseline("MultiT", _over("clean_above", 0.5, 0.9, 0.1)),
    _baseline("MLLSC", _over("keep_above", 0.05, 0.01, 0.2)),
    _baseline("NEM", _over("missing_rate", 0.3, 0.1, 0.5)),
    Entrant("ridge", Ridge, _over("alpha", 1, 5, 0.2)),
    Entrant("logistic", _logistic, _over("C", 2, 15, 100)),
    _baseline("PMLNI", _over("lam", 1, 5, 0.2)),
    _baseline("FPML", _over("lam3", 0.3, 1.2, 0.1)),
    _baseline("LEML", _over("lam", 1.5, 6, 0.4)),
    _baseline("GLOCAL", [{"rank": 128, "lam": 1}, {"rank": 128, "lam": 5}, {"rank": 20, "lam": 1}]),
    _baseline("MAXIDE", _over("lam", 1.5, 6, 0.4)),
]
NAMES = [entrant.name for entrant in _ENTRANTS]


def entrant_named(name: str, n_candidates: int) -> Entrant:
    entrant = _found(name)
    return replace(entrant, candidates=entrant.candidates[:n_candidates])


def _found(name: str) -> Entrant:
    for entrant in _ENTRANTS:
        if entrant.name.lower() == name.lower():
            return entrant
    if ":" not in name:
        raise InputError(
            f"There is no method {name!r}. Choose from {', '.join(NAMES)}, or give your own as "
            "module:Class or file.py:Class."
        )
    return _own(name)


def _own(name: str) -> Entrant:
    place, _, attribute = name.rpartition(":")
    try:
        if place.endswith(".py"):
            path, make = Path(place), runpy.run_path(place)[attribute]
        else:
            module = import_module(place)
            path, make = Path(inspect.getfile(module)), vars(module)[attribute]
    except KeyError:
        raise InputError(f"{place} has no {attribute!r}. Name an estimator's class.") from None
    except (ImportError, OSError) as error:
        raise InputError(f"{place} can't be loaded: {error}") from None
    candidates = list(getattr(make, "candidates", ())) or [{}]
    return Entrant(attribute, make, candidates, hashlib.sha256(path.read_bytes()).hexdigest())
