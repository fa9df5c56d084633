import numpy as np
import pandas as pd
import polars as pl
import pytest

import tagmend
from tagmend import InputError
from tagmend.data.probabilities import as_probabilities
from tagmend.decisions.keys import row_keys

IDS_AND_TAGS = "fname,labels\nx.jpg,a\ny.jpg,b\n"
EXPECTED = [[0.9, 0.2], [0.1, 0.8]]


def test_groups_and_annotators(write):
    path = write("d.csv", "text,tags,thread,annotator,who\nx,a,t1,7,p\ny,b,t1,8,q\n")
    guessed, named = tagmend.read(path), tagmend.read(path, group="thread", annotator="who")
    assert (guessed.groups, guessed.annotators) == (None, ["7", "8"])
    assert guessed.summary()["file"]["annotator_column"] == "annotator"
    assert (named.groups, named.annotators) == (["t1", "t1"], ["p", "q"])


def test_ids_and_tags_alone_can_be_read_but_not_audited(write):
    data = tagmend.read(write("d.csv", IDS_AND_TAGS))
    assert (data.summary()["features"], data.summary()["tags"]) == (None, 2)
    with pytest.raises(InputError, match="--features or --probabilities"):
        tagmend.audit(data)


def test_probabilities_are_joined_by_id_and_name_and_serve_as_features(write):
    beliefs = write("p.csv", "B,fname,a\n0.8,y.jpg,0.1\n0.5,z.jpg,0.5\n0.2,x.jpg,0.9\n")
    data = tagmend.read(write("d.csv", IDS_AND_TAGS), probabilities=beliefs)
    assert data.probabilities.tolist() == data.X.tolist() == EXPECTED


def test_joined_features_leave_the_keys_alone(write):
    path = write("d.csv", IDS_AND_TAGS)
    data = tagmend.read(path, features=write("f.csv", "id,u,v\ny.jpg,3,4\nx.jpg,1,2\n"))
    assert data.X.tolist() == [[1, 2], [3, 4]]
    assert row_keys(data, [0, 1]) == row_keys(tagmend.read(path), [0, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,c\n1,0\n0,1\n", "no column for the labels 'b'"),
        ("a,b\n1,0\n0,NaN\n", "line 3: column 'b' holds 'NaN'"),
        ("a,b\n1,0\n0,1.5\n", "row 1 has 1.5 for 'b'"),
        ("a,b\n1,0\n", "has 1 row and .* has 2"),
        ("fname,a,b\nx.jpg,1,0\nz.jpg,0,1\n", "lacks 1 id .* 'y.jpg'"),
        ("fname,a,b\nx.jpg,1,0\nx.jpg,0,1\n", "line 3: .* repeats the id"),
    ],
)
def test_bad_files_of_probabilities(write, content, message):
    with pytest.raises(InputError, match=message):
        tagmend.read(write("d.csv", IDS_AND_TAGS), probabilities=write("p.csv", content))


@pytest.mark.parametrize(
    "values",
    [
        EXPECTED,
        pd.DataFrame(EXPECTED),
        pd.DataFrame({"b": [0.2, 0.8], "id": ["x", "y"], "a": [0.9, 0.1]}),
        pl.DataFrame({"B": [0.2, 0.8], "a": [0.9, 0.1]}),
    ],
)
def test_probabilities_in_any_container(values):
    assert as_probabilities(values, ["a", "b"], 2).tolist() == EXPECTED


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[0.5, np.nan], [0, 0]], "row 0 has nan for 'b'"),
        (pl.DataFrame({"a": [0.5, None], "b": [0.1, 0.1]}), "row 1 has nan for 'a'"),
        (pd.DataFrame({"p0": [0, 1], "p1": [1, 0]}), "no column for the labels"),
        ([[0.5, 0.5]], "shape"),
        ("p.csv", "must be numbers"),
    ],
)
def test_bad_probabilities(values, message):
    with pytest.raises(InputError, match=message):
        as_probabilities(values, ["a", "b"], 2)
