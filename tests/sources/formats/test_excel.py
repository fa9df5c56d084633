import datetime
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pytest

import tagmend
from tagmend import InputError, MissingExtraError, TagmendWarning
from tests.samples import tags_of
from tests.sources.formats.retagging import NEW, retagged
from tests.sources.formats.writers import as_csv, as_excel, as_zip, saved

Y = np.array([[1, 0], [0, 1], [1, 1]])


def with_tag_cells(*cells):
    """A workbook of texts and tags, with the type and the XML of each tag cell as given."""
    rows = [["text", "tags"], *([f"text {n}", n] for n in range(len(cells)))]
    with zipfile.ZipFile(io.BytesIO(as_excel(rows))) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    for n, (kind, xml) in enumerate(cells):
        sheet, old = members["xl/worksheets/sheet1.xml"], f'"B{n + 2}" t="n"><v>{n}</v>'
        assert old in sheet
        members["xl/worksheets/sheet1.xml"] = sheet.replace(old, f'"B{n + 2}" t="{kind}">{xml}')
    return as_zip(members)


@pytest.fixture
def workbook(write):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Rows")
    sheet["B2"] = "Tickets of March"
    rows = [("id", "text", "when", "tags"), ("007", "x", datetime.date(2024, 3, 1), "a")]
    for number, row in enumerate([*rows, (8, "=SUM(A1)", None, "<b>&"), (9, "z", None, None)], 4):
        for column, value in enumerate(row, 2):
            sheet.cell(number, column, value)
    sheet["E5"].font = openpyxl.styles.Font(bold=True)
    return write("d.xlsx", saved(book.save))


def test_a_sheet_with_a_title_a_margin_and_a_formula(workbook):
    data = tagmend.read(workbook)
    assert (data.ids, data.X) == (["007", "8", "9"], ["x", "=SUM(A1)", "z"])
    assert tags_of(data) == [["a"], ["<b>&"], []]
    with pytest.raises(InputError, match="Did you mean 'Rows'"):
        tagmend.read(workbook, sheet="rows")


def test_all_else_in_a_workbook_stays(workbook):
    out = retagged(workbook, separator=";")
    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(out) as new:
        differing = [name for name in old.namelist() if old.read(name) != new.read(name)]
    before, after = (openpyxl.load_workbook(path)["Rows"] for path in (workbook, out))
    assert differing == ["xl/worksheets/sheet2.xml"]
    assert [row[:4] for row in after.values] == [row[:4] for row in before.values]
    assert [cell.value for cell in after["E"][4:]] == ["a;<b>&", None, "<b>&"]
    assert after["E5"].font.bold


@pytest.mark.parametrize("kind", [int, bool])
def test_flags_in_a_workbook_keep_their_type(write, kind):
    rows = [["text", "a", "b"], *(["t", *map(kind, row)] for row in Y)]
    sheet = openpyxl.load_workbook(retagged(write("d.xlsx", as_excel(rows)))).active
    flags = [row[1:] for row in sheet.values][1:]
    assert (np.array(flags).tolist(), {type(f) for row in flags for f in row}) == (
        NEW.tolist(),
        {kind},
    )


def test_cells_merged_across_rows_are_refused(write):
    book = openpyxl.load_workbook(io.BytesIO(as_excel([["text", "tags"], ["x", "a"], ["y", None]])))
    book.active.merge_cells("B2:B3")
    with pytest.raises(InputError, match="B2:B3 are merged"):
        tagmend.read(write("d.xlsx", saved(book.save)))


def test_a_missing_extra_gives_the_install_command(workbook, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(MissingExtraError, match="formats"):
        tagmend.read(workbook)


@pytest.mark.parametrize(
    "formulas",
    [
        ["<f>A2</f>"] * 3,
        ['<f t="shared" ref="B2:B4" si="0">A2</f>', *['<f t="shared" si="0"/>'] * 2],
        ['<f t="array" ref="B2:B4">A2:A4</f>', "", ""],
    ],
    ids=["plain", "shared", "array"],
)
def test_a_formula_gives_its_saved_result_and_is_never_written_over(write, formulas):
    results = ["<v></v>", "<v>a;b</v>", "<v>a</v>"]
    cells = [("str", formula + result) for formula, result in zip(formulas, results, strict=True)]
    path = write("d.xlsx", with_tag_cells(*cells))
    assert tags_of(tagmend.read(path)) == [[], ["a", "b"], ["a"]]
    with pytest.raises(InputError, match="cell B4 come from a formula"):
        retagged(path, [[0, 0], [1, 1], [0, 1]])
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("result", ["", "<v/>", "<v>0</v>"], ids=["none", "empty", "XlsxWriter"])
def test_a_formula_that_was_never_computed_is_no_tag(write, result):
    path = write("d.xlsx", with_tag_cells(("str", "<v>a</v>"), ("n", f"<f>A3</f>{result}")))
    with pytest.raises(InputError, match="cell B3 come from a formula whose result isn't saved"):
        tagmend.read(path)


@pytest.mark.parametrize("name", ["d.xlsx", "d.csv"])
def test_an_error_value_is_named_and_its_row_is_not_assessed(write, name):
    rows = [["text", "tags"], ["x", "#N/A"], ["y", "a;#b"], ["z", "#REF!"]]
    path = write(name, as_excel(rows) if name == "d.xlsx" else as_csv(rows))
    with pytest.warns(TagmendWarning, match=r"2: column 'tags' .* error value \('#N/A'\)"):
        data = tagmend.read(path)
    assert (tags_of(data), data.unassessed.sum(axis=1).A1.tolist()) == (
        [[], ["#b", "a"], []],
        [2, 0, 2],
    )
    with pytest.warns(TagmendWarning, match="error value"):
        out = retagged(path, [[0, 0], [0, 1], [0, 0]])
    with pytest.warns(TagmendWarning, match=r"2 rows aren't understood"):
        assert tags_of(tagmend.read(out)) == [[], ["a"], []]


def test_an_error_value_among_several_tag_columns_is_refused(write):
    rows = [["text", "tag1", "tag2"], ["x", "a", "b"], ["y", "a", "#VALUE!"]]
    with pytest.raises(InputError, match=r"row 3: column 'tag2' .*'#VALUE!'"):
        tagmend.read(write("d.xlsx", as_excel(rows)))
