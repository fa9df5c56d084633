"""A page may be sent to others, so it holds no column that the audit didn't use."""

import re

import polars as pl
import pytest

import tagmend
from tagmend.cli import main

WORDS = {"refund": "money credit", "shipping": "parcel courier", "login": "locked account"}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """Each text and each secret is unique. Some rows lack their tag, and two rows are twins."""
    rows = [
        {"id": f"r{n}", "text": f"{words} ref{n}zq", "tags": tag if n % 17 else ""}
        for n, (tag, words) in enumerate([*WORDS.items()] * 100)
    ]
    rows.append({**rows[298], "id": "twin", "tags": "refund"})
    number = pl.int_range(pl.len())
    table = pl.DataFrame(rows).with_columns(
        email=pl.format("person{}@example.org", number), password=pl.format("pw-{}-hunter", number)
    )
    table.write_csv(path := tmp_path_factory.mktemp("private") / "t.csv")
    return path


def test_no_output_holds_an_unused_column_and_the_terminal_counts_the_rows(
    private, tmp_path, capsys
):
    assert main(["audit", str(private), "--out", str(tmp_path), "--review", "20"]) == 0
    said = capsys.readouterr().out
    for path in tmp_path.iterdir():
        assert not re.search("hunter|@example", path.read_text(encoding="utf-8")), path
    for name in ("report.html", "review.html"):
        page = (tmp_path / name).read_text(encoding="utf-8")
        assert "password" not in page
        texts = set(re.findall(r" (ref\d+zq)", page))
        assert f"{name} holds {len(texts) + 1} rows" in said  # The twins share a text.
    assert "from the columns 'id', 'text', 'tags'." in said
    assert "It leaves out 'email', 'password'." in said


def test_a_named_column_is_shown_and_no_other(private, tmp_path, capsys):
    assert main(["audit", str(private), "--out", str(tmp_path), "--show", "email"]) == 0
    assert "from the columns 'id', 'text', 'tags', 'email'." in capsys.readouterr().out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "@example.org" in page
    assert "hunter" not in page

    assert main(["audit", str(private), "--out", str(tmp_path), "--show", "emial"]) == 2
    assert "no column 'emial' to show. Did you mean 'email'?" in capsys.readouterr().err


def test_a_notebook_shows_no_unused_column(private):
    data = tagmend.read(private)
    audit = tagmend.audit(data)
    shown = [audit._repr_html_(), repr(data), audit.suggestions().write_csv()]
    shown.append(audit.review().next(20).write_csv())
    assert "zq" in shown[0]
    assert not re.search("hunter|@example", "".join(shown))
