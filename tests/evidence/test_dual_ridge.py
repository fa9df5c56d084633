import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis.extra import numpy as arrays
from sklearn import linear_model

import tagmend
from tagmend import storage
from tagmend.arrays import normalize
from tagmend.evidence.base import Rows
from tagmend.evidence.dual_ridge import DualRidge
from tagmend.evidence.ridge import Ridge
from tagmend.storage.packing import PACKED, packed, rounded, unpacked
from tests.samples import cells_of, training_data


def test_it_predicts_as_the_mean_of_exact_fold_models_and_scores_as_the_plain_form():
    rng = np.random.default_rng(0)
    X = normalize(sp.random(130, 30_000, 0.004, "csr", np.float32, rng))
    X = X[[*range(99), 0]]  # With a copy of a row.
    tags = rng.random((100, 20)) < 0.2
    data = training_data(X, cells_of(tags), np.arange(100))
    model, scores = DualRidge.fit(data)
    assert Ridge.fit(data) is None
    assert (scores.values == Ridge.fit_folds(X, data.labels, data.folds)[1]).all()

    new = normalize(X[:30] + X[30:60])
    folds = (data.folds != fold for fold in range(5))
    exact = [linear_model.Ridge(3, tol=1e-8).fit(X[used], tags[used] * 1.0) for used in folds]
    expected = np.mean([one.predict(new) for one in exact], axis=0)
    assert model.predict(Rows(data.features, new)).values == pytest.approx(expected, abs=0.005)


def test_a_model_of_many_terms_and_labels_is_small_and_loads_as_it_was(tmp_path):
    rng = np.random.default_rng(0)
    words = np.array([f"w{n:x}" for n in rng.integers(2**20, size=3000)])
    labels = [rng.choice(150, 3, replace=False) for _ in range(200)]
    texts = [" ".join([*words[own], *words[own + 150], *rng.choice(words, 80)]) for own in labels]
    model = tagmend.ChannelClassifier().fit(texts, [[f"t{n}" for n in own] for own in labels])
    (dual,) = [one.source for one in model._evidence.sources if one.source.kind == "dual ridge"]
    assert "coefficients" not in vars(dual)  # An audit doesn't pay for them.
    model.save(tmp_path / "model")
    dense_weights = 4 * dual.rows.shape[1] * 150
    assert sum(path.stat().st_size for path in (tmp_path / "model").iterdir()) < dense_weights / 2
    loaded = tagmend.load(tmp_path / "model")
    assert (loaded.predict_proba(texts[:9]) == model.predict_proba(texts[:9])).all()


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "i1", "?"])
def test_packing_changes_no_bit_and_stores_equal_arrays_once(tmp_path, dtype):
    values = np.random.default_rng(0).integers(3, size=(300, 200)).astype(dtype).T
    matrix = sp.csr_matrix(values)
    sizes = []
    for state in ({"a": values, "m": matrix}, {"a": values, "m": matrix, "b": [values.copy()]}):
        storage.save_state(tmp_path / "m", packed(state))
        sizes.append((tmp_path / "m" / "arrays.safetensors").stat().st_size)
    loaded = storage.load_state(tmp_path / "m")
    assert sizes[0] == sizes[1] < values.nbytes + matrix.indices.nbytes
    for one in (loaded["a"], loaded["b"][0], loaded["m"].toarray()):
        assert one.dtype == values.dtype
        assert (one == values).all()


def test_a_packed_array_must_be_what_it_claims():
    content = packed(np.zeros(10_000, "f4"))[PACKED]
    for dtype, shape in (("<f4", [10**12]), ("<f4", [10_001]), ("O", [5_000])):
        with pytest.raises(ValueError, match=r"impossible|reshape"):
            unpacked(content, dtype, shape)


@given(arrays.arrays("f4", 5, elements={"min_value": 2.0**-10, "max_value": 2.0**10}))
def test_rounding_to_ten_bits_is_within_half_a_step(values):
    result = rounded(-values, 10)
    assert (result.astype("f2") == result).all()
    assert (abs(result + values) <= values * 2.0**-11).all()
