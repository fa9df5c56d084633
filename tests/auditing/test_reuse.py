import gc
import os
import pickle
import weakref

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tagmend
from tagmend.cli import main
from tagmend.data.features import joined_texts
from tagmend.detection.detector import Detector
from tagmend.methods.channel.method import ChannelMethod
from tests.samples import EXAMPLES, blobs


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    """The verified cells of each fit so far."""
    calls, fit = [], ChannelMethod._fit

    def counted_fit(model, features, cells):
        calls.append(cells.verified.nnz)
        return fit(model, features, cells)

    monkeypatch.setattr(ChannelMethod, "_fit", counted_fit)
    return calls


def accepting(audit, n):
    return audit.suggestions().head(n).with_columns(decision=pl.lit("accept"))


def test_a_second_audit_fits_nothing_and_equals_one_without_the_cache(tickets, fits):
    decisions = accepting(tagmend.audit(tickets), 20)
    second = tagmend.audit(tickets, decisions=decisions, n_jobs=1)
    table, summary = second.suggestions(), second.summary()
    assert fits == [0]
    assert table.filter(decision="accept").height == summary["verified_cells"] == 20

    afresh = tagmend.audit(tickets, decisions=decisions, cache=False)
    assert fits == [0, 0]
    assert_frame_equal(table, afresh.suggestions(), check_exact=True)
    assert summary == afresh.summary()


def test_the_model_of_a_second_audit_has_learnt_the_answers(tickets, fits):
    second = tagmend.audit(tickets, decisions=accepting(tagmend.audit(tickets), 20))
    assert second.model is second.model
    assert fits == [0, 20]


def test_answers_fit_nothing_however_many_they_are_until_a_refit_is_asked_for(tickets, fits):
    decisions = accepting(tagmend.audit(tickets), 100)
    tagmend.audit(tickets, decisions=decisions)
    assert fits == [0]
    assert tagmend.audit(tickets, decisions=decisions, refit=True).model.label_names_
    assert fits == [0, 100]


def test_the_mended_file_reuses_the_evidence_too(tickets, fits, tmp_path):
    decisions = accepting(tagmend.audit(tickets), 20)
    tagmend.fix(tickets, decisions, out=tmp_path / "mended.csv")
    tagmend.audit(tmp_path / "mended.csv", decisions=decisions)
    assert fits == [0]


def test_whatever_changes_the_evidence_is_fitted_again(fits):
    X, given, _ = blobs()
    other_X, other_tags, unassessed = X.copy(), given.copy(), given.astype(float)
    other_X[-1, -1] += 1e-9
    other_tags[0, 0] ^= 1
    unassessed[given[:, 0] == 0, 0] = np.nan
    changes = [
        {"X": other_X},
        {"y": other_tags},
        {"y": unassessed},
        {"y": pl.DataFrame(given, list("abcd"), orient="row")},
        {"random_state": 1},
        {"groups": np.arange(400) // 2},
        {"probabilities": np.full(given.shape, 0.3)},
        {"method": tagmend.ChannelClassifier(keep_rows=False)},
    ]
    for change in changes:
        tagmend.audit(X, given)
        before = len(fits)
        tagmend.audit(**{"X": X, "y": given} | change)
        assert len(fits) == before + 1, change
    assert len(fits) == len(changes) + 1


def test_texts_that_differ_only_in_where_they_part_are_not_confused(fits):
    texts, tags = ["aa bb", "cc dd"] * 20, [["x"], ["y"]] * 20
    tagmend.audit(texts, tags)
    tagmend.audit(["aa b", "bcc dd", *texts[2:]], tags)
    assert len(fits) == 2


def test_an_encoder_is_known_by_its_cache_key_alone(tickets, fits):
    class Lengths:
        def encode(self, texts):
            return [[len(text), text.count(" "), 10] for text in texts]

    encoder = Lengths()
    for key in (None, None, "one", "one", "two"):
        encoder.cache_key = key
        tagmend.audit(tickets, encoder=encoder)
    assert len(fits) == 4


def test_only_the_last_few_are_kept_and_damage_is_harmless(own_cache, fits):
    X, given, _ = blobs()
    audits = [tagmend.audit(X, given, random_state=seed) for seed in range(6)]
    assert len(list((own_cache / "audits").iterdir())) == 4
    for arrays in own_cache.glob("audits/*/*.safetensors"):
        arrays.write_bytes(arrays.read_bytes()[:-9])
    for _ in range(2):
        again = tagmend.audit(X, given, random_state=5)
        assert_frame_equal(again.suggestions(), audits[-1].suggestions())
    assert len(fits) == 7


def test_a_cache_that_cannot_be_written_is_no_error(write, monkeypatch):
    monkeypatch.setenv("TAGMEND_CACHE", str(write("a file", "")))
    assert len(tagmend.audit(*blobs()[:2]).suggestions())


def test_making_room_removes_abandoned_drafts_and_none_of_the_users_folders(own_cache):
    X, given, _ = blobs(60)
    tagmend.audit(X, given)
    (entry,) = (own_cache / "audits").iterdir()
    draft = entry.rename(entry.with_name(f".{entry.name}.0123abcd.tmp"))
    theirs = [own_cache / "audits" / name for name in ("january", "0123456789abcdef" * 2)]
    for folder in (draft, *theirs):
        folder.mkdir(exist_ok=True)
        os.utime(folder, (0, 0))
    for seed in range(4):
        tagmend.audit(X, given, random_state=seed)
    assert all(folder.exists() for folder in theirs)
    assert not draft.exists()


def test_a_cache_that_can_only_be_read_still_serves(fits, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    X, given, _ = blobs(60)
    tagmend.audit(X, given)
    monkeypatch.setattr(os, "utime", refuse)
    tagmend.audit(X, given)
    assert len(fits) == 1


def test_an_audit_needs_no_home_folder(monkeypatch):
    for name in ("TAGMEND_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert len(tagmend.audit(*blobs(60)[:2]).suggestions())


def test_joined_texts_are_known_by_their_columns_names_too(fits):
    cells, tags = (["aa bb", "cc dd"] * 20, list(map(str, range(40)))), [["x"], ["y"]] * 20
    for names in (("text", "age"), ("text", "price")):
        tagmend.audit(joined_texts(dict(zip(names, cells, strict=True))), tags)
    assert len(fits) == 2


def test_the_command_reuses_unless_told_not_to(own_cache, tmp_path, fits):
    command = ["audit", str(EXAMPLES / "tickets.csv"), "--out", str(tmp_path)]
    assert main([*command, "--no-cache"]) == 0
    assert not list(own_cache.iterdir())
    assert main(command) == main([*command, "--review", "20"]) == 0
    assert len(fits) == 2


def test_mldn_keeps_its_details(tickets, monkeypatch):
    method = tagmend.MLDNClassifier(tol=0.01)
    first = tagmend.audit(tickets, method=method).summary()
    monkeypatch.setattr(tagmend.MLDNClassifier, "_fit", None)
    assert tagmend.audit(tickets, method=method).summary() == first


@pytest.mark.parametrize("cache", [True, False])
def test_no_model_is_fitted_on_an_array_that_has_changed_since(cache):
    X, given, _ = blobs()
    second = tagmend.audit(X, given, decisions=accepting(tagmend.audit(X, given), 5), cache=cache)
    X[0] = 0
    with pytest.raises(tagmend.InputError, match="changed since the audit"):
        second.model.predict(X)


def test_an_audit_leaves_the_rest_of_the_fit_to_its_model(tickets, fits, monkeypatch):
    detectors, fit = [], Detector.fit
    monkeypatch.setattr(Detector, "fit", lambda *parts: detectors.append(1) or fit(*parts))
    audit = tagmend.audit(tickets, cache=False)
    audit.suggestions()
    assert detectors == []

    checked = tagmend.check(audit.model, tickets).suggestions()
    assert (fits, detectors) == ([0], [1])
    alone = tagmend.check(tagmend.ChannelClassifier().fit(tickets), tickets).suggestions()
    assert_frame_equal(checked, alone, check_exact=True)


def test_a_large_audit_lets_its_model_go_at_once_and_fits_it_again(tickets, fits, monkeypatch):
    expected = tagmend.audit(tickets, cache=False)
    monkeypatch.setattr("tagmend.auditing.fitting._MOST_ROWS_TO_KEEP_A_MODEL", 100)
    fitted, fit = [], ChannelMethod._fit
    monkeypatch.setattr(
        ChannelMethod, "_fit", lambda own, *data: fitted.append(weakref.ref(own)) or fit(own, *data)
    )
    gc.disable()  # A cycle would keep the scores until the next collection.
    try:
        audit = tagmend.audit(tickets, cache=False)
        assert fitted[0]() is None
    finally:
        gc.enable()
    audit = pickle.loads(pickle.dumps(audit))
    assert_frame_equal(audit.suggestions(), expected.suggestions(), check_exact=True)
    assert np.array_equal(audit.model.predict_proba(tickets), expected.model.predict_proba(tickets))
    assert fits == [0, 0, 0]
