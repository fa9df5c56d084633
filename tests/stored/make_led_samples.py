"""Stores a sample of each LeD backbone: python -m tests.stored.make_led_samples NAME"""

import json
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from transformers import BertConfig, BertModel, BertTokenizer

import tagmend
from tests.neural.bags import relation_bags
from tests.samples import blobs


def save_small_bert(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "h", "t", "bought", "competes"]
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 64}
    config = BertConfig(vocab_size=len(words), num_hidden_layers=1, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(folder)


def store(stem, table, backbone):
    table.write_csv(f"{stem}.csv")
    data = tagmend.read(f"{stem}.csv")
    audit = tagmend.audit(data, method=tagmend.LeDClassifier(backbone=backbone))
    audit.model.save(f"{stem}-model")
    decisions = audit.suggestions()[:2].with_columns(decision=pl.Series(["accept", "reject"]))
    decisions.write_csv(f"{stem}-decisions.csv")
    expected = {
        "margins": audit.model.decision_function(data.X[:3]).round(5).tolist(),
        "changed": decisions[:1]["row", "label"].rows(),
    }
    Path(f"{stem}-expected.json").write_text(json.dumps(expected))


def main(folder):
    X, given, _ = blobs(50, 3)
    numbers = pl.DataFrame(X[:, :6].round(2)).hstack(pl.DataFrame(given, schema=list("abc")))
    texts, tags = relation_bags(30)
    bags = pl.DataFrame({"text": texts, "tags": [";".join(row) for row in tags]})
    store(folder / "led-numbers", numbers, "mlp")
    store(folder / "led-text", bags, "mlp")
    store(folder / "led-pcnn", bags, "pcnn")
    with TemporaryDirectory() as scratch, chdir(scratch):
        save_small_bert("bert")
        store(folder / "led-transformer", bags, "bert")


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
