"""`predict --in-place` and `--diff`: gives tags to the rows that have none, in their own files."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse
from tagmend.cli.model_input import read_for
from tagmend.cli.options.reading import Reading
from tagmend.curating.model_rules import rules_in_force
from tagmend.curating.rules import Rules
from tagmend.data.dataset import Dataset, features_of, labels_of, reading_of, unread_rows
from tagmend.data.labels import Labels, no_labels, tag_key
from tagmend.errors import InputError
from tagmend.methods.base import TagClassifier
from tagmend.methods.choice import Choice
from tagmend.methods.chunks import chunks_of
from tagmend.predicting import chosen_cells
from tagmend.sources.source import source_of
from tagmend.sources.writing import in_file_columns


class Tagging(NamedTuple):
    """`Y` holds all the tags, old and new, in the columns of `data`."""

    data: Dataset
    Y: Sparse
    n_new_tags: Array  # For each row that had no tags.


def read_to_tag(model: TagClassifier, path: Path, reading: Reading, origin: Path) -> Dataset:
    data = read_for(model, path, reading, origin=origin, may_lack_tags=True)
    source = source_of(data)
    if source is None or source.tags is None:
        raise InputError(f"{path} has no column of tags to fill. Add an empty one, or use --out.")
    separator = model._reading.separator
    shows_separator = data.Y.getnnz(axis=1).max(initial=0) > 1
    has_same_tags = reading_of(data).labels == model._reading.labels
    if separator and has_same_tags and not shows_separator and reading.separator is None:
        data = read_for(model, path, replace(reading, separator=separator), may_lack_tags=True)
    return data


def tag_untagged(model: TagClassifier, data: Dataset, rules: Rules, choice: Choice) -> Tagging:
    """A row whose tags aren't understood has some, and is left alone."""
    rows = np.setdiff1d(np.flatnonzero(data.Y.getnnz(axis=1) == 0), list(unread_rows(data)))
    parts = [sp.csr_matrix((0, len(rules.names)), dtype=bool)]
    for chunk in chunks_of(len(rows), len(rules.names)):
        margins = _defined_only(model, _margins(model, data, rows[chunk]))
        scores = choice.scores(margins, model.cutoff_)
        parts.append(chosen_cells(scores, rules, *choice.limits))
    chosen = sp.vstack(parts, "coo")

    # A tag that the data has already is written as it is spelt there.
    spelling = {tag_key(name): name for name in data.label_names}
    predicted = [spelling.get(tag_key(name), name) for name in rules.names]
    names = list(dict.fromkeys([*data.label_names, *predicted]))
    entries = chosen.data, (rows[chosen.row], chosen.col)
    new = sp.csr_matrix(entries, (len(data), len(predicted)), np.int8)
    added = Labels(new, new, predicted).in_columns(names).given
    Y = labels_of(data).in_columns(names).given + added
    return Tagging(*in_file_columns(data, Y, names), chosen.getnnz(axis=1))


def _defined_only(model: TagClassifier, margins: Array) -> Array:
    """A label that the model's definitions lack would fail a check, so it is never written."""
    if model._defined_tags is None:
        return margins
    renamed = Rules.read(rules_in_force(model._rules), model._defined_tags, warns=False).names
    defined = set(map(tag_key, renamed))
    return np.where([tag_key(name) in defined for name in model.label_names_], margins, -np.inf)


def _margins(model: TagClassifier, data: Dataset, rows: Array) -> Array:
    source = source_of(data)
    assert source is not None
    some = Dataset(features_of(data).take(rows), no_labels(len(rows)), source)
    try:
        return model.decision_function(some)
    except InputError as error:
        if error.row is None:
            raise
        raise InputError(f"{source.place(int(rows[error.row]))}: {error.problem}") from None
