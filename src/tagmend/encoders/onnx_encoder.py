"""Sentence embeddings through ONNX Runtime."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tagmend import devices
from tagmend.arrays import Array
from tagmend.encoders.model_files import TOKENIZER, ModelFiles, digest_of
from tagmend.encoders.pipeline import Pipeline
from tagmend.errors import InputError, MissingExtraError

_BATCH_TOKENS = 512
_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
# These networks number their positions from one above the id of the padding token.
_LIKE_ROBERTA = ("roberta", "xlm-roberta", "camembert", "mpnet")


class OnnxEncoder:
    """Embeds texts of any length: a long one is the mean of its chunks, weighted by tokens."""

    def __init__(self, files: ModelFiles, pipeline: Pipeline) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise MissingExtraError("Sentence embeddings", "embed") from None

        providers = devices.onnx_providers()
        self.files, self._pipeline = files, pipeline
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Callers run several batches side by side.
        options.log_severity_level = 4
        try:
            self._tokenizer = Tokenizer.from_file(str(files.folder / TOKENIZER))
            self._session = onnxruntime.InferenceSession(
                str(self.files.graph), options, providers=providers
            )
        except Exception as error:  # Both libraries raise plain exceptions.
            raise self._unusable(error) from None
        devices.check_onnx_session(self._session)
        self._input_types = {
            node.name: np.int32 if "int32" in node.type else np.int64
            for node in self._session.get_inputs()
        }
        if not self._input_types.keys() <= _INPUTS:
            raise self._unusable(f"it takes {', '.join(self._input_types)}")
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

        self._padding = (self._tokenizer.padding or {}).get("pad_id", 0)
        # Tokenizer files often pad and cut to a fixed length.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # The opening tokens count as part of a prompt, and the closing ones don't.
        of_prompt = self._tokenizer.encode(pipeline.prompt).sequence_ids
        inner = [position for position, number in enumerate(of_prompt) if number is not None]
        self._n_prompt_tokens = inner[-1] + 1 if inner else 0
        self._first_position = 0
        if "position_ids" in self._input_types:
            network = files.settings("config.json")
            if network.get("model_type") in _LIKE_ROBERTA:
                self._first_position = network.get("pad_token_id", 1) + 1
        self.cache_key = f"{digest_of(_network_files(files))} {pipeline.key}"

    def encode(self, texts: list[str], /) -> Array:
        chunks = [(row, ids) for row, text in enumerate(texts) for ids in self._chunks(text)]
        chunks.sort(key=lambda chunk: len(chunk[1]))
        sums: dict[int, Array] = {}
        # Only chunks of equal length share a run: on a CPU, padding costs more than it saves.
        for length, group in groupby(chunks, key=lambda chunk: len(chunk[1])):
            # int8 rounds by the range of a whole run, so a vector would depend on the other texts.
            alike, size = list(group), 1 if self.files.is_int8 else max(1, _BATCH_TOKENS // length)
            for start in range(0, len(alike), size):
                rows, ids = zip(*alike[start : start + size], strict=True)
                for row, vector in zip(rows, self._run(np.array(ids)), strict=True):
                    sums[row] = sums.get(row, 0) + length * vector
        return np.array([sums[row] for row in range(len(texts))], dtype=np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        """The files go along, since a cluster's worker may have neither the folder nor the hub."""
        folder, paths = self.files.folder, _network_files(self.files)
        paths += folder.glob("config.json")
        contents = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        return _from_contents, (self.files.name, contents, self._pipeline, self.files.is_int8)

    def _chunks(self, text: str) -> Iterator[list[int]]:
        """Token ids in chunks of nearly equal length, each with the special tokens and prompt."""
        prompt, length = self._pipeline.prompt, self._pipeline.length
        text = (prompt + text).encode(errors="replace").decode()
        encoding = self._tokenizer.encode(text.lower() if self._pipeline.lowers_case else text)
        ids = encoding.ids
        if len(ids) <= min(length, self._pipeline.budget or length):
            yield ids or [self._padding]
            return
        tokens = zip(encoding.sequence_ids, encoding.offsets, strict=True)
        inner = [
            position
            for position, (number, (_, end)) in enumerate(tokens)
            if number is not None and (not prompt or end > len(prompt))
        ]
        if not inner or (room := length - (len(ids) - len(inner))) < 1:
            raise self._unusable(f"its prompt leaves none of its {length} tokens for a text")
        opening, closing = ids[: inner[0]], ids[inner[-1] + 1 :]
        body = ids[inner[0] : inner[-1] + 1][: self._pipeline.budget]
        for part in np.array_split(body, -(-len(body) // room)):
            yield opening + part.tolist() + closing

    def _run(self, ids: Array) -> Array:
        mask = np.ones_like(ids)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        inputs["position_ids"] = mask.cumsum(axis=1) - 1 + self._first_position
        feed = {name: inputs[name].astype(kind) for name, kind in self._input_types.items()}
        try:
            (output,) = self._session.run([self._output], feed)
            is_pooled = output.ndim == 2
            return output if is_pooled else self._pipeline.pooled(output, self._n_prompt_tokens)
        except Exception as error:
            raise self._unusable(error) from None

    def _unusable(self, cause: Any) -> InputError:
        return InputError(
            f"{self.files.name} doesn't run as a sentence encoder ({str(cause).strip()[:200]}). "
            "Fetch it again, or choose another ONNX export."
        )


def first_release_fingerprint(files: ModelFiles) -> str:
    """What the first release stored in a model that it had fitted with this encoder."""
    return f"{digest_of(_usual_files(files))} {Pipeline.of_first_release(files).key}"


def _usual_files(files: ModelFiles) -> list[Path]:
    assert files.graph is not None
    return [files.folder / TOKENIZER, *sorted(files.graph.parent.glob(f"{files.graph.name}*"))]


def _network_files(files: ModelFiles) -> list[Path]:
    return list(dict.fromkeys([*_usual_files(files), *files.external_weights]))


def _from_contents(
    name: str, contents: dict[str, bytes], pipeline: Pipeline, is_int8: bool
) -> OnnxEncoder:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for place, content in contents.items():
            path = Path(folder, place)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return OnnxEncoder(ModelFiles(name, None, Path(folder), is_int8), pipeline)
