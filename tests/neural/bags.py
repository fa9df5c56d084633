"""Bags in which one sentence states the relation, and in which its direction matters."""

import numpy as np

from tagmend.data.bags import bag_text

_STATEMENTS = {
    "owns": "<h>{}</h> bought <t>{}</t> today",
    "owned_by": "<t>{}</t> bought <h>{}</h> today",
    "rival": "now <h>{}</h> competes with <t>{}</t>",
}


def relation_bags(n_bags, seed=0):
    rng, texts, tags = np.random.default_rng(seed), [], []
    for _ in range(n_bags):
        names = [f"firm{number}" for number in rng.integers(20, size=2)]
        relations = [name for name in _STATEMENTS if rng.random() < 0.4]
        lines = ["both <h>{}</h> and <t>{}</t> came", *(_STATEMENTS[name] for name in relations)]
        texts.append(bag_text(line.format(*names) for line in rng.permutation(lines)))
        tags.append(relations)
    return texts, tags
