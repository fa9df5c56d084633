"""Refuses an action that was based on a page which has since gone out of date."""

from collections.abc import Callable, Sequence

from tagmend.auditing.reviewing.session import Session
from tagmend.data.labels import tag_key
from tagmend.decisions.journal import Entry
from tagmend.decisions.tally import PlacedStep
from tagmend.errors import InputError
from tagmend.server.review.messages import Message

_OVERRULING = ("settle", "merge", "tags")


class StaleError(InputError):
    """The page shows the reason, and then how things stand now."""


def refuse_if_overtaken(
    session: Session, request: Message, is_in_the_way: Callable[[PlacedStep], bool]
) -> None:
    """Looks at the steps that were taken after the request's page was drawn."""
    if request.seen is None:
        return
    for placed in reversed(session.steps_after(request.seen).values()):
        if is_in_the_way(placed):
            step = placed.step
            who = "You" if step.reviewer == request.reviewer else step.reviewer or "Someone"
            how = f": {step.summary}" if step.summary else ""
            raise StaleError(f"{who} settled this in the meantime{how}. Nothing was changed.")


def clash_with(
    kind: str, answers: Sequence[tuple[int, str, bool | None]], labels_in_use: Sequence[str]
) -> Callable[[PlacedStep], bool]:
    """Which steps a reviewer must have seen before taking one with these answers.

    Two plain answers on one cell don't clash: they become a disagreement, which all can see.
    """
    cells = {(row, tag_key(label)) for row, label, _ in answers}
    given = {tag_key(label) for _, label, has_tag in answers if has_tag}
    revived = given - set(map(tag_key, labels_in_use))

    def takes_away(entry: Entry) -> bool:
        return not entry.fact.has_tag and tag_key(entry.fact.label) in revived

    def clashes(placed: PlacedStep) -> bool:
        other = placed.step
        if kind in ("answer", "edit") and other.kind not in _OVERRULING:
            return False
        # A merge in the opposite direction is about other rows, but brings back the lost spelling.
        if other.kind == "merge" and any(map(takes_away, other.entries)):
            return True
        return any(cell in cells for cell, _ in placed.cells())

    return clashes
