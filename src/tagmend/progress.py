"""Long steps report here; whoever owns the terminal decides what to show."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

Advance: TypeAlias = Callable[[], None]
Display: TypeAlias = Callable[[str, int], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def step(description: str | None, total: int = 1) -> AbstractContextManager[Advance]:
    """Open a step of `total` parts, and give the function to call after each part."""
    display = _display.get()
    if display is None or description is None:
        return nullcontext(lambda: None)
    return display(description, total)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def hidden() -> AbstractContextManager[None]:
    """For the parts of a step that shows its own progress."""
    return shown_by(lambda *_: nullcontext(lambda: None))
