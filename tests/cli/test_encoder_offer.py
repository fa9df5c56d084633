import io
import sys

import pytest

from tagmend.cli import encoder_offer
from tagmend.data.dataset import as_dataset
from tagmend.encoders.embedding import Embedding
from tagmend.errors import InputError

ENGLISH = as_dataset(["My parcel is late", "I was charged twice"], [["a"], ["b"]])


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """The encoders that would have been downloaded."""
    names = []
    monkeypatch.setenv("TAGMEND_CACHE", str(tmp_path))
    monkeypatch.setattr(Embedding, "of", names.append)
    return names


@pytest.fixture
def offer(monkeypatch, capsys):
    def with_typing(typed, data=ENGLISH, at_a_terminal=True):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        for stream in (sys.stdin, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: at_a_terminal, raising=False)
        return encoder_offer.offered_encoder(data, 1), "90 MB" in capsys.readouterr().err

    return with_typing


@pytest.mark.parametrize(("typed", "encoder"), [("y\n", "minilm"), ("n\n", "auto"), ("\n", "auto")])
def test_it_asks_once_and_downloads_only_after_a_yes(offer, opened, typed, encoder):
    assert offer(typed) == (encoder, True)
    assert offer("") == (encoder, False)
    assert bool(opened) == (encoder == "minilm")


def test_it_is_silent_in_a_script_and_for_other_data(offer, opened):
    assert offer("y\n", at_a_terminal=False) == ("auto", False)
    assert offer("y\n", as_dataset(["请退款", "包裹没到"], [["a"], ["b"]])) == ("auto", False)
    assert offer("y\n", as_dataset([[1.0], [2.0]], [["a"], ["b"]])) == ("auto", False)
    assert not opened


def test_a_failed_download_stops_no_review_and_is_not_remembered(offer, opened, monkeypatch):
    def offline(name):
        raise InputError("No connection.")

    monkeypatch.setattr(Embedding, "of", offline)
    assert offer("y\n") == offer("y\n") == ("auto", True)
