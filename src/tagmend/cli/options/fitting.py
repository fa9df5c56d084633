"""The options on how a method is fitted."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, validators

from tagmend.cli.options.common import Cluster, Device, Jobs
from tagmend.errors import InputError

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

_LED = Parameter(group=Group("Fitting with --method led", sort_key=1.5))
_LED_OPTIONS = (
    "backbone",
    "correct",
    "as_published",
    "guard",
    "alpha",
    "epsilon",
    "theta",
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
        The method to fit: `channel`, `led` or `mldn`.
    encoder
        A sentence encoder to use for texts: `minilm` or `minilm-fast` for English,
        `multilingual`, or the hub name or folder of an ONNX, sentence-transformers or model2vec
        model. `auto` uses none, and downloads nothing.
    decisions
        A file of decisions from a review: the report's download, or a suggestions.csv with accept
        or reject typed in. The decided cells are taken as facts. Repeat it to merge several files.
    seed
        The random seed. The same seed gives the same result.
    backbone
        The network to train: `mlp` on fixed features (the default), `pcnn` for bags of sentences,
        or the hub name or folder of a Hugging Face encoder to fine-tune.
    correct
        Whether to train on the corrected tags (the default) or on the given ones.
    as_published
        Turn off every departure from the paper. That changes many tags that are right.
    guard
        Whether to limit the corrections to the estimated number of errors (the default).
    alpha
        The weight of the loss, against the centroid distance, in the selection metric. The
        default is 0.7.
    epsilon
        Cells whose clean probability is this near to 0.5 get a soft target. The default is 0.05.
    theta
        The largest weight that a label's rank gives to its loss. The default is 3.
    warmup_epochs
        The number of epochs before the tags are corrected.
    epochs
        The number of epochs after the tags are corrected.
    batch_size
        The number of rows in each training step, summed over all processes.
    learning_rate
        The highest learning rate of the schedule.
    max_tokens
        The number of tokens after which a text is cut off.
    checkpoint
        A folder in which to save the last finished epoch. Run the same command again to resume.
    """

    method: str = "channel"
    encoder: str = "auto"
    decisions: list[Path] | None = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    jobs: Jobs = None
    cluster: Cluster = None
    device: Device = None
    backbone: Annotated[str | None, _LED] = None
    correct: Annotated[bool | None, _LED, Parameter(negative="--no-correct")] = None
    as_published: Annotated[bool | None, _LED] = None
    guard: Annotated[bool | None, _LED, Parameter(negative="--no-guard")] = None
    alpha: Annotated[float | None, _LED] = None
    epsilon: Annotated[float | None, _LED] = None
    theta: Annotated[float | None, _LED] = None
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

    def for_audit(self) -> dict[str, Any]:
        """Keywords for `audit`. A method's name spares the default one a slow import."""
        if any(getattr(self, name) is not None for name in _LED_OPTIONS):
            return {"method": self.estimator()}
        options = {"encoder": self.encoder, "device": self.device, "n_jobs": self.jobs}
        return {"method": self.method, "random_state": self.seed, **options}

    def estimator(self, **particular: Any) -> "TagClassifier":
        """The configured method. `particular` are options of some methods; None means unset."""
        from tagmend.methods.registry import method_named

        model = method_named(self.method)()
        particular |= {name: getattr(self, name) for name in _LED_OPTIONS}
        chosen = {name: value for name, value in particular.items() if value is not None}
        own = model.get_params().keys()
        if self.method != "led":  # MLDN has an alpha too, which means something else.
            own -= set(_LED_OPTIONS)
        for name in sorted(chosen.keys() - own):
            option = ("no-" if chosen[name] is False else "") + name.replace("_", "-")
            raise InputError(f"The method {self.method} has no option --{option}. Leave it out.")
        return model.set_params(
            encoder=self.encoder,
            device=self.device,
            n_jobs=self.jobs,
            random_state=self.seed,
            **chosen,
        )


DEFAULT_FITTING = Fitting()
