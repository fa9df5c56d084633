import numpy as np

import tagmend
from tagmend.sources.writing import write_retagged

NEW = np.array([[1, 1], [0, 0], [1, 0]])


def retagged(path, tags=NEW, labels=None, separator=None, **options):
    """A copy of the file at `path` with other tags."""
    out = path.parent / f"new-{path.name}"
    write_retagged(tagmend.read(path, labels=labels, separator=separator), tags, out, **options)
    return out
