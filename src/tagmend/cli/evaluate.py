import math
from typing import Annotated, Any

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.leaks import say_copies, say_split_used
from tagmend.cli.options.common import Cluster, Device, Jobs, Json, Model, MovedEncoder
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_json, say_table
from tagmend.wording import counted, shortened

_TOP_LABELS = 10
_TITLES = {
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "mean_average_precision": "mAP (ranks each label's rows)",
    "average_precision": "average precision (ranks each row's labels)",
    "ranking_loss": "ranking loss (lower is better)",
    "one_error": "one-error (lower is better)",
}


def evaluate(
    model: Model,
    data: Data,
    /,
    *,
    by_label: Annotated[bool, Parameter(show_default=False)] = False,
    encoder: MovedEncoder = None,
    device: Device = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Score a trained model on a file whose tags you trust.

    Parameters
    ----------
    by_label
        Show the scores of every label, instead of only the ten commonest.
    """
    from tagmend.cli.model_input import read_for, say_rules_used
    from tagmend.data.dataset import labels_by_number, labels_of
    from tagmend.data.leaks import described
    from tagmend.methods.registry import load
    from tagmend.predicting import Evaluation

    classifier = load(model, encoder=encoder).set_params(n_jobs=jobs, device=device)
    dataset = read_for(classifier, data, reading, origin=model)
    say_rules_used(classifier, model)
    scored = Evaluation.of(classifier, dataset)
    scores = {"score": scored.measures()}
    copies = scored.copies and described(scored.data, scored.copies)
    if scored.copies and 0 < len(scored.copies.rows) < len(scored.data):
        scores["without copies"] = scored.measures(scored.copies.of < 0)
    table = scored.label_table()
    labels = table.sort("true", descending=True, maintain_order=True).to_dicts()

    summary = scored.data.summary()
    label_of = labels_by_number(dataset)
    unseen = labels_of(scored.data).outside([label_of.get(n, n) for n in classifier.label_names_])
    unseen_tags = {label: summary["label_counts"][label] for label in unseen}
    if json:
        defined = {title: _without_nan(measures) for title, measures in scores.items()}
        more = {"rows": len(scored.data), "by_label": labels, "unseen": unseen_tags}
        leaked = {"copies": copies, "without_copies": defined.get("without copies")}
        say_json({**defined["score"], **more, **leaked, "file": summary["file"]})
        return
    say_how_read(dataset.summary())
    say()
    say("Scores against the file's tags, which are taken to be true", heading=True)
    lines = [
        (*(f"{measures[name]:.3f}" for measures in scores.values()), title)
        for name, title in _TITLES.items()
    ]
    say_table((*scores, "measure"), lines, right=range(len(scores)))
    say_split_used("Scored:", scored.data, dataset)
    say_copies(copies, len(scored.data))
    if unseen:
        left_out = counted(sum(unseen_tags.values()), "tag")
        say(f"  Left out: {left_out} of {counted(len(unseen), 'label')} that the model never saw.")
    say()
    _say_labels(labels if by_label else labels[:_TOP_LABELS])
    if not by_label and len(labels) > _TOP_LABELS:
        say(f"  and {len(labels) - _TOP_LABELS:,} more, which --by-label lists")


def _without_nan(measures: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in measures.items()}


def _say_labels(labels: list[dict[str, Any]]) -> None:
    measures = ("precision", "recall", "f1", "average_precision")
    lines = [
        (
            shortened(line["label"], 30),
            f"{line['true']:,}",
            f"{line['predicted']:,}",
            *("-" if line[name] is None else f"{line[name]:.3f}" for name in measures),
        )
        for line in labels
    ]
    say("By label", heading=True)
    header = ("label", "true", "predicted", "precision", "recall", "F1", "AP")
    say_table(header, lines, right=range(1, len(header)))
