"""What `train --validation` reads, and what it says of the cut-offs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmend.cli.options.reading import Reading
from tagmend.cli.terminal import say
from tagmend.errors import InputError
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset
    from tagmend.methods.base import TagClassifier

_WIDEST_RANGE = 0.1  # Of the precision. Beyond this, the trusted rows are too few to promise it.


def check_tuning(dataset: "Dataset", validation: Path | None, precision: float | None) -> None:
    """Refuses before the fit what would fail after it."""
    from tagmend.methods.tuning import check_precision
    from tagmend.sources.folders.listing import is_pattern

    check_precision(precision)
    if validation is not None and not (validation.exists() or is_pattern(validation)):
        raise InputError(f"{validation}: there is no such file or folder. Check --validation.")
    if precision is not None and validation is None and "validation" not in (dataset.splits or []):
        raise InputError(
            "--target-precision needs rows whose tags you trust. Name them with --validation."
        )


def tune(
    model: "TagClassifier",
    dataset: "Dataset",
    validation: Path | None,
    precision: float | None,
    reading: Reading,
) -> None:
    """Without a file of their own, the trusted rows are the validation split of `dataset`."""
    from tagmend.cli.model_input import read_for
    from tagmend.curating.model_rules import rules_in_force
    from tagmend.curating.scope import Scope

    trusted = dataset if validation is None else read_for(model, validation, reading)
    merged = Scope.of(trusted, rules_in_force(model._rules), warns=False).whole
    model.tune(merged, precision=precision)


def cutoffs_summary(model: "TagClassifier") -> dict[str, Any]:
    """For --json. A tuned model has a cut-off for each label, by name."""
    if isinstance(model.cutoff_, float):
        return {"cutoff": model.cutoff_}
    cutoffs = dict(zip(model.label_names_, model.cutoff_.tolist(), strict=True))
    return {"cutoff": cutoffs, "tuning": model.tuning_}


def say_cutoffs(model: "TagClassifier", dataset: "Dataset") -> None:
    report = model.tuning_
    if report is not None:
        _say_tuning(report, len(model.label_names_))
        return
    say(f"  It predicts the tags whose probability is above {model.cutoff_:.2f}.")
    if "validation" in (dataset.splits or []):
        say("  If you trust the validation rows' tags, name the same data as --validation too.")
        say("  Each label then gets a cut-off of its own.")


def _say_tuning(report: dict[str, Any], n_labels: int) -> None:
    target = report["target_precision"]
    aim = "its best F1" if target is None else f"a precision of {target:.2f}"
    say(f"  Each label's cut-off is set for {aim}, on {counted(report['rows'], 'trusted row')}.")
    if report["precision"] is None:
        say("  It gives none of those rows a tag, so ask for less precision.")
        return
    low, high = report["precision_range"]
    say(
        f"  On those rows, the precision is {report['precision']:.2f} ({low:.2f} to {high:.2f}) "
        f"and the recall {report['recall']:.2f}."
    )
    if target is None:
        return
    best = report["recall_for_best_f1"]
    say(f"  With the cut-offs for the best F1, the recall would be {best:.2f}.")
    if short := report["labels_out_of_reach"]:
        say(
            f"  {len(short):,} of {counted(n_labels, 'label')} can't reach that precision, and "
            f"will seldom be predicted: {listed(short, 12)}."
        )
    if high - low > _WIDEST_RANGE:
        say("  These rows are too few to be sure of the precision. More would narrow its range.")
