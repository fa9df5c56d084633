"""Write, read, write other tags, read again: in every format."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.arrays import dense
from tagmend.data.dataset import read_reference
from tagmend.sources.writing import write_retagged
from tests.samples import SHARED
from tests.sources.formats import writers

# The first rows show every label and the separator, as any real file does.
START = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]])
TAGS = arrays(
    np.int64, st.tuples(st.just(2), st.integers(1, 6), st.just(4)), elements=st.integers(0, 1)
)
EXPECTED = SHARED / "formats/expected.json"
REAL_FILES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else {"none": {}}


def same_features(first, second):
    if isinstance(first.X, list):
        return first.X == second.X and first.ids == second.ids
    return np.array_equal(dense(first.X), dense(second.X))


@pytest.mark.filterwarnings("error:.*empty cell")
@pytest.mark.parametrize("name", writers.WRITERS)
@settings(max_examples=8)
@given(TAGS)
def test_any_tags_come_back(name, tags):
    before, after = (np.vstack([START, part]) for part in tags)
    if name.startswith("argilla"):  # It takes no response without labels.
        after[:, 0] |= ~after.any(axis=1)
    with tempfile.TemporaryDirectory() as folder:
        path = writers.write_sample(Path(folder), name, before)
        data, out = tagmend.read(path), Path(folder, "new", name)
        assert (data.label_names, data.Y.toarray().tolist()) == (writers.NAMES, before.tolist())
        if name in writers.OF_TEXTS:
            assert data.X == writers.texts(before)
        elif name in writers.OF_NUMBERS:
            np.testing.assert_array_equal(dense(data.X), writers.numbers(before))

        write_retagged(data, before, out)
        assert out.read_bytes() == path.read_bytes()

        write_retagged(data, after, out, keep_original=True)
        new = tagmend.read(out)
        assert (new.Y.toarray().tolist(), new.unassessed.nnz) == (after.tolist(), 0)
        assert same_features(data, new)
        reference = read_reference(new, "true_labels")
        assert (reference.given.toarray().tolist(), reference.unassessed.nnz) == (
            before.tolist(),
            0,
        )


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_give_their_counts_and_take_new_tags(shared, tmp_path, name):
    path, expected = shared / "formats" / name, REAL_FILES[name]
    if expected["positives"] is None:
        with pytest.raises(InputError, match="multi-target data, not multi-label"):
            tagmend.read(path)
        return
    with warnings.catch_warnings(action="ignore", category=TagmendWarning):
        data = tagmend.read(path, separator="#" if name == "doccano/export_example.csv" else None)
        summary = data.summary()
        assert [summary[k] for k in ("rows", "features", "labels", "tags")] == [*expected.values()]

        Y = data.Y.tolil()
        common = int(np.argmax(list(summary["label_counts"].values())))
        for row in (0, 1):
            Y[row, common] = 1 - Y[row, common]
        Y[2, common] = 1  # Where no label is declared, the last tag must not go.
        write_retagged(data, Y, tmp_path / path.name)
        new = tagmend.read(tmp_path / path.name)
    assert (new.Y != Y).nnz == 0
    assert same_features(data, new)


def test_true_tags_beside_a_file_are_passed_on_and_never_replaced(tmp_path):
    data = tagmend.read(writers.write_sample(tmp_path, "fasttext.txt", START))
    first = write_retagged(data, START[::-1], tmp_path / "once.txt", keep_original=True)
    once = tagmend.read(tmp_path / "once.txt")
    with pytest.warns(TagmendWarning, match="copied as it is"):
        second = write_retagged(once, START, tmp_path / "twice.txt", keep_original=True)
    assert second.read_bytes() == first.read_bytes()
    other = tagmend.read(writers.write_sample(tmp_path, "fasttext.txt", 1 - START[[1, 2, 3, 1]]))
    with pytest.raises(InputError, match="never written over"):
        write_retagged(other, other.Y, tmp_path / "once.txt", keep_original=True)
