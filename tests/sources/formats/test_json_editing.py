import json
from copy import copy

import pytest
import scipy.sparse as sp

import tagmend
from tagmend.sources.source import source_of
from tests.samples import tags_of
from tests.sources.formats.retagging import retagged

SPELLINGS = {
    "strings": lambda tags: tags,
    "objects": lambda tags: [{"tag": tag, "kind": "topic"} for tag in tags],
    "edges": lambda tags: {"edges": [{"node": {"name": tag}} for tag in tags]},
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("indent", [None, 0, 1, 4, "\t"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_changed_list_is_laid_out_as_the_json_library_would(write, spelling, indent, newline):
    def saved(rows):
        records = [{"text": "x", "labels": SPELLINGS[spelling](list(tags))} for tags in rows]
        return json.dumps(records, indent=indent).replace("\n", newline).encode()

    path = write("d.json", saved(["a", "ab", "", "bc", "c"]))
    new = retagged(path, [[1, 1, 0], [0, 1, 1], [1, 0, 1], [0, 0, 1], [0, 0, 0]])
    assert new.read_bytes() == saved(["ab", "bc", "ac", "c", ""])


def test_commas_that_lead_their_lines_stay_so(write):
    def saved(*rows):
        lists = ("\n    , ".join(f'"{tag}"' for tag in tags) for tags in rows)
        records = (f'  {{\n    "text": "x"\n  , "tags": [\n      {t}\n    ]\n  }}' for t in lists)
        return "[\n" + "\n,".join(records) + "\n]\n"

    new = retagged(write("d.json", saved("a", "ab")), [[1, 1], [0, 1]])
    assert new.read_text() == saved("ab", "b")


def test_a_missing_key_gets_a_line_of_its_own(write):
    records = [{"text": "x", "tags": ["a", "b"]}, {"text": "y"}]
    new = retagged(write("d.json", json.dumps(records, indent=2)), [[1, 1], [0, 1]])
    assert new.read_text() == json.dumps([records[0], {"text": "y", "tags": ["b"]}], indent=2)


def test_a_name_that_lies_deeper_can_be_chosen(write):
    record = {"text": "x", "labels": {"edges": [{"node": {"name": "a", "code": "A1"}}]}}
    path = write("d.json", json.dumps([record, record]))
    assert tags_of(tagmend.read(path, labels="labels.edges.node.code")) == [["A1"], ["A1"]]


def test_a_renamed_tag_keeps_its_place_and_its_other_keys(write):
    def saved(*names):
        tags = [{"name": name, "at": n} for n, name in enumerate(names)]
        return json.dumps({"text": "x", "tags": tags}) + "\n"

    path = write("d.jsonl", saved("Old", "b") + saved("b", "old"))
    tags = copy(source_of(tagmend.read(path)).tags.with_label("new"))
    assert tags.as_typed() == [["Old", "b"], ["b", "old"]]
    tags.renames = {"old": "new"}
    (chunks,) = tags.rewritten(sp.csr_matrix([[1, 0, 1]] * 2), with_original=False).values()
    assert b"".join(chunks).decode() == saved("new", "b") + saved("b", "new")
