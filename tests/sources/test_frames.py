"""Tables in memory are read, and given back in kind."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tagmend
from tagmend import InputError
from tests.samples import tags_of

TEXTS = ["the tap drips", "the roof leaks", "no heat"]
LISTS = [["a", "b"], ["b"], ["c"]]
MENDED = [["b"], ["a", "b"], ["c"]]
CHANGES = pl.DataFrame(
    {"id": ["x", "y"], "label": ["a", "a"], "action": ["remove", "add"], "decision": "accept"}
)


def columns(tags=LISTS):
    return {"id": list("xyz"), "text": TEXTS, "tags": tags, "size": [1.5, None, 3.0]}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("tags", "mended"),
    [(LISTS, [["b"], ["b", "a"], ["c"]]), (["a|b", "b", "c"], ["b", "b|a", "c"])],
)
def test_a_table_comes_back_in_kind(kind, tags, mended):
    table = kind(columns(tags))
    assert tagmend.fix(table, CHANGES).table.equals(kind(columns(mended)))
    assert table.equals(kind(columns(tags)))


@pytest.mark.parametrize("cell", [list, tuple, set, np.array])
def test_pandas_keeps_its_index_and_its_kind_of_cell(cell):
    frame = pd.DataFrame(columns(list(map(cell, LISTS))), index=pd.Index([7, 7, 5], name="n"))
    new = tagmend.fix(frame, CHANGES).table
    pd.testing.assert_frame_equal(new.drop(columns="tags"), frame.drop(columns="tags"))
    assert [sorted(tags) for tags in new["tags"]] == MENDED
    assert set(map(type, new["tags"])) == {type(cell([]))}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_label_columns_keep_their_types(kind):
    def table(a):
        return kind({"id": list("xyz"), "text": TEXTS, "a": a, "b": [1, 1, 0]})

    assert tagmend.fix(table([True, False, False]), CHANGES).table.equals(
        table([False, True, False])
    )


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_with_one_line_for_each_tag(kind):
    frame = kind({"id": list("xxyz"), "text": [TEXTS[0], *TEXTS], "tag": list("abbc")})
    new = tagmend.fix(frame, CHANGES).table
    assert (list(new["id"]), list(new["tag"])) == (list("xyyz"), list("bbac"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "csv.gz"])
def test_out_names_the_format(tmp_path, suffix):
    frame = pd.DataFrame(columns(), index=pd.Index([7, 3, 5], name="number"))
    tagmend.fix(frame, CHANGES, out=tmp_path / f"new.{suffix}")
    new = tagmend.read(tmp_path / f"new.{suffix}")
    assert (new.X, tags_of(new)) == (TEXTS, MENDED)
    assert "number" in new.summary()["file"]["unused_columns"]


def test_there_is_no_file_to_change_in_place():
    with pytest.raises(InputError, match="no file to change"):
        tagmend.fix(pl.DataFrame(columns()), CHANGES, in_place=True)


@pytest.mark.slow
def test_hugging_face_keeps_its_classes_and_splits(tmp_path):
    datasets = pytest.importorskip("datasets")
    classes = datasets.Sequence(datasets.ClassLabel(names=list("abc")))
    whole = datasets.Dataset.from_dict(columns([[0, 1], [1], [2]])).cast_column("tags", classes)
    splits = datasets.DatasetDict(train=whole.select([2, 0]), dev=whole.select([1]))
    data = tagmend.read(splits)
    assert tags_of(data) == [["c"], ["a", "b"], ["b"]]
    assert data.splits == ["train", "train", "validation"]

    new = tagmend.fix(data, CHANGES, out=tmp_path / "new.csv").table
    assert {name: part[:]["tags"] for name, part in new.items()} == {
        "train": [[2], [1]],
        "dev": [[1, 0]],
    }
    assert new["dev"].features == whole.features
    assert tags_of(tagmend.read(tmp_path / "new.csv")) == [["c"], ["b"], ["a", "b"]]

    single = whole.remove_columns("tags").add_column("label", [0, 1, 2])
    single = single.cast_column("label", classes.feature)
    new = tagmend.fix(single, CHANGES).table
    assert (new[:]["label"], new.features["label"]) == ([[], [1, 0], [2]], classes)


def test_splits_are_found_in_a_column_or_in_the_names_of_files(write, tmp_path):
    frame = pl.DataFrame(columns() | {"split": ["Train", "dev", "test"], "part": list("ttv")})
    assert tagmend.read(frame).splits == ["train", "validation", "test"]
    assert tagmend.read(frame.drop("split")).splits is None
    with pytest.raises(InputError, match="'part' holds 't', and must say train"):
        tagmend.read(frame, split="part")

    write("test.csv", "text,tags\nx,a\n")
    write("train-00000.csv", "text,tags\ny,a;b\nz,b\n")
    assert tagmend.read(tmp_path).splits == ["test", "train", "train"]
    write("more.csv", "text,tags\nx,a\n")
    assert tagmend.read(tmp_path).splits is None
