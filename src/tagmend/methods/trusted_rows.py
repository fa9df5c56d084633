"""Which rows of some data a model may be tuned on."""

import numpy as np

from tagmend.data.dataset import Dataset, name_of
from tagmend.data.fingerprints import Copies
from tagmend.data.splits import rows_of, take
from tagmend.errors import InputError, warn
from tagmend.wording import counted


def validation_part(data: Dataset) -> Dataset:
    """Of data with several splits, the validation rows. The test rows must stay unseen."""
    if len(set(data.splits or [])) < 2:
        return data
    rows = rows_of(data, "validation")
    if not len(rows):
        raise InputError(
            f"{name_of(data)} has splits, but no validation rows. Give rows that the model "
            "hasn't learnt from, and that you won't test it on."
        )
    return take(data, rows)


def without_copies(data: Dataset, copies: Copies) -> Dataset:
    """A model is too sure of the rows that it has learnt from."""
    if not len(copies.rows):
        return data
    if len(copies.rows) == len(data):
        raise InputError(
            f"The model has learnt from every row of {name_of(data)}. Tune it on rows that were "
            "held out."
        )
    warn(
        f"The tuning leaves out {counted(len(copies.rows), 'row')} that the model has learnt from."
    )
    return take(data, np.flatnonzero(copies.of < 0))
