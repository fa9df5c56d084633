from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Json
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.terminal import say, say_command, say_json
from tagmend.errors import InputError
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset
    from tagmend.noise import NoisyTags

_SCALES = {
    "ldn": ("balanced", "printed", "x100"),
    "ccn": ("balanced",),
    "extra": ("balanced", "printed"),
    "missing": ("balanced", "printed"),
}


def corrupt(
    data: Data,
    /,
    *,
    noise: Literal["ldn", "ccn", "extra", "missing"],
    rate: float,
    out: Path,
    scale: Literal["balanced", "printed", "x100"] = "balanced",
    seed: int = 0,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Write a copy of the file with noise added to its tags, for experiments.

    The original tags are kept as true_labels.

    Parameters
    ----------
    noise
        The kind of noise. `ldn` drops tags and adds related ones. `ccn` drops and adds tags at
        random. `extra` only adds tags and `missing` only drops them, both depending on the row's
        features and tags.
    rate
        How much noise to add, from 0 to 1. At 0.4, about 40 tags are dropped or added for every
        100 true ones; `ldn` and `ccn` do both.
    out
        The file to write. It has the same format and the same other columns as the data.
    scale
        `balanced` adds as much noise as --rate says. `printed` and `x100` use the papers' own
        formulas, which give other amounts.
    seed
        The random seed. The same seed gives the same noise.
    """
    from tagmend.sources.formats.table import TRUE_LABELS
    from tagmend.sources.reading import read
    from tagmend.sources.writing import check_retagged_target, write_retagged

    if scale not in _SCALES[noise]:
        raise InputError(
            f"--noise {noise} has no scale {scale}. Use {' or '.join(_SCALES[noise])}."
        )
    dataset = read(data, **reading.keywords())
    check_retagged_target(dataset, out)
    noisy = _noisy_tags(dataset, noise, rate, scale, seed)
    beside = write_retagged(dataset, noisy.Y, out, keep_original=True)

    summary, tags = dataset.summary(), dataset.Y.nnz
    if json:
        paths = {"out": str(out), "true_labels_file": beside and str(beside)}
        settings = {"noise": noise, "rate": rate, "scale": scale, "seed": seed}
        counts = {"true_tags": tags, "wrong": noisy.wrong, "missing": noisy.missing}
        say_json({**paths, **settings, **counts, "file": summary["file"]})
        return
    say_how_read(summary)
    say()
    say(f"Wrote {out}", heading=True)
    say(
        f"  added {counted(noisy.wrong, 'wrong tag')} and removed {noisy.missing:,}: "
        f"{noisy.wrong / tags:.1%} and {noisy.missing / tags:.1%} of {counted(tags, 'tag')}"
    )
    say(f"  the true tags are in {beside or repr(TRUE_LABELS)}")
    say()
    say("Next, measure the noise:", heading=True)
    say_command("diagnose", out, "--reference", TRUE_LABELS, *reading.flags())


def _noisy_tags(dataset: "Dataset", kind: Any, rate: float, scale: Any, seed: int) -> "NoisyTags":
    from tagmend import noise
    from tagmend.arrays import without_nan
    from tagmend.data.dataset import features_of
    from tagmend.encoders.views import AUTO, fit_view

    if kind == "ccn":
        return noise.class_conditional(dataset, rate, random_state=seed)
    if kind == "ldn":
        return noise.label_dependent(dataset, rate, scale=scale, random_state=seed)
    features = features_of(dataset)
    values = features.values
    X = fit_view(features, AUTO)[1] if isinstance(values, list) else without_nan(values)
    return noise.instance_dependent(X, dataset, rate, kind=kind, scale=scale, random_state=seed)
