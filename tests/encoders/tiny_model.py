"""A real ONNX model whose output can be worked out by hand: each token's row of a table."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "refund", "parcel", "password", "slow", "invoice"]


def make_tiny_model(folder, *, seed=0, length=10, cls_pooling=False):
    """Writes the model, and returns its table as {word: vector}."""
    table = np.random.default_rng(seed).normal(size=(len(WORDS), 6)).astype(np.float32)
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    output = helper.make_tensor_value_info("hidden", TensorProto.FLOAT, ["batch", "tokens", 6])
    lookup = helper.make_node("Gather", ["table", "input_ids"], ["hidden"])
    graph = helper.make_graph(
        [lookup], "tiny", inputs, [output], [numpy_helper.from_array(table, "table")]
    )
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    onnx.save(model, folder / "model.onnx")

    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    # As in published files; the encoder must override both.
    tokenizer.enable_padding(length=4)
    tokenizer.enable_truncation(4)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": length}))
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": cls_pooling})
    )
    return dict(zip(WORDS, table, strict=True))
