from pathlib import Path

ROWS = [
    *["open source;notes", "Open-Source;notes;once", "opensource;notes", "opensource;notes"],
    *["c;c++;notes", "c#;notes", "Notes"],
    *["salt;pepper;notes"] * 4,
]


def table(rows):
    return "text,tags\n" + "".join(f"some words,{tags}\n" for tags in rows)


def test_tags_describes_the_vocabulary(run, write):
    write("d.csv", table(ROWS))
    found = run("tags d.csv --json").json
    assert [(one["keep"], set(one["tags"]), one["reason"]) for one in found["groups"]] == [
        ("notes", {"notes", "Notes"}, "case"),
        ("opensource", {"opensource", "open source", "Open-Source"}, "punctuation"),
    ]
    assert found["used_once"] == ["c", "c#", "c++", "once"]
    assert found["on_nearly_every_row"] == ["notes"]
    assert found["together"] == [{"tags": ["pepper", "salt"], "rows": 4}]
    write("v.txt", "open source\nnotes\nsalt\npepper\nc\nc++\nc#\n")
    controlled = run("tags d.csv --definitions v.txt --json").json
    assert controlled["groups"][1]["keep"] == "open source"
    assert controlled["undefined"] == ["once"]
    assert "11 tags, as they are typed" in run("tags d.csv").out


def test_the_written_rules_clean_the_data_and_lose_no_line_of_the_user(run, write):
    write("d.csv", table(ROWS))
    run("tags d.csv --out r.txt")
    run("tags d.csv --out r.txt --retire-below 2")
    own = Path("r.txt").read_text() + "salt implies pepper  # mine\n"
    write("r.txt", own)
    assert "lines of your own" in run("tags d.csv --out r.txt", status=2).err
    run("tags d.csv --out d.csv", status=2)
    run("tags d.csv --out r.txt --rules r.txt")
    assert Path("r.txt").read_text() == own
    run("fix d.csv --rules r.txt --in-place")
    cleaned = ["opensource;notes"] * 4 + ["notes"] * 3 + ROWS[-4:]
    assert Path("d.csv").read_text() == table(cleaned)
    assert run("tags d.csv --json").json["groups"] == []


def test_two_spellings_in_one_row_are_a_group(run, write):
    write("d.csv", table(["Veg;veg", "fruit;nuts", "fruit"]))
    assert [one["rows"] for one in run("tags d.csv --json").json["groups"]] == [[1, 1]]
