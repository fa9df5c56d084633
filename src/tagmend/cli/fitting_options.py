"""The options on how a method is fitted."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, validators

from tagmend.cli.options import Cluster, Jobs
from tagmend.errors import InputError

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

_LED = Parameter(group=Group("Fitting with --method led", sort_key=1.5))
_LED_OPTIONS = (
    "backbone",
    "correct",
    "guard",
    "warmup_epochs",
    "epochs",
    "batch_size",
    "learning_rate",
    "max_tokens",
    "checkpoint",
)


@Parameter(name="*", group=Group("Fitting", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """
    Parameters
    ----------
    method
        `channel`, `led` or `mldn`.
    encoder
        Adds sentence embeddings: `minilm`, or the hub name or folder of an ONNX model.
    decisions
        A suggestions.csv with accept or reject typed in; these cells are taken as facts.
    seed
        The same seed gives the same result.
    backbone
        `mlp` over frozen features (the default), `pcnn` for bags of sentences, or the hub name
        or folder of a Hugging Face encoder to fine-tune.
    correct
        Train on the corrected tags (the default), or on the given ones.
    guard
        Change no more cells than there seem to be errors (the default).
    warmup_epochs
        Epochs before the correction.
    epochs
        Epochs after the correction.
    batch_size
        Rows a step, over all processes.
    learning_rate
        Its peak.
    max_tokens
        Where texts are cut off.
    checkpoint
        A folder that keeps the last epoch. The same command goes on from there.
    """

    method: str = "channel"
    encoder: str = "auto"
    decisions: Path | None = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    jobs: Jobs = None
    cluster: Cluster = None
    backbone: Annotated[str | None, _LED] = None
    correct: Annotated[bool | None, _LED, Parameter(negative="--no-correct")] = None
    guard: Annotated[bool | None, _LED, Parameter(negative="--no-guard")] = None
    warmup_epochs: Annotated[int | None, _LED] = None
    epochs: Annotated[int | None, _LED] = None
    batch_size: Annotated[int | None, _LED] = None
    learning_rate: Annotated[float | None, _LED] = None
    max_tokens: Annotated[int | None, _LED] = None
    checkpoint: Annotated[Path | None, _LED] = None

    def flags(self) -> list[str]:
        """The options that differ from their defaults, to be typed again; not the decisions."""
        given = {name: value for name, value in vars(self).items() if name != "decisions"}
        return [
            f"--{name.replace('_', '-')}={value}"
            for name, value in given.items()
            if value != getattr(DEFAULT_FITTING, name)
        ]

    def estimator(self, **particular: Any) -> "TagClassifier":
        """The configured method. `particular` are options of some methods; None means unset."""
        from tagmend.methods.registry import method_named

        model = method_named(self.method)()
        particular |= {name: getattr(self, name) for name in _LED_OPTIONS}
        chosen = {name: value for name, value in particular.items() if value is not None}
        for name in sorted(chosen.keys() - model.get_params().keys()):
            option = ("no-" if chosen[name] is False else "") + name.replace("_", "-")
            raise InputError(f"The method {self.method} has no option --{option}. Leave it out.")
        return model.set_params(
            encoder=self.encoder, n_jobs=self.jobs, random_state=self.seed, **chosen
        )


DEFAULT_FITTING = Fitting()
