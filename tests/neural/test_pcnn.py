import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import softmax

import tagmend
from tagmend import InputError, LeDClassifier
from tagmend.cli import main
from tagmend.neural import pcnn
from tagmend.neural.backbones import new_network
from tagmend.neural.learner import log_odds
from tagmend.neural.pcnn import Pcnn
from tagmend.neural.sentences import Sentence, read_bag
from tests.neural.bags import relation_bags


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        (
            "<h>Ann Lee</h>'s in <t>Rome</t>.",
            (["ann", "lee", "'", "s", "in", "rome", "."], (0, 1), (5, 5)),
        ),
        ("<t>Bank of <h>Rome</h></t>", (["bank", "of", "rome"], (2, 2), (0, 2))),
        ("<h>李</h>在<t>北京</t>", (["李", "在", "北", "京"], (0, 0), (2, 3))),
        ("a <h>b</h><t></t>", (["a", "b"], (1, 1), (1, 1))),
    ],
)
def test_marks_become_positions(line, sentence):
    assert read_bag(f"{line}\n\n", 0) == [Sentence(*sentence)]


@pytest.mark.parametrize("text", ["", "<h>a</h> <t>b</t>\n<h>a</h> b", "<h></h><t></t>"])
def test_a_sentence_without_its_entities_is_refused(text):
    with pytest.raises(InputError, match="Row 7"):
        read_bag(text, 7)


def test_offsets_and_pieces():
    ((tokens,),) = Pcnn(1, ["in"], 120).prepare(["so <t>New York</t> in <h>it</h> is"])
    assert (tokens - [0, 100, 100, 0]).T.tolist() == [
        [0, 0, 0, 1, 0, 0],
        [-4, -3, -2, -1, 0, 1],
        [-1, 0, 0, 1, 2, 3],
        [0, 0, 0, 1, 1, 2],
    ]


def test_a_long_sentence_keeps_its_entities():
    network = Pcnn(1, ["a", "b"], 4)
    ((tokens,),) = network.prepare(["x " * 300 + "<h>a</h> x <t>b</t> x"])
    assert tokens[:, 0].tolist() == [0, 1, 0, 2]


def test_it_equals_a_plain_version_that_pads_nothing(monkeypatch):
    monkeypatch.setattr(pcnn, "_SENTENCES_AT_ONCE", 5)
    texts, _ = relation_bags(6)
    network = new_network("pcnn", texts, np.array([0.2, 0.5]), None, seed=0)
    network.gate.data *= 100  # So that the attention is far from even.
    w = network.arrays()

    def sentence_vector(tokens):
        tables = (w["words.weight"], w["from_head.weight"], w["from_tail.weight"])
        vectors = np.hstack([table[tokens[:, n]] for n, table in enumerate(tables)])
        vectors = np.pad(vectors, ((1, 1), (0, 0)))
        windows = np.array([vectors[at : at + 3].T for at in range(len(tokens))])
        outputs = np.einsum("tck,fck->tf", windows, w["filters.weight"]) + w["filters.bias"]
        pieces = [outputs[tokens[:, 3] == piece].max(axis=0, initial=0) for piece in range(3)]
        return np.stack(pieces, axis=1).ravel()

    def bag_log_odds(bag):
        vectors = np.array([sentence_vector(tokens) for tokens in bag])
        means = [softmax((vectors * w["gate"]) @ v) @ vectors for v in w["output.weight"]]
        return (w["output.weight"] * means).sum(axis=1) + w["output.bias"]

    expected = [bag_log_odds(bag) for bag in network.prepare(texts)]
    assert_allclose(log_odds(network, texts, 1), expected, atol=1e-5)


def test_a_training_step_needs_no_scatter_reduce_which_older_torch_lacks_on_apple_gpus():
    texts, _ = relation_bags(4)
    network = new_network("pcnn", texts, np.array([0.2, 0.5]), None, seed=0)
    with torch.autograd.profiler.profile() as profile:
        network(*network.batch(network.prepare(texts), np.arange(4)))[0].sum().backward()
    operations = {event.name for event in profile.function_events}
    assert "aten::convolution_backward" in operations
    assert not [name for name in operations if "scatter_reduce" in name or "index_reduce" in name]


def test_a_huge_bag_is_sampled_in_training_only():
    network = Pcnn(1, [], 120)
    inputs = network.prepare(["<h>a</h> <t>b</t>\n" * 250])
    sizes = [network.train(mode).batch(inputs, [0])[2] for mode in (True, False)]
    assert torch.cat(sizes).tolist() == [200, 250]


def test_it_learns_the_direction_of_a_relation_and_is_saved(tmp_path):
    model = LeDClassifier(backbone="pcnn", warmup_epochs=3, epochs=1, n_jobs=1)
    # Counted from the words alone, which hide the direction, many tags seem wrong.
    audit = tagmend.audit(*relation_bags(200), method=model)
    model = audit.model
    assert audit.scores.max() < 0.5
    texts, tags = relation_bags(60, seed=1)
    assert model.score(texts, tags) > 0.95
    model.save(tmp_path / "m")
    assert_allclose(tagmend.load(tmp_path / "m").predict_proba(texts), model.predict_proba(texts))


def test_the_command_line_trains_on_the_nyt10_layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("nyt.jsonl").open("w") as file:
        for n in range(120):
            verb, relation = [("owns", "/owner"), ("left", "/former"), ("sees", "NA")][n % 3]
            head, tail = {"name": "Ann", "pos": [0, 3]}, {"name": f"F{n:03}", "pos": [9, 13]}
            line = {"text": f"Ann {verb} F{n:03} .", "h": head, "t": tail, "relation": relation}
            print(json.dumps(line), file=file)
    assert main(shlex.split("train nyt.jsonl --method led --backbone pcnn --jobs 1 --out m")) == 0
    bags = [f"<h>Ann</h> {verb} <t>Acme</t> ." for verb in ("owns", "left", "sees")]
    assert tagmend.load("m").predict_tags(bags) == [["/owner"], ["/former"], []]
