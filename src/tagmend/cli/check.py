from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tagmend.cli.options.common import Device, Jobs, Json, Model, MovedEncoder, NewTags, Threshold
from tagmend.cli.options.llm import NO_SECOND_READER, SecondReader, say_skill
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_json
from tagmend.errors import InputError
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.checking.result import Check

_FAILED = 1
_TELLING_TAGS = 10  # Fewer could all be new.
Flag = Annotated[bool, Parameter(show_default=False)]


def check(
    model: Model,
    data: Data,
    /,
    *files: Annotated[Path, Parameter(show=False)],
    since: str | None = None,
    staged: Flag = False,
    threshold: Threshold = None,
    new_tags: NewTags = None,
    rules: Path | None = None,
    definitions: Path | None = None,
    decisions: list[Path] | None = None,
    out: Path | None = None,
    github: Flag = False,
    encoder: MovedEncoder = None,
    device: Device = None,
    jobs: Jobs = None,
    second_reader: SecondReader = NO_SECOND_READER,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> int:
    """Check the tags of new rows with a trained model.

    The exit status is 1 if a row has a suspect or an unknown tag, or breaks a rule.

    Parameters
    ----------
    since
        Check only the rows that are new or have changed since this git commit, branch or tag.
    staged
        Check only the changes that are staged for the next commit. This is for a pre-commit hook.
    rules
        A rules file, in place of the one that the model was trained with. A row that breaks a
        rule fails.
    definitions
        The allowed tags, in place of the definitions that the model was trained with.
    decisions
        A file of decisions. No row fails on a tag that is as it was decided. Repeat it for
        several.
    out
        A folder for suggestions.csv and summary.json. Type decisions into that list.
    github
        Print the findings as annotations for GitHub Actions.
    """
    from tagmend.checking.check import check_threshold, run_check
    from tagmend.checking.scoring import able_to_check
    from tagmend.cli.changed_rows import read_changes
    from tagmend.cli.describing import say_how_read
    from tagmend.cli.findings import say_annotations, say_findings
    from tagmend.cli.model_input import say_rules_used
    from tagmend.data.dataset import labels_of
    from tagmend.methods.registry import load_method
    from tagmend.sources.source import source_of

    check_threshold(threshold)
    reader = second_reader.keywords()
    if files and not staged:
        raise InputError(
            "Several files were given. Name their folder, or put the pattern in quotes. "
            "--since and --staged pick the files that have changed."
        )
    if github and json:
        raise InputError("--github and --json can't both go to standard output. Choose one.")
    if out and out.resolve().is_relative_to(model.resolve()):
        raise InputError(f"{model} must hold nothing but the model. Choose an --out outside it.")
    checker = able_to_check(load_method(model, encoder), str(model))
    checker.n_jobs = jobs
    checker.device = device
    dataset, rows = read_changes(
        checker, model, data, reading, since=since, staged=staged, files=files
    )
    say_rules_used(checker, model, rules)
    names = dataset.label_names
    if len(labels_of(dataset).outside(checker.label_names_)) == len(names) >= _TELLING_TAGS:
        raise InputError(
            f"{data} has none of the model's tags, only {listed(names, 4)}. The model has "
            f"{listed(checker.label_names_, 4)}. Give the same --labels as in the training."
        )
    source = source_of(dataset)
    assert source is not None
    result = run_check(
        checker,
        dataset,
        rows,
        threshold=threshold,
        new_tags=new_tags,
        rules=rules,
        definitions=definitions,
        decisions=decisions,
        **reader,
    )
    if out:
        result.save(out)
    if json:
        lines = result.suggestions()["row", "id", "label", "action", "probability", "reason"]
        say_json({**result.summary(), "suggestions": lines.to_dicts(), "file": source.describe()})
    else:
        say_how_read(dataset.summary())
        if reader and (skill := result.summary()["reader"])["rows_read"]:
            say_skill(skill)
        say()
        (say_annotations if github else say_findings)(result, source)
        _say_verdict(result, out, of_changes=rows is not None)
    return 0 if result.passed else _FAILED


def _say_verdict(result: "Check", out: Path | None, *, of_changes: bool) -> None:
    summary = result.summary()
    n_checked = summary["rows_checked"]
    n_failed = summary["rows_failed"]
    if not n_checked:
        say("No row is new or has changed, so there is nothing to check.", heading=True)
        return
    is_part = of_changes and n_checked < summary["rows"]
    checked = counted(n_checked, "new or changed row" if is_part else "row")
    verdict = f"{n_failed:,} of {checked} failed" if n_failed else f"{checked} passed"
    say(f"{verdict}, at the threshold {summary['threshold']:g}.", heading=True)
    if n_warned := summary["rows_warned"]:
        say(f"{counted(n_warned, 'row')} passed with a warning.")
    if not summary["features_predict_tags"]:
        say("The model is no better than chance, so only rules and unknown tags were checked.")
    elif summary["rows_trained_on"] is None:
        say("The model keeps no rows, so a row that it was trained on may pass with wrong tags.")
    if n_failed and out:
        from tagmend.auditing.output.saving import SUGGESTIONS_FILE

        say(f"Where the tags are right, type reject under 'decision' in {out / SUGGESTIONS_FILE},")
        say("and give that file as --decisions from now on.")
    elif n_failed:
        say("Where the tags are right, add --out to get a list in which you can say so.")
