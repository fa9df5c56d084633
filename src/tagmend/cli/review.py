import sys
import threading
import webbrowser
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from tagmend.cli.arriving import ArrivingOpinions
from tagmend.cli.auto import DEFAULT_PRECISION, Precision, say_what_auto_may_do
from tagmend.cli.describing import say_how_read
from tagmend.cli.encoder_offer import offered_encoder
from tagmend.cli.large_data import SampleRows, read_to_audit
from tagmend.cli.options.curating import DEFAULT_VOCABULARY, Vocabulary
from tagmend.cli.options.fitting import DEFAULT_FITTING, Fitting
from tagmend.cli.options.llm import NO_SECOND_READER, SecondReader
from tagmend.cli.options.reading import DEFAULT_READING, Data, Reading
from tagmend.cli.options.serving import PublicUrl
from tagmend.cli.pages import Show
from tagmend.cli.synonyms import bring_synonyms
from tagmend.cli.terminal import say, say_command, show_warning
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset

_USUAL_PORT = 8765


def review(
    data: Data,
    /,
    *,
    out: Path,
    show: Show = None,
    precision: Precision = DEFAULT_PRECISION,
    host: str = "127.0.0.1",
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lt=2**16))] = None,
    public_url: PublicUrl = None,
    browser: Annotated[bool, Parameter(negative="--no-browser")] = True,
    cache: Annotated[bool, Parameter(negative="--no-cache")] = True,
    sample_rows: SampleRows = None,
    vocabulary: Vocabulary = DEFAULT_VOCABULARY,
    fitting: Fitting = DEFAULT_FITTING,
    second_reader: SecondReader = NO_SECOND_READER,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Review and mend the tags in a browser. The suggestions improve with every answer.

    Parameters
    ----------
    out
        The folder that keeps the answers, decisions.csv and the mended copy. Give the same folder
        again to go on with a review.
    host
        The address to listen on. By default only this machine can connect. With 0.0.0.0, anyone
        on the network who has the printed address can.
    port
        The port to listen on. By default it is 8765, or any free port if that one is in use.
    browser
        Open the review in the default browser.
    cache
        Keep the evidence on disk, so that the next review of this data starts sooner.
    """
    from tagmend.auditing.audit import audit
    from tagmend.auditing.output.cards import further_columns
    from tagmend.auditing.reviewing.review import session_of
    from tagmend.auditing.reviewing.session import check_review_folder
    from tagmend.curating.steps import RULES_FILE
    from tagmend.decisions.review_folder import DECISIONS_FILE
    from tagmend.server.review.app import ReviewApp
    from tagmend.server.review.mended_copy import MendedCopy, check_copy_path
    from tagmend.server.safety import Listener

    def check_targets(dataset: "Dataset") -> None:
        further_columns(dataset, show)
        check_review_folder(out, dataset)
        check_copy_path(dataset, mended)

    reader = ArrivingOpinions(second_reader)
    mended = _mended_path(data, out)
    wanted_port = _USUAL_PORT if port is None else port
    listener = Listener.open(host, wanted_port, or_any_port=port is None, public_url=public_url)
    with listener.socket:
        dataset, options, large = read_to_audit(
            data,
            (reading, fitting, vocabulary),
            check_targets,
            sample=sample_rows,
            cache=cache,
            review_folder=out,
        )
        copy = MendedCopy(
            dataset, mended, {name: options[name] for name in vars(vocabulary)}, large
        )
        say_how_read(dataset.summary(), dataset)
        if large is None and options["method"] == "channel" and fitting.encoder == "auto":
            fitting = replace(fitting, encoder=offered_encoder(dataset, fitting.jobs))
            options["encoder"] = fitting.encoder
        result = audit(dataset, precision=precision, **options, **reader.keywords())
        live = result.review(out)
        app = ReviewApp(live, copy, data.resolve().name, show)

        say()
        if answered := live.progress["answered"]:
            say(f"The review goes on from {counted(answered, 'answer')}.")
        say("Review the tags at this address:", heading=True)
        say(f"  {listener.url}?token={listener.token}")
        if listener.public:
            say(f"The proxy must pass its requests on to {listener.own_url}.")
        say(f"Each answer is saved in {out} at once. Press Ctrl-C to stop.")
        if not listener.is_local:
            show_warning(
                "Anyone who has this address can read and review the data, and the connection "
                "isn't encrypted. Use it only on a network that you trust."
            )
        sys.stdout.flush()  # A program that reads the address from a pipe must not wait for it.
        if browser:
            # Some browsers don't return until they are closed.
            address = f"{listener.own_url}?token={listener.token}"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        bring_synonyms(app.tags, session_of(live).scope, fitting.encoder, second_reader)
        with suppress(KeyboardInterrupt), reader.into(app, session_of(live)):
            app.serve(listener)
    say()
    account = session_of(live).standing().account
    say(f"Stopped. {out / DECISIONS_FILE} has {counted(account['answered'], 'answer')}.")
    if any(kind["allowed"] or kind["check"] == "failed" for kind in account["kinds"].values()):
        say_what_auto_may_do(account["kinds"], precision)
    say("Run the same command again to go on. To mend the data itself, and not a copy:")
    if session_of(live).rule_steps():
        vocabulary = replace(vocabulary, rules=out / RULES_FILE)
    flags = [*vocabulary.flags(), *reading.flags()]
    say_command("fix", data, "--decisions", out / DECISIONS_FILE, "--in-place", *flags)


def _mended_path(data: Path, out: Path) -> Path:
    from tagmend.sources.formats.file import without_compression

    if data.is_dir() or not data.exists():  # A folder or a pattern.
        return out / "mended"
    stem = Path(without_compression(data)).stem
    return out / f"{stem}.mended{data.name.removeprefix(stem)}"
