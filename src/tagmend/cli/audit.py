from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from tagmend.cli.auto import DEFAULT_PRECISION, Precision, precision_flags, say_what_auto_may_do
from tagmend.cli.describing import say_how_read
from tagmend.cli.large_data import SampleRows, read_to_audit
from tagmend.cli.leaks import say_leaks
from tagmend.cli.options.common import Json
from tagmend.cli.options.curating import DEFAULT_VOCABULARY, Vocabulary
from tagmend.cli.options.fitting import DEFAULT_FITTING, Fitting
from tagmend.cli.options.llm import NO_SECOND_READER, SecondReader, say_skill
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.pages import Show, say_holdings
from tagmend.cli.review_rules import with_rules_of
from tagmend.cli.terminal import say, say_command, say_json, say_table
from tagmend.wording import counted, duration, listed, shortened

if TYPE_CHECKING:
    from tagmend.auditing.result import Audit
    from tagmend.data.dataset import Dataset
    from tagmend.mending.changes import Only

_TOP_SUGGESTIONS = 10
_TOP_CONFUSIONS = 3
_TOP_ANNOTATORS = 3
_TOP_RULES = 4


def audit(
    data: Data,
    /,
    *,
    out: Path,
    review: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    only: Literal["add", "remove"] | None = None,
    precision: Precision = DEFAULT_PRECISION,
    show: Show = None,
    refit: Annotated[bool, Parameter(show_default=False)] = False,
    cache: Annotated[bool, Parameter(negative="--no-cache")] = True,
    sample_rows: SampleRows = None,
    vocabulary: Vocabulary = DEFAULT_VOCABULARY,
    fitting: Fitting = DEFAULT_FITTING,
    second_reader: SecondReader = NO_SECOND_READER,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Find the wrong and the missing tags.

    Parameters
    ----------
    out
        The folder for report.html, suggestions.csv, summary.json and rules.txt.
    review
        Also write review.html and review.csv, with this many random cells to count the errors by.
    only
        List only the tags to add, or only the tags to remove.
    refit
        Fit the method again with the --decisions as facts. It pays once they change many tags.
    cache
        Keep the evidence on disk, so that the next audit of this data is quicker.
    """
    from tagmend.auditing.audit import audit
    from tagmend.auditing.output.cards import further_columns
    from tagmend.auditing.output.saving import check_audit_folder

    def check_outputs(dataset: "Dataset") -> None:
        further_columns(dataset, show)
        check_audit_folder(out, dataset)

    reader = second_reader.keywords()
    vocabulary = with_rules_of(fitting.decisions, vocabulary)
    dataset, options, large = read_to_audit(
        data,
        (reading, fitting, vocabulary),
        check_outputs,
        sample=sample_rows,
        cache=cache,
        refit=refit,
    )
    result = audit(dataset, precision=precision, refit=refit, **options, **reader)
    if not result._fit.is_main_process:
        return
    pages = result._save(out, review, only, show)
    summary = result.summary()
    if json:
        say_json(summary | {"pages": {path.name: held._asdict() for path, held in pages.items()}})
        return

    say_how_read(dataset.summary(), dataset)
    if summary["labels_left_out"]:
        left_out = summary["labels_left_out"]
        say(f"  Audited {counted(summary['labels'], 'label')}, and left out {left_out:,}.")
    _say_caveats(summary, dataset)
    if fitting.encoder == "auto" and fitting.backbone in (None, "mlp") and large is None:
        _say_cost_of_an_encoder(dataset, fitting.jobs)
    if reader:
        say_skill(summary["reader"])
    say()
    _say_estimates(summary)
    _say_sources(summary)
    say()
    _say_advice(summary, out)
    _say_top(result, only, is_text=summary["features"] is None)
    say()
    say_holdings(pages)
    say()
    flags = [*vocabulary.flags(), *reading.flags()]
    if review is None:
        _say_how_to_mend(data, out, flags)
    flags = [*fitting.flags(), *second_reader.flags(), *precision_flags(precision), *flags]
    flags += [f"--sample-rows={sample_rows}"] if sample_rows else []
    _say_how_to_review(data, out, review, summary, flags)
    say()
    say("The quickest way is a live review, which learns from every answer:", heading=True)
    say_command("review", data, "--out", out, *flags)


def _say_how_to_mend(data: Path, out: Path, flags: list[str]) -> None:
    from tagmend.auditing.output.saving import REPORT_FILE, SUGGESTIONS_FILE
    from tagmend.sources.formats.file import without_compression

    decisions = out / SUGGESTIONS_FILE
    say(f"To review them offline, open {out / REPORT_FILE} in a browser,")
    say(f"or type accept or reject under 'decision' in {decisions}.")
    if data.is_dir() or not data.exists():  # A folder or a pattern.
        say("Then mend the files, with that list or with the page's download as --decisions:")
        say_command("fix", data, "--decisions", decisions, "--in-place", *flags)
        return
    say("Then mend the file, with that list or with the page's download as --decisions:")
    name = Path(without_compression(data))
    mended = out / f"{name.stem}.mended{data.name.removeprefix(name.stem)}"
    say_command("fix", data, "--decisions", decisions, "--out", mended, *flags)


def _say_how_to_review(
    data: Path, out: Path, review: int | None, summary: dict[str, Any], flags: list[str]
) -> None:
    from tagmend.auditing.output.saving import REVIEW_FILE, REVIEW_PAGE

    if review is not None:
        say(f"Next, decide every line of {out / REVIEW_PAGE} or {out / REVIEW_FILE}.", heading=True)
        say("Then audit again, with that list or with the page's download as --decisions:")
        say_command("audit", data, "--out", out, "--decisions", out / REVIEW_FILE, *flags)
    elif summary["features_predict_tags"]:
        say_what_auto_may_do(summary["auto"], summary["precision"])
        if any(kind["allowed"] for kind in summary["auto"].values()):
            added = counted(summary["auto_add"], "tag")
            say(f"In all, fix --auto would add {added} and remove {summary['auto_remove']:,}.")


def _say_caveats(summary: dict[str, Any], dataset: "Dataset") -> None:
    from tagmend.auditing.audit import untagged_note

    if note := untagged_note(dataset):
        say(f"  {note}")
    say_leaks(summary["leaks"])
    if names := summary["unpredictable_labels"]:
        source = "text" if summary["features"] is None else "features"
        source = "pictures" if summary["file"]["image_column"] else source
        say(f"  The {source} can't predict {listed(names)}. These tags never change unreviewed.")


def _say_cost_of_an_encoder(dataset: "Dataset", jobs: int | None) -> None:
    from tagmend import parallel
    from tagmend.encoders.embedding import seconds_to_embed

    if isinstance(dataset.X, list) and any(dataset.X):
        seconds = seconds_to_embed(dataset.X, parallel.thread_count(jobs))
        cost = f"about {duration(seconds)} the first time"
        say(f"  --encoder minilm would use what the texts mean, and take {cost}.")


def _say_estimates(summary: dict[str, Any]) -> None:
    title = "Estimated errors"
    if "sample" in summary["file"]:
        title += f" in the {summary['rows']:,} rows kept"
    say(title, heading=True)
    if not summary["features_predict_tags"]:
        say("  None can be given: the features don't predict the tags better than chance.")
        say("  The suggestions are guesses. Check the columns above, or add more rows.")
    elif not summary["estimates_known"]:
        say("  The count is unknown until some random cells are checked; --review 200 draws them.")
    else:
        for kind in ("wrong", "missing"):
            low, high = summary[f"estimated_{kind}_range"]
            estimate = counted(summary[f"estimated_{kind}"], f"{kind} tag")
            say(f"  about {estimate} (90% range {low:,} to {high:,})")


def _say_sources(summary: dict[str, Any]) -> None:
    """Where the errors seem to come from."""
    is_founded = summary["estimates_known"] or not summary["needs_review"]
    confusions = summary["confusions"][:_TOP_CONFUSIONS] if is_founded else []
    for pair in confusions:
        given = listed([pair["given"]])
        true = listed([pair["true"]])
        rows = round(pair["rows"])
        say(f"  given {given} where {true} is true: about {counted(rows, 'row')}")
    people = summary["annotators"]
    rated = [person for person in people if person["wrong_rate"] is not None]
    for person in rated[:_TOP_ANNOTATORS]:
        rates = f"{person['wrong_rate']:.0%} wrong, {person['missing_rate']:.0%} missing"
        rows = counted(person["rows"], "row")
        say(f"  annotator {listed([person['annotator']])}: about {rates}, in {rows}")
    if len(people) > 1 and not rated and summary["features_predict_tags"]:
        names = listed([person["annotator"] for person in people[:_TOP_ANNOTATORS]])
        say(f"  The annotators whose tags look wrong most often are, in this order, {names}.")
        say("  Their error rates are unknown until the errors are counted.")
    for kind in ("features", "labels"):
        if names := summary["method_details"].get(f"noise_{kind}"):
            say(f"  {kind} that go with the noise: {listed(names, 5)}")


def _say_advice(summary: dict[str, Any], out: Path) -> None:
    from tagmend.auditing.output.saving import RULES_FILE, SUMMARY_FILE
    from tagmend.curating.advice import as_rule, evidence_for

    titles = {"rules": "Rules that almost always hold", "lookalikes": "Tags that look like one"}
    for kind, title in titles.items():
        if found := summary[kind]:
            say(f"{title} ({len(found):,})", heading=True)
            lines = [(str(as_rule(one)), evidence_for(one)) for one in found[:_TOP_RULES]]
            say_table(("rule", "evidence"), lines, right=())
    if summary["rules"] or summary["lookalikes"]:
        say(f"  All are in {out / SUMMARY_FILE}. To use some, uncomment them in")
        say(f"  {out / RULES_FILE}, and give that file as --rules.")
        say()
    if breaking := summary["rows_breaking_rules"]:
        say(f"Your rules are broken in {counted(breaking, 'row')}.")
        say()


def _say_top(result: "Audit", only: "Only", *, is_text: bool) -> None:
    from tagmend.auditing.output.ranking import UNLIKELY

    suggestions = result._ranked(only)
    table = suggestions.table.with_columns(partner=suggestions.partners)
    undecided = table.filter(decision="")
    shown = "text" if is_text else "tags"
    lines = []
    for line in undecided.head(2 * _TOP_SUGGESTIONS).to_dicts():
        action = line["action"]
        halves = [line]
        if line["partner"] >= 0:
            if action == "add":  # It is shown with its removal.
                continue
            action = "replace"
            halves.append(table.row(line["partner"], named=True))
        if max(half["probability"] for half in halves) < UNLIKELY:
            continue
        label = " -> ".join(_short_label(half["label"]) for half in halves)
        chance = ", ".join(f"{min(half['probability'], 0.99):.0%}" for half in halves)
        lines.append((str(line["row"]), action, label, chance, line[shown]))
    say(f"Top suggestions (of {len(undecided):,})", heading=True)
    if lines:
        header = ("row", "action", "label", "chance", shown)
        say_table(header, lines[:_TOP_SUGGESTIONS], right=(0, 3))
    if len(lines) < _TOP_SUGGESTIONS and (undecided["probability"] < UNLIKELY).any():
        which = "no other" if lines else "no"
        say(f"  Little stands out: {which} suggestion has a chance of {UNLIKELY:.0%} or more.")


def _short_label(label: str) -> str:
    """Long names often share their start, as in 'Software Development - Testing'."""
    whole = shortened(label, 200)
    return whole if len(whole) <= 24 else f"{whole[:8]}...{whole[-13:]}"
