import json
from pathlib import Path

import polars as pl
import pytest

import tagmend
from tests.cli.conftest import run  # noqa: F401
from tests.llm.conftest import server  # noqa: F401
from tests.llm.readers import line, reply_to, rows_in


@pytest.fixture(scope="module")
def model(tickets):
    return tagmend.ChannelClassifier().fit(tickets)


TEXTS = ["Please give me my money back.", "Where is my package? It hasn't arrived."]
TAGS = [["refund"], ["shipping"]]


def opinion(action, label, confidence):
    line = {"row": 0, "label": label, "action": action, "confidence": confidence, "reason": "why"}
    return pl.DataFrame([line])


@pytest.mark.parametrize(("action", "label"), [("remove", "refund"), ("add", "account")])
def test_a_sure_suggestion_fails_a_row_that_the_statistics_pass(model, action, label):
    assert tagmend.check(model, TEXTS, TAGS).passed
    assert tagmend.check(model, TEXTS, TAGS, opinions=opinion(action, label, 4)).passed
    sure = opinion(action, label, 9)
    result = tagmend.check(model, TEXTS, TAGS, opinions=sure)
    (found,) = result.suggestions().to_dicts()
    assert (found["row"], found["action"], found["label"]) == (0, action, label)
    assert found["reason"].endswith(": why")
    score = result.scores[0, result.label_names.index(label)]
    assert found["probability"] == pytest.approx(score, abs=1e-4)
    assert tagmend.check(model, TEXTS, TAGS, opinions=sure, threshold=0.95).passed
    decided = result.suggestions().with_columns(decision=pl.lit("reject"))
    assert tagmend.check(model, TEXTS, TAGS, opinions=sure, decisions=decided).passed


def test_a_reader_who_finds_nothing_clears_no_failure(model):
    nothing = pl.DataFrame({"row": [0, 1], "label": "", "action": ""})
    assert not tagmend.check(model, TEXTS, TAGS[::-1], opinions=nothing).passed


def test_a_model_reads_the_checked_rows_with_the_definitions(run, server, model):  # noqa: F811
    model.save("model")
    rows = [{"text": text, "tags": tags} for text, tags in zip(TEXTS, TAGS, strict=True)]
    Path("new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    definitions = dict.fromkeys(model.label_names_, "") | {"refund": "only for hardware"}
    Path("tags.json").write_text(json.dumps(definitions))
    server.respond = lambda r: reply_to(r, [line(0, "remove", "refund", reason="no hardware")])
    flags = f"--definitions tags.json --llm tiny --llm-url {server.url}"
    assert "no hardware" in run(f"check model new.jsonl {flags}", status=1).out
    (request,) = server.requests
    assert [row["text"] for row in rows_in(request)] == TEXTS
    assert 'defined as "only for hardware"' in request["messages"][0]["content"]
