"""Fits the ranking to the changed tags while the reviewer goes on with the next step."""

import threading
from contextlib import suppress

from tagmend import parallel
from tagmend.auditing.fitting import Fit
from tagmend.auditing.reviewing.session import Session
from tagmend.curating.scope import Scope
from tagmend.errors import TagmendError

_SECONDS_OF_REST = 2  # Steps come in runs, and a fit that has begun can't be stopped.


class Refitter:
    """Call it only where the session may be called. Its thread touches nothing but a `Fit`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._wanted: Fit | None = None
        self._done: Fit | None = None
        self._fitting = threading.Lock()

    @property
    def is_behind(self) -> bool:
        """Whether `take` would have to wait for a fit."""
        return self._wanted is not None and self._wanted is not self._done

    def begin(self, scope: Scope) -> None:
        fit = self._session.fit_to(scope)
        if _has_same_tags(fit, self._session.fit):
            self._wanted = None
        elif self._wanted is None or not _has_same_tags(fit, self._wanted):
            self._wanted = fit
            timer = threading.Timer(_SECONDS_OF_REST, self._in_background, [fit])
            timer.daemon = True
            timer.start()

    def take(self, scope: Scope) -> None:
        """Has the session rank by the scope, as soon as its fit is there."""
        self.begin(scope)
        fit = self._wanted
        if fit is not None:
            self._carry_out(fit)
        self._session.rescope(scope, fit or self._session.fit)
        self._wanted = None

    def _in_background(self, fit: Fit) -> None:
        # `take` meets the same error again, where the page can show it.
        with suppress(TagmendError), parallel.threads(fit.estimator.n_jobs):
            self._carry_out(fit)

    def _carry_out(self, fit: Fit) -> None:
        with self._fitting:
            if fit is self._wanted and fit is not self._done:
                fit.scores()  # A fit keeps its result.
                self._done = fit


def _has_same_tags(one: Fit, other: Fit) -> bool:
    return one.cells.names == other.cells.names and not (one.cells.given != other.cells.given).nnz
