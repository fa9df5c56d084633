"""How many of the tags that are really one `tagmend tags` finds, and how often it is wrong.

python -m benchmarks.vocabularies FOLDER [--encoder NAME] [--show] [--out PAGE]

FOLDER has a folder for each vocabulary, with rows.jsonl.gz and groups.json.
"""

import argparse
import json
import warnings
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import Any

import tagmend
from benchmarks.tables import table, write_tables
from tagmend.curating.merges.groups import Group
from tagmend.curating.scope import Scope


def merges_found(groups: list[list[str]], truth: list[list[str]]) -> int:
    """A true group of n spellings needs n - 1 merges."""
    true_group = {tag: number for number, tags in enumerate(truth) for tag in tags}
    parts = (Counter(true_group[tag] for tag in tags if tag in true_group) for tags in groups)
    return sum(size - 1 for part in parts for size in part.values())


def wrong_merges(groups: list[Group], acceptable: list[list[str]]) -> list[tuple[str, str]]:
    """The tags that are told to become one that no acceptable list has beside them."""
    allowed = {frozenset(pair) for tags in acceptable for pair in combinations(tags, 2)}
    merges = [(tag, group.keep) for group in groups for tag in group.rows if tag != group.keep]
    return [merge for merge in merges if frozenset(merge) not in allowed]


def measure(folder: Path, encoder: str | None = None) -> dict[str, Any]:
    truth = json.loads((folder / "groups.json").read_text(encoding="utf-8"))
    same = [group["tags"] for group in truth["same"]]
    with warnings.catch_warnings(action="ignore"):
        data = tagmend.read(folder / "rows.jsonl.gz")
    vocabulary = Scope.of(data).vocabulary
    further = []
    if encoder is not None:
        from tagmend.curating.synonyms.by_encoder import synonym_links

        further = synonym_links(vocabulary, encoder)
    groups, maybe = vocabulary.merges(further)
    return {
        "needed": sum(len(tags) - 1 for tags in same),
        "found": merges_found([list(group.rows) for group in groups], same),
        "recommended": sum(len(group.rows) - 1 for group in groups),
        "wrong": wrong_merges(groups, same + truth["maybe"]),
        "doubtful": len(maybe),
        "doubtful_right": len(maybe) - len(wrong_merges(maybe, same)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", help="also measure with this encoder")
    parser.add_argument("--show", action="store_true", help="list the wrong recommendations")
    parser.add_argument("--out", type=Path, help="the page to put the table in")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.folder.glob("*/groups.json"))
    lines = []
    for encoder in dict.fromkeys([None, options.encoder]):
        total = Counter[str]()
        for folder in folders:
            result = measure(folder, encoder)
            for tag, keep in result["wrong"] if options.show else ():
                print(f"{tag} becomes {keep}")
            counts = result | {"wrong": len(result["wrong"])}
            total.update(counts)
            lines.append([folder.name, encoder or "none", *map(str, counts.values())])
        lines.append(["all", encoder or "none", *map(str, total.values())])
    header = ("vocabulary", "encoder", "merges needed", "found", "recommended", "wrong")
    text = table((*header, "doubtful pairs", "needed among those"), lines)
    print(text)
    if options.out:
        write_tables(options.out, text, "vocabularies")


if __name__ == "__main__":
    main()
