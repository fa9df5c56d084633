"""The contents of summary.json."""

from itertools import compress
from typing import Any

import polars as pl

from tagmend.arrays import Sparse
from tagmend.auditing import estimates
from tagmend.auditing.output.confusions import likeliest_confusions
from tagmend.auditing.policy import Permission
from tagmend.auditing.state import AuditState
from tagmend.curating import advice
from tagmend.settings import SETTINGS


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
        "spot_check": spot_check_of(state),
        "method_details": scores.details,
        "confusions": confusions if scores.informative else [],
        "noise": _rounded(noise, 1),
        "annotators": [] if annotators is None else _rounded(annotators, 3),
        "labels_left_out": int((~scope.chosen).sum()),
        "rows_breaking_rules": len(scope.rules.rows_in_breach(scope.whole.Y)),
        "rules": advice.found_rules(scope.whole),
        "lookalikes": advice.found_lookalikes(scope, scores.explainer.rows),
        **({} if state.opinions is None else {"reader": state.opinions.summary()}),
    }


def spot_check_of(state: AuditState) -> dict[str, Any] | None:
    """What the changes rest on that a spot check has allowed; None if it has allowed none."""
    checks = [check for check in state.spot_checks if len(check.passed)]
    if not checks:
        return None
    return {
        "asked": sum(check.asked for check in checks),
        "confirmed": sum(check.right for check in checks),
        "min_precision": state.precision,
        "confidence": SETTINGS.auto_confidence,
    }


def _rounded(table: pl.DataFrame, places: int) -> list[dict[str, Any]]:
    return table.with_columns(pl.col(pl.Float64).round(places)).to_dicts()
