from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tagmend.cli.describing import say_how_read
from tagmend.cli.large_data import SampleRows, read_to_audit
from tagmend.cli.options.curating import DEFAULT_VOCABULARY, Vocabulary
from tagmend.cli.options.fitting import DEFAULT_FITTING, Fitting
from tagmend.cli.options.llm import DEFAULT_ROWS
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_command
from tagmend.wording import counted


def ask(
    data: Data,
    /,
    *,
    out: Path,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = DEFAULT_ROWS,
    cache: Annotated[bool, Parameter(negative="--no-cache")] = True,
    sample_rows: SampleRows = None,
    vocabulary: Vocabulary = DEFAULT_VOCABULARY,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Write batches of rows as text files, for any chat or coding agent to read.

    Nothing is sent anywhere. Save the replies beside the batches, and give the folder to review
    or audit as --opinions.

    Parameters
    ----------
    out
        The folder for the batches. Give the same folder again to add those for more rows.
    limit
        The most rows to have read, the likeliest errors first.
    cache
        Keep the evidence on disk, so that the next audit of this data is quicker.
    """
    from tagmend.auditing.audit import audit
    from tagmend.auditing.opinions.choosing import briefed_collection, rows_to_read
    from tagmend.auditing.output.saving import check_target
    from tagmend.curating.synonyms.by_reader import tags_prompts
    from tagmend.data.access import access_of
    from tagmend.llm.folder import GUIDE_FILE, INDEX_FILE, check_ask_folder, write_batches

    check_ask_folder(out)
    dataset, options, _ = read_to_audit(
        data,
        (reading, fitting, vocabulary),
        lambda dataset: check_target(out / INDEX_FILE, dataset),
        sample=sample_rows,
        cache=cache,
    )
    state = audit(dataset, **options)._state
    rows = rows_to_read(state, limit)
    collection = briefed_collection(state, rows)
    about_tags = tags_prompts(state.scope)
    written = write_batches(out, collection, rows.tolist(), about_tags, access_of(dataset))

    say_how_read(dataset.summary())
    say()
    if written.files:
        first = written.files[0]
        batches = "1 batch" if len(written.files) == 1 else f"{len(written.files):,} batches"
        say(f"Wrote {counted(written.rows, 'row')} in {batches} to {out}.", heading=True)
        size = round(written.tokens / len(written.files), -2)
        say(f"  Each has about {size:,.0f} tokens. The likeliest errors are in the first ones.")
        if written.earlier_rows:
            say(f"  Earlier batches have {counted(written.earlier_rows, 'more row')}.")
        say()
        reply = first.with_suffix(".reply.txt")
        say(f"Paste {first} into a chat, and save the reply as {reply}.")
        say(f"Do so for as many as you like, or tell a coding agent to follow {out / GUIDE_FILE}.")
    else:
        say(f"{out} already has batches for these {counted(written.earlier_rows, 'row')}.")
    if about_tags:
        say(f"In the same way, {out / 'tags-1.txt'} asks which of the tags are really one.")
    if len(rows) == limit < len(dataset):
        say(f"A higher --limit adds batches for the other {counted(len(dataset) - limit, 'row')}.")
    say()
    say("Then review the suggestions. Replies that you save meanwhile are taken in:", heading=True)
    flags = [*fitting.flags(), *vocabulary.flags(), *reading.flags()]
    flags += [f"--sample-rows={sample_rows}"] if sample_rows else []
    say_command("review", data, "--out", "review", "--opinions", out, *flags)
