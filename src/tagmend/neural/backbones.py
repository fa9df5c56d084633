"""Chooses a network by name, and stores networks by kind."""

from tagmend.arrays import Array, Matrix
from tagmend.neural.devices import seeded
from tagmend.neural.mlp import Mlp
from tagmend.neural.network import Network
from tagmend.neural.pcnn import Pcnn
from tagmend.storage import State


def new_network(
    backbone: str, values: list[str] | Matrix, frequencies: Array, max_tokens: int | None, seed: int
) -> Network:
    """An MLP for rows of numbers; for texts, "pcnn" or a Hugging Face encoder."""
    network: Network
    with seeded(seed):
        if not isinstance(values, list):
            network = Mlp.for_rows(values, len(frequencies))
        elif backbone == Pcnn.kind:
            network = Pcnn.for_bags(values, len(frequencies), max_tokens)
        else:
            from tagmend.neural.transformer import Transformer  # It takes seconds to import.

            network = Transformer.pretrained(backbone, len(frequencies), max_tokens)
    network.start_at(frequencies)
    return network


def network_to_state(network: Network) -> State:
    return {"kind": network.kind, "settings": network.settings, "weights": network.arrays()}


def network_from_state(state: State) -> Network:
    kinds: dict[str, type[Network]] = {Mlp.kind: Mlp, Pcnn.kind: Pcnn}
    if state["kind"] not in kinds:
        from tagmend.neural.transformer import Transformer

        kinds[Transformer.kind] = Transformer
    try:
        with seeded(0):
            network = kinds[state["kind"]](**state["settings"])
        network.load_arrays(state["weights"])
    except RuntimeError as error:
        raise ValueError("the weights don't fit the network") from error
    return network
