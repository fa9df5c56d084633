import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tagmend
from tagmend import InputError, LeDClassifier
from tagmend.cli import main
from tagmend.neural.learner import log_odds
from tagmend.neural.transformer import Transformer
from tests.samples import EXAMPLES

TEXTS = ["", "Where is my parcel?", "I was charged twice, " * 200, "\ud800"]


def test_a_batch_is_padded_to_its_longest_text_and_padding_changes_nothing(tiny_bert):
    network = Transformer.pretrained(str(tiny_bert), 3, None)
    inputs = network.prepare(TEXTS)
    assert [network.batch(inputs, rows)[0].shape[1] for rows in ([0], [0, 1], [1, 2])] == [
        2,
        7,
        512,
    ]
    alone = np.vstack([log_odds(network, [text], 1) for text in TEXTS])
    assert_allclose(log_odds(network, TEXTS, 1), alone, atol=1e-5)


def test_it_learns_and_a_saved_model_needs_no_other_file(tiny_bert, tickets, tmp_path):
    source = shutil.copytree(tiny_bert, tmp_path / "bert")
    model = LeDClassifier(backbone=source, warmup_epochs=1, epochs=1, batch_size=16, n_jobs=1)
    model.fit(tickets).save(tmp_path / "m")
    shutil.rmtree(source)
    assert model.score(tagmend.read(EXAMPLES / "tickets_test.csv")) > 0.6
    loaded = tagmend.load(tmp_path / "m")
    assert_allclose(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert loaded.backbone == str(source)


@pytest.mark.parametrize(
    ("lacking", "max_tokens", "message"),
    [
        ("*.safetensors", None, "can't be opened"),
        ("tokenizer*", None, "tokenizer"),
        ("nothing", 513, "Use 3 to 512"),
        ("nothing", 2, "Use 3 to 512"),
    ],
)
def test_refusals(tiny_bert, tmp_path, lacking, max_tokens, message):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert", ignore=shutil.ignore_patterns(lacking))
    with pytest.raises(InputError, match=message):
        Transformer.pretrained(str(folder), 3, max_tokens)


def test_a_saved_configuration_cannot_ask_for_other_code(tiny_bert):
    settings = Transformer.pretrained(str(tiny_bert), 3, None).settings
    config = {
        **settings["config"],
        "attn_implementation": "other",
        "auto_map": {"AutoModel": "a.B"},
    }
    assert Transformer(**{**settings, "config": config}).settings == settings


def test_two_processes_train_the_model_that_one_does(tiny_bert, tmp_path):
    # 9 rows in batches of two leave one batch in which the second process has no row.
    pl.read_csv(EXAMPLES / "tickets.csv")[:9].write_csv(tmp_path / "few.csv")
    options = "--method led --warmup-epochs 1 --epochs 1 --batch-size 2 --jobs 1 --json"
    command = ["train", str(tmp_path / "few.csv"), "--backbone", str(tiny_bert), *options.split()]
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    meeting |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "CUDA_VISIBLE_DEVICES": ""}
    meeting["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)  # The loopback interface.
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "tagmend", *command, "--out", tmp_path / "two"],
            env=os.environ | meeting | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert [b"cutoff" in output for output in outputs] == [True, False]

    assert main([*command, "--out", str(tmp_path / "one")]) == 0
    one, two = (tagmend.load(tmp_path / name).predict_proba(TEXTS) for name in ("one", "two"))
    assert_allclose(two, one, atol=2e-3)
