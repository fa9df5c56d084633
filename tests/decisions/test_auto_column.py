"""`fix --auto` goes by the column `auto`, and by the probability only in older lists."""

import polars as pl
import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.decisions.table import holds_typing, to_csv
from tests.answering import decided

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
FIRST_COLUMNS = ["row", "id", "label", "action", "probability", "decision", "tags", "key"]


@pytest.fixture
def data(write):
    return tagmend.read(write("data.csv", "text,tags\none,a\ntwo,a\nthree,a\nfour,a;b\n"))


@pytest.fixture
def listed(data):
    return decided(data, (0, "b", True), (1, "b", True), (2, "b", True)).with_columns(
        decision=pl.lit(""),
        probability=pl.Series([0.99, 0.7, 0.0]),
        auto=pl.Series([False, True, True]),
    )


def changed(data, decisions, **options):
    return (tagmend.fix(data, decisions, auto=True, **options).Y != data.Y).nonzero()[0].tolist()


def test_only_allowed_lines_are_applied(data, listed, write):
    path = write("list.csv", to_csv(listed))
    assert not holds_typing(path)
    assert holds_typing(write("edited.csv", to_csv(listed).replace(b"false", b"true")))
    from_excel = write("excel.csv", to_csv(listed).replace(b"true", b"TRUE"))
    for decisions in (listed, path, from_excel, listed.drop("format")):
        assert changed(data, decisions) == [1, 2]


def test_a_threshold_replaces_the_permission(data, listed):
    with pytest.warns(TagmendWarning, match="1 suggestion that the audit doesn't allow"):
        assert changed(data, listed, min_probability=0.5) == [0, 1]


@pytest.mark.parametrize("dropped", [["auto"], ["auto", "format"], ["auto", "format", "key"]])
def test_a_table_without_the_column_allows_nothing(data, listed, dropped):
    with pytest.warns(TagmendWarning, match="no column 'auto'"):
        assert changed(data, listed.drop(dropped)) == []


def test_older_lists_go_by_their_probabilities(data, listed):
    assert changed(data, listed.select(FIRST_COLUMNS)) == [0, 1]
    assert changed(data, listed.drop("auto").with_columns(format=pl.lit("tagmend-2"))) == [0, 1]


def test_a_cell_that_is_neither_true_nor_false_is_refused(data, listed):
    with pytest.raises(InputError, match="row 0: auto is 'perhaps'"):
        changed(data, listed.with_columns(auto=pl.lit("perhaps")))
