"""Which columns are taken as the tags and as the text."""

import hashlib
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tagmend
from tagmend import InputError
from tagmend.decisions.keys import row_keys
from tests.samples import tags_of
from tests.sources.formats import writers

pytestmark = pytest.mark.filterwarnings("error::tagmend.TagmendWarning")

ROWS = range(12)
PROSE = [f"the pipe number {n} under the sink has been leaking for {n * 7} days" for n in ROWS]
TITLES = [f"Kit {n}" for n in ROWS]
LISTS = [["heat", "pipe"], ["pipe"], ["roof"]] * 4
JOINED = [", ".join(tags) for tags in LISTS]
SINGLE = ["home", "yard"] * 6
FLAG = [0, 1] * 6
WORDS = [text.split() for text in PROSE]


@pytest.fixture
def saved(write):
    def saved(**columns):
        records = (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )
        return write("d.jsonl", writers.json_lines(records))

    return saved


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"listed_in": JOINED, "country": ["US, UK", "US"] * 6, "day": ["May 1, 2020"] * 12}, 1),
        ({"subject_uris": ["<u:a> <u:b>", "<u:a>"] * 6}, 1),
        ({"target_ind": [[n, n + 1] for n in ROWS], "target_rel": [[1.0, 1.0]] * 12}, 1),
        ({"mood": SINGLE}, 1),
        ({"subjects": LISTS, "label": SINGLE}, 1),
        ({"keywords": LISTS, "category": SINGLE}, 1),
        ({"shelves": LISTS, "category": SINGLE}, 1),
        ({"shelves": LISTS, "in_stock": FLAG}, 1),
        ({"categories": LISTS, "tags": [[]] * 12}, 1),
        ({"category": SINGLE, "authors": LISTS}, 1),
        ({"category": list("abcd") * 3, "shelves": LISTS}, 1),
        ({"label": SINGLE, "keywords": [[f"a{n}", f"b{n}"] for n in ROWS]}, 1),
        ({"a": FLAG, "b": FLAG, "keywords_found": LISTS}, 2),
        ({"label": SINGLE, "shelves": LISTS}, 1),
        ({"label": SINGLE, "predicted_labels": LISTS}, 1),
        ({"label": SINGLE, "rater_labels": [["a", "a", "b"]] * 12}, 1),
        ({"label": JOINED, "keywords": LISTS}, 1),
        ({"a": FLAG, "b": FLAG, "c": FLAG, "topic_names": LISTS}, 3),
        ({"a": FLAG, "clean": FLAG, "true_crime": FLAG, "b": FLAG, "is_gold": FLAG}, 4),
        ({"a": FLAG, "b": FLAG, "true_a": FLAG, "true_c": FLAG}, 2),
        ({"question": ["yes", "no"] * 6, "praise": ["no", "yes"] * 6}, 2),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_the_tags_are_the_first_columns(saved, columns, expected):
    file = tagmend.read(saved(**dict(columns), text=PROSE)).summary()["file"]
    assert (file["tag_columns"], file["feature_columns"]) == (list(columns)[:expected], ["text"])


def test_two_columns_of_lists_need_the_option(saved):
    with pytest.raises(InputError, match="'shelves', 'rooms' could each hold the tags"):
        tagmend.read(saved(text=PROSE, shelves=LISTS, rooms=JOINED))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"title": TITLES, "cast": [["Ann Lee", "Bo Ek"]] * 12, "plot": PROSE}, ["title", "plot"]),
        ({"Title": TITLES, "Body (HTML)": PROSE, "Alt Text": [""] * 12}, ["Title", "Body (HTML)"]),
        ({"title": PROSE, "remark": [f"seen on day {n}" for n in ROWS]}, ["title"]),
        ({"text": TITLES, "explanation": PROSE}, ["text"]),
        ({"title": TITLES, "body": TITLES, "answer": PROSE}, ["title", "body"]),
        ({"text": PROSE, "slots": [{"day": {"text": "sink"}}] * 12}, ["text"]),
        ({"title": TITLES, "main_part": [[text] for text in PROSE]}, ["title", "main_part"]),
        ({"title": TITLES, "meta": [f'{{"a": "{text}"}}' for text in PROSE]}, ["title"]),
        ({"lemmas": WORDS}, ["lemmas"]),
        ({"tokens": WORDS}, ["tokens"]),
        ({"facts": [[text, text] for text in PROSE]}, ["facts"]),
        ({"title": TITLES, "text": [[text] for text in PROSE]}, ["title", "text"]),
        ({"title": TITLES, "sents": [[words] for words in WORDS]}, ["title", "sents"]),
        ({"sentence": PROSE, "tokens": [[*words, "."] for words in WORDS]}, ["sentence"]),
    ],
    ids=lambda value: "+".join(value),
)
def test_the_text_columns(saved, columns, expected):
    data = tagmend.read(saved(**columns, tags=LISTS))
    assert data.summary()["file"]["feature_columns"] == expected
    assert "[" not in data.X[0]


def test_a_list_of_words_is_joined_with_spaces(saved):
    assert tagmend.read(saved(w=WORDS, tags=LISTS), text="w").X == PROSE


def test_decisions_on_the_title_alone_still_find_their_rows(saved):
    path = saved(title=TITLES, plot=PROSE, tags=LISTS)
    digest = hashlib.blake2b(b"Kit 1", digest_size=16).digest()
    key = "k" + hashlib.blake2b(digest, digest_size=8).hexdigest()
    data = tagmend.read(path)
    assert key == row_keys(tagmend.read(path, text="title"), [1])[0] != row_keys(data, [1])[0]
    line = {"decision": "accept", "action": "add", "label": "roof", "row": 1, "key": key}
    assert tagmend.fix(data, pl.DataFrame([line])).Y.toarray()[1].tolist() == [0, 1, 1]


@pytest.mark.parametrize("values", [[0, 0.2, 1] * 4, [0, 3, 5] * 4])
def test_votes_never_become_the_names_of_tags(saved, values):
    with pytest.raises(InputError, match="vote counts, shares or scores"):
        tagmend.read(saved(text=PROSE, a=values, b=values[::-1]), labels="a..b")


def test_a_gap_in_a_count_beside_ids_and_tags(write):
    data = tagmend.read(write("d.csv", "Id,Score,Tags,Likes\n1,2,a;b,\n2,5,a,3\n"))
    assert (data.X.tolist(), tags_of(data)) == ([[2], [5]], [["a", "b"], ["a"]])
    assert "'Likes'" in data.summary()["file"]["notes"][0]


def test_a_separator_on_every_row_is_not_the_delimiter(write):
    data = tagmend.read(write("d.csv", "Frage,tags\n" + "wo ist es,a;b;c\n" * 30), text="Frage")
    assert tags_of(data) == [["a", "b", "c"]] * 30


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("tags", [LISTS, JOINED])
def test_a_data_frame_is_read_like_a_file(tmp_path, frame, tags):
    data = tagmend.read(frame({"id": TITLES, "body": [None, *PROSE[1:]], "tags": tags}))
    assert (data.ids, data.X, tags_of(data)) == (TITLES, ["", *PROSE[1:]], LISTS)
    key = row_keys(data, [1])[0]
    lines = pl.DataFrame(
        [{"decision": "y", "action": "add", "label": "roof", "row": 1, "key": key}]
    )
    assert tagmend.fix(data, lines).added == 1
    with pytest.raises(InputError, match="saved in the format that this name ends with"):
        tagmend.fix(data, lines, out=tmp_path / "new")


def test_read_names_what_it_takes():
    with pytest.raises(InputError, match="a file or a data frame, and not a list"):
        tagmend.read(PROSE)


@pytest.mark.parametrize("name", writers.WRITERS)
def test_a_dataset_can_be_pickled(tmp_path, name):
    Y = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]])
    data = tagmend.read(writers.write_sample(tmp_path, name, Y))
    assert pickle.loads(pickle.dumps(data)).summary() == data.summary()
