"""Finding errors and predicting tags on pictures, against cleanlab on the same vectors."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from cyclopts import App
from sklearn.model_selection import KFold
from sklearn.preprocessing import MultiLabelBinarizer

import tagmend
from benchmarks.contenders import run_cleanlab
from benchmarks.datasets import BenchmarkSet, records
from benchmarks.scoring import best_cleanlab, detection, errors_left
from benchmarks.tables import table, write_tables
from tagmend import metrics
from tagmend.encoders.vision.view import embed, model_for
from tagmend.sources.source import pictures_of

app = App(name="python -m benchmarks.images")


@app.default
def main(folder: Path, /, *, image_encoder: str | None = None, out: Path | None = None) -> None:
    """`folder` has train.jsonl.gz, whose rows have `image`, `labels` and `true_labels`."""
    warnings.simplefilter("ignore", tagmend.TagmendWarning)
    path = next(folder.glob("train.jsonl*"))
    read = tagmend.read(path, images="image", image_encoder=image_encoder, labels="labels")
    audit, given, pictures = tagmend.audit(read, cache=False), read.Y.toarray(), pictures_of(read)
    columns = MultiLabelBinarizer(classes=read.label_names)
    true = columns.fit_transform([row["true_labels"] for row in records(folder, "train")])
    by_digest = embed(model_for(pictures[0]), pictures)
    vectors = np.array([by_digest[picture.digest] for picture in pictures], np.float64)

    data = BenchmarkSet(vectors, given, true, vectors[:0], true[:0])
    peer, strength = best_cleanlab(data)
    top = audit.suggestions().head(100)
    listed = top["row"].to_numpy(), [read.label_names.index(name) for name in top["label"]]
    own_tags, peer_tags = _held_out_predictions(read.X, data, strength)
    is_error = given != true
    lines = {
        "tagmend": (
            audit.scores.toarray(),
            is_error[listed].sum(),
            audit.corrected().toarray() != given,
            own_tags,
        ),
        "cleanlab": (
            peer.error_scores,
            is_error.ravel()[peer.listed[:100]].sum(),
            peer.flagged,
            peer_tags,
        ),
    }
    header = ("", "detection", "errors in the top 100", "errors left", "micro-F1 on new pictures")
    text = table(
        header,
        (
            (
                name,
                f"{detection(data, scores):.3f}",
                str(found),
                f"{errors_left(data, flagged):.2f}",
                f"{metrics.micro_f1(true, predicted):.3f}",
            )
            for name, (scores, found, flagged, predicted) in lines.items()
        ),
    )
    print(text)
    if out is not None:
        write_tables(out, text, "pictures")


def _held_out_predictions(rows: list[str], data: BenchmarkSet, strength: float) -> np.ndarray:
    """tagmend's and the peer's tags for each row, from the given tags of the other folds."""
    predicted = np.zeros((2, *data.given.shape), int)
    for train, test in KFold(4, shuffle=True, random_state=0).split(rows):
        model = tagmend.ChannelClassifier().fit([rows[row] for row in train], data.given[train])
        predicted[0, test] = model.predict([rows[row] for row in test])
        fold = replace(data, X=data.X[train])
        predicted[1, test] = run_cleanlab(fold, data.given[train], strength).predict(data.X[test])[
            0
        ]
    return predicted


if __name__ == "__main__":
    app()
