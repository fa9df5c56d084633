"""The contents of summary.json."""

from itertools import compress
from typing import Any

import polars as pl

from tagmend.arrays import Sparse
from tagmend.auditing import estimates
from tagmend.auditing.output.confusions import likeliest_confusions
from tagmend.auditing.policy import Permission
from tagmend.curating import advice
from tagmend.data.leaks import leaks_of
from tagmend.settings import SPOT_CHECK


def summary_of(
    permission: Permission, corrected: Sparse, method: str, annotators: pl.DataFrame | None
) -> dict[str, Any]:
    state = permission.state
    scope = state.scope
    scores = state.scores
    data = scope.audited()
    noise = estimates.by_label(state)
    confusions = likeliest_confusions(state.matrix, data.Y, data.label_names)
    return {
        **data.summary(),
        "method": method,
        **estimates.in_all(state),
        "needs_review": permission.needs_review,
        "auto_add": (corrected > data.Y).nnz,
        "auto_remove": (corrected < data.Y).nnz,
        "skill": round(scores.skill, 4),
        "features_predict_tags": scores.informative,
        "unpredictable_labels": list(compress(data.label_names, scores.unpredictable)),
        "auto": permission.kinds(),
        "precision": state.precision,
        "spot_check": _spot_check(permission),
        "method_details": scores.details,
        "confusions": confusions if scores.informative else [],
        "noise": _rounded(noise, 1),
        "annotators": [] if annotators is None else _rounded(annotators, 3),
        "labels_left_out": int((~scope.chosen).sum()),
        "rows_breaking_rules": len(scope.rules.rows_in_breach(scope.whole.Y)),
        "leaks": leaks_of(scope.whole),
        "rules": advice.found_rules(scope.whole),
        "lookalikes": advice.found_lookalikes(scope, scores.explainer.rows),
        **({} if state.opinions is None else {"reader": state.opinions.summary()}),
    }


def _spot_check(permission: Permission) -> dict[str, Any] | None:
    """What the changes rest on that a spot check has allowed; None if it has allowed none."""
    kinds = [kind for kind in permission.kinds().values() if kind["allowed_by_check"]]
    if not kinds:
        return None
    return {
        "asked": sum(kind["asked"] for kind in kinds),
        "confirmed": sum(kind["right"] for kind in kinds),
        "min_precision": permission.state.precision,
        "confidence": SPOT_CHECK.confidence,
    }


def _rounded(table: pl.DataFrame, places: int) -> list[dict[str, Any]]:
    return table.with_columns(pl.col(pl.Float64).round(places)).to_dicts()
