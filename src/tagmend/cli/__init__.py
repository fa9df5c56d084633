"""The command line. Commands import the library when they run, so that --help is quick."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from tagmend import progress
from tagmend.cli import terminal
from tagmend.cli.ask import ask
from tagmend.cli.audit import audit
from tagmend.cli.check import check
from tagmend.cli.compare import compare
from tagmend.cli.corrupt import corrupt
from tagmend.cli.diagnose import diagnose
from tagmend.cli.evaluate import evaluate
from tagmend.cli.fix import fix
from tagmend.cli.inspect import inspect
from tagmend.cli.options.file import OptionsFile
from tagmend.cli.predict import predict
from tagmend.cli.resources import with_resources
from tagmend.cli.review import review
from tagmend.cli.serve import serve
from tagmend.cli.short_help import WHOLE_HELP, short_help
from tagmend.cli.tags import tags
from tagmend.cli.train import train
from tagmend.errors import TagmendError, TagmendWarning

_BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141

app = App(
    name="tagmend",
    help="Find wrong and missing tags in multi-label data, mend them, and train on noisy tags.",
    version=lambda: version("tagmend"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
_COMMANDS: list[Callable[..., int | None]] = [
    review,
    tags,
    inspect,
    audit,
    ask,
    fix,
    train,
    predict,
    check,
    serve,
    evaluate,
    compare,
    corrupt,
    diagnose,
]
for position, command in enumerate(_COMMANDS):
    app.command(with_resources(command), sort_key=position)
app.config = [OptionsFile(app)]


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if (text := short_help(app, arguments)) is not None:
        print(text)
        return 0
    arguments = ["--help" if word == WHOLE_HELP else word for word in arguments]
    try:
        with warnings.catch_warnings(), progress.shown_by(terminal.show_step):
            warnings.simplefilter("always", TagmendWarning)
            warnings.showwarning = _showing_each_once()
            status = app(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
    except CycloptsError as error:
        command = f" {arguments[0]}" if arguments[0] in app else ""
        if isinstance(error, UnusedCliTokensError) and all(
            map(os.path.isfile, error.unused_tokens or "")
        ):
            terminal.show_error(
                "Several files were given. To read them as one data set, name their folder, or put "
                "the pattern in quotes, as in 'train-*.csv'."
            )
            return _BAD_INPUT
        terminal.show_error(f"{' '.join(str(error).split())} See: tagmend{command} --help")
        return _BAD_INPUT
    except TagmendError as error:
        terminal.show_error(str(error))
        return _BAD_INPUT
    except MemoryError:
        terminal.show_error("This job needs more memory than there is. Try a sample of the rows.")
        return _BAD_INPUT
    except BrokenPipeError:
        # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        if error.filename is None:
            raise
        terminal.show_error(
            f"{error.filename} can't be used: {error.strerror}. Check the path and its permissions."
        )
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status or 0


def _showing_each_once() -> Callable[..., None]:
    """Every chunk of a large file may give the same warning."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            terminal.show_warning(message)

    return show
