import http.client
import json
import socket
from contextlib import closing

import jsonschema
import polars as pl
import pytest

import tagmend
from benchmarks.serving import replies, served
from tagmend.cli import main
from tagmend.errors import InputError
from tagmend.server.model.api import MAX_BYTES, MAX_ROWS, ModelApi
from tagmend.server.model.openapi import description
from tagmend.server.safety import Listener
from tests.samples import ROOT, blobs, tags_of

SLOW = "The pages load very slowly, and uploads crawl."


@pytest.fixture(scope="module")
def address(tickets_audit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    tickets_audit.model.save(folder)
    with served(folder, "--threshold", "0.5") as address:
        yield address


def send(address, path, body=None, **headers):
    headers = {"Authorization": f"Bearer {address.token}"} | headers
    body = json.dumps(body) if isinstance(body, dict | list) else body
    with closing(http.client.HTTPConnection("127.0.0.1", address.port)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        return response.status, json.loads(text) if response.status == 200 else text


def conforms(described, path, request, reply):
    operation = described["paths"][path]["get" if request is None else "post"]
    for value, part in (
        (request, operation.get("requestBody")),
        (reply, operation["responses"]["200"]),
    ):
        if part:
            jsonschema.validate(value, part["content"]["application/json"]["schema"])
    return True


def test_one_row_and_a_batch_are_answered_as_described(address, tickets_audit):
    described, model = send(address, "/openapi.json")[1], tickets_audit.model

    def ask(path, request=None):
        status, reply = send(address, path, request)
        assert status == 200, reply
        assert conforms(described, path, request, reply)
        return reply

    assert ask("/health")["limits"] == {"bytes": MAX_BYTES, "rows": MAX_ROWS}
    p_true = model.predict_proba([SLOW])[0, model.label_names_.index("performance")]
    one = ask("/predict", {"text": SLOW})
    assert one == {"tags": ["performance"], "probabilities": {"performance": round(p_true, 4)}}
    batch = ask("/predict", {"rows": [{"text": "\ud83d"}, {"text": {"text": SLOW}}]})
    assert batch == {"rows": [{"tags": [], "probabilities": {}}, one]}
    assert ask("/predict", {"rows": []}) == {"rows": []}

    assert ask("/check", {"text": SLOW, "tags": ["?"]})["passed"]
    rows = [{"text": SLOW, "tags": tags} for tags in (["performance"], ["0"], ["refund"], [])]
    checked = ask("/check", {"rows": rows})
    assert [row["passed"] for row in [checked, *checked["rows"]]] == [False, True] + [False] * 3
    assert checked["rows"] == [ask("/check", row) for row in rows]
    assert [tag["label"] for tag in checked["rows"][1]["unknown_tags"]] == ["0"]
    lines = checked["rows"][2]["suggestions"]
    assert [(x["action"], x["label"]) for x in lines] == [
        ("remove", "refund"),
        ("add", "performance"),
    ]


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "message"),
    [
        ("/openapi.json", None, {"Authorization": ""}, 403, "token"),
        ("/predict?threshold=0.1", {"text": ""}, {}, 400, "no use for 'threshold'"),
        ("/predict", {"text": ""}, {"Authorization": "Bearer wrong"}, 403, "token"),
        ("/predict", {"text": ""}, {"Origin": "https://example.org"}, 403, "other sites"),
        ("/predict", {"text": ""}, {"Host": "example.org"}, 403, "that name"),
        ("/predict", "", {"Content-Length": str(MAX_BYTES + 1)}, 413, "4,000,000 bytes"),
        ("/predict", {"rows": [{}] * (MAX_ROWS + 1)}, {}, 413, "1,000 rows"),
        ("/check", {"text": "", "tags": list(range(1001))}, {}, 413, "distinct tags"),
        ("/check", {"text": "", "tags": ["a" * 201]}, {}, 413, "200 characters"),
        ("/predict", "{", {}, 400, "isn't JSON"),
        ("/predict", b"\xff\xfe\xfd", {}, 400, "isn't JSON"),
        pytest.param("/predict", "[" * 100_000, {}, 400, "isn't JSON", id="deep"),
        ("/predict", ["text"], {}, 400, "JSON object"),
        ("/predict", {"rows": [{"text": ""}, {"text": 1}]}, {}, 400, "Row 1 needs 'text'"),
        ("/predict", {"text": {"body": ""}}, {}, 400, "no column 'body'"),
        ("/check", {"text": "", "tags": "a;b"}, {}, 400, "needs 'tags'"),
    ],
)
def test_bad_requests_are_refused_with_the_reason(address, path, body, headers, status, message):
    got, text = send(address, path, body, **headers)
    assert got == status
    assert message in text


def test_fifty_clients_at_once_each_get_their_own_replies(address, tickets, tickets_audit):
    texts, tags, model = tickets.X[:100], tags_of(tickets)[:100], tickets_audit.model
    rows = [{"text": text, "tags": row} for text, row in zip(texts, tags, strict=True)]
    predicted = [reply.content["tags"] for reply in replies(address, "/predict", rows, 50)]
    assert predicted == model.predict_tags(texts)
    checked = enumerate(reply.content for reply in replies(address, "/check", rows, 50))
    found = {(row, line["label"]) for row, reply in checked for line in reply["suggestions"]}
    assert found == set(
        tagmend.check(model, texts, tags, threshold=0.5).suggestions()["row", "label"].rows()
    )
    assert len(found) > 5


def test_a_reply_is_sent_without_waiting_for_an_acknowledgement():
    with Listener.open("127.0.0.1", 0).socket as listening:
        client = socket.create_connection(listening.getsockname())
        with client, listening.accept()[0] as accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_model_of_numbers_takes_features_in_order_or_by_name():
    X, given, _ = blobs(200)
    names = [f"x{k}" for k in range(X.shape[1])]
    api = ModelApi(tagmend.ChannelClassifier().fit(pl.DataFrame(X, names), given), min_tags=1)
    api.warm_up()
    by_name = {"features": dict(reversed(list(zip(names, X[0].tolist(), strict=True))))}
    reply = api.predict(by_name)
    assert reply == api.predict({"features": X[0].tolist()})
    assert [reply["tags"]] == tagmend.predict(api.model, X[:1], min_tags=1)
    assert conforms(description(api), "/predict", by_name, reply)
    for values in ([1.0], [float("nan")] * 20, [10**400] * 20, ["1"] * 20, {"x0": 1}):
        with pytest.raises(InputError, match="20 finite numbers"):
            api.predict({"features": values})


def test_rules_hold_for_predictions_and_checks(tickets_audit, write):
    api = ModelApi(tickets_audit.model, rules=write("rules.txt", "performance implies technical"))
    with pytest.warns(tagmend.TagmendWarning, match="brings in"):
        reply = api.predict({"text": SLOW})
    assert reply["tags"] == ["performance", "technical"]
    assert reply["probabilities"]["technical"] == reply["probabilities"]["performance"] > 0.5
    [line] = api.check({"text": SLOW, "tags": ["performance"]})["suggestions"]
    assert (line["action"], line["label"]) == ("add", "technical")


def test_a_model_of_the_first_release_predicts_but_does_not_check():
    api = ModelApi(tagmend.load(ROOT / "tests/stored/v1/text-model"), min_tags=1)
    api.warm_up()
    assert not api.health()["can_check"]
    assert api.predict({"text": SLOW})["tags"]
    with pytest.raises(InputError, match="Train it again"):
        api.check({"text": SLOW, "tags": []})


def test_a_model_of_relations_can_be_served():
    stored = ROOT / "tests/stored/v1"
    api = ModelApi(tagmend.load(stored / "led-pcnn-model"))
    api.warm_up()
    text = tagmend.read(stored / "led-pcnn.csv").X[0]
    assert [api.predict({"text": text})["tags"]] == api.model.predict_tags([text])


def test_a_weak_token_and_a_busy_port_are_refused(address, monkeypatch, capsys):
    assert main(["serve", "model", "--port", str(address.port)]) == 2
    assert "in use" in capsys.readouterr().err
    monkeypatch.setenv("TAGMEND_TOKEN", "secret")
    assert main(["serve", "model", "--port", "0"]) == 2
    assert "at least 16" in capsys.readouterr().err


def test_a_probe_needs_no_token_and_learns_nothing_of_the_model(address):
    assert send(address, "/health", Authorization="") == (200, {"status": "ok"})
