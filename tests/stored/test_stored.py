"""What users stored with any release must open whole in this one."""

import json
from pathlib import Path

import numpy as np
import pytest

import tagmend
from tagmend import storage
from tagmend.decisions import facts
from tagmend.encoders.embedding import Embedding

HERE = Path(__file__).parent
SAMPLES = sorted(str(p.relative_to(HERE)).removesuffix("-model") for p in HERE.glob("*/*-model"))


def test_every_format_version_has_a_sample():
    versions = {json.loads(path.read_text())["version"] for path in HERE.rglob("model.json")}
    assert versions == set(range(1, storage.MODEL_VERSION + 1))


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_stored_model_and_its_decisions_mean_what_they_meant(sample):
    data = tagmend.read(HERE / f"{sample}.csv")
    expected = json.loads((HERE / f"{sample}-expected.json").read_text())
    margins = tagmend.load(HERE / f"{sample}-model").decision_function(data.X[:3])
    np.testing.assert_allclose(margins, expected["margins"], atol=1e-3)

    changed = tagmend.fix(data, HERE / f"{sample}-decisions.csv").Y != data.Y
    cells = zip(*changed.nonzero(), strict=True)
    assert sorted([row, data.label_names[label]] for row, label in cells) == expected["changed"]


def test_a_first_release_model_keeps_the_vectors_that_it_was_fitted_with(tmp_path):
    """Its encoder has a pooling, a prompt and a layer that are followed only since then."""
    folder = HERE / "v1/with-encoder"
    texts, vectors, margins = json.loads((folder / "expected.json").read_text()).values()
    assert np.abs(Embedding.of(folder / "encoder").transform(texts) - vectors).max() > 0.1
    tagmend.load(folder / "model", encoder=folder / "encoder").save(tmp_path / "again")
    model = tagmend.load(tmp_path / "again")
    np.testing.assert_allclose(model.views_[-1].transform(texts), vectors, atol=1e-5)
    np.testing.assert_allclose(model.decision_function(texts), margins, atol=1e-3)


@pytest.mark.parametrize("version", range(2, facts.VERSION + 1))
def test_stored_decisions_still_mend_a_file_that_has_changed(version, tmp_path):
    """Those of version 1 are stored beside its models."""
    folder = HERE / f"decisions-v{version}"
    data = tagmend.read(folder / "later.csv", text="text")
    with pytest.warns(tagmend.TagmendWarning):
        done = tagmend.fix(data, folder / "decisions.csv", out=tmp_path / "mended.csv")
    assert (tmp_path / "mended.csv").read_bytes() == (folder / "mended.csv").read_bytes()
    assert done.unmatched == 1
