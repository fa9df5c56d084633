"""What the page for tags can ask for. It is the other end of tags_view.js."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from tagmend.arrays import Array, row_entries
from tagmend.auditing.reviewing.session import Session
from tagmend.curating.merges.groups import Group
from tagmend.curating.merges.similar_rows import similar_row_links
from tagmend.curating.names import name_of_tag
from tagmend.curating.rule_file import BECOMES, RulesText, parse_rule
from tagmend.curating.scope import Scope
from tagmend.curating.steps import ReviewRules
from tagmend.data.access import access_of
from tagmend.data.labels import tag_key
from tagmend.decisions.tally import PlacedStep
from tagmend.errors import InputError
from tagmend.report.content import BriefRow
from tagmend.server.review.actions import refuse_if_overtaken
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.server.review.messages import Message
from tagmend.server.review.tags import changes
from tagmend.server.review.tags.changes import TagChange
from tagmend.server.review.tags.listing import NamedLink, TagListing, named_links
from tagmend.server.review.tags.refitting import Refitter
from tagmend.sources.source import excerpt_of
from tagmend.sources.writing import with_new_labels
from tagmend.wording import shortened

Json: TypeAlias = dict[str, Any]

_ROWS_OF_A_SPELLING = 3
_ROWS_TO_TICK = 12
_RARE_TAGS_NAMED = 30
_SUMMARY_LENGTH = 300


class TagsPage:
    """A step here is stored at once, and the ranking follows in the background.

    Attributes:
        links: the synonyms that an encoder or a reader has found. Another thread may replace them.
    """

    def __init__(
        self, session: Session, copy: MendedCopy, excerpts: Callable[[list[int]], list[BriefRow]]
    ) -> None:
        self.links: list[NamedLink] = []
        self._session = session
        self._copy = copy
        self._fitted_excerpts = excerpts
        self._rules = ReviewRules(copy.options.get("rules"), copy.path.parent)
        self._is_whole = excerpt_of(session.data) is None
        self._fitted_to = self._rules.text([])
        self._refitter = Refitter(session)
        self._latest: tuple[object, TagListing] | None = None
        whole = session.scope.whole
        features = session.standing().start.scores.explainer.rows
        by_use = similar_row_links(whole.Y, whole.label_names, features) if self._is_whole else []
        self._similar = named_links(by_use, whole.label_names)
        self.readings: dict[str, Callable[[Message], Any]] = {
            "tags": self._all,
            "groups": self._groups,
            "tag": self._one,
            "tag_rows": self._rows,
            "rare_tags": self._rare,
        }
        self.actions: dict[str, Callable[[Message], Any]] = {
            "merge": self._merge,
            "tell_apart": self._tell_apart,
            "rename": self._rename,
            "retire": self._retire,
            "retire_rare": self._retire_rare,
        }
        self._take_in_file()
        self.export()
        self.catch_up()

    def catch_up(self) -> None:
        """Fits the ranking to the tags as the steps leave them, if those have changed."""
        text = self._text()
        if text != self._fitted_to and self._is_whole:
            self._refitter.take(self._scope_to_fit())
            self._fitted_to = text

    def export(self) -> None:
        """Call it after each step or undo. It writes the rules, and begins the fit to them."""
        self._rules.write(self._session.rule_steps(), access_of(self._session.data))
        if self._is_whole and (self._text() != self._fitted_to or self._refitter.is_behind):
            with suppress(InputError):  # The step stands, and `catch_up` reports this.
                self._refitter.begin(self._scope_to_fit())

    def n_to_settle(self) -> list[int]:
        """The recommended groups, and the doubtful ones."""
        return list(map(len, self._listing().merges)) if self._is_whole else [0, 0]

    def refuse_retired(self, names: Iterable[str]) -> None:
        """An answer that gives a row such a tag would come to nothing."""
        listing = self._listing()
        for name in names if listing.scope.rules.retired else ():
            if listing.fate_of(name) in listing.scope.rules.retired:
                raise InputError(f"“{name}” is retired. To use it, undo that step or rule.")

    def _all(self, request: Message) -> Json:
        if not self._is_whole:
            return {"is_whole": False}
        listing = self._listing()
        counts = listing.counts(self._session.standing())
        vocabulary = listing.scope.vocabulary
        labels = np.flatnonzero((counts > 0) | vocabulary.defined).tolist()
        found = _found(listing.names, labels, counts, request.filters)
        skipped = set(map(str, request.get("skipped", list)))
        groups, maybe = listing.merges
        waiting = (group for group in groups + maybe if _key(group) not in skipped)
        group = next(waiting, None)
        return {
            "is_whole": True,
            "needs_fit": self._refitter.is_behind,
            "total": len(labels),
            "used_once": int((counts == 1).sum()),
            "found": len(found),
            "tags": [
                {
                    "name": listing.names[label],
                    "rows": int(counts[label]),
                    "is_undefined": bool(vocabulary.undefined[label]),
                }
                for label in found[: request.limit]
            ],
            "recommended": len(groups),
            "doubtful": len(maybe),
            "group": group and self._card(listing, group, is_sure=group in groups),
            "proposed": [
                {"name": name, "rows": len(rows)} for name, rows in self._proposed().items()
            ],
        }

    def _card(self, listing: TagListing, group: Group, *, is_sure: bool) -> Json:
        spellings = []
        for name, count in group.rows.items():
            rows = listing.rows_spelt(name)[:_ROWS_OF_A_SPELLING].tolist()
            spellings.append({"name": name, "rows": count, "examples": self._excerpts(rows)})
        return {
            "key": _key(group),
            "reason": group.reason,
            "is_sure": is_sure,
            "spellings": spellings,
        }

    def _groups(self, _: Message) -> list[Json]:
        return [group.to_json() for group in self._listing().merges.groups]

    def _one(self, request: Message) -> Json:
        listing = self._listing()
        name = request.text("tag")
        counts = listing.counts(self._session.standing())
        label = listing.label_of(name)
        fate = listing.fate_of(name)
        if label is None and fate not in listing.scope.rules.retired:
            label = fate
        vocabulary = listing.scope.vocabulary
        if label is None:
            is_proposed = name in self._proposed()
            return {"name": name, "state": "proposed" if is_proposed else "gone"}
        name = listing.names[label]
        commonest_first = np.argsort(-counts, kind="stable").tolist()
        return {
            "name": name,
            "state": "undefined" if vocabulary.undefined[label] else "in use",
            "rows": int(counts[label]),
            "spellings": list(vocabulary.spellings.get(label, {}).items()),
            "nested": list(listing.under(name)),
            "others": [
                [listing.names[other], int(counts[other])]
                for other in commonest_first
                if other != label and (counts[other] or vocabulary.defined[other])
            ],
        }

    def _rows(self, request: Message) -> Json:
        """The rows that fit a tag least, and those that most seem to lack it."""
        name = request.text("tag")
        if rows := self._proposed(with_begun=True).get(name):
            lacking = [{**one, "probability": None} for one in self._excerpts(rows)]
            return {"misfits": [], "lacking": lacking}
        if not self._refitter.is_behind or not self._is_fitted_to(name):
            self.catch_up()
        standing = self._session.standing()
        state = standing.state
        candidates = state.candidates
        is_open = (candidates.labels == standing.audited_label(name)) & standing.is_open

        def likeliest(mask: Array) -> list[Json]:
            cells = np.flatnonzero(mask)
            cells = cells[np.argsort(-state.probabilities[cells], kind="stable")][:_ROWS_TO_TICK]
            excerpts = self._excerpts(candidates.rows[cells].tolist())
            return [
                {**excerpt, "probability": round(float(state.probabilities[cell]), 4)}
                for excerpt, cell in zip(excerpts, cells, strict=True)
            ]

        return {
            "misfits": likeliest(is_open & candidates.given),
            "lacking": likeliest(is_open & ~candidates.given & state.offered),
        }

    def _rare(self, request: Message) -> Json:
        listing = self._listing()
        tags = listing.tags(self._session.standing())
        rare = self._rarer_than(request.get("below", int))
        staying = np.ones(tags.shape[1], np.int32)
        staying[rare] = 0
        emptied = (tags.getnnz(axis=1) > 0) & (tags @ staying == 0)
        return {
            "total": len(rare),
            "tags": [listing.names[label] for label in rare[:_RARE_TAGS_NAMED]],
            "emptied": int(emptied.sum()),
        }

    def _merge(self, request: Message) -> None:
        groups = [(one.text("keep"), _texts(one, "tags")) for one in request.parts("groups")]
        self._record(request, lambda listing: changes.merging(listing, groups))

    def _tell_apart(self, request: Message) -> None:
        tags = _texts(request, "tags")
        others = _texts(request, "others")
        self._record(request, lambda listing: changes.telling_apart(listing, tags, others))

    def _rename(self, request: Message) -> None:
        tag = request.text("tag")
        new = request.text("to")
        nested = request.get("with_nested", bool)
        self._record(request, lambda now: changes.renaming(now, tag, new, with_nested=nested))

    def _retire(self, request: Message) -> None:
        tag = request.text("tag")
        nested = request.get("with_nested", bool)
        self._record(request, lambda listing: changes.retiring(listing, tag, with_nested=nested))

    def _retire_rare(self, request: Message) -> None:
        # Any step may have changed which tags are rare.
        refuse_if_overtaken(self._session, request, lambda _: True)
        below = request.get("below", int)
        tags = [self._listing().names[label] for label in self._rarer_than(below)]
        self._record(request, lambda _: changes.retiring_rare(tags, below))

    def _record(self, request: Message, make: Callable[[TagListing], TagChange]) -> None:
        """A step on the tags, from the page's request to the journal and the rules file."""
        session = self._session
        if not self._is_whole:
            raise InputError("This review holds only a part of the data. Use tagmend tags.")
        listing = self._listing()
        summary, rules = make(listing)
        if not rules:
            raise InputError("That changes no tag.")
        named = {tag_key(name) for rule in rules for name in rule.names}
        refuse_if_overtaken(session, request, lambda placed: _is_about(placed, named))

        # What can't be applied is refused now, and not when the copy is saved.
        lines = list(map(str, rules))
        text = self._rules.text([*session.rule_steps(), lines])
        after = Scope.of(listing.data, text, warns=False)
        if not after.whole.Y.nnz:
            raise InputError("That would leave no tag at all.")
        if any(rule.verb == BECOMES for rule in rules):
            used = np.flatnonzero(after.uses)
            with_new_labels(self._copy.data, [after.rules.names[label] for label in used])
        summary = shortened(summary, _SUMMARY_LENGTH)
        session.record_rules(request.reviewer, summary, lines, request.id)
        self.export()

    def _take_in_file(self) -> None:
        session = self._session
        known = {line for lines in session.rule_steps() for line in lines}
        stored = self._rules.lines_to_take_in(is_new_journal=not session.has_had_rules())
        if lines := [line for line in stored if line not in known]:
            Scope.of(session.data, self._rules.text([*session.rule_steps(), lines]), warns=False)
            session.record_rules("", f"Took in {self._rules.path.name}", lines)

    def _excerpts(self, rows: list[int]) -> list[BriefRow]:
        """With the tags under their present names, which the last fit may not know yet."""
        listing = self._listing()
        excerpts = self._fitted_excerpts(rows)
        for row, excerpt in zip(rows, excerpts, strict=True):
            excerpt["tags"] = [listing.names[j] for j in row_entries(listing.scope.whole.Y, row)]
        return excerpts

    def _scope_to_fit(self) -> Scope:
        options = self._copy.options
        return self._listing().scope.limited(options.get("tags"), options.get("min_count", 0))

    def _text(self) -> RulesText | None:
        return self._rules.text(self._session.rule_steps())

    def _listing(self) -> TagListing:
        data = self._session.data
        known = set(map(tag_key, data.label_names))
        facts = self._session.standing().answers.agreed.items()
        new = {key: fact.label for (_, key), fact in facts if fact.has_tag and key not in known}
        parts = self._text(), list(new.values()), self._similar + self.links
        if self._latest is None or self._latest[0] != parts:
            self._latest = parts, TagListing(data, *parts)
        return self._latest[1]

    def _is_fitted_to(self, name: str) -> bool:
        """Whether the last fit had this tag on the rows that have it now."""
        listing = self._listing()
        label = listing.label_of(name)
        fitted = self._session.scope.whole
        keys = list(map(tag_key, fitted.label_names))
        if label is None or tag_key(name) not in keys:
            return False
        return not (listing.scope.whole.Y[:, label] != fitted.Y[:, keys.index(tag_key(name))]).nnz

    def _rarer_than(self, below: int) -> list[int]:
        listing = self._listing()
        counts = listing.counts(self._session.standing())
        is_rare = (counts > 0) & (counts < min(below, 2**31)) & ~listing.scope.vocabulary.defined
        return np.flatnonzero(is_rare).tolist()

    def _proposed(self, *, with_begun: bool = False) -> dict[str, list[int]]:
        """The new tags that a reader proposes, each with its rows that nobody has decided."""
        standing = self._session.standing()
        opinions = standing.start.opinions
        listing = self._listing()
        proposed = {}
        for name, rows in opinions.new_tags.items() if opinions is not None else ():
            left = [int(row) for row in rows if (row, tag_key(name)) not in standing.answers.agreed]
            if left and (with_begun or listing.fate_of(name) is None):
                proposed[name] = left
        return proposed


def _found(
    names: list[str], labels: list[int], counts: Array, filters: dict[str, str]
) -> list[int]:
    """A search also finds the other spellings of what was typed."""
    if search := filters.get("search", "").strip():
        plain = name_of_tag(search).plain
        labels = [
            label
            for label in labels
            if tag_key(search) in tag_key(names[label]) or plain in name_of_tag(names[label]).plain
        ]
    by_name = sorted(labels, key=lambda label: tag_key(names[label]))
    sign = {"name": 0, "rarest": 1}.get(filters.get("order", ""), -1)
    return sorted(by_name, key=lambda label: sign * counts[label])


def _key(group: Group) -> str:
    return "\n".join(sorted(group.rows))


def _texts(request: Message, name: str) -> list[str]:
    values = request.get(name, list)
    return [Message({name: value}, request.n_rows).text(name) for value in values]


def _is_about(placed: PlacedStep, keys: set[str]) -> bool:
    rules = filter(None, map(parse_rule, placed.step.rules))
    return any(tag_key(name) in keys for rule in rules for name in rule.names)
