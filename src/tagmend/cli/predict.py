from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Cluster, Device, Jobs, Json, Model, MovedEncoder
from tagmend.cli.options.reading import DEFAULT_READING, Reading
from tagmend.cli.pipes import DASH, as_file
from tagmend.cli.terminal import say, say_bytes, say_json, show_notice
from tagmend.errors import InputError
from tagmend.wording import STANDARD_INPUT, counted

if TYPE_CHECKING:
    from tagmend.curating.rules import Rules
    from tagmend.methods.base import TagClassifier
    from tagmend.methods.choice import Choice

Flag = Annotated[bool, Parameter(show_default=False)]


def predict(
    model: Model,
    data: Annotated[
        Path,
        Parameter(
            help="A file, a folder or a pattern in quotes. With `-` or nothing, standard input.",
            allow_leading_hyphen=True,
            show_default=False,
        ),
    ] = DASH,
    /,
    *,
    out: Annotated[Path, Parameter(allow_leading_hyphen=True, show_default=False)] = DASH,
    in_place: Flag = False,
    diff: Flag = False,
    min_tags: int = 0,
    max_tags: int | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    reasons: Flag = False,
    rules: Path | None = None,
    write_probabilities: Path | None = None,
    encoder: MovedEncoder = None,
    device: Device = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Tag the rows of a file with a trained model.

    Most formats are read in pieces, so the file may be larger than memory.

    Parameters
    ----------
    out
        The .csv, .tsv or .jsonl file to write, with each row's position, id and tags. With
        `-` or nothing, they go to standard output as JSON Lines.
    in_place
        Write the tags into the data itself, in the rows that have none. Only their tags change.
    diff
        Print those changes as a patch for `git apply`, and write nothing.
    min_tags
        Give each row at least this many tags, by adding its next likeliest ones.
    max_tags
        Give each row at most this many tags, by keeping its likeliest ones.
    threshold
        Give the tags whose probability is above this, in place of the model's own cut-offs.
    top_k
        Give each row its k likeliest tags. With `--threshold`, only those that are above it.
    reasons
        Also write why each tag was given: the words for and against it, and the similar rows.
    rules
        A rules file that the predicted tags must respect. By default it is the one that the
        model was trained with.
    write_probabilities
        Also write the probability of every label to this .csv, .tsv or .jsonl file.
    """
    from scipy.special import expit, logit

    from tagmend import progress, storage
    from tagmend.checking.predicted_reasons import able_to_give_reasons, reasons_for
    from tagmend.cli.model_input import margins_of, say_rules_used, stream_for
    from tagmend.methods.choice import Choice
    from tagmend.methods.registry import load
    from tagmend.predicting import choose_tags, rules_for, warn_of_too_few
    from tagmend.sources.side_files.predictions import (
        check_predictions_target,
        predicted_lines,
        probability_lines,
    )

    choice = Choice(min_tags, max_tags, threshold, top_k)
    is_mending = in_place or diff
    if in_place + diff + (out != DASH) > 1:
        raise InputError("Choose one of --out, --in-place and --diff.")
    if is_mending and (data == DASH or write_probabilities or reasons):
        raise InputError("--in-place and --diff need a file or a folder, and no other output.")
    if out == DASH and json and not in_place:
        raise InputError("The tags and --json can't both go to standard output. Add --out.")
    if write_probabilities and write_probabilities.resolve() == out.resolve():
        raise InputError(
            f"{out} can't hold both the tags and the probabilities. Name another file for "
            "--write-probabilities."
        )
    targets = [path for path in (out, write_probabilities) if path and path != DASH]
    inputs = data, *model.glob("*"), rules, reading.features, reading.probabilities
    for target in targets:
        check_predictions_target(target, *filter(None, inputs))
    classifier = load(model, encoder=encoder).set_params(n_jobs=jobs, device=device)
    in_force = rules_for(classifier, rules)
    say_rules_used(classifier, model, rules)
    if is_mending:
        _tag_source(classifier, model, data, reading, in_force, choice, diff=diff, json=json)
        return
    if reasons:
        able_to_give_reasons(classifier)
    names = classifier.label_names_
    rows_with = Counter[int]()
    with as_file(data) as file, ExitStack() as stack:
        stream = stream_for(classifier, file, reading, model)
        for target in targets:  # Only now is it known which files a folder or a pattern means.
            storage.check_file_target(target, *stream.paths)
        access = storage.Access.of([*stream.paths, *model.iterdir()])
        append = stack.enter_context(storage.writing_files(targets, access))
        if out == DASH:  # A bar would be drawn over the lines.
            stack.enter_context(progress.hidden())
        advance = stack.enter_context(progress.step("Tagging rows", stream.n_pieces))
        stack.enter_context(progress.hidden())
        write = say_bytes if out == DASH else append[out]
        kind = Path("tags.jsonl") if out == DASH else out
        for piece in stream:
            margins = margins_of(classifier, piece)
            scores = choice.scores(margins, classifier.cutoff_)
            tags = choose_tags(scores, in_force, *choice.limits)
            why = None
            if reasons or write_probabilities:
                beliefs = expit(margins + logit(classifier.cutoff_))
            if reasons:
                why = reasons_for(classifier, piece.data, tags, beliefs, in_force)
            write(predicted_lines(kind, piece.rows, piece.ids, tags, in_force.names, why))
            if path := write_probabilities:
                append[path](probability_lines(path, piece.rows, piece.ids, beliefs, names))
            rows_with.update(map(len, tags))
            advance()
    warn_of_too_few(rows_with, min_tags)
    if out == DASH:
        return
    if data == DASH:
        stream.summary["file"]["path"] = STANDARD_INPUT

    n_rows = rows_with.total()
    untagged = rows_with[0]
    n_tags = sum(size * count for size, count in rows_with.items())
    if json:
        counts = {"rows": n_rows, "tags": n_tags, "rows_without_tags": untagged}
        say_json({"out": str(out), **counts, "file": stream.summary["file"]})
        return
    say_how_read(stream.summary)
    say()
    say(f"Wrote {' and '.join(map(str, targets))}", heading=True)
    say(f"  {counted(n_tags, 'tag')} for {counted(n_rows, 'row')}; {untagged:,} got none")


def _tag_source(
    classifier: "TagClassifier",
    model: Path,
    data: Path,
    reading: Reading,
    rules: "Rules",
    choice: "Choice",
    *,
    diff: bool,
    json: bool,
) -> None:
    from tagmend.cli.untagged_rows import read_to_tag, tag_untagged
    from tagmend.mending.patching import patch, patch_folder, write_in_place
    from tagmend.predicting import warn_of_too_few

    dataset = read_to_tag(classifier, data, reading, model)
    target, Y, n_new_tags = tag_untagged(classifier, dataset, rules, choice)
    warn_of_too_few(Counter(n_new_tags.tolist()), choice.min_tags)
    n_tags = int(n_new_tags.sum())
    n_left = int((n_new_tags == 0).sum())
    outcome = (
        f"{counted(n_tags, 'tag')} for the {counted(len(n_new_tags), 'row')} without any; "
        f"{n_left:,} got none"
    )
    if diff:
        say_bytes(patch(target, Y))
        show_notice(f"{outcome}. Apply the patch with 'git apply', in {patch_folder(target)}.")
        return
    write_in_place(target, Y)
    summary = dataset.summary()
    if json:
        counts = {"rows": len(n_new_tags), "tags": n_tags, "rows_without_tags": n_left}
        say_json({"out": str(data), **counts, "file": summary["file"]})
        return
    say_how_read(summary)
    say()
    say(f"Tagged {data}" if n_tags else "Nothing was written", heading=True)
    say(f"  {outcome}")
    if n_left and not choice.min_tags and choice.top_k is None:
        say("  To give each of those its likeliest tag, add --min-tags 1.")
