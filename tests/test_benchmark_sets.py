"""The comparison reads the papers' data sets in the forms in which they are published."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from benchmarks.methods.sets import set_named
from tagmend import InputError
from tagmend.arrays import dense

ARFF = "@relation r\n@attribute x numeric\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
XML = '<labels><label name="a"/><label name="b"/></labels>'


@pytest.fixture
def load(tmp_path):
    def load(files, name="set"):
        for path, content in files.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(content)
        return set_named(tmp_path, name)

    return load


def test_mulans_training_and_test_files(load):
    data = load(
        {
            "set/birds-train.arff": ARFF + "1,1,0\n2,?,1\n",
            "set/birds-test.arff": ARFF + "3,1,1\n",
            "set/birds.arff": ARFF + "1,1,0\n2,?,1\n3,1,1\n",
            "set/birds.xml": XML,
        }
    )
    np.testing.assert_array_equal(data.given, [[1, 0], [np.nan, 1]])
    assert (data.test_X.tolist(), data.test_true.tolist()) == ([[3]], [[1, 1]])


def test_one_file_is_split_and_its_rows_stay_whole(load):
    rows = "".join(f"{x},{x % 2},{int(x > 4)}\n" for x in range(10))
    data = load({"set.arff": ARFF + rows, "set.xml": XML, "settings.txt": "", "set_b.arff": ""})
    assert (len(data.X), len(data.test_X)) == (8, 2)
    x, tags = np.vstack([data.X, data.test_X])[:, 0], np.vstack([data.true, data.test_true])
    assert sorted(x) == list(range(10))
    np.testing.assert_array_equal(tags.T, [x % 2, x > 4])


def test_matlabs_candidates_are_given_and_its_target_is_true(tmp_path):
    true = np.eye(3)[np.arange(10) % 3]
    X = np.random.default_rng(0).random((10, 4))
    savemat(tmp_path / "set.mat", {"data": X, "target": true.T, "partial_labels": np.ones((3, 10))})
    data = set_named(tmp_path, "set")
    assert (data.given.sum(), data.true.sum(), data.test_true.sum()) == (24, 8, 2)


def test_libsvm_files_of_different_widths_and_labels(load):
    data = load({"set_train.svm": "0 1:1 3:2\n2 2:1\n", "set_test.svm": "1,2 2:5\n0 4:7\n"})
    assert dense(data.test_X).tolist() == [[0, 5, 0], [0, 0, 0]]
    assert data.label_names == ["0", "2", "1"]
    assert (data.true.tolist(), data.test_true.tolist()) == (
        [[1, 0, 0], [0, 1, 0]],
        [[0, 1, 1], [1, 0, 0]],
    )


def test_texts_beside_files_of_tags(load):
    data = load(
        {
            "set/text_train": "graphs and codes\nneural nets\n",
            "set/label_train": "cs.dm cs.it\ncs.lg\n",
            "set/text_val": "left out\n",
            "set/label_val": "cs.lg\n",
            "set/text_test": "deep nets\n",
            "set/label_test": "cs.lg\n",
        }
    )
    assert (data.X, data.test_X) == (["graphs and codes", "neural nets"], ["deep nets"])
    assert (data.true.tolist(), data.test_true.tolist()) == ([[1, 1, 0], [0, 0, 1]], [[0, 0, 1]])


def test_a_string_of_flags_is_not_one_tag(load):
    train = "0110\tgraphs and their codes\n1000\tnets that learn well\n"
    data = load({"set/train.tsv": train, "set/test.tsv": train.replace("1000", "0001")})
    assert data.true.tolist() == [[0, 1, 1, 0], [1, 0, 0, 0]]
    assert data.test_true.tolist() == [[0, 1, 1, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize("name", ["nyt10_{}.txt", "{}.jsonl"])
def test_nyt10s_sentences_become_bags(load, name):
    def lines(*relations):
        entities = {"h": {"name": "Ann", "pos": [0, 3]}, "t": {"name": "Rome", "pos": [7, 11]}}
        rows = ({"text": "Ann in Rome", "relation": r, **entities} for r in relations)
        return "".join(json.dumps(row) + "\n" for row in rows)

    files = {name.format("train"): lines("born", "lives"), name.format("test"): lines("lives")}
    data = load({f"set/{path}": content for path, content in files.items()})
    assert (data.true.tolist(), data.test_true.tolist()) == ([[1, 1]], [[0, 1]])


@pytest.mark.parametrize(
    ("files", "found"), [({}, "no file"), ({"set/a.svm": "", "set/b.svm": ""}, "'a.svm'")]
)
def test_a_set_that_is_absent_or_unclear_is_refused(load, files, found):
    with pytest.raises(InputError, match=f"found {found}"):
        load(files)
