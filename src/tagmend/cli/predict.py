from pathlib import Path

from tagmend.cli.describing import say_how_read
from tagmend.cli.options import Jobs, Json, Model, MovedEncoder
from tagmend.cli.reading_options import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_json
from tagmend.errors import InputError
from tagmend.wording import counted


def predict(
    model: Model,
    data: Data,
    /,
    *,
    out: Path,
    min_tags: int = 0,
    max_tags: int | None = None,
    rules: Path | None = None,
    write_probabilities: Path | None = None,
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
    min_tags
        A row with fewer tags gets its next likeliest ones.
    max_tags
        A row with more tags keeps its likeliest ones.
    rules
        A rules file that the tags must respect.
    write_probabilities
        A second such file, for the model's probability of every label.
    """
    from scipy.special import expit, logit

    from tagmend import storage
    from tagmend.cli.model_input import read_for
    from tagmend.curating.predicting import check_limits, choose_tags
    from tagmend.curating.rules import Rules
    from tagmend.data.predictions import (
        check_predictions_target,
        predictions_file,
        probabilities_file,
    )
    from tagmend.methods.registry import load

    check_limits(min_tags, max_tags)
    if write_probabilities and write_probabilities.resolve() == out.resolve():
        raise InputError(f"{out} can't hold both. Name another file for --write-probabilities.")
    for target in filter(None, (out, write_probabilities)):
        check_predictions_target(target, data, *model.glob("*"), *filter(None, [rules]))
    classifier = load(model, encoder=encoder).set_params(n_jobs=jobs)
    dataset = read_for(classifier, data, reading, tagged=False)
    names, ids = classifier.label_names_, dataset.ids
    in_force, margins = Rules.read(rules, names), classifier.decision_function(dataset)
    tags = choose_tags(margins, in_force, min_tags, max_tags)
    files = {out: predictions_file(out, ids, tags, in_force.names)}
    if write_probabilities:
        beliefs = expit(margins + logit(classifier.cutoff_))
        files[write_probabilities] = probabilities_file(write_probabilities, ids, beliefs, names)
    storage.write_files(files)

    n_tags, untagged = sum(map(len, tags)), sum(not row for row in tags)
    if json:
        counts = {"rows": len(tags), "tags": n_tags, "rows_without_tags": untagged}
        say_json({"out": str(out), **counts, "file": dataset.summary()["file"]})
        return
    say_how_read(dataset.summary())
    say()
    say(f"Wrote {' and '.join(map(str, files))}", heading=True)
    say(f"  {counted(n_tags, 'tag')} for {counted(len(tags), 'row')}; {untagged:,} got none")
