import json

import pytest

from tagmend import InputError, read
from tagmend.data.dataset import reading_of
from tagmend.data.reading_record import ReadingRecord
from tagmend.sources.reading import read_with
from tagmend.sources.stored_reading import StoredReading


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,text,tags,categories\n1,a b,x;y,p q\n2,c d,x,p\n3,e f,y,\n")
    return path


def stored(table, *, is_binding, say=None):
    data = read(table, labels="categories", separator="space", untagged="unknown")
    record = ReadingRecord.from_json(json.dumps(reading_of(data).to_json()), "review")
    return StoredReading(record, "review", is_binding, say)


def test_what_was_not_typed_is_filled_in_and_said(table):
    said = []
    data = read_with(table, stored(table, is_binding=True, say=said.append).merged({"id": "id"}))
    assert data.label_names == ["p", "q"]
    assert data.unassessed[2].nnz == 2
    assert said == [
        "Reading the data as for review: --labels categories --text text --separator space "
        "--untagged unknown"
    ]


@pytest.mark.parametrize(
    "typed", [{"labels": ["tags"]}, {"separator": ";"}, {"untagged": "empty"}, {"id": "text"}]
)
def test_a_contradiction_is_refused_only_where_the_record_binds(table, typed):
    with pytest.raises(InputError, match=f"review was made with --{next(iter(typed))}"):
        read_with(table, stored(table, is_binding=True).merged(typed))
    data = read_with(table, stored(table, is_binding=False).merged(typed))
    assert reading_of(data).to_json().items() >= typed.items()


def test_another_spelling_of_the_same_option_is_no_contradiction(table):
    typed = {"labels": ["cat*"], "separator": " "}
    assert read_with(table, stored(table, is_binding=True).merged(typed)).label_names == ["p", "q"]


def test_a_model_s_separator_yields_to_a_file_that_has_another(table, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("text,categories\na b,p|q\n")
    assert read_with(new, stored(table, is_binding=False).merged({})).label_names == ["p", "q"]


def test_data_that_was_read_with_other_tags_is_refused(table):
    reading = stored(table, is_binding=True)
    reading.check_same_tags(read(table, labels="categories"))
    with pytest.raises(InputError, match="about the tags in 'categories'"):
        reading.check_same_tags(read(table))


@pytest.mark.parametrize("text", ["{", "[]", '{"labels": "a"}', '{"untagged": "no"}'])
def test_a_damaged_record_is_named(text):
    with pytest.raises(InputError, match=r"model: the record .* is damaged"):
        ReadingRecord.from_json(text, "model")
