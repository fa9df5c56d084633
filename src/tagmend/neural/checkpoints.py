"""The state of a training run after an epoch, from which it can go on."""

from pathlib import Path

import torch

from tagmend import storage
from tagmend.errors import InputError
from tagmend.neural.network import Network


def save_checkpoint(
    folder: Path, epochs_done: int, network: Network, optimizer: torch.optim.Optimizer | None
) -> None:
    """The optimizer's state, twice the size of the weights, is left out of a finished run."""
    moments = optimizer.state_dict()["state"] if optimizer else {}
    state = {
        "epochs_done": epochs_done,
        "weights": network.arrays(),
        "optimizer": {
            # Stored arrays have at least one dimension, so a count is stored as a number.
            str(number): {k: v.cpu().numpy() if v.ndim else v.item() for k, v in values.items()}
            for number, values in moments.items()
        },
    }
    storage.save_state(folder, state)


def load_checkpoint(folder: Path, network: Network, optimizer: torch.optim.Optimizer) -> int:
    """Restore both, and give the number of epochs done: 0 where there is no checkpoint."""
    if not folder.exists():
        return 0
    try:
        state = storage.load_state(folder)
    except InputError:
        raise InputError(f"The checkpoint {folder} is damaged. Delete it to start anew.") from None
    network.load_arrays(state["weights"])
    moments = {
        int(number): {name: torch.tensor(value) for name, value in values.items()}
        for number, values in state["optimizer"].items()
    }
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return state["epochs_done"]
