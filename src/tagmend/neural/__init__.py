"""Everything that imports torch: the backbones, and the one loop that trains them."""

from importlib.util import find_spec

from tagmend.errors import MissingExtraError

# Every module here passes through this file first, so none needs a check of its own.
if not all(map(find_spec, ("torch", "accelerate", "transformers"))):
    raise MissingExtraError("Neural methods such as LeD", "neural")
