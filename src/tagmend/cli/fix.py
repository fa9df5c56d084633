from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.options import Json
from tagmend.cli.reading_options import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_command, say_json
from tagmend.wording import counted


def fix(
    data: Data,
    /,
    *,
    decisions: Path,
    out: Path,
    auto: Annotated[bool, Parameter(show_default=False)] = False,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Write a copy of the file with the accepted changes.

    Parameters
    ----------
    decisions
        The audit's suggestions.csv, with accept or reject typed in.
    out
        The mended file. It keeps the format and every other column.
    auto
        Also apply the undecided suggestions above 0.5.
    """
    from tagmend.auditing import mending
    from tagmend.data.reading import label_file_in, read
    from tagmend.data.writing import written_files

    dataset = read(data, **reading.keywords())
    written = " and ".join(map(str, written_files(dataset, out)))
    done = mending.fix(dataset, decisions, out=out, auto=auto)
    if json:
        counts = {name: value for name, value in vars(done).items() if name != "Y"}
        say_json({"out": str(out), **counts, "file": dataset.summary()["file"]})
        return
    say_how_read(dataset.summary())
    say()
    say(f"Wrote {written}", heading=True)
    changes = f"added {counted(done.added, 'tag')} and removed {done.removed:,}"
    say(f"  {changes}, in {counted(done.rows_changed, 'row')}")
    if not done.rows_changed and not auto:
        say(f"  Nothing changed. Type accept on some lines of {decisions}, or add --auto.")
        return
    say()
    say("Next, train a classifier:", heading=True)
    if label_file_in(reading.labels, data):
        reading = replace(reading, labels=None)  # The copy has a file of its own beside it.
    say_command("train", out, "--out", "model", *reading.flags())
