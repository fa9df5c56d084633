"""`tagmend.check`."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix
from tagmend.checking import vocabulary
from tagmend.checking.opinions import SecondLook, opinions_on
from tagmend.checking.result import Check
from tagmend.checking.scoring import ScoredRows, able_to_check, detector_of
from tagmend.curating.model_rules import rules_in_force
from tagmend.curating.rule_file import read_rules
from tagmend.curating.rules import RulesPath
from tagmend.data.dataset import Dataset, as_dataset, labels_of, name_of, origin_of
from tagmend.data.labels import Labels, Untagged, tag_key
from tagmend.data.training import TrainingLabels
from tagmend.decisions.lines import read_decisions
from tagmend.decisions.matching import Decisions, match_facts
from tagmend.errors import InputError, TagmendWarning
from tagmend.llm.collection import RowReader
from tagmend.methods.channel.method import ChannelMethod
from tagmend.methods.registry import load_method
from tagmend.sources.reading import is_readable, read_with
from tagmend.sources.side_files.definitions import Definitions, with_definitions
from tagmend.sources.stored_reading import StoredReading

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier


def check(
    model: "TagClassifier | str | os.PathLike[str]",
    X: Any,
    y: Any = None,
    *,
    threshold: float | None = None,
    new_tags: bool | None = None,
    rules: RulesPath = None,
    definitions: Definitions = None,
    decisions: Any = None,
    untagged: Untagged | None = None,
    opinions: Any = None,
) -> Check:
    """Score the given tags of new rows with a trained model, as an audit would have scored them.

    A row that the model was trained on isn't judged by what the model learnt from that row,
    unless the model was trained with `keep_rows=False`.

    Args:
        model: a fitted `ChannelClassifier`, or the folder of a saved one.
        X: a `Dataset` or a file's path (then leave `y` out), texts, a matrix or a data frame.
        y: each row's tags, or a 0/1 matrix with the model's columns.
        threshold: a row fails if a tag is wrong or missing with a probability above this. By
            default it is the model's own, which few of its training rows exceeded. A tag that is
            plainly out of place fails too, unless you give a higher threshold than that.
        new_tags: whether a row may have a tag that the model doesn't know. By default it may if
            the training data has many tags that are used only once. Another spelling of a known
            tag always fails.
        rules: a rules file, in place of the one that the model was trained with. A row that
            breaks a rule fails.
        definitions: as for `audit`, in place of those that the model was trained with. A tag that
            they lack fails.
        decisions: as for `audit`. No row fails on a tag that is as it was decided.
        untagged: with "unknown", a row without tags hasn't been tagged yet, and passes. By
            default it means what it meant in the training.
        opinions: as for `audit`. A row fails on a suggested change that is likely right.
    """
    if isinstance(model, str | os.PathLike):
        checker = able_to_check(load_method(Path(model)), str(model))
    else:
        checker = able_to_check(model)
    if y is None and is_readable(X):
        stored = StoredReading(checker._reading, "the model", is_binding=False)
        data = read_with(X, stored.merged({"untagged": untagged, "may_lack_tags": True}))
    else:
        data = as_dataset(X, y)
    data = _with_columns_named(data, checker.label_names_)
    if (untagged or checker._reading.untagged or "empty") != "empty":
        data = replace(data, _untagged=untagged or "unknown")
    return run_check(
        checker,
        data,
        threshold=threshold,
        new_tags=new_tags,
        rules=rules,
        definitions=definitions,
        decisions=decisions,
        opinions=opinions,
    )


def run_check(
    model: ChannelMethod,
    data: Dataset,
    rows: Array | None = None,
    *,
    threshold: float | None = None,
    new_tags: bool | None = None,
    rules: RulesPath = None,
    definitions: Definitions = None,
    decisions: Any = None,
    opinions: Any = None,
    reader: RowReader | None = None,
    reader_limit: int = 0,
) -> Check:
    """A check from top to bottom, of all rows or of those at the ascending positions `rows`."""
    detector = detector_of(model)
    check_threshold(threshold)
    rows = np.arange(len(data)) if rows is None else rows
    uses = dict(zip(model.label_names_, detector.uses.tolist(), strict=True)) | detector.left_out

    # 1. The tags are put into the model's columns, after the rules have merged them. Most
    # decisions are about other rows than these, so those that match none are no fault.
    files = read_decisions(decisions, undecided_too=False)
    facts = [line.fact for file in files for line in file.lines if line.is_decided]
    # Nor is a rule about a tag that is no longer in use, which is how every merge ends.
    with warnings.catch_warnings(action="ignore", category=TagmendWarning):
        data = _defined(_in_vocabulary(data, uses), model, definitions)
        answers = match_facts(data, facts, rules_in_force(model._rules, rules))
    cells, to_whole = _cells_for(model.label_names_, answers)

    # 2. The model scores them, and a second reader may give its opinions.
    whole = answers.scope.whole
    seen = set(map(tag_key, uses))
    is_unknown = np.array([tag_key(name) not in seen for name in whole.label_names], np.float32)
    scored = ScoredRows.of(model, data, cells, whole.Y @ is_unknown, rows)
    if opinions is not None or reader is not None:
        unread = scored.candidates
        about = unread, scored.rows, answers.scope, to_whole, uses
        said = opinions_on(*about, given=opinions, reader=reader, limit=reader_limit)
        read = said.applied(unread, cells.unassessed)
        scored = replace(scored, candidates=read, second_look=SecondLook(said, unread))
    ruled = vocabulary.under_rules(scored.candidates, answers.scope.rules)
    scored = replace(scored, candidates=ruled)

    # 3. Tags outside the vocabulary and broken rules need no model.
    known = seen | {tag_key(fact.label) for fact in facts if fact.has_tag}
    if text := answers.scope.rules.text:
        known |= {tag_key(name) for rule in read_rules(text) for name in rule.names}
    allowed = vocabulary.is_open(uses, detector.weights.n_rows) if new_tags is None else new_tags
    unknown, certain = vocabulary.unknown_tags(answers.scope, rows, uses, known, allowed=allowed)
    if text:
        p_error = scored.matrix @ to_whole
        certain += vocabulary.broken_rules(answers.data, answers.scope, rows, p_error)
    certain += vocabulary.unmade_changes(answers, rows)
    return Check(scored, answers, threshold, certain, unknown)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"--threshold can't be {threshold!r}. Give a probability from 0 to 1.")


def _with_columns_named(data: Dataset, names: list[str]) -> Dataset:
    """The columns of a bare matrix are taken in the model's order."""
    labels = labels_of(data)
    is_bare = labels.names == [str(column) for column in range(len(labels.names))]
    if not (labels.names and is_bare) or origin_of(data) or any(map(str.isdecimal, names)):
        return data
    if len(labels.names) != len(names):
        raise InputError(
            f"{name_of(data)} has {len(labels.names):,} unnamed labels, and the model has "
            f"{len(names):,}. Pass the tags by name, or a column for each of label_names_."
        )
    return replace(data, _labels=replace(labels, names=names))


def _defined(data: Dataset, model: ChannelMethod, definitions: Definitions) -> Dataset:
    """`data` with the given definitions, or else with the model's."""
    if definitions is None and model._defined_tags is not None:
        definitions = dict.fromkeys(model._defined_tags, "") | model.definitions_
    return with_definitions(data, definitions, warns=False)


def _in_vocabulary(data: Dataset, uses: Mapping[str, int]) -> Dataset:
    """`data` with all of the model's labels, followed by those that only it has."""
    labels = labels_of(data)
    wide = labels.in_columns([*uses, *labels.outside(list(uses))])
    if labels.unassessed.nnz:
        # Where all of a row's absent tags are unassessed, so are those that the data lacks.
        n_unassessed = labels.unassessed.getnnz(axis=1)
        is_open = (n_unassessed > 0) & (n_unassessed + labels.given.getnnz(1) == len(labels.names))
        blank = wide.without_rows(np.flatnonzero(is_open).tolist()).unassessed
        wide = Labels(wide.given, sp.csr_matrix(blank > wide.given, dtype=np.int8), wide.names)
    return replace(data, _labels=wide.with_untagged(data._untagged), probabilities=None)


def _cells_for(names: list[str], answers: Decisions) -> tuple[TrainingLabels, Sparse]:
    """The cells in the model's columns, and the 0/1 matrix from those to the rules' columns."""
    whole = answers.scope.whole
    targets = answers.scope.rules.targets[: len(names)]
    stays = np.array(
        [tag_key(n) == tag_key(whole.label_names[t]) for n, t in zip(names, targets, strict=True)]
    )
    stays &= ~np.isin(targets, list(answers.scope.rules.retired))
    shape = len(names), len(whole.label_names)
    to_whole = cells_to_matrix(np.flatnonzero(stays), targets[stays], shape)
    back = to_whole.T.tocsr()
    given, unassessed, verified = (
        m @ back for m in (whole.Y, whole.unassessed, answers.verified())
    )
    if not stays.all():  # A label that the rules have merged or retired is no longer in use.
        every_row = sp.csr_matrix(np.ones((len(whole), 1), np.int8))
        unassessed = unassessed + every_row @ sp.csr_matrix(~stays[None], dtype=np.int8)
    return TrainingLabels(given, unassessed, verified, names), to_whole
