"""What the comparison methods that read words in their order share."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from tagmend.arrays import Array
from tagmend.baselines.base import Baseline, fit_and_score, rows_to_hold_out
from tagmend.baselines.shallow import ABOVE_ZERO
from tagmend.data.features import Features, has_pictures
from tagmend.data.training import TrainingLabels
from tagmend.encoders.views import AUTO
from tagmend.errors import InputError
from tagmend.methods.led.guard import frequencies
from tagmend.methods.led.settings import SWITCH, Rules

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner
    from tagmend.neural.recurrent import Recurrent

WordVectors = int | Mapping[str, Any]
COUNT = (lambda value: isinstance(value, Integral) and int(value) > 0, "a whole number above 0")
_RULES: Rules = {
    **dict.fromkeys(("hidden_size", "epochs", "batch_size", "max_tokens"), COUNT),
    "word_vectors": (
        lambda value: isinstance(value, Mapping) or COUNT[0](value),
        "a whole number above 0, or a dict from words to vectors",
    ),
    "learning_rate": ABOVE_ZERO,
    "hold_out": SWITCH,
}


class RecurrentBaseline(Baseline):
    """A recurrent comparison method reads texts with a bidirectional LSTM and attention.

    It has no model of the noise. It needs texts and the `neural` extra, and the default sizes,
    which are the authors', call for a GPU. Unlike in the papers, each label has an intercept that
    starts at its frequency, the learning rate follows LeD's schedule, and no pretrained word
    vectors are used unless you pass them.

    Args:
        word_vectors: a dict from lower-case words to vectors, such as GloVe's, which stay fixed.
            Or the size of vectors that are trained, starting from an SVD of the texts' TF-IDF.
        hidden_size: the size of the LSTM's state in each direction.
        epochs: the number of epochs with plain cross-entropy.
        batch_size: the number of rows in each training step.
        learning_rate: the highest learning rate of the schedule.
        max_tokens: the number of words after which a text is cut off.
        hold_out: whether to tune the cut-off on a fifth of the rows, which a first fit leaves out.
        n_jobs: the number of threads to use. The default is all cores.
        random_state: the seed for the weights, the batches and the choice of held-out rows.
    """

    _parameter_rules: ClassVar[Rules]  # For the subclass's own parameters.
    _network: "Recurrent"
    encoder = AUTO
    word_vectors: WordVectors
    hidden_size: int
    epochs: int
    batch_size: int
    learning_rate: float
    max_tokens: int
    hold_out: bool
    random_state: int | np.random.RandomState | None

    @abstractmethod
    def _network_class(self) -> "type[Recurrent]": ...

    @abstractmethod
    def _train(self, learner: "Learner", texts: list[str], tags: Array, seed: int) -> None: ...

    def _learn(self, features: Features, cells: TrainingLabels, tags: Array) -> Array:
        for name, (is_valid, wanted) in {**_RULES, **self._parameter_rules}.items():
            if not is_valid(getattr(self, name)):
                raise InputError(f"{name} can't be {getattr(self, name)!r}. Use {wanted}.")
        if not isinstance(features.values, list) or has_pictures(features.values):
            raise InputError(f"{type(self).__name__} reads only texts. Choose another method.")
        rng = check_random_state(self.random_state)
        fit = partial(self._fit_network, seed=int(rng.randint(2**31 - 1)))
        self.views_ = []
        held = rows_to_hold_out(features, cells, tags, rng) if self.hold_out else None
        return fit_and_score(fit, self._scores, features.values, tags, held)

    def _fit_network(self, texts: list[str], tags: Array, seed: int) -> None:
        from tagmend.neural.devices import seeded
        from tagmend.neural.learner import Learner
        from tagmend.neural.word_vectors import vocabulary_of

        vocabulary = vocabulary_of(texts, self.word_vectors, seed)
        with seeded(seed):
            sizes = tags.shape[1], int(self.hidden_size), int(self.max_tokens)
            self._network = self._network_class()(vocabulary, *sizes)
        self._network.start_at(frequencies(tags))
        learner = Learner(
            self._network,
            texts,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=seed,
            n_jobs=self.n_jobs,
        )
        self._train(learner, texts, tags, seed)

    def _scores(self, texts: Any) -> Array:
        from tagmend.neural.learner import log_odds

        return log_odds(self._network, texts, self.n_jobs)

    def _log_odds(self, features: Features) -> Array:
        return self._scores(features.values)
