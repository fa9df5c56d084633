from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Cluster, Device, Jobs, Json, Model, MovedEncoder
from tagmend.cli.options.reading import DEFAULT_READING, Reading
from tagmend.cli.pipes import DASH, as_file
from tagmend.cli.terminal import say, say_bytes, say_json
from tagmend.errors import InputError
from tagmend.wording import STANDARD_INPUT, counted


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
    min_tags: int = 0,
    max_tags: int | None = None,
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
    min_tags
        Give each row at least this many tags, by adding its next likeliest ones.
    max_tags
        Give each row at most this many tags, by keeping its likeliest ones.
    rules
        A rules file that the predicted tags must respect.
    write_probabilities
        Also write the probability of every label to this .csv, .tsv or .jsonl file.
    """
    from scipy.special import expit, logit

    from tagmend import progress, storage
    from tagmend.cli.model_input import margins_of, stream_for
    from tagmend.curating.rules import Rules
    from tagmend.methods.registry import load
    from tagmend.predicting import check_limits, choose_tags, warn_of_too_few
    from tagmend.sources.side_files.predictions import (
        check_predictions_target,
        predicted_lines,
        probability_lines,
    )

    check_limits(min_tags, max_tags)
    if out == DASH and json:
        raise InputError("The tags and --json can't both go to standard output. Add --out.")
    if write_probabilities and write_probabilities.resolve() == out.resolve():
        raise InputError(
            f"{out} can't hold both the tags and the probabilities. Name another file for "
            "--write-probabilities."
        )
    targets = [out] * (out != DASH) + [*filter(None, [write_probabilities])]
    inputs = data, *model.glob("*"), rules, reading.features, reading.probabilities
    for target in targets:
        check_predictions_target(target, *filter(None, inputs))
    classifier = load(model, encoder=encoder).set_params(n_jobs=jobs, device=device)
    names, rows_with = classifier.label_names_, Counter[int]()
    in_force = Rules.read(rules, names)
    with as_file(data) as file, ExitStack() as stack:
        stream = stream_for(classifier, file, reading)
        for target in targets:  # Only now is it known which files a folder or a pattern means.
            storage.check_file_target(target, *stream.paths)
        append = stack.enter_context(storage.writing_files(targets))
        if out == DASH:  # A bar would be drawn over the lines.
            stack.enter_context(progress.hidden())
        advance = stack.enter_context(progress.step("Tagging rows", stream.n_pieces))
        stack.enter_context(progress.hidden())
        write, kind = (say_bytes, Path("tags.jsonl")) if out == DASH else (append[out], out)
        for piece in stream:
            margins = margins_of(classifier, piece)
            tags = choose_tags(margins, in_force, min_tags, max_tags)
            write(predicted_lines(kind, piece.rows, piece.ids, tags, in_force.names))
            if path := write_probabilities:
                beliefs = expit(margins + logit(classifier.cutoff_))
                append[path](probability_lines(path, piece.rows, piece.ids, beliefs, names))
            rows_with.update(map(len, tags))
            advance()
    warn_of_too_few(rows_with, min_tags)
    if out == DASH:
        return
    if data == DASH:
        stream.summary["file"]["path"] = STANDARD_INPUT

    n_rows, untagged = rows_with.total(), rows_with[0]
    n_tags = sum(size * count for size, count in rows_with.items())
    if json:
        counts = {"rows": n_rows, "tags": n_tags, "rows_without_tags": untagged}
        say_json({"out": str(out), **counts, "file": stream.summary["file"]})
        return
    say_how_read(stream.summary)
    say()
    say(f"Wrote {' and '.join(map(str, targets))}", heading=True)
    say(f"  {counted(n_tags, 'tag')} for {counted(n_rows, 'row')}; {untagged:,} got none")
