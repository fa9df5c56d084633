import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.data.dataset import read_reference
from tagmend.data.labels import tag_lists
from tagmend.sources.writing import write_retagged

SWAPPED = [[0, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "d.csv",
            'Title\r\ntext,tags\r\nx,a\r\ny,"a,b"\r\nz,b',
            'Title\r\ntext,tags,true_labels\r\nx,b,a\r\ny,"a,b","a,b"\r\nz,,b',
        ),
        (
            "wide.csv",
            "text,a,b\nx,1,0\ny,1,1\nz,0,1\n",
            "text,a,b,true_labels\nx,0,1,a\ny,1,1,a;b\nz,0,0,b\n",
        ),
        (
            "d.jsonl",
            '{"text":"x","tags":["a"]}\n{"text":"y","tags":["a","b"]}\n{"text":"z","tags":["b"]}',
            '{"text":"x","tags":["b"],"true_labels":["a"]}\n'
            '{"text":"y","tags":["a","b"],"true_labels":["a","b"]}\n'
            '{"text":"z","tags":[],"true_labels":["b"]}',
        ),
    ],
)
def test_the_original_tags_are_kept_in_a_new_column(write, tmp_path, name, before, after):
    data, out = tagmend.read(write(name, before)), tmp_path / f"new-{name}"
    assert write_retagged(data, SWAPPED, out, keep_original=True) is None
    assert out.read_bytes() == after.encode()
    assert (read_reference(tagmend.read(out), "true_labels").given != data.Y).nnz == 0


def test_true_labels_are_never_written_over(write, tmp_path):
    path, out = write("d.csv", "text,tags,true_labels\nx,a,b\ny,b,a\nz,b,a\n"), tmp_path / "n.csv"
    with pytest.warns(TagmendWarning, match="kept as it is"):
        write_retagged(tagmend.read(path, separator=";"), SWAPPED, out, keep_original=True)
    assert out.read_text() == "text,tags,true_labels\nx,b,b\ny,b;a,a\nz,,a\n"
    with pytest.raises(InputError, match="never written over"):
        write_retagged(tagmend.read(path, labels="true_labels"), SWAPPED, out, keep_original=True)


def test_mostly_untagged_originals_are_not_taken_for_a_spot_check(write, tmp_path):
    data = tagmend.read(write("d.csv", "text,tags\nx,a|b\ny,\nz,\n"))
    write_retagged(data, SWAPPED, tmp_path / "n.csv", keep_original=True)
    reference = read_reference(tagmend.read(tmp_path / "n.csv"), "true_labels")
    assert tag_lists(reference.given, reference.names) == [["a", "b"], [], []]
    assert reference.unassessed.nnz == 0
