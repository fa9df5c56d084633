import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tagmend.cli.options.common import Device, Jobs, Model, MovedEncoder, NewTags, Threshold
from tagmend.cli.options.serving import PublicUrl
from tagmend.cli.terminal import say, show_warning
from tagmend.errors import InputError

_TOKEN_VARIABLE = "TAGMEND_TOKEN"
_SHORTEST_TOKEN = 16


def serve(
    model: Model,
    /,
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**16))] = 8766,
    public_url: PublicUrl = None,
    min_tags: int = 0,
    max_tags: int | None = None,
    threshold: Threshold = None,
    new_tags: NewTags = None,
    rules: Path | None = None,
    encoder: MovedEncoder = None,
    image_encoder: str | None = None,
    device: Device = None,
    jobs: Jobs = None,
) -> None:
    """Predict and check tags as JSON over HTTP.

    Every request needs the token that is printed at the start. To choose it yourself, set the
    environment variable TAGMEND_TOKEN.

    Parameters
    ----------
    host
        The address to listen on. By default only this machine can connect. With 0.0.0.0, anyone
        on the network who has the token can.
    port
        The port to listen on. With 0 it is any free port.
    min_tags
        Predict at least this many tags for each row.
    max_tags
        Predict at most this many tags for each row.
    rules
        A rules file, which predictions respect and checks enforce. By default it is the one that
        the model was trained with.
    image_encoder
        The model's vision model, if it has moved or is new to this machine.
    """
    from tagmend.cli.model_input import say_rules_used
    from tagmend.methods.registry import load
    from tagmend.server.model.api import ModelApi
    from tagmend.server.model.app import serve_model
    from tagmend.server.safety import Listener

    token = os.environ.get(_TOKEN_VARIABLE)
    if token is not None and not (
        len(token) >= _SHORTEST_TOKEN and all("!" <= sign <= "~" for sign in token)
    ):
        raise InputError(
            f"{_TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} ASCII characters, without spaces. "
            "Choose such a token, or unset the variable to get a random one."
        )
    listener = Listener.open(host, port, public_url=public_url)
    listener = replace(listener, token=token) if token else listener
    with listener.socket:
        classifier = load(model, encoder=encoder).set_params(n_jobs=jobs, device=device)
        api = ModelApi(classifier, min_tags, max_tags, threshold, new_tags, rules, image_encoder)
        api.warm_up()
        say_rules_used(classifier, model, rules)
        say(f"Serving {model} at this address:", heading=True)
        say(f"  {listener.url}" + (f"?token={listener.token}" if token is None else ""))
        if listener.public:
            say(f"The proxy must pass its requests on to {listener.own_url}.")
        if token:
            say(f"The token is that of {_TOKEN_VARIABLE}.")
        say("POST rows to /predict or /check. /openapi.json describes them. Press Ctrl-C to stop.")
        if api.why_not_check:
            show_warning(api.why_not_check)
        if not listener.is_local:
            show_warning(
                "Anyone who has the token can use the model, and the connection isn't encrypted. "
                "Use it only on a network that you trust, or behind a proxy that encrypts it."
            )
        sys.stdout.flush()  # A program that reads the address from a pipe must not wait for it.
        with suppress(KeyboardInterrupt):
            serve_model(api, listener)
