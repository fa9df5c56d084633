import json
from pathlib import Path

import numpy as np

import tagmend

FOLDER = Path(__file__).parent / "packed-v3"


def test_a_model_with_packed_arrays_and_a_dual_ridge_still_predicts():
    manifest = (FOLDER / "model" / "model.json").read_text("utf-8")
    assert "$packed" in manifest
    assert "dual ridge" in manifest
    expected = json.loads((FOLDER / "expected.json").read_text("utf-8"))
    found = tagmend.load(FOLDER / "model").predict_proba(expected["texts"])
    np.testing.assert_allclose(found, expected["probabilities"], atol=1e-4)
