from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Json
from tagmend.cli.options.curating import DEFAULT_VOCABULARY, Vocabulary
from tagmend.cli.options.fitting import DEFAULT_FITTING, Fitting
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_command, say_json, show_notice
from tagmend.errors import InputError, warn


def train(
    data: Data,
    /,
    *,
    out: Path,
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
    how = reading_options(reading.keywords(), fitting.decisions, say=show_notice)
    dataset = read_with(data, how)
    defined = with_definitions(dataset, vocabulary.definitions)
    answers = match_decisions(defined, fitting.decisions, vocabulary.rules, undecided_too=False)
    scope = answers.scope.limited(vocabulary.tags, vocabulary.min_count)
    verified, accepted = answers.verified(), answers.accepted()
    fit = Fit.prepare(estimator, scope, accepted).with_answers(verified[:, scope.columns])
    model = fit.model
    if not model.is_main_process_:
        return
    model.save(out)
    if not fit.scores().informative:
        warn("The features don't predict the tags better than chance, so the model only guesses.")
    if json:
        say_json({**dataset.summary(), "out": str(out), "cutoff": model.cutoff_})
        return
    say_how_read(dataset.summary())
    if note := untagged_note(dataset):
        say(f"  {note}")
    say()
    say(f"Saved the model in {out}", heading=True)
    say(f"  It predicts the tags whose probability is above {model.cutoff_:.2f}.")
    say()
    say("Next, tag new rows:", heading=True)
    rules = Vocabulary(rules=vocabulary.rules).flags()
    say_command("predict", out, "NEW_FILE", "--out", "predictions.csv", *rules)
    if model.method_name == "channel":
        say("Or check the tags that they have:", heading=True)
        say_command("check", out, "NEW_FILE", *rules)
