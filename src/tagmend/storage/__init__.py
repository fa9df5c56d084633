"""Files that are written whole or not at all, and model folders."""

from tagmend.storage.access import PRIVATE, PUBLIC, Access
from tagmend.storage.files import (
    COMPRESSIONS,
    check_file_target,
    check_folder_target,
    compression_of,
    write_file,
    write_files,
    writing_files,
)
from tagmend.storage.models import (
    MODEL_VERSION,
    State,
    check_model_target,
    damage_explained,
    load_state,
    save_state,
)

__all__ = [
    "COMPRESSIONS",
    "MODEL_VERSION",
    "PRIVATE",
    "PUBLIC",
    "Access",
    "State",
    "check_file_target",
    "check_folder_target",
    "check_model_target",
    "compression_of",
    "damage_explained",
    "load_state",
    "save_state",
    "write_file",
    "write_files",
    "writing_files",
]
