"""Reads a file the way that a saved model needs it."""

from pathlib import Path

from tagmend.cli.reading_options import Reading
from tagmend.data.dataset import Dataset
from tagmend.data.formats import Layout, read_table
from tagmend.data.reading import from_table, label_file_in
from tagmend.errors import warn
from tagmend.methods.base import TagClassifier
from tagmend.wording import listed


def read_for(model: TagClassifier, path: Path, reading: Reading, *, tagged: bool) -> Dataset:
    """The model's own columns are used where the user names no others."""
    options = reading.keywords()
    layout = {name: options.pop(name) for name in vars(Layout()) if name in options}
    label_file = label_file_in(reading.labels, path)
    table = read_table(path, label_file=label_file, **layout)
    features = list(getattr(model, "feature_names_in_", []))
    if hasattr(model, "n_features_in_"):
        joined = reading.features or (reading.probabilities and features == model.label_names_)
        options["numbers"] = [] if joined else features or None
    elif features and reading.text is None:
        if table.columns.keys() >= set(features):
            options["text"] = features
        else:
            warn(f"The model was trained on {listed(features)}; {path} has other text columns.")

    if label_file or reading.labels is None:
        own_columns = set(table.names()) - set(features) >= set(model.label_names_)
        options["labels"] = model.label_names_ if own_columns else None
        if not tagged:
            options["labels"] = []
            options["ignore"] = [*(reading.ignore or []), *(model.label_names_ * own_columns)]
    return from_table(table, **options)
