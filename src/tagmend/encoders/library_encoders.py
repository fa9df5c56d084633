"""Sentence embeddings through sentence-transformers, and static ones through model2vec."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tagmend import devices
from tagmend.arrays import Array
from tagmend.encoders.model_files import ModelFiles, digest_of, fetch_weights
from tagmend.encoders.pipeline import CHUNK_TOKENS, prompt_of
from tagmend.encoders.quiet import quiet_transformers
from tagmend.errors import InputError, MissingExtraError


class TorchEncoder:
    """As with ONNX, a long text is the mean of its chunks, where the library would cut it off."""

    def __init__(self, files: ModelFiles) -> None:
        if files.revision is None:
            fetch_weights(files)  # A folder without a model is no reason to install anything.
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            feature = "Sentence models that don't run through ONNX"
            raise MissingExtraError(feature, "sentence-transformers") from None

        device = devices.torch_device()
        fetch_weights(files)
        self.files, self._prompt = files, prompt_of(files)
        with _explained(files), quiet_transformers():
            # A folder may come with a clone, and its settings may name another model.
            self._model = SentenceTransformer(
                str(files.folder), device=device, trust_remote_code=False, local_files_only=True
            )
        self.cache_key = f"{digest_of(files.library_files())} torch {self._prompt!a}"

    def encode(self, texts: list[str], /) -> Array:
        with _explained(self.files):
            chunks = [(row, *c) for row, text in enumerate(texts) for c in self._chunks(text)]
            rows, pieces, weights = map(list, zip(*chunks, strict=True))
            vectors = self._model.encode(pieces, prompt=self._prompt, show_progress_bar=False)
        sums = np.zeros((len(texts), vectors.shape[1]), np.float32)
        np.add.at(sums, rows, vectors * np.array(weights)[:, None])
        return sums

    def _chunks(self, text: str) -> Iterator[tuple[str, int]]:
        """Pieces of nearly equal length, each with its number of tokens."""
        text, tokenizer = _encodable(text), self._model.tokenizer
        if not getattr(tokenizer, "is_fast", False):  # Only these say where their tokens are.
            yield text, 1
            return
        n_others = len(tokenizer(self._prompt)["input_ids"])
        room = max(min(self._model.max_seq_length or CHUNK_TOKENS, CHUNK_TOKENS) - n_others, 1)
        spans = tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        if len(spans) <= room:
            yield text, 1
            return
        for part in np.array_split(spans, -(-len(spans) // room)):
            yield text[part[0, 0] : part[-1, 1]], len(part) + n_others


class StaticEncoder:
    """The mean of a fixed vector for each token. It needs no GPU, and is quicker than the cache."""

    def __init__(self, files: ModelFiles) -> None:
        try:
            from model2vec import StaticModel
        except ImportError:
            raise MissingExtraError("Static embeddings", "model2vec") from None

        fetch_weights(files)
        self.files = files
        with _explained(files):
            self._model = StaticModel.from_pretrained(files.folder)
        self.cache_key = f"{digest_of(files.library_files())} static"

    def encode(self, texts: list[str], /) -> Array:
        with _explained(self.files):
            return self._model.encode(list(map(_encodable, texts)), max_length=None)


def _encodable(text: str) -> str:
    """Tokenizers refuse a lone surrogate."""
    return text.encode(errors="replace").decode()


@contextmanager
def _explained(files: ModelFiles) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The libraries' errors share no base.
        raise InputError(
            f"{files.name} doesn't run as a sentence encoder ({str(error).strip()[:200]}). "
            "Fetch it again, or choose another model."
        ) from error
