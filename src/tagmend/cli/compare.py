from pathlib import Path
from typing import TYPE_CHECKING

from tagmend.cli.options.common import Json
from tagmend.cli.options.curating import (
    DEFAULT_UNCHECKED,
    DEFAULT_VOCABULARY,
    Unchecked,
    Vocabulary,
)
from tagmend.cli.options.fitting import DEFAULT_FITTING, Fitting
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.review_rules import with_rules_of
from tagmend.cli.terminal import say, say_command, say_json, say_table, show_notice
from tagmend.errors import InputError, warn
from tagmend.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from tagmend.data.dataset import Dataset

_TITLES = {
    "plain_given": "plain, given tags",
    "plain_mended": "plain, mended tags",
    "noise_aware": "noise-aware",
}
_LEFT_OUT = {
    "other_splits": "of the validation or test split",
    "copies": "that are scored, or are copies of scored rows",
    "near_copies": "that are nearly the same as scored rows",
    "group_mates": "in the groups of scored rows",
}


def compare(
    data: Data,
    /,
    *,
    test: Path | None = None,
    checked: Path | None = None,
    sample: int | None = None,
    out: Path | None = None,
    vocabulary: Vocabulary = DEFAULT_VOCABULARY,
    unchecked: Unchecked = DEFAULT_UNCHECKED,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Measure whether mending the tags gives a better model.

    A plain model is trained on the given tags and on the mended tags. Both are scored beside the
    noise-aware model that train fits, on rows whose tags you trust.

    Parameters
    ----------
    test
        A file with true tags to score the models on. By default it is the data's test split.
    checked
        A file from --sample that you have filled in, to score the models on instead. Its rows are
        left out of the training.
    sample
        Instead of comparing, draw this many rows at random for a person to check.
    out
        The new CSV file to write the sample to.
    """
    from tagmend.comparing import running
    from tagmend.decisions.review_folder import reading_options
    from tagmend.sources.reading import read_with

    if (sample is None) != (out is None) or (out and (test or checked)):
        raise InputError(
            "--sample and --out go together: they draw rows for you to check. To compare the "
            "models, leave both out and give --test or --checked."
        )
    vocabulary = with_rules_of(fitting.decisions, vocabulary)
    how = reading_options(reading.keywords(), fitting.decisions, say=show_notice)
    dataset = read_with(data, how)
    if sample is not None and out is not None:
        _write_sample(dataset, sample, out, fitting.seed)
        if json:
            say_json({"out": str(out), "rows": sample})
            return
        say(f"Wrote {counted(sample, 'row')} to {out}", heading=True)
        say("Fill in the column 'true_tags', working from the top. Type each row's tags as 'a; b',")
        say("or ok if its tags are right, or [] if it should have none. Then run:")
        say_command("compare", data, "--checked", out, *vocabulary.flags(), *reading.flags())
        return

    result = running.compare(
        dataset,
        test=test and _read_test(test, reading, dataset),
        checked=checked,
        method=fitting.estimator(),
        decisions=fitting.decisions,
        random_state=fitting.seed,
        **vars(vocabulary),
        **vars(unchecked),
    )
    if json:
        say_json(result.summary())
        return
    trained = counted(result.training_rows, "row")
    say(f"Trained on {trained}, and scored on {result.scored_rows:,} others", heading=True)
    for reason, n_rows in result.left_out.items():
        if n_rows:
            say(f"  Not trained on: {counted(n_rows, 'row')} {_LEFT_OUT[reason]}.")
    say(f"  The mending added {counted(result.added, 'tag')} and removed {result.removed:,}.")
    _say_measures("Scores, with 95% intervals", result.scores, ".3f")
    _say_measures("Gains over the plain model on the given tags", result.gains, "+.3f")
    say()
    for sentence in result.verdict.splitlines():
        say(sentence, heading=True)


def _read_test(path: Path, reading: Reading, training: "Dataset") -> "Dataset":
    """With the options of the training file, as far as they apply."""
    from tagmend.data.dataset import name_of, reading_of
    from tagmend.sources.reading import read_with
    from tagmend.sources.stored_reading import StoredReading

    stored = StoredReading(reading_of(training), name_of(training), is_binding=False)
    options = stored.merged(reading.keywords())
    options.update(group=None, annotator=None, probabilities=None)
    try:
        return read_with(path, options)
    except InputError as error:
        if "--labels" not in str(error) or reading.labels is None:
            raise
    options["labels"] = None
    test = read_with(path, options)
    warn(f"--labels doesn't fit {path}, so its tags are {test.summary()['file']['tag_layout']}.")
    return test


def _write_sample(dataset: "Dataset", size: int, out: Path, seed: int) -> None:
    from tagmend import storage
    from tagmend.comparing.checked_sample import sample_to_check
    from tagmend.data.access import access_of
    from tagmend.decisions.table import to_csv

    storage.check_file_target(out)
    if out.exists() or out.suffix.lower() != ".csv":
        raise InputError(f"{out}: a sample needs a new file that ends in .csv. Change --out.")
    sample = sample_to_check(dataset, size, random_state=seed)
    storage.write_file(out, to_csv(sample), access_of(dataset))


def _say_measures(title: str, table: "pl.DataFrame", style: str) -> None:
    def cell(line: dict[str, float], measure: str) -> str:
        value, low, high = (format(line[measure + end], style) for end in ("", "_low", "_high"))
        return f"{value} ({low} to {high})"

    lines = [
        (_TITLES[line["model"]], cell(line, "micro_f1"), cell(line, "ranking"))
        for line in table.to_dicts()
    ]
    say()
    say(title, heading=True)
    say_table(("model", "micro-F1", "ranking (needs no cut-off)"), lines, right=())
