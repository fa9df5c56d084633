"""What the server of a live review refuses, and what it does without a browser."""

import json
import socket

import polars as pl
import pytest

import tagmend
from tagmend.cli import main
from tagmend.server.safety import Listener
from tests.samples import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")

TICKETS = EXAMPLES / "tickets.csv"


def step(*answers, kind="answer"):
    cells = [dict(zip(("row", "label", "has_tag"), answer, strict=True)) for answer in answers]
    return {"kind": kind, "summary": "A step", "answers": cells}


def test_only_its_own_page_is_served_and_bad_requests_change_nothing(serve, tmp_path):
    flags = pl.read_csv(TICKETS).select("id", "text", *(
        pl.col("tags").str.contains(label).fill_null(False).cast(int).alias(label)
        for label in ("bug", "billing", "login")
    ))  # fmt: skip
    flags.write_csv(data := tmp_path / "flags.csv")
    server = serve(data, "--out", tmp_path)
    page, bearer = f"/?token={server.token}", {"Authorization": f"Bearer {server.token}"}
    body = json.dumps({"reviewer": "first", "step": step((0, "bug", True))})
    assert server.address.startswith("http://127.0.0.1:")
    assert server.send("GET", page)[0] == 200
    assert server.send("GET", page, Host=f"localhost:{server.port}")[0] == 200
    for status, (got, _) in [
        (403, server.send("GET", "/")),
        (403, server.send("GET", "/?token=%C3%A9")),
        (403, server.send("POST", "/api/decide", body)),
        (403, server.send("GET", page, Host="other.example")),
        (403, server.send("POST", "/api/decide", body, Origin="http://other.example", **bearer)),
        (404, server.send("GET", "/decisions.csv", **bearer)),
        (404, server.send("GET", "/../flags.csv", **bearer)),
        (404, server.post("mended")),
        (405, server.send("GET", "/api/undo", **bearer)),
        (411, server.send("POST", "/api/decide", Transfer_Encoding="chunked", **bearer)),
        (413, server.send("POST", "/api/decide", Content_Length="99000000", **bearer)),
        (400, server.send("POST", "/api/decide", "[" * 100_000, **bearer)),
        (400, server.send("POST", "/api/decide", "[]", **bearer)),
        (400, server.post("decide", step=step((0, "bug", True), (500, "bug", True)))),
        (400, server.post("decide", step=step((0, "bug", "yes")))),
        (400, server.post("decide", step=step((0, " ", True)))),
        (400, server.post("decide", step=step((0, "bug", True), kind="undo"))),
        (400, server.post("decide", step=step((0, "bug", True)), reviewer=" ")),
        (400, server.post("next", filters={"goal": "all"}, skipped=[])),
        (400, server.post("find", filters={"above": "much"}, limit=5)),
    ]:
        assert got == status
    assert "a column for each label" in server.post("decide", step=step((0, "new", True)))[1]
    assert server.ask("status")["answered"] == 0

    flags.head(400).write_csv(data)
    assert "has changed since the review began" in server.post("save", auto=False)[1]
    assert not (tmp_path / "flags.mended.csv").exists()


def test_only_answers_to_questions_change_the_ranking(serve, tmp_path):
    server = serve(TICKETS, "--out", tmp_path)

    def probabilities():
        found = server.ask("acceptable", filters={})
        return {(one["row"], one["label"]): one["probability"] for one in found}

    before, suggested = probabilities(), server.ask("acceptable", filters={"above": "0.5"})[:10]
    server.ask("decide", step=step((0, "bug", True), kind="edit"))
    server.ask("decide", step={"kind": "bulk", "summary": "", "answers": suggested[:5]})
    after = probabilities()
    assert after.items() <= before.items()
    assert len(after) == len(before) - 5
    assert "Found so far" in server.ask("overview")
    server.ask("decide", step={"kind": "answer", "summary": "", "answers": suggested[5:]})
    assert not probabilities().items() <= before.items()

    # A sample gives one cell at a time, and another to each reviewer.
    asked = {"filters": {"goal": "estimate"}, "skipped": []}
    cards = [server.ask("next", reviewer=name, **asked) for name in ("first", "second")]
    assert [len(card["changes"]) for card in cards] == [1, 1]
    assert cards[0]["row"] != cards[1]["row"]

    # Told to stop, it first brings decisions.csv up to date.
    server.ask("decide", step=step((1, "bug", False)))
    server.process.terminate()
    server.process.communicate()
    assert pl.read_csv(tmp_path / "decisions.csv")["decision"].count() == 12


def test_the_samples_end_even_after_the_likely_errors_were_accepted_in_bulk(
    tickets, tickets_audit, host
):
    server = host(tickets_audit, tickets)
    planted = set(pl.read_csv(EXAMPLES / "tickets_planted.csv")["id", "label"].rows())
    likely = server.ask("acceptable", filters={"above": "0.3"})
    server.ask("decide", step={"kind": "bulk", "summary": "", "answers": likely})
    for goal, at_most in (("auto", 200), ("estimate", 200)):
        for _ in range(at_most + 1):
            if not (card := server.ask("next", filters={"goal": goal}, skipped=[])):
                break
            label = card["changes"][0]["label"]
            assert label not in [one["label"] for one in card["decided"]]
            has_tag = (label in card["tags"]) != ((card["id"], label) in planted)
            server.ask("decide", step=step((card["row"], label, has_tag)))
        assert card is None
    account = server.ask("status")["account"]
    assert sum(kind["right"] for kind in account["kinds"].values()) > 0
    left = account["errors_left"]
    assert left["low"] <= left["estimate"] <= left["high"] < len(planted)


def test_a_busy_port_is_named_before_any_work(capsys, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert main(["review", "absent.csv", "--out", str(tmp_path), "--port", str(port)]) == 2
        assert f"Port {port} is in use" in capsys.readouterr().err
        with Listener.open("127.0.0.1", port, or_any_port=True).socket as other:
            assert other.getsockname()[1] != port


class Bound:
    """Stands in for a socket, so that no test listens on the network."""

    def __init__(self, address):
        self.getsockname = lambda: (address, 80)


@pytest.mark.parametrize(
    ("host", "header", "is_accepted"),
    [
        ("127.0.0.1", "[::1]:9000", True),
        ("127.0.0.1", "192.0.2.7", False),
        ("127.0.0.1", "localhost.other.example", False),
        ("127.0.0.1", "[", False),
        ("0.0.0.0", "192.0.2.7:80", True),
        ("0.0.0.0", socket.gethostname(), True),
        ("0.0.0.0", "other.example", False),
    ],
)
def test_the_names_that_a_server_answers_to(host, header, is_accepted):
    assert Listener(host, Bound(host)).accepts_host(header) == is_accepted


def test_the_live_page_has_the_definitions(tickets, host, write):
    tags = write("tags.csv", "tag,definition\nBilling,</script>Money.\n")
    server = host(tagmend.audit(tickets, definitions=tags), tickets)
    _, page = server.send("GET", f"/?token={server.token}")
    assert '"definitions":[["billing","\\u003c/script>Money."]]' in page
