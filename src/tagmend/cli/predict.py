from pathlib import Path

from tagmend.cli.describing import say_how_read
from tagmend.cli.options import Jobs, Json, Model, MovedEncoder
from tagmend.cli.reading_options import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_json
from tagmend.wording import counted


def predict(
    model: Model,
    data: Data,
    /,
    *,
    out: Path,
    encoder: MovedEncoder = None,
    jobs: Jobs = None,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Tag the rows of a file with a trained model.

    Parameters
    ----------
    out
        A .csv, .tsv or .jsonl file for each row's position, id and tags.
    """
    from tagmend.cli.model_input import read_for
    from tagmend.data.predictions import check_predictions_target, write_predictions
    from tagmend.methods.registry import load

    check_predictions_target(out, data, *model.glob("*"))
    classifier = load(model, encoder=encoder).set_params(n_jobs=jobs)
    dataset = read_for(classifier, data, reading, tagged=False)
    tags = classifier.predict_tags(dataset)
    write_predictions(out, dataset.ids, tags, classifier.label_names_)

    n_tags, untagged = sum(map(len, tags)), sum(not row for row in tags)
    if json:
        counts = {"rows": len(tags), "tags": n_tags, "rows_without_tags": untagged}
        say_json({"out": str(out), **counts, "file": dataset.summary()["file"]})
        return
    say_how_read(dataset.summary())
    say()
    say(f"Wrote {out}", heading=True)
    say(f"  {counted(n_tags, 'tag')} for {counted(len(tags), 'row')}; {untagged:,} got none")
