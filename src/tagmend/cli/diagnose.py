from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Json
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_json, say_table
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset
    from tagmend.noise import Diagnosis

_MOST_LABELS = 15
_MOST_PAIRS = 8
_SMALLEST_P = 1e-300


def diagnose(
    data: Data,
    /,
    *,
    reference: list[str],
    level: float = 0.05,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Compare the tags with reference tags, and say what kind of noise they have.

    It prints each label's error rates, and tests whether the noise is class-conditional, which
    means that a wrong tag doesn't depend on the row's other tags.

    Parameters
    ----------
    reference
        Where the true tags are: in one column, in one column for each label, or in another file.
        Only some of the rows need them.
    level
        The significance level: the accepted chance of wrongly calling the noise dependent.
    """
    from tagmend import noise

    dataset = _read_apart_from(reference, data, reading)
    found = noise.diagnose(dataset, reference, level=level)
    if json:
        say_json({**found.summary(), "file": dataset.summary()["file"]})
        return
    say_how_read(dataset.summary())
    say()
    say(
        f"Compared {found.rows:,} of {counted(len(dataset), 'row')} with the reference",
        heading=True,
    )
    say(
        f"  {counted(found.true_tags, 'true tag')}, {found.missing:,} of them missing; "
        f"{counted(found.wrong, 'wrong tag')}"
    )
    if found.only_in_reference:
        say(f"  only in the reference: {listed(found.only_in_reference)}")
    _say_flip_rates(found)
    _say_draws(found)
    _say_pairs(found)
    say()
    say("Verdict", heading=True)
    for sentence in found.verdict.replace(". ", ".\n").splitlines():
        say(f"  {sentence}")


def _read_apart_from(reference: list[str], data: Path, reading: Reading) -> "Dataset":
    """A reference column with a name such as `labels` must not be guessed to be the given tags."""
    from tagmend.sources.reading import read

    dataset = read(data, **reading.keywords())
    guessed = [] if reading.labels else dataset.summary()["file"]["tag_columns"]
    if taken := [column for column in guessed if column in reference]:
        return read(data, **replace(reading, ignore=[*(reading.ignore or []), *taken]).keywords())
    return dataset


def _say_flip_rates(found: "Diagnosis") -> None:
    labels = sorted(found.labels.to_dicts(), key=lambda row: -row["wrong"] - row["missing"])
    say()
    say("Flip rates", heading=True)
    lines = [
        (
            *(f"{row[count]:,}" for count in ("true", "missing")),
            _percent(row["missing_rate"]),
            f"{row['wrong']:,}",
            _percent(row["wrong_rate"]),
            row["label"],
        )
        for row in labels[:_MOST_LABELS]
    ]
    say_table(("true", "missing", "of true", "wrong", "of absent", "label"), lines, right=range(5))
    if rest := labels[_MOST_LABELS:]:
        say(f"  and {counted(len(rest), 'more label')}; see --json")


def _say_draws(found: "Diagnosis") -> None:
    if not found.draws_tested:
        return
    draws = found.draws.filter("significant")
    say()
    say("Which true tags draw which wrong ones", heading=True)
    say(f"  {len(draws):,} of {counted(found.draws_tested, 'pair')} significant")
    attracting = draws.filter(draws["rate"] > draws["rate_elsewhere"])
    lines = [
        (
            f"{row['wrong']:,}",
            _percent(row["rate"]),
            _percent(row["rate_elsewhere"]),
            _p_value(row["p_value"]),
            f"{row['true_tag']} -> {row['wrong_tag']}",
        )
        for row in attracting.head(_MOST_PAIRS).to_dicts()
    ]
    if lines:
        header = ("times", "of its rows", "elsewhere", "exact p", "true tag -> wrong tag")
        say_table(header, lines, right=range(4))
    if repelling := len(draws) - len(attracting):
        say(f"  in {counted(repelling, 'pair')} the true tag keeps the wrong one away; see --json")


def _say_pairs(found: "Diagnosis") -> None:
    if not found.pairs_tested:
        return
    significant = int(found.pairs["significant"].sum())
    say()
    say("Which wrong tags depend on each other (the LeD paper's test)", heading=True)
    say(f"  {significant:,} of {counted(found.pairs_tested, 'pair')} significant")
    lines = [
        (
            f"{row['both_wrong']:,}",
            f"{row['expected']:,.1f}",
            f"{row['chi_square']:,.1f}",
            _p_value(row["p_value"]),
            f"{row['first']} + {row['second']}" + ("" if significant else " (the closest)"),
        )
        for row in found.pairs.head(min(significant, _MOST_PAIRS) or 1).to_dicts()
    ]
    if lines:
        header = ("together", "by chance", "chi-square", "exact p", "wrong tags")
        say_table(header, lines, right=range(4))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}" if share >= 0.01 else f"{share:.2%}"


def _p_value(p: float) -> str:
    return f"{p:.2g}" if p >= _SMALLEST_P else f"<{_SMALLEST_P}"
