"""How many of the tags that are really one `tagmend tags` finds, and how often it is wrong.

python -m benchmarks.vocabularies FOLDER [--encoder NAME] [--show]

FOLDER has a folder for each vocabulary, with rows.jsonl.gz and groups.json.
"""

import argparse
import json
import time
import warnings
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import Any

import tagmend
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
    start = time.process_time()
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
        "doubtful_wrong": len(wrong_merges(maybe, same + truth["maybe"])),
        "seconds": time.process_time() - start,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--show", action="store_true", help="list the wrong recommendations")
    options = parser.parse_args()
    print("| vocabulary | needed | found | recommended | wrong | doubtful (right, wrong) | CPU s |")
    print("|---|---|---|---|---|---|---|")
    wrong = []
    for groups_file in sorted(options.folder.glob("*/groups.json")):
        one = measure(groups_file.parent, options.encoder)
        wrong += one["wrong"]
        doubtful = f"{one['doubtful']} ({one['doubtful_right']}, {one['doubtful_wrong']})"
        counts = [one["needed"], one["found"], one["recommended"], len(one["wrong"]), doubtful]
        cells = [groups_file.parent.name, *map(str, counts), f"{one['seconds']:.1f}"]
        print(f"| {' | '.join(cells)} |")
    for tag, keep in wrong if options.show else ():
        print(f"{tag} becomes {keep}")


if __name__ == "__main__":
    main()
