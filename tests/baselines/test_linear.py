import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from tagmend import InputError, TagmendWarning, audit
from tagmend.baselines import FPML, GLOCAL, LEML, MAXIDE, PMLNI
from tagmend.baselines.shallow import logistic_curve
from tests.methods.test_base import CHECKS_THAT_CANNOT_HOLD
from tests.samples import blobs

METHODS = [FPML, GLOCAL, LEML, MAXIDE, PMLNI]
CANNOT_HOLD = CHECKS_THAT_CANNOT_HOLD | {"check_classifier_multioutput": "it assumes a cut at 0.5"}
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
# The five share the base that checks their input, so one stands for all.
@parametrize_with_checks([PMLNI()], expected_failed_checks=lambda _: CANNOT_HOLD)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@each_method
@pytest.mark.filterwarnings("error")
def test_true_tags_are_learnt_from_noisy_ones(method):
    X, given, true = blobs(500)
    model = method().fit(X[:400], given[:400])
    assert model.score(X[400:], true[400:]) > 0.93
    assert model.predict_proba(X).mean() == pytest.approx(given.mean(), abs=0.04)


@each_method
def test_texts(method, tickets):
    assert method().fit(tickets).predict_tags(["I forgot my password, reset it"]) == [["login"]]


@each_method
def test_cells_that_are_not_assessed_are_not_taken_for_absent(method):
    X, _, true = blobs(600)
    y = true.astype(float)
    y[:450, 0] = np.nan
    recalls = [
        method().fit(X, tags).predict(X)[true[:, 0] == 1, 0].mean()
        for tags in (y, np.nan_to_num(y))
    ]
    assert recalls[0] > 0.85 > 0.5 > recalls[1]


@each_method
def test_many_sparse_features_need_no_square_matrix(method):
    X = sp.random(60, 30_000, 0.001, "csr", rng=0)
    tracemalloc.start()
    method(hold_out=False).fit(X, blobs(60)[1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000**2 / 10


def test_the_cutoff_comes_from_rows_that_were_not_learnt_by_heart():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 300)), (rng.random((100, 3)) < 0.3).astype(int)
    held_out, own = (PMLNI(lam=0.1, beta=0, hold_out=h).fit(X, y) for h in (True, False))
    np.testing.assert_array_equal(held_out.weights_, own.weights_)
    assert held_out.predict_proba(X)[y == 1].mean() < 0.7 < own.predict_proba(X)[y == 1].mean()


def test_the_logistic_curve_is_recovered():
    rng = np.random.RandomState(0)
    scores = rng.random_sample((5000, 4))
    tags = (rng.random_sample(scores.shape) < expit(5 * scores - 3)).astype(float)
    scores[0], tags[1] = np.nan, np.nan
    np.testing.assert_allclose(logistic_curve(scores, tags, rng), (5, -3), atol=0.2)


def test_grid_search():
    X, given, _ = blobs(200)
    search = GridSearchCV(LEML(), {"rank": [1, 4]}, cv=2, error_score="raise").fit(X, given)
    assert search.best_params_ == {"rank": 4}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LEML(rank=0), "rank can't be 0"),
        (MAXIDE(lam=-1), "lam can't be -1"),
        (PMLNI(beta=np.nan), "beta can't be nan"),
        (GLOCAL(n_groups=1.5), "n_groups can't be 1.5"),
        (FPML(lam2=0), "lam2 at 0"),
        (FPML(hold_out="no"), "True or False"),
    ],
)
def test_bad_parameters_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*blobs(50)[:2])


def test_too_few_rounds_are_warned_of():
    with pytest.warns(TagmendWarning, match="MAXIDE didn't converge in 2 rounds"):
        MAXIDE(max_iter=2).fit(*blobs(50)[:2])


def test_a_comparison_method_neither_audits_nor_saves(tmp_path):
    with pytest.raises(InputError, match="LEML is for comparisons, and can't audit"):
        audit(*blobs(50)[:2], method=LEML())
    with pytest.raises(InputError, match="can't be saved"):
        LEML().fit(*blobs(50)[:2]).save(tmp_path / "model")


def test_the_linear_methods_import_no_torch():
    code = "import sys, tagmend; tagmend.baselines.LEML; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
