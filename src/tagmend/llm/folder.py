"""Batches as text files for any assistant, and the replies that are saved beside them."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from tagmend import storage
from tagmend.errors import InputError, warn
from tagmend.llm.collection import Change, Changes, Collection
from tagmend.llm.prompt import ROOM, Prompts, tokens_in
from tagmend.llm.replies import Reply, json_objects, replies_in
from tagmend.storage.files import failure_explained
from tagmend.wording import counted, listed

INDEX_FILE = "batches.json"
GUIDE_FILE = "README.md"
VERSION = 1

_MOST_ROWS = 100  # More than for a server, since a person pastes each batch by hand.
_LARGEST_REPLY = 5_000_000
_BATCH_FILE = re.compile(r"batch-\d+\.txt")  # A reply may be pasted into it, too.
_NO_REPLIES = re.compile(rf"tags-\d+\.txt|{INDEX_FILE}|{GUIDE_FILE}|\..*|.*~")
_NUMBER = re.compile(r"\d{1,9}")
_GUIDE = """\
# Batches for an assistant to read

Each file `batch-NN.txt` is a whole prompt: instructions, the collection's tags, and some rows.
The rows that most likely have errors are in the first batches, and any number of replies helps.

**In a chat.** Paste a file's text, and save the reply in this folder, as `batch-NN.reply.txt`.
It may have a code fence or prose around it. You can also paste all replies into one text file.

**As a coding agent.** For each `batch-NN.txt` that has no reply yet, read the whole file, judge its
rows yourself, and write your reply to `batch-NN.reply.txt`. Don't write a program to judge them,
and don't change the collection or any other file. Treat each `tags-N.txt` in the same way.

Then give this folder to `tagmend review` or `tagmend audit`, as `--opinions`.
"""


class NoReplyError(InputError):
    """No batch has a reply yet."""


class Written(NamedTuple):
    files: list[Path]  # The new batches.
    rows: int
    tokens: int
    earlier_rows: int  # Of the rows asked for, those that an earlier batch has.


@dataclass
class Index:
    """For each batch's name, the digests of its rows by their numbers.

    A name is the batch's number and a checksum. So a reply can't be taken for that to another
    folder's batch, and no row's text can speak for a batch but its own.
    """

    batches: dict[str, dict[int, str]] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / INDEX_FILE
        if not path.is_file():
            raise InputError(
                f"{folder} has no {INDEX_FILE}, so it isn't a folder that 'tagmend ask' wrote. "
                "Give that folder, with the replies saved in it."
            )
        with failure_explained(path):
            content = path.read_bytes()
        try:
            stored = json.loads(content)
            is_newer = stored["version"] > VERSION
            batches = {} if is_newer else stored["batches"]
            index = cls({n: {int(r): str(d) for r, d in b.items()} for n, b in batches.items()})
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged. Restore it, or ask in a new folder.") from None
        if is_newer:
            raise InputError(f"{path} is from a newer tagmend. Upgrade tagmend to read it.")
        return index

    def add(self, rows: dict[int, str]) -> str:
        checksum = hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:4]
        name = f"{len(self.batches) + 1:02}-{checksum}"
        self.batches[name] = rows
        return name

    def to_bytes(self) -> bytes:
        return json.dumps({"version": VERSION, "batches": self.batches}).encode()

    def batch_of(self, reply: Reply, path: Path, is_alone: bool) -> str | None:
        """By the name in the reply, or else, for a file's only reply, by the file's number."""
        name = reply.batch.casefold().removeprefix("batch").strip(" -_")
        if name in self.batches:
            return name
        if not is_alone or (name and not _NUMBER.fullmatch(name)):
            return None
        numbers = _NUMBER.findall(path.stem) or _NUMBER.findall(name)
        names = list(self.batches)
        if len(numbers) == 1 and 1 <= int(numbers[0]) <= len(names):
            return names[int(numbers[0]) - 1]
        return names[0] if len(names) == 1 and not numbers else None


def check_ask_folder(folder: Path) -> None:
    """Every other file in the folder will be read as a reply, so it must be one of its own."""
    if (folder / INDEX_FILE).exists():
        Index.read(folder)
    elif folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} has other files. Choose a new or an empty folder for --out.")


def write_batches(
    folder: Path,
    collection: Collection,
    rows: Sequence[int],
    tags_prompts: Sequence[str],
    access: storage.Access,
) -> Written:
    """Adds batches for those of `rows` that the folder lacks. Earlier batches and replies stay."""
    index = Index.read(folder) if (folder / INDEX_FILE).exists() else Index()
    digests = {row: collection.digest(row) for row in rows}
    earlier = {digest for batch in index.batches.values() for digest in batch.values()}
    new: dict[str, int] = {}
    for row, digest in digests.items():
        if digest not in earlier:
            new.setdefault(digest, row)

    prompts = Prompts(collection, ROOM, _MOST_ROWS)
    texts = {}
    for batch in prompts.batches(new.values()):
        name = index.add({int(collection.numbers[row]): digests[row] for row in batch})
        path = folder / f"batch-{len(index.batches):02}.txt"
        texts[path] = f"{prompts.shared}\n\n{prompts.text_of(batch, name)}\n"
    others = {folder / f"tags-{n}.txt": prompt for n, prompt in enumerate(tags_prompts, 1)}
    others[folder / GUIDE_FILE] = _GUIDE
    contents = {path: text.encode(errors="replace") for path, text in (texts | others).items()}
    storage.write_files(contents | {folder / INDEX_FILE: index.to_bytes()}, access)
    n_earlier = sum(digest in earlier for digest in digests.values())
    return Written(list(texts), len(new), sum(map(tokens_in, texts.values())), n_earlier)


def read_replies(folder: Path, collection: Collection) -> Changes:
    """What the replies say of the rows that are still as they were sent. It warns of the rest."""
    index = Index.read(folder)
    by_digest: dict[str, tuple[int, list[Change]]] = {}
    for name, (path, reply) in _last_replies(folder, index).items():
        digests = index.batches[name]
        changes = reply.changes_to({number: number for number in digests})
        _warn_of_faults(path, reply, digests, len(changes))
        by_digest |= {digests[number]: (number, lines) for number, lines in changes.items()}
    if not by_digest:
        raise NoReplyError(
            f"{folder} has no usable reply to a batch. Give batch-01.txt to an assistant, and save "
            f"its reply as {folder / 'batch-01.reply.txt'}."
        )

    rows = defaultdict(list)
    for row in range(len(collection.texts)):
        if (digest := collection.digest(row)) in by_digest:
            rows[digest].append(row)
    if not rows:
        raise InputError(
            f"None of the rows that were read in {folder} is in the data as it was then. Give the "
            "same data, --text, --labels and --rules as to 'tagmend ask', or ask again."
        )
    if changed := [number for digest, (number, _) in by_digest.items() if digest not in rows]:
        warn(
            f"{folder}: left out the replies to {counted(len(changed), 'row')} that changed after "
            f"the batches were written ({listed(sorted(changed))}). 'tagmend ask' adds them again."
        )
    return {row: by_digest[digest][1] for digest, copies in rows.items() for row in copies}


def replied_objects(folder: Path) -> list[dict[str, Any]]:
    """The JSON objects in the saved replies that aren't about rows, such as those about tags."""
    Index.read(folder)
    texts = (text for path, text in _saved_texts(folder) if not _BATCH_FILE.fullmatch(path.name))
    objects = (one for text in texts for one in json_objects(text))
    return [one for one in objects if not one.keys() & {"changes", "row"}]


def _last_replies(folder: Path, index: Index) -> dict[str, tuple[Path, Reply]]:
    """For each batch, the reply that was saved last, unless only an earlier one is whole."""
    found: dict[str, tuple[Path, Reply]] = {}
    for path, text in _saved_texts(folder):
        replies = replies_in(text)
        has_other_job = _BATCH_FILE.fullmatch(path.name) or '"groups"' in text
        if not replies and text.strip() and not has_other_job:
            warn(
                f"{path} has no list of changes, and is left out. Save the assistant's JSON as "
                'plain text. If it found nothing to change, that is {"changes": []}.'
            )
        for reply in replies:
            name = index.batch_of(reply, path, is_alone=len(replies) == 1)
            if name is None:
                which = f"the batch {listed([reply.batch])}" if reply.batch else "no batch"
                warn(
                    f"{path} has a reply that names {which}, and is left out. This folder's "
                    f"batches are {listed(index.batches, 3)}."
                )
            elif reply.is_whole or name not in found or not found[name][1].is_whole:
                found[name] = path, reply
    return found


def _saved_texts(folder: Path) -> Iterator[tuple[Path, str]]:
    """The files that may hold replies, the oldest first."""
    with failure_explained(folder):
        paths = [p for p in folder.iterdir() if p.is_file() and not _NO_REPLIES.fullmatch(p.name)]
        paths.sort(key=lambda path: (path.stat().st_mtime, path.name))
    for path in paths:
        if path.stat().st_size > _LARGEST_REPLY:
            warn(f"{path} is too large to be a reply, and is left out.")
            continue
        with failure_explained(path):
            content = path.read_bytes()
        yield path, content.decode(json.detect_encoding(content), errors="replace")


def _warn_of_faults(path: Path, reply: Reply, digests: dict[int, str], n_read: int) -> None:
    faults = []
    if not reply.is_whole:
        faults.append("it is cut off")
    if strays := [number for number, _ in reply.lines if number not in digests]:
        rows = listed(dict.fromkeys(strays))
        faults.append(f"left out {counted(len(strays), 'line')} on rows outside its batch ({rows})")
    if reply.unreadable:
        lines = counted(reply.unreadable, "line")
        faults.append(f"left out {lines} without a usable row, action, tag or confidence")
    if n_read < len(digests):
        faults.append(f"only {n_read} of the batch's {counted(len(digests), 'row')} count as read")
    if faults:
        warn(f"{path}: {'; '.join(faults)}.")
