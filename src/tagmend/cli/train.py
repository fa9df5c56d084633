from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.leaks import say_split_used
from tagmend.cli.options.common import Json
from tagmend.cli.options.curating import DEFAULT_VOCABULARY, Vocabulary
from tagmend.cli.options.fitting import DEFAULT_FITTING, Fitting
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.review_rules import with_rules_of
from tagmend.cli.terminal import say, say_command, say_json, show_notice
from tagmend.cli.tuning import check_tuning, cutoffs_summary, say_cutoffs, tune
from tagmend.errors import InputError, warn


def train(
    data: Data,
    /,
    *,
    out: Path,
    validation: Path | None = None,
    target_precision: float | None = None,
    keep_rows: Annotated[bool | None, Parameter(negative="--no-keep-rows")] = None,
    vocabulary: Vocabulary = DEFAULT_VOCABULARY,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Train a classifier that learns the true tags from the noisy ones.

    Parameters
    ----------
    out
        The model's folder.
    validation
        Other rows, whose tags you trust. They calibrate the probabilities, and give each label
        the cut-off for its best F1. Of data with splits, the validation rows are used.
    target_precision
        Set the cut-offs for the most recall at this precision instead, such as 0.8.
    keep_rows
        Keep the training rows' features in the model, to find similar rows (the default).
    """
    from tagmend import storage
    from tagmend.auditing.audit import untagged_note
    from tagmend.auditing.fitting import Fit
    from tagmend.decisions.matching import match_decisions
    from tagmend.decisions.review_folder import reading_options
    from tagmend.sources.reading import read_with
    from tagmend.sources.side_files.definitions import with_definitions

    estimator = fitting.estimator(keep_rows=keep_rows)
    storage.check_model_target(out)
    if fitting.checkpoint and fitting.checkpoint.resolve().is_relative_to(out.resolve()):
        raise InputError(
            f"{out} must hold nothing but the model. Choose a --checkpoint outside it."
        )
    vocabulary = with_rules_of(fitting.decisions, vocabulary)
    how = reading_options(reading.keywords(), fitting.decisions, say=show_notice)
    dataset = read_with(data, how)
    check_tuning(dataset, validation, target_precision)
    defined = with_definitions(dataset, vocabulary.definitions)
    answers = match_decisions(defined, fitting.decisions, vocabulary.rules, undecided_too=False)
    scope = answers.scope.limited(vocabulary.tags, vocabulary.min_count)
    verified = answers.verified()
    accepted = answers.accepted()
    fit = Fit.prepare(estimator, scope, accepted).with_answers(verified[:, scope.columns])
    fit = fit.for_training()
    model = fit.model
    if not model.is_main_process_:
        return
    if validation is not None or target_precision is not None:
        tune(model, dataset, validation, target_precision, reading)
    model.save(out)
    if not fit.scores().informative:
        warn("The features don't predict the tags better than chance, so the model only guesses.")
    contents = _what_it_holds(model, has_texts=isinstance(dataset.X, list))
    if json:
        saved = {"out": str(out), "model_holds": contents} | cutoffs_summary(model)
        say_json(dataset.summary() | saved)
        return
    say_how_read(dataset.summary())
    if note := untagged_note(dataset):
        say(f"  {note}")
    say()
    say(f"Saved the model in {out}", heading=True)
    say_split_used("It has learnt from", fit.data, dataset)
    say_cutoffs(model, dataset)
    if vocabulary.rules:
        say(f"  It keeps the rules of {vocabulary.rules}, and later commands follow them.")
    say(f"  It holds {contents}, so share it only as you would share the data.")
    say()
    say("Next, tag new rows:", heading=True)
    say_command("predict", out, "NEW_FILE", "--out", "predictions.csv")
    if model.method_name == "channel":
        say("Or check the tags that they have:", heading=True)
        say_command("check", out, "NEW_FILE")


def _what_it_holds(model: object, *, has_texts: bool) -> str:
    keeps_rows = getattr(model, "keep_rows", False)
    if has_texts:
        words = "words of the texts, with any names and numbers among them"
        return f"{words}, and each row's words and tags" if keeps_rows else words
    return "each row's numbers and tags" if keeps_rows else "statistics of the numbers"
