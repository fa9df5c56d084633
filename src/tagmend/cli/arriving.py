"""Brings a reader's opinions into a live review while it goes on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmend.cli.options.llm import SecondReader, say_skill
from tagmend.cli.terminal import say, show_warning
from tagmend.errors import InputError, TagmendError
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.auditing.reviewing.session import Session
    from tagmend.detection.answers.opinions import Opinions
    from tagmend.server.review.app import ReviewApp

_SECONDS_BETWEEN_LOOKS = 2


class ArrivingOpinions:
    """Those of a server's model, or else the replies that are saved in a folder of `ask`."""

    def __init__(self, options: SecondReader) -> None:
        from tagmend.llm.folder import Index

        self._options = options
        self._model = options.model()
        self._folder: Path | None = None
        self._stopped = threading.Event()
        if self._model is None and options.opinions is not None and options.opinions.is_dir():
            self._folder = options.opinions
            Index.read(self._folder)  # A wrong folder is refused before the fit.

    def keywords(self) -> dict[str, Any]:
        """For `tagmend.audit`, which waits for nothing that is still to come."""
        return {"opinions": None if self._folder else self._options.opinions}

    @contextmanager
    def into(self, app: "ReviewApp", session: "Session") -> Iterator[None]:
        from tagmend.auditing.opinions.gathering import carried_over, read_rows

        state = session.standing().start
        if state.opinions is not None:
            say_skill(state.opinions.summary())

        def take(opinions: "Opinions", n_read: int = 0, n_wanted: int = 0) -> None:
            def swap() -> None:  # Tags may have been merged since the review began.
                session.take_opinions(carried_over(opinions, state.scope, session.scope))

            app.between_requests(swap)
            if n_read < n_wanted:
                app.note = f"A model has read {n_read:,} of {counted(n_wanted, 'row')}."
            else:
                app.note = f"A model has read {counted(len(opinions.recalls), 'row')}."

        def ask_the_model() -> None:
            assert self._model is not None
            app.note = "A model is reading the rows."
            try:
                opinions = read_rows(state, self._model, self._options.limit, take)
            except TagmendError as error:
                app.note = f"The model has stopped reading. {error}"
                show_warning(f"The review goes on, but the model has stopped reading. {error}")
                return
            if not self._stopped.is_set():
                take(opinions)
                say_skill(opinions.summary())

        def read_the_folder() -> None:
            from tagmend.auditing.opinions.given import given_opinions
            from tagmend.llm.folder import NoReplyError

            try:
                readings = given_opinions(self._folder, state.scope)
            except NoReplyError:
                app.note = f"Waiting for replies in {self._folder}."
                say(app.note)
                return
            except InputError as error:
                app.note = str(error)
                show_warning(str(error))
                return
            opinions = readings.weighed(state.scores.candidates)
            take(opinions)
            say_skill(opinions.summary())

        def watch_the_folder(seen: object) -> None:
            while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
                if (now := self._files()) != seen:
                    seen = now
                    read_the_folder()

        if self._model is not None:
            threading.Thread(target=ask_the_model, daemon=True).start()
        elif self._folder is not None:
            seen = self._files()
            read_the_folder()
            threading.Thread(target=watch_the_folder, args=[seen], daemon=True).start()
        try:
            yield
        finally:
            self._stopped.set()
            if self._model is not None:
                self._model.stop()

    def _files(self) -> object:
        assert self._folder is not None
        try:
            statuses = {path.name: path.stat() for path in self._folder.iterdir()}
        except OSError:  # An editor is replacing a file.
            return None
        return {name: (status.st_size, status.st_mtime_ns) for name, status in statuses.items()}
