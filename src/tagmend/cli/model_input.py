"""Reads a file the way that a saved model needs it."""

from pathlib import Path

from tagmend.cli.reading_options import Reading
from tagmend.data.dataset import Dataset
from tagmend.data.formats import read_table
from tagmend.data.reading import from_table
from tagmend.errors import warn
from tagmend.methods.base import TagClassifier
from tagmend.wording import listed


def read_for(model: TagClassifier, path: Path, reading: Reading, *, tagged: bool) -> Dataset:
    """The model's own columns are used where the user names no others."""
    options = reading.keywords()
    table = read_table(path, delimiter=options.pop("delimiter"), encoding=options.pop("encoding"))
    features = list(getattr(model, "feature_names_in_", []))
    if hasattr(model, "n_features_in_"):
        options["numbers"] = features or None
    elif features and reading.text is None:
        if table.columns.keys() >= set(features):
            options["text"] = features
        else:
            warn(f"The model was trained on {listed(features)}; {path} has other text columns.")

    if reading.labels is None:
        own_columns = table.columns.keys() >= set(model.label_names_)
        if not tagged:
            options["labels"] = []
        elif own_columns:
            options["labels"] = model.label_names_
    return from_table(table, **options)
