import gzip
import json
import tarfile

import numpy as np
import openpyxl
import pytest

import tagmend
from tagmend.data.dataset import as_dataset, defined_labels, definitions_of, with_untagged
from tagmend.data.training import TrainingLabels
from tagmend.errors import InputError, TagmendWarning
from tagmend.sources.side_files.definitions import with_definitions

TEXTS = ["card declined", "parcel lost", "cannot log in", "anything"]
DATA = as_dataset(TEXTS, [["Billing"], ["Lost & Found"], ["login"], []])
MEANINGS = {"Billing": "Money, in any form.", "login": "Getting into the café's site."}
EXPECTED = [*MEANINGS.values(), ""]
BILLING, LOGIN = MEANINGS.values()
TABLE = f'Billing,"{BILLING}"\nlogin,{LOGIN}\n'
FILES = {
    "header.csv": f"tag,definition\n{TABLE}",
    "titled.csv": f"Our tags\n\ntag,definition\n{TABLE}",
    "sep.csv": f"sep=,\ntag,definition\n{TABLE}",
    "two_headers.csv": f"Our,vocabulary\ntag,definition\n{TABLE}",
    "bare.csv": TABLE,
    "other_header.csv": f"Schlagwort,Bedeutung\n{TABLE}",
    "excel.csv": f"Tag;Description;\r\nbilling;{BILLING};\r\n;;\r\nlogin;{LOGIN};\r\n".encode(
        "cp1252"
    ),
    "swapped.tsv": f"{BILLING}\tBilling\n{LOGIN}\tlogin\n",
    "wide.csv": f'id,name,colour,description\n1,Billing,red,"{BILLING}"\n2,login,,{LOGIN}\n',
    "packed.csv.gz": gzip.compress(TABLE.encode()),
    "plain.yaml": f"Billing: >\n  Money,\n  in any form.\nLOGIN: {LOGIN}\n",
    "nested.yml": f"tags:\n  billing:\n    description: {BILLING}\n  login:\n    about: {LOGIN}\n",
    "plain.json": "\ufeff" + json.dumps(MEANINGS),
    "github.json": json.dumps([{"name": k, "description": v} for k, v in MEANINGS.items()]),
    "lines.jsonl": "\n".join(json.dumps({"tag": k, "definition": v}) for k, v in MEANINGS.items()),
    "plain.toml": f'Billing = "{BILLING}"\nlogin = "{LOGIN}"\n',
}


@pytest.mark.filterwarnings("ignore:.*taken for the header")
@pytest.mark.parametrize("name", FILES)
def test_every_form_of_file_gives_the_same_definitions(write, name):
    data = with_definitions(DATA, write(name, FILES[name]))
    assert data.label_names == ["Billing", "login", "Lost & Found"]
    assert definitions_of(data) == EXPECTED


def test_a_folder_has_a_file_for_each_tag(tmp_path, write):
    (tmp_path / "login").mkdir()
    write("README.md", "One file for each tag.")
    write("money.yml", f"name: Billing\ndescription: {BILLING}\n")
    write("lost-found.md", "Things that **went astray**.\n")
    write("login/_index.md", f"---\ntitle: Signing in\n---\n{LOGIN}\n")
    found = definitions_of(with_definitions(DATA, tmp_path))
    assert found == [BILLING, LOGIN, "Things that went astray."]


def test_an_unused_tag_becomes_the_last_label_and_a_misspelling_is_named():
    waiting = with_untagged(DATA, "unknown")
    with pytest.warns(TagmendWarning, match="2 tags that no row has.*'logn' may be misspelt"):
        data = with_definitions(waiting, {"Billing": "Money.", "Abuse": "Spam.", "logn": "Access."})
    cells = TrainingLabels.from_dataset(data)
    assert cells.names == [*DATA.label_names, "Abuse", "logn"]
    assert cells.definitions == ["Money.", "", "", "Spam.", "Access."]
    np.testing.assert_array_equal(cells.given.sum(axis=0), [[1, 1, 1, 0, 0]])
    np.testing.assert_array_equal(cells.unassessed.sum(axis=1).T, [[0, 0, 0, 5]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "tag,definition\nlogin,One\nLogin,Two\n", "line 3.*another definition.*line 2"),
        ("a.yaml", "login: One\nlogin: Two\n", "line 2: 'login' stands twice"),
        ("a.yaml", "tags:\n  login: One\n  login: Two\n", "line 3: 'login' stands twice"),
        ("a.json", '{"login": "One", "login": "Two"}', "stands twice"),
        ("a.csv", "tag,definition\nc17,One\n", "defines none of the tags.*'Billing'"),
        ("a.csv", "", "empty"),
        ("a.csv", "tag,definition\nlogin,One\n,Two\n", "line 3: the tag has no name"),
        ("a.csv", "a,b,c\nlogin,One,Two\n", "3 columns"),
        ("a.yaml", "login: [One, Two]\n", "under 'login'.*one text"),
        ("a.yaml", "login:\n  colour: red\n", "no key 'definition'"),
        ("a.md", "# Tags\n", "one Markdown file"),
    ],
)
def test_bad_definitions_are_refused_with_their_place(write, name, content, message):
    with pytest.raises(InputError, match=message):
        with_definitions(DATA, write(name, content))


@pytest.mark.filterwarnings("ignore:.*that no row has")
def test_a_real_folder_agrees_with_the_table_made_from_it(shared, tmp_path):
    with tarfile.open(shared / "folders/apps.tar.gz") as archive:
        archive.extractall(tmp_path, [m for m in archive if "tags/" in m.name], filter="data")
    apps = shared / "catalogues/apps_sole"
    data = tagmend.read(apps / "train.jsonl.gz")
    of_folder = with_definitions(data, next(tmp_path.rglob("tags")))
    of_table = with_definitions(data, apps / "definitions.csv")
    assert len(of_folder.label_names) == 95
    pairs = list(zip(definitions_of(of_folder)[:84], definitions_of(of_table)[:84], strict=True))
    assert all(one and other for one, other in pairs)
    assert sum(one == other for one, other in pairs) > 75


def test_a_first_line_that_may_be_a_definition_is_not_dropped_silently(write):
    with pytest.warns(TagmendWarning, match="'spam', 'Adverts' is taken for the header"):
        with_definitions(DATA, write("a.csv", f"spam,Adverts\n{TABLE}"))


def test_yaml_keys_stay_as_they_are_typed(write):
    data = as_dataset(TEXTS, [["no"], ["1.10"], ["007"], ["null"]])
    path = write("a.yaml", "no: Norwegian\n1.10: A release\n007: An agent\nnull: Nothing\n")
    expected = {"no": "Norwegian", "1.10": "A release", "007": "An agent", "null": "Nothing"}
    assert defined_labels(with_definitions(data, path)) == expected


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Our tags"], [], ["Tag", "Meaning"], *MEANINGS.items()):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert definitions_of(with_definitions(DATA, tmp_path / "a.xlsx")) == EXPECTED
