import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Json
from tagmend.cli.options.curating import (
    DEFAULT_UNCHECKED,
    DEFAULT_VOCABULARY,
    Unchecked,
    Vocabulary,
)
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.review_rules import with_rules_of
from tagmend.cli.terminal import say, say_bytes, say_command, say_json, say_table, show_notice
from tagmend.errors import InputError
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset
    from tagmend.mending.fix import Mending

_TOP_LABELS = 10


def fix(
    data: Data,
    /,
    *,
    decisions: list[Path] | None = None,
    out: Path | None = None,
    diff: Annotated[bool, Parameter(show_default=False)] = False,
    in_place: Annotated[bool, Parameter(show_default=False)] = False,
    auto: Annotated[bool, Parameter(show_default=False)] = False,
    dry_run: Annotated[bool, Parameter(show_default=False)] = False,
    vocabulary: Vocabulary = DEFAULT_VOCABULARY,
    unchecked: Unchecked = DEFAULT_UNCHECKED,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Apply the accepted changes: to a copy, as a patch, or to the data itself.

    Parameters
    ----------
    decisions
        A file of decisions from a review: the report's download, or a suggestions.csv with accept
        or reject typed in. Repeat it to merge several files.
    out
        The mended file. It keeps the format and every other column. For a folder or a
        pattern, it is a folder.
    diff
        Print the changes as a patch for `git apply`, and write nothing.
    in_place
        Change the files that were read. No other option does.
    auto
        Also apply the undecided suggestions that the list's column `auto` allows.
    dry_run
        Only print what would change.
    """
    from tagmend.decisions.review_folder import reading_options
    from tagmend.large.fix import excerpt_to_fix
    from tagmend.large.sizes import opened_if_large
    from tagmend.mending.fix import fix
    from tagmend.sources.reading import label_file_in, read_with
    from tagmend.sources.writing import tagged_source, written_files

    n_targets = (out is not None) + diff + in_place
    if n_targets > 1 or not (n_targets or dry_run):
        raise InputError(
            "Name the mended file with --out, or add one of --diff, --in-place and --dry-run."
        )
    if diff and json:
        raise InputError("--diff and --json both print to standard output. Choose one.")
    if dry_run:
        out = None
        in_place = False
    options = vars(with_rules_of(decisions, vocabulary)) | vars(unchecked)
    how = reading_options(reading.keywords(), decisions, say=show_notice)
    if (large := opened_if_large(data, how, None)) is None:
        dataset = read_with(data, how)
    elif diff:
        raise InputError(f"{data} is too large for a diff in this memory. Use --out or --in-place.")
    else:
        dataset, options = excerpt_to_fix(large, decisions, options)
    done = fix(dataset, decisions, out=out, in_place=in_place, auto=auto, **options)
    if dry_run and large is None:  # It must not promise a change that the file can't take.
        tagged_source(done._change.data)[1].rewritten(done._change.Y, with_original=False)
    if diff:
        _print_patch(dataset, done)
        return
    if json:
        counts = {name: value for name, value in vars(done).items() if isinstance(value, int)}
        more = {"by_label": done.by_label.to_dicts(), "file": dataset.summary()["file"]}
        say_json({"out": out and str(out), **counts, **more})
        return
    say_how_read(dataset.summary())
    say()
    if out is None:
        say(f"Mended {data}" if in_place else "Dry run: nothing was written", heading=True)
    else:
        written = [out] if out.is_dir() else written_files(dataset, out)
        say(f"Wrote {' and '.join(map(str, written))}", heading=True)
        if reading.images and out.is_file() and not out.parent.samefile(data.parent):
            say(f"  Its pictures' paths are unchanged, so move it beside {data} to find them.")
    _say_changes(done)
    if not done.rows_changed and not auto and decisions:
        say("  Nothing changed: the data already agrees with every decision.")
        say(f"  To change it, type accept on more lines of {decisions[0]}, or add --auto.")
    if auto and not done.rows_changed:
        say("  Nothing changed: no decision asks for a change, and --auto may make none.")
        say("  A spot check in the live review can allow some.")
    if out is None or not (done.rows_changed or auto):
        return
    say()
    say("Next, train a classifier:", heading=True)
    if label_file_in(reading.labels, data):
        reading = replace(reading, labels=None)  # The copy has a file of its own beside it.
    elif how != reading.keywords():
        reading = _as_stored(reading, dataset)
    say_command("train", out, "--out", "model", *reading.flags())


def _as_stored(reading: Reading, dataset: "Dataset") -> Reading:
    """With what the decisions have said, where a command without them might guess otherwise."""
    from tagmend.data.dataset import reading_of

    record = reading_of(dataset)
    if dataset.summary()["file"]["unused_columns"]:
        reading = replace(reading, labels=record.labels, text=record.text)
    if record.separator in ("space", "none"):
        reading = replace(reading, separator=record.separator)
    if record.untagged == "unknown":
        reading = replace(reading, untagged="unknown")
    return replace(reading, unassessed=record.unassessed, sheet=record.sheet)


def _print_patch(dataset: "Dataset", done: "Mending") -> None:
    """Standard output gets nothing but the patch."""
    from tagmend.mending.patching import patch, patch_folder

    say_bytes(patch(done._change.data, done._change.Y))
    with redirect_stdout(sys.stderr):
        folder = patch_folder(dataset)
        where = "this folder" if folder == Path.cwd() else folder
        say(f"Nothing was written. The patch is for `git apply` in {where}.", heading=True)
        _say_changes(done)


def _say_changes(done: "Mending") -> None:
    changes = f"added {counted(done.added, 'tag')} and removed {done.removed:,}"
    renamed = f"renamed {done.renamed:,}, " if done.renamed else ""
    say(f"  {renamed}{changes}, in {counted(done.rows_changed, 'row')}")
    held = {"the rules": done.held_by_rules, "a row's last tag": done.held_to_keep_one}
    for reason, count in held.items():
        if count:
            say(f"  held back {counted(count, 'suggestion')} to keep {reason}")
    if lines := [tuple(map(str, line)) for line in done.by_label.rows()]:
        say()
        say_table(done.by_label.columns, lines[:_TOP_LABELS], right=(1, 2))
    if len(lines) > _TOP_LABELS:
        say(f"  and {len(lines) - _TOP_LABELS:,} more, which --json lists")
