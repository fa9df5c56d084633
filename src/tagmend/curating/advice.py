"""What an audit says about the tag set itself, as JSON values and as a rules file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tagmend.arrays import Matrix
from tagmend.curating.discovery import find_rules
from tagmend.curating.merges.links import SIMILAR_ROWS
from tagmend.curating.merges.similar_rows import similar_row_links
from tagmend.curating.rule_file import BECOMES, EXCLUDES, IMPLIES, RETIRE, Rule
from tagmend.curating.rules import Rules
from tagmend.curating.scope import Scope
from tagmend.curating.seal import is_sealed, sealed
from tagmend.data.dataset import Dataset, labels_of, positions_of
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.source import source_of
from tagmend.wording import counted, shortened

_MAX_OF_A_KIND = 30
_MAX_EXCEPTIONS_NAMED = 10
_LONGEST_FILE_NAME = 200
_HEAD = f"""\
# These rules almost always hold in the data. None is in force until you delete the # before it.
# Add your own, and give this file as --rules.
# A line is 'A {IMPLIES} B', 'A {EXCLUDES} B', 'A {BECOMES} B' or '{RETIRE} A'.
"""


def found_rules(data: Dataset) -> list[dict[str, Any]]:
    """The best supported rules that don't contradict each other."""
    Y = data.Y.tocsc()
    unassessed = data.unassessed.tocsc()
    found = [rule for rule in find_rules(labels_of(data)) if rule.is_convincing]
    implications = [rule for rule in found if rule.verb == IMPLIES][:_MAX_OF_A_KIND]
    families = {rule.label: {rule.label} for rule in implications}
    for _ in implications:  # As often as the longest chain can need.
        for rule in implications:
            families[rule.label] |= families.get(rule.other, {rule.other})
    exclusions = [
        rule
        for rule in found
        if rule.verb == EXCLUDES
        and not any({rule.label, rule.other} <= family for family in families.values())
    ]
    described = []
    for rule in implications + exclusions[:_MAX_OF_A_KIND]:
        rows = rule.broken_in(Y, unassessed)[:_MAX_EXCEPTIONS_NAMED].tolist()
        described.append(
            {
                "tag": data.label_names[rule.label],
                "rule": rule.verb,
                "other": data.label_names[rule.other],
                "rows": rule.rows,
                "exceptions": rule.exceptions,
                "exception_rows": rows,
                "exception_places": row_names(data, rows),
            }
        )
    return described


def row_names(data: Dataset, rows: Iterable[int]) -> list[str]:
    """A page goes by its file, and any other row by its position."""
    source = source_of(data)
    if source is not None and isinstance(source.table, FolderTable):
        return [shortened(source.table.documents[row].name, _LONGEST_FILE_NAME) for row in rows]
    return [f"row {position}" for position in positions_of(data, list(rows)).tolist()]


def found_lookalikes(scope: Scope, rows: Matrix) -> list[dict[str, Any]]:
    """The merges that `tagmend tags` recommends, and the tags that go to similar `rows`."""
    whole = scope.whole
    links = list(similar_row_links(whole.Y, whole.label_names, rows))
    merges = scope.vocabulary.merges(links)
    pairs = [{whole.label_names[link.label], whole.label_names[link.other]} for link in links]
    by_use = [
        group._replace(reason=SIMILAR_ROWS)
        for group in merges.maybe_at_once()
        if set(group.rows) in pairs
    ]
    return [
        {
            "tag": rule.tag,
            "other": rule.other,
            "alike_in": "use" if group.reason == SIMILAR_ROWS else "spelling",
            "reason": group.reason,
            "rows": group.rows[rule.tag],
            "other_rows": group.rows[rule.other],
        }
        for group in merges.groups + by_use
        for rule in group.rules()
    ]


def as_rule(found: dict[str, Any]) -> Rule:
    return Rule(found["tag"], found.get("rule", BECOMES), found["other"])


def evidence_for(found: dict[str, Any]) -> str:
    if "alike_in" in found:
        return f"{found['reason']}; {found['rows']:,} and {counted(found['other_rows'], 'row')}"
    if not found["exceptions"]:
        return f"{counted(found['rows'], 'row')}, no exception"
    places = found["exception_places"]
    if found["exceptions"] > len(places):
        places = [*places, "..."]
    exceptions = counted(found["exceptions"], "exception")
    return f"{counted(found['rows'], 'row')}, {exceptions}: {', '.join(places)}"


def rules_file(rules: list[dict[str, Any]], lookalikes: list[dict[str, Any]]) -> bytes:
    lines = [_HEAD, *(f"# {as_rule(found)}  # {evidence_for(found)}" for found in rules)]
    if lookalikes:
        lines.append("\n# These look like one tag. To merge a pair, delete the # before it.")
        lines += [f"# {as_rule(found)}  # {evidence_for(found)}" for found in lookalikes]
    return sealed("\n".join([*lines, "", ""]).encode(errors="replace"), "audit")


def is_users_own(path: Path, in_use: Rules) -> bool:
    """Whether a rules file was edited or is in use, and so must not be written over."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    is_input = in_use.path is not None and in_use.path.resolve() == path.resolve()
    return is_input or not is_sealed(content, "audit")
