"""What an encoder is, to the user and to the methods."""

from typing import Any, Protocol, Self

from tagmend.arrays import Matrix
from tagmend.storage import State


class Encoder(Protocol):
    """A user's own sentence encoder, such as a `SentenceTransformer`.

    If the object also has a string `cache_key` that changes whenever its output would, its
    vectors are kept in the disk cache.
    """

    def encode(self, texts: list[str], /) -> Any:
        """One vector a text, as anything that NumPy can turn into a (texts, size) array."""


class View(Protocol):
    """A fitted mapping from raw features to float32 rows of about unit length."""

    def transform(self, values: Any) -> Matrix: ...

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...
