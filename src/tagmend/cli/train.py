from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tagmend.cli.describing import say_how_read
from tagmend.cli.options import DEFAULT_FITTING, DEFAULT_READING, Data, Fitting, Json, Reading
from tagmend.cli.terminal import say, say_command, say_json
from tagmend.errors import warn


def train(
    data: Data,
    /,
    *,
    out: Path,
    keep_rows: Annotated[bool, Parameter(negative="--no-keep-rows")] = True,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Train a classifier that learns the true tags from the noisy ones.

    Parameters
    ----------
    out
        The model's folder.
    keep_rows
        Keep the training rows' features in the model, to find similar rows.
    """
    from tagmend import storage
    from tagmend.auditing.running import verified_cells
    from tagmend.data.reading import read
    from tagmend.methods.registry import method_named

    model = method_named(fitting.method)().set_params(
        encoder=fitting.encoder, keep_rows=keep_rows, n_jobs=fitting.jobs, random_state=fitting.seed
    )
    storage.check_model_target(out)
    dataset = read(data, **reading.keywords())
    model.fit(dataset, verified=verified_cells(dataset, fitting.decisions)).save(out)
    if not model.findings_.informative:
        warn("The features don't predict the tags better than chance, so the model only guesses.")
    if json:
        say_json({**dataset.summary(), "out": str(out), "cutoff": model.cutoff_})
        return
    say_how_read(dataset.summary())
    say()
    say(f"Saved the model in {out}", heading=True)
    say(f"  It predicts the tags whose probability is above {model.cutoff_:.2f}.")
    say()
    say("Next, tag new rows:", heading=True)
    say_command("predict", out, "NEW_FILE", "--out", "predictions.csv")
