"""A model reads the list of tags, on a server or in a chat."""

from pathlib import Path

import pytest

REPLY = 'Here you are:\n```json\n{"groups": [["film", "movie"]], "maybe": [["film", "walks"]]}\n```'


@pytest.fixture
def diary(write):
    films = [f"cinema actor scene {n},{'film' if n % 3 else 'movie'};seen" for n in range(15)]
    walks = [f"river path boots {n},walks;outside" for n in range(25)]
    return write("d.csv", "\n".join(["text,tags", *films, *walks]))


def check_found(found):
    assert [(one["tags"], one["reason"]) for one in found["groups"]] == [
        (["film", "movie"], "synonym")
    ]
    assert [one["tags"] for one in found["maybe"]] == [["walks", "film"]]


def test_a_server_gets_the_tags_and_no_text(run, server, diary):
    server.respond = lambda _: REPLY
    check_found(run(f"tags d.csv --llm m --llm-url {server.url} --json").json)
    (request,) = server.requests
    assert "movie" in str(request)
    assert "cinema" not in str(request)


def test_a_reply_is_saved_in_the_folder_of_ask(run, diary):
    run("ask d.csv --out asked")
    assert '"movie" 5' in Path("asked/tags-1.txt").read_text()
    assert "no reply to the list of tags" in run("tags d.csv --opinions asked").err
    Path("asked/tags-1.reply.txt").write_text(REPLY)
    check_found(run("tags d.csv --opinions asked --json").json)
