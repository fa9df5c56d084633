import json

import pytest

from tagmend.errors import InputError
from tagmend.llm.server import Server, TooLongError, UnusableError

KEY = "sk-made-up-for-this-test"
SCHEMA = {"type": "object"}


def complete(server, text="text"):
    return server.complete([{"role": "user", "content": text}], 500, SCHEMA)


def refusal(status, message):
    return status, json.dumps({"error": {"message": message}})


def reply(content, finish_reason="stop", **fields):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return 200, json.dumps({"choices": [choice], **fields})


@pytest.fixture
def notices():
    return []


@pytest.fixture
def client(server, notices):
    server.respond = lambda request: "fine"
    return Server("tiny", server.url, {}, notices.append)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_no_proxy_gets_the_rows_of_a_local_server(server, proxy, monkeypatch, variable, scheme):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, f"{scheme}://{proxy.host}")
    complete(Server("tiny", server.url, {}, print))
    assert (len(server.requests), proxy.requests) == (1, [])


def test_only_an_encrypted_request_to_a_remote_host_takes_a_proxy_and_says_so(monkeypatch):
    """Nothing is sent here."""
    monkeypatch.setenv("no_proxy", "")
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "http://me:secret@127.0.0.1:3128")

    def destination(url):
        return Server("tiny", url, {}, print).destination

    assert "through the proxy 127.0.0.1:3128" in destination("https://models.example/v1")
    for url in ("http://models.example", "https://localhost", "https://[::1]", "https://10.0.0.2"):
        assert "proxy" not in destination(url)


def test_the_accounts_other_headers_are_not_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    complete(Server("tiny", server.url, {}, print))
    assert "private" not in str(server.seen_headers)
    assert server.keys == {None}


def test_a_redirect_is_not_followed(server, client):
    server.headers["Location"] = f"{server.url}/elsewhere"
    server.respond = lambda request: (307, "")
    with pytest.raises(InputError, match="status 307"):
        complete(client)
    assert len(server.requests) == 1


def test_a_refused_key_is_not_repeated(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    server.respond = lambda request: refusal(401, f"Bad key {KEY}")
    with pytest.raises(InputError, match=r"'Bad key \[the key\]'. Check the key"):
        complete(Server("tiny", server.url, {}, print))
    assert server.keys == {f"Bearer {KEY}"}


def test_a_reasoning_model_keeps_its_cap_and_its_schema(server, client, notices):
    def respond(request):
        if "max_tokens" in request:
            return refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        if "temperature" in request:
            return refusal(400, "'temperature' does not support 0 with this model.")
        return "fine"

    server.respond = respond
    assert [complete(client), complete(client)] == ["fine", "fine"]
    assert len(server.requests) == 4
    assert server.requests[-1]["max_completion_tokens"] == 500
    assert "response_format" in server.requests[-1]
    assert len(notices) == 2


def test_a_schema_that_is_refused_with_status_500_is_dropped_alone(server, client):
    failure = refusal(500, "response_format.type: Input should be 'text' or 'json_object'")
    server.respond = lambda request: failure if "response_format" in request else "fine"
    assert complete(client) == "fine"
    assert server.requests[-1].keys() == {"model", "messages", "max_tokens", "temperature"}


@pytest.mark.parametrize(
    "failure",
    [
        refusal(400, "This model's maximum context length is 4096 tokens. Lower 'max_tokens'."),
        refusal(400, "The prompt was filtered."),
        refusal(500, "Failed to parse input at pos 12"),
    ],
)
def test_the_refusal_of_one_prompt_changes_no_later_request(server, client, failure):
    server.respond = lambda request: failure if "bad" in str(request["messages"]) else "fine"
    with pytest.raises(UnusableError):
        complete(client, "bad")
    complete(client)
    assert server.requests[-1].keys() >= {"max_tokens", "temperature", "response_format"}


def test_a_refusal_without_a_cause_is_tried_plainly_but_capped(server, client, notices):
    server.respond = lambda request: (400, "{}") if "temperature" in request else "fine"
    assert complete(client) == "fine"
    assert server.requests[-1]["max_tokens"] == 500
    assert "without a temperature" in notices[0]


@pytest.mark.parametrize("cut", ["", '<think>Perhaps {"changes": []}'])
def test_a_model_that_is_cut_off_while_thinking_gets_more_room(server, client, cut):
    server.respond = lambda request: "fine" if request["max_tokens"] > 500 else reply(cut, "length")
    assert complete(client) == "fine"
    assert "temperature" not in server.requests[-1]
    server.respond = lambda request: reply(cut, "length")
    with pytest.raises(UnusableError, match=r"still thinking.*reasoning_effort"):
        complete(client)


def test_the_users_options_replace_ours(server):
    options = {"max_completion_tokens": 9, "temperature": None, "reasoning_effort": "none"}
    complete(Server("tiny", server.url, options, print))
    sent = server.requests[0]
    assert (sent["max_completion_tokens"], sent["reasoning_effort"]) == (9, "none")
    assert not sent.keys() & {"max_tokens", "temperature"}


def test_content_in_parts_is_read_without_its_thinking(server, client):
    parts = [{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "fine"}]
    server.respond = lambda request: reply(parts)
    assert complete(client) == "fine"


def test_a_prompt_that_was_cut_in_silence_is_too_long(server, client):
    server.respond = lambda request: reply("fine", usage={"prompt_tokens": 2050})
    assert complete(client, "word " * 2000) == "fine"
    with pytest.raises(TooLongError):
        complete(client, "word " * 6000)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_waited_for_longer_than_a_minute(server, client, monkeypatch, status):
    waits = []
    monkeypatch.setattr(client.stopped, "wait", waits.append)
    server.headers.clear()
    server.respond = lambda request: "fine" if sum(waits) > 61 else (status, "busy")
    assert complete(client) == "fine"
