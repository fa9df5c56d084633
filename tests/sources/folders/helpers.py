import tagmend
from tagmend.data.labels import as_labels, tag_lists
from tagmend.mending.patching import write_in_place
from tagmend.sources.writing import in_file_columns


def tags_of(data):
    return dict(zip(data.ids, map(set, tag_lists(data.Y, data.label_names)), strict=True))


def with_tags(data, wanted):
    """The arguments for writing `data` with the tags that `wanted` gives some of its ids."""
    labels = as_labels([sorted(tags) for tags in (tags_of(data) | wanted).values()])
    return in_file_columns(data, labels.given, labels.names)


def retag(data, wanted):
    write_in_place(*with_tags(data, wanted))


def apply_rules(root, rules):
    (root.parent / "rules.txt").write_text(rules)
    return tagmend.fix(tagmend.read(root), rules=root.parent / "rules.txt", in_place=True)


def notes_of(data):
    return " ".join(data.summary()["file"]["notes"])


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def page(fields, body="Some words.\n"):
    return f"---\ntitle: T\n{fields}\n---\n{body}"
