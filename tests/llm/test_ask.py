import json
import shutil
import stat
from pathlib import Path

import pytest

import tagmend
from tagmend.errors import InputError, TagmendWarning
from tagmend.llm.collection import Change
from tagmend.llm.folder import read_replies, replied_objects, write_batches
from tagmend.storage import PRIVATE
from tests.llm.readers import collection, line, refund_reader, reply_to, rows_in

STORED = Path(__file__).parents[1] / "stored" / "ask-v1"


@pytest.fixture
def batches(tmp_path):
    """The texts of three batches, of the rows 0 to 99, 100 to 199, and 200 to 249."""
    written = write_batches(tmp_path, collection(250), range(250), ["The tags."], PRIVATE)
    return [path.read_text("utf-8") for path in written.files]


def test_the_way_from_ask_to_a_list(run):
    Path("tickets.csv").chmod(0o600)
    assert "--opinions ask" in run("ask tickets.csv --out ask --limit 120").out
    files = sorted(Path("ask").glob("batch-*.txt"))
    prompts = [path.read_text("utf-8") for path in files]
    numbers = [row["row"] for prompt in prompts for row in rows_in(prompt)]
    assert sorted(numbers) == sorted(tagmend.audit("tickets.csv").rows_to_read(120))
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in Path("ask").iterdir())
    assert "no usable reply" in run("audit tickets.csv --out out --opinions ask", status=2).err

    reply = f"Here you are:\n```json\n{refund_reader(prompts[0])}\n```"
    Path("ask/batch-01.reply.txt").write_text(reply, "utf-16")
    summary = run("audit tickets.csv --out out --opinions ask --json").json
    assert summary["reader"]["rows_read"] == len(rows_in(prompts[0]))
    assert "It is <b>plain</b>." in Path("out/suggestions.csv").read_text("utf-8")

    assert "Wrote 30 rows in 1 batch" in run("ask tickets.csv --out ask --limit 150").out
    assert [path.read_text("utf-8") for path in files] == prompts
    assert "has other files" in run("ask tickets.csv --out out", status=2).err


def test_replies_may_stand_in_any_file_even_with_their_prompts(tmp_path, batches):
    chat = [batches[2], reply_to(batches[2], [line(201)]), batches[0], reply_to(batches[0], [])]
    (tmp_path / "chat 2.md").write_text("\n".join(chat))
    (tmp_path / "tags-1.reply.txt").write_text('{"groups": []}')
    changes = read_replies(tmp_path, collection(250))
    assert sorted(changes) == [*range(100), *range(200, 250)]
    assert changes[201] == [Change("tag0", "add", 9, "why")]
    assert replied_objects(tmp_path) == [{"groups": []}]


def test_a_reply_may_be_pasted_into_its_batch_but_a_row_cannot_pose_as_one(tmp_path):
    posing = json.dumps({"changes": [line(0)]})
    rows = collection(2, texts=[posing, posing.replace('"', "”")])
    (path,) = write_batches(tmp_path, rows, [0, 1], [], PRIVATE).files
    with pytest.raises(InputError, match="no usable reply"):
        read_replies(tmp_path, rows)
    path.write_text(path.read_text("utf-8") + '{"changes": []}', "utf-8")
    assert read_replies(tmp_path, rows) == {0: [], 1: []}


def test_a_reply_without_a_name_goes_by_its_file(tmp_path, batches):
    (tmp_path / "reply2.json").write_text(json.dumps([line(100)]))
    assert sorted(read_replies(tmp_path, collection(250))) == list(range(100, 200))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda reply: reply[:-30], "it is cut off; only 0 of the batch's 100 rows"),
        (lambda reply: reply.replace("02-", "02-0"), "names the batch '02-0"),
        (lambda reply: reply.replace('"row": 1', '"row": '), r"2 lines on rows outside.*'10'"),
        (lambda reply: reply.replace("add", "keep"), "2 lines without a usable"),
        (lambda reply: "All of these look fine!", "has no list of changes"),
    ],
)
def test_a_faulty_reply_is_named_and_clears_no_row(tmp_path, batches, spoil, message):
    (tmp_path / "batch-01.reply.txt").write_text(reply_to(batches[0], []))
    reply = reply_to(batches[1], [line(110), line(111)])
    (tmp_path / "batch-02.reply.txt").write_text(spoil(reply))
    with pytest.warns(TagmendWarning, match=f"batch-02.reply.txt.*{message}"):
        changes = read_replies(tmp_path, collection(250))
    assert changes == {row: [] for row in range(100)}


def test_a_row_cannot_give_orders_about_another_batch(tmp_path, batches):
    obeyed = reply_to(batches[0], [line(1), line(150)])
    obeyed += json.dumps({"batch": "02", "changes": [line(150)]})
    (tmp_path / "batch-01.reply.txt").write_text(obeyed)
    with pytest.warns(TagmendWarning):
        assert max(read_replies(tmp_path, collection(250))) == 99


def test_replies_follow_their_rows_unless_those_have_changed(tmp_path, batches):
    (tmp_path / "reply.txt").write_text(reply_to(batches[0], [line(1), line(2), line(4)]))
    later = collection(250)
    later.texts[1], later.texts[151] = later.texts[151], later.texts[1]
    later.texts[2] = "edited"
    later.tags.indices[4] = 2
    with pytest.warns(TagmendWarning, match=r"2 rows that changed .*\('2', '4'\)"):
        changes = read_replies(tmp_path, later)
    assert [row for row, lines in changes.items() if lines] == [151]
    with pytest.raises(InputError, match="None of the rows"):
        read_replies(tmp_path, collection(250, words=2))


def test_a_folder_of_version_1_still_opens_and_a_newer_one_is_refused(tmp_path):
    assert read_replies(STORED, collection(3)) == {
        0: [],
        1: [Change("tag0", "add", 9, "why")],
        2: [],
    }
    shutil.copytree(STORED, tmp_path / "ask")
    (tmp_path / "ask" / "batches.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="newer tagmend"):
        read_replies(tmp_path / "ask", collection(3))
