"""The options on how a method is fitted."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter, validators

from tagmend.cli.options import Jobs
from tagmend.errors import InputError

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier


@Parameter(name="*", group=Group("Fitting", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """
    Parameters
    ----------
    method
        The method.
    encoder
        Adds sentence embeddings: `minilm`, or the hub name or folder of an ONNX model.
    decisions
        A suggestions.csv with accept or reject typed in; these cells are taken as facts.
    seed
        The same seed gives the same result.
    """

    method: str = "channel"
    encoder: str = "auto"
    decisions: Path | None = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    jobs: Jobs = None

    def estimator(self, **particular: Any) -> "TagClassifier":
        """The configured method. `particular` are options of some methods; None means unset."""
        from tagmend.methods.registry import method_named

        model = method_named(self.method)()
        chosen = {name: value for name, value in particular.items() if value is not None}
        for name in chosen.keys() - model.get_params().keys():
            option = name.replace("_", "-")
            raise InputError(f"The method {self.method} has no option --{option}. Leave it out.")
        return model.set_params(
            encoder=self.encoder, n_jobs=self.jobs, random_state=self.seed, **chosen
        )


DEFAULT_FITTING = Fitting()
