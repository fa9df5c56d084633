import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import tagmend
from benchmarks.generated import generate


def test_the_seed_decides_everything():
    first, again, other = (generate(200, 10, seed) for seed in (0, 0, 1))
    assert first.texts == again.texts != other.texts
    assert (first.given != again.given).nnz == 0


def test_labels_have_a_long_tail_and_some_noise():
    data = generate(5000, 100)
    counts = data.true.sum(axis=0).A1
    assert counts[:5].mean() > 10 * counts[-20:].mean() > 0
    assert 0.15 < (data.true > data.given).nnz / data.true.nnz < 0.25
    assert 0.05 < (data.true < data.given).nnz / data.true.nnz < 0.15


def test_words_predict_tags_imperfectly():
    data = generate(3000, 10)
    rows, tags = TfidfVectorizer().fit_transform(data.texts), data.true[:, 0].toarray().ravel()
    scores = LogisticRegression().fit(rows[:2000], tags[:2000]).decision_function(rows[2000:])
    assert 0.8 < roc_auc_score(tags[2000:], scores) < 0.99


def test_the_file_reads_back(tmp_path):
    data = generate(500, 5)
    data.write_csv(tmp_path / "data.csv")
    read = tagmend.read(tmp_path / "data.csv")
    assert (read.X, list(read.label_names)) == (data.texts, data.label_names)
    np.testing.assert_array_equal(read.Y.toarray(), data.given.toarray())
