from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Json
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_command, say_json, say_table

_MOST_LABELS = 25


def inspect(data: Data, /, *, reading: Reading = DEFAULT_READING, json: Json = False) -> None:
    """Show how a file is read, and how often each label is given."""
    from tagmend.sources.reading import read

    dataset = read(data, **reading.keywords())
    summary = dataset.summary()
    if json:
        say_json(summary)
        return
    say_how_read(summary, dataset)
    rows = summary["rows"]
    counts = sorted(summary["label_counts"].items(), key=lambda item: -item[1])
    say()
    say(f"Labels ({summary['tags'] / rows:.2f} tags per row)", heading=True)
    shown = [(f"{n:,}", f"{n / rows:.1%}", label) for label, n in counts[:_MOST_LABELS]]
    say_table(("tags", "of rows", "label"), shown, right=(0, 1))
    if rest := counts[_MOST_LABELS:]:
        say(f"  {len(rest):,} more have {rest[-1][1]:,} to {rest[0][1]:,} tags. --json lists all.")
    say()
    say("Next, look for wrong and missing tags:", heading=True)
    has_features = any(
        map(summary["file"].get, ("feature_columns", "image_column", "features_path"))
    )
    joined = [] if has_features else ["--features", "FILE"]
    say_command("audit", data, "--out", "audit", *reading.flags(), *joined)
