from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmend.cli.describing import say_how_read
from tagmend.cli.fitting_options import DEFAULT_FITTING, Fitting
from tagmend.cli.options import Json
from tagmend.cli.reading_options import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_command, say_json, say_table
from tagmend.wording import counted, listed, shortened

if TYPE_CHECKING:
    import polars as pl

_TOP_SUGGESTIONS = 8
_TOP_CONFUSIONS = 3


def audit(
    data: Data,
    /,
    *,
    out: Path,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Find the wrong and the missing tags.

    Parameters
    ----------
    out
        The folder for report.html, suggestions.csv and summary.json.
    """
    from tagmend.auditing import running
    from tagmend.auditing.result import REPORT_FILE, SUGGESTIONS_FILE, check_audit_folder
    from tagmend.data.reading import read

    dataset = read(data, **reading.keywords())
    check_audit_folder(out, dataset)
    result = running.audit(dataset, method=fitting.estimator(), decisions=fitting.decisions)
    result.save(out)
    summary = result.summary()
    if json:
        say_json(summary)
        return

    say_how_read(summary)
    say()
    _say_estimates(summary)
    _say_sources(summary)
    say()
    _say_top(result.suggestions(), is_text=summary["features"] is None)
    say()
    decisions = out / SUGGESTIONS_FILE
    say(f"Next, review them: open {out / REPORT_FILE} in a browser.", heading=True)
    say(f"Or type accept or reject under 'decision' in {decisions}.")
    say("Then mend the file, with that list or with the page's download as --decisions:")
    name = Path(data.name.removesuffix(".gz"))
    mended = out / f"{name.stem}.mended{data.name.removeprefix(name.stem)}"
    say_command("fix", data, "--decisions", decisions, "--out", mended, *reading.flags())
    if summary["features_predict_tags"]:
        say("Add --auto to apply the undecided suggestions above 0.5 too.")


def _say_estimates(summary: dict[str, Any]) -> None:
    verified = counted(summary["verified_cells"], "verified cell")
    if not summary["estimates_are_rough"]:
        basis = f"with {verified}"
    elif summary["verified_cells"]:
        basis = f"rough: only {verified}"
    else:
        basis = "rough until some cells are verified"
    say(f"Estimated errors ({basis})", heading=True)
    if not summary["features_predict_tags"]:
        say("  None can be given: the features don't predict the tags better than chance.")
        say("  The suggestions are guesses. Check the columns above, or add more rows.")
        return
    wrong, missing = summary["estimated_wrong"], summary["estimated_missing"]
    say(f"  about {counted(wrong, 'wrong tag')} and {counted(missing, 'missing tag')}")
    say(f"  above 0.5: remove {summary['auto_remove']:,}, add {summary['auto_add']:,}")


def _say_sources(summary: dict[str, Any]) -> None:
    """Where the errors seem to come from."""
    for pair in summary["confusions"][:_TOP_CONFUSIONS]:
        given, true, rows = listed([pair["given"]]), listed([pair["true"]]), round(pair["rows"])
        say(f"  given {given} where {true} is true: about {counted(rows, 'row')}")
    for kind in ("features", "labels"):
        if names := summary["method_details"].get(f"noise_{kind}"):
            say(f"  {kind} that go with the noise: {listed(names, 5)}")


def _say_top(suggestions: "pl.DataFrame", *, is_text: bool) -> None:
    say(f"Top suggestions (of {len(suggestions):,})", heading=True)
    top = suggestions.filter(decision="").head(_TOP_SUGGESTIONS)
    detail = "text" if is_text else "tags"
    lines = [
        (
            str(s["row"]),
            s["action"],
            shortened(s["label"], 24),
            f"{s['probability']:.2f}",
            s[detail],
        )
        for s in top.iter_rows(named=True)
    ]
    say_table(("row", "action", "label", "prob.", detail), lines, right=(0, 3))
