"""A Hugging Face text encoder, fine-tuned under an MLP head."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from tagmend import progress
from tagmend.arrays import Array
from tagmend.encoders.model_files import _download
from tagmend.encoders.quiet import quiet_transformers
from tagmend.errors import InputError
from tagmend.neural.network import Network, padded
from tagmend.storage import State

_HIDDEN = 512
_MOST_TOKENS = 512
_NO_LIMIT = 2**31
# The head starts from nothing, and at the encoder's rate it would need thousands of steps.
_FILES = ["config.json", "model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_CHOICES = (
    "Use 'mlp', 'pcnn', or the hub name or folder of a text encoder with safetensors weights, "
    "such as 'google-bert/bert-base-uncased'."
)


class Transformer(Network):
    """Its features are the mean of the tokens' vectors.

    The settings hold the configuration and the tokenizer, so a saved model needs no download.
    """

    head_rate_factor = 40.0  # Small data gives the head few steps.
    kind = "transformer"
    has_unused_weights = True  # Such as BERT's pooler.
    rows_a_prediction = 32
    warmup_epochs, epochs, largest_batch, learning_rate = 3, 3, 16, 5e-5

    def __init__(
        self,
        n_labels: int,
        config: State,
        tokenizer: str,
        max_tokens: int,
        pretrained: Any = None,
    ) -> None:
        super().__init__()
        # These keys can name code to fetch and run.
        config = {k: v for k, v in config.items() if k != "auto_map" and "_implementation" not in k}
        self.settings = {
            "n_labels": n_labels,
            "config": config,
            "tokenizer": tokenizer,
            "max_tokens": max_tokens,
        }
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._filler = config.get("pad_token_id") or 0
        self.encoder: Any = pretrained or _untrained(config)
        self.hidden = nn.Linear(self.encoder.config.hidden_size, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, n_labels)

    @classmethod
    def pretrained(cls, name: str, n_labels: int, max_tokens: int | None) -> Self:
        source = str(Path(name).expanduser())
        # "bert" or "models/mine" would be sought on the hub, though they are mistyped.
        owner = Path(source).parent
        if not Path(source).is_dir() and (len(owner.parts) != 1 or owner.is_dir()):
            raise InputError(f"The backbone {name!r} is no folder and no known name. {_CHOICES}")
        source = source if Path(source).is_dir() else name
        # Given a hub name without safetensors weights, transformers would post the name and the
        # user's token to a conversion service. So it only gets to see a folder.
        folder = Path(source) if Path(source).is_dir() else _download(name, None, _FILES).folder
        try:
            if not any(folder.glob("*.safetensors")):
                raise FileNotFoundError("it has no safetensors weights")
            with progress.step(f"Loading {name}"), quiet_transformers():
                tokenizer: Any = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
                encoder, report = AutoModel.from_pretrained(
                    folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
                )
                rules = tokenizer.backend_tokenizer.to_str()
        except Exception as error:  # The libraries' errors share no base.
            cause = str(error).strip().partition("\n")[0][:200]
            raise InputError(
                f"The backbone {name!r} can't be opened ({cause}). {_CHOICES}"
            ) from error
        config = encoder.config
        if config.is_encoder_decoder or encoder.main_input_name != "input_ids":
            raise InputError(f"The backbone {name!r} is no text encoder. {_CHOICES}")
        # A masked language model's file has no pooler, which isn't used.
        if lacking := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise InputError(
                f"The file of the backbone {name!r} lacks {len(lacking)} of its weights, such as "
                f"{min(lacking)}, which would be random. Fetch it again, or choose another."
            )
        # Where a folder lacks the tokenizer's files, transformers makes up an empty one.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"The backbone {name!r} has no tokenizer. Save that beside it.")

        most = min(tokenizer.model_max_length, _positions(encoder))
        least = tokenizer.num_special_tokens_to_add() + 1
        max_tokens = max_tokens or min(most, _MOST_TOKENS)
        if not least <= max_tokens <= most:
            allowed = f"{least} to {most}" if most < _NO_LIMIT else f"{least} or more"
            raise InputError(f"{name} can't read {max_tokens} tokens. Use {allowed}.")
        plain = json.loads(config.to_json_string(use_diff=False))
        plain.pop("_name_or_path", None)
        return cls(n_labels, plain, rules, max_tokens, encoder.float())

    def prepare(self, values: Sequence[str]) -> list[Array]:
        texts = (text.encode(errors="replace").decode() for text in values)
        return [np.array(self._tokenizer.encode(t).ids or [self._filler], np.int32) for t in texts]

    def batch(self, inputs: list[Array], rows: Array) -> tuple[Tensor, ...]:
        return padded([inputs[row] for row in rows], self._filler)

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.encoder(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
        means = (vectors * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return self.output(torch.relu(self.hidden(means))), means

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        head = [*self.hidden.parameters(), *self.output.parameters()]
        groups = [
            {"params": self.encoder.parameters()},
            {"params": head, "lr": learning_rate * self.head_rate_factor},
        ]
        return torch.optim.AdamW(groups, learning_rate, fused=True)


def _positions(encoder: Any) -> int:
    """How many tokens the encoder has positions for."""
    positions = getattr(encoder.config, "max_position_embeddings", None) or _MOST_TOKENS
    if positions < 0:  # Such as XLNet, whose positions are relative.
        return _NO_LIMIT
    # RoBERTa and its kin number the tokens from one after the padding's position.
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1


def _untrained(config: State) -> Any:
    settings = AutoConfig.for_model(**config)
    return AutoModel.from_config(settings, trust_remote_code=False).float()
