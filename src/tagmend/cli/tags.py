from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from tagmend.cli.describing import say_how_read
from tagmend.cli.options.common import Json
from tagmend.cli.options.curating import Vocabulary
from tagmend.cli.options.llm import NO_SECOND_READER, SecondReader
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.synonyms import synonyms
from tagmend.cli.terminal import say, say_command, say_json, say_table, show_notice
from tagmend.errors import InputError
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.curating.scope import Scope
    from tagmend.curating.survey import TagSurvey

_MOST_GROUPS = 20
_MOST_DOUBTFUL = 10
_MOST_PAIRS = 5
_WRITER = "'tagmend tags'"


def tags(
    data: Data,
    /,
    *,
    out: Path | None = None,
    retire_below: Annotated[int | None, Parameter(validator=validators.Number(gte=2))] = None,
    rules: Path | None = None,
    definitions: Path | None = None,
    encoder: str = "auto",
    second_reader: SecondReader = NO_SECOND_READER,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
) -> None:
    """Show the state of the vocabulary, and find the tags that are really one.

    Parameters
    ----------
    out
        The rules file to write, for `fix --rules`. It has the rules of --rules too, and may be
        that same file.
    retire_below
        Also write rules that retire every tag with fewer rows than this, after the merges.
    rules
        A file of rules that hold already.
    definitions
        A controlled vocabulary. Its tags are kept, and the others are named.
    encoder
        A sentence encoder that finds synonyms, such as `minilm`. `auto` uses none.
    """
    from tagmend.curating.scope import Scope
    from tagmend.curating.survey import TagSurvey
    from tagmend.sources.reading import read
    from tagmend.sources.side_files.definitions import with_definitions
    from tagmend.sources.source import source_of

    if retire_below is not None and out is None:
        raise InputError("--retire-below writes rules. Name their file with --out.")
    dataset = read(data, **reading.keywords())
    source = source_of(dataset)
    assert source is not None
    if source.tags is None:
        raise InputError(f"{data} has no tags. Name the column or key that has them with --labels.")
    if out is not None:
        _check_target(out, rules, [*source.paths(), *filter(None, [definitions])])
    scope = Scope.of(with_definitions(dataset, definitions, warns=False), rules)
    further = synonyms(scope, encoder, second_reader)
    survey = TagSurvey(scope.vocabulary, scope.vocabulary.merges(further))
    result = survey.to_json() | {"new_tags": _new_tags(scope, second_reader.opinions)}
    if out is not None:
        _write_rules(out, rules, survey, retire_below or 0)
    if json:
        say_json(result | {"out": out and str(out), "file": dataset.summary()["file"]})
        return

    say_how_read(dataset.summary())
    _say_state(result)
    say()
    given = Vocabulary(definitions=definitions, rules=rules).flags()
    if out is not None:
        say(f"Wrote {out}", heading=True)
        if retire_below:
            say(f"  It also retires {counted(len(survey.rarer_than(retire_below)), 'tag')}.")
        say("  Read it, and then see what it changes. With --in-place, that changes the data.")
        flags = Vocabulary(definitions=definitions, rules=out).flags()
        say_command("fix", data, *flags, "--diff", *reading.flags())
    elif result["groups"] or result["maybe"]:
        say("Next, settle these in a browser, or write them as rules:", heading=True)
        say_command("review", data, "--out", "review", *given, *reading.flags())
        more = [*second_reader.flags(), *([] if encoder == "auto" else [f"--encoder={encoder}"])]
        say_command("tags", data, "--out", rules or "rules.txt", *given, *more, *reading.flags())
    else:
        say("Next, look for wrong and missing tags:", heading=True)
        say_command("review", data, "--out", "review", *given, *reading.flags())


def _new_tags(scope: "Scope", opinions: Path | None) -> dict[str, int]:
    if opinions is None:
        return {}
    from tagmend.auditing.opinions.given import given_opinions

    try:
        proposed = given_opinions(opinions, scope).new_tags
    except InputError as error:
        if not opinions.is_dir():
            raise
        # The list of tags may be all that has been answered so far.
        show_notice(f"No new tags are proposed. {error}")
        return {}
    return {tag: len(rows) for tag, rows in proposed.items()}


def _check_target(out: Path, rules: Path | None, inputs: list[Path]) -> None:
    from tagmend import storage
    from tagmend.curating.seal import is_sealed

    storage.check_file_target(out, *inputs)
    if not out.is_file() or (rules is not None and rules.exists() and out.samefile(rules)):
        return
    content = out.read_bytes()
    if content.strip() and not any(is_sealed(content, one) for one in (_WRITER, "audit")):
        raise InputError(
            f"{out} has lines of your own. To add to them, give it as --rules too. Otherwise "
            "choose another --out."
        )


def _write_rules(out: Path, rules: Path | None, survey: "TagSurvey", retire_below: int) -> None:
    from tagmend import storage
    from tagmend.curating.rule_file import RulesText, lines_of
    from tagmend.curating.seal import sealed
    from tagmend.data.access import access_of

    head = "# Rules for the tags. Give this file as --rules."
    kept = lines_of(RulesText.of(rules).text.rstrip()) if rules else [head]
    lines = [*kept, *survey.rule_lines(retire_below, kept), ""]
    content = "\n".join(lines).encode(errors="replace")
    if rules is None:
        content = sealed(content + b"\n", _WRITER)
    storage.write_file(out, content, access_of(survey.before.as_read))


def _say_state(result: dict[str, Any]) -> None:
    say()
    say(f"The vocabulary has {counted(result['tags'], 'tag')}, as they are typed", heading=True)
    groups = result["groups"]
    if groups:
        reasons = Counter(group["reason"] for group in groups).most_common()
        say(f"  {result['tags_after_merging']:,} are left once the groups below are merged.")
        say()
        say(f"Tags that are one ({counted(len(groups), 'group')})", heading=True)
        say("  By " + ", ".join(f"{reason} ({count:,})" for reason, count in reasons))
        _say_groups(groups, _MOST_GROUPS)
    else:
        say("  No two of them are surely one.")
    if result["maybe"]:
        say()
        say(f"Tags that may be one ({counted(len(result['maybe']), 'pair')})", heading=True)
        _say_groups(result["maybe"], _MOST_DOUBTFUL)

    pairs = [" with ".join(map(repr, pair["tags"])) for pair in result["together"]]
    lists = {
        "Used once": result["used_once"],
        "On nearly every row": result["on_nearly_every_row"],
        "Used but not defined": result["undefined"],
        "New tags that the reader proposes for several rows": list(result["new_tags"]),
    }
    for title, names in lists.items():
        if names:
            say()
            say(f"{title} ({len(names):,})", heading=True)
            say(f"  {listed(names, 6)}")
    if pairs:
        say()
        say(f"Nearly always together ({counted(len(pairs), 'pair')})", heading=True)
        for pair, line in zip(result["together"][:_MOST_PAIRS], pairs, strict=False):
            say(f"  {line}, in {counted(pair['rows'], 'row')}")


def _say_groups(groups: list[dict[str, Any]], most: int) -> None:
    lines = []
    for group in groups[:most]:
        spellings = zip(group["tags"], group["rows"], strict=True)
        keep, *others = (f"{tag} ({count:,})" for tag, count in spellings)
        lines.append((group["reason"], keep, ", ".join(others)))
    say_table(("reason", "keep", "merge into it"), lines, right=())
    if len(groups) > most:
        say(f"  and {len(groups) - most:,} more, which --out and --json list")
