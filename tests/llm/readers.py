"""Small collections, and readers that play a model."""

import json
import re

import numpy as np
import scipy.sparse as sp

from tagmend.llm.collection import Collection


def collection(n_rows, n_labels=3, words=1, **fields):
    """Row r has the label r % n_labels, and the number r."""
    rows = np.arange(n_rows)
    tags = sp.csr_matrix((np.ones(n_rows), (rows, rows % n_labels)), (n_rows, n_labels))
    own = {
        "texts": [f"text {row}" + " word" * words for row in rows],
        "tags": tags,
        "names": [f"tag{label}" for label in range(n_labels)],
        "definitions": [""] * n_labels,
        "numbers": rows,
    }
    return Collection(**own | fields)


def rows_in(prompt):
    text = prompt if isinstance(prompt, str) else prompt["messages"][-1]["content"]
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"row"')]


def line(row, action="add", tag="tag0", confidence=9, reason="why"):
    return {"row": row, "action": action, "tag": tag, "reason": reason, "confidence": confidence}


def reply_to(prompt, lines):
    text = prompt if isinstance(prompt, str) else prompt["messages"][-1]["content"]
    return json.dumps({"batch": re.findall('batch "(.*?)"', text)[-1], "changes": lines})


def refund_reader(prompt):
    """It adds `refund` to the tickets that ask for one."""
    rows = [row for row in rows_in(prompt) if "refund" in row["text"].lower()]
    lacking = [row["row"] for row in rows if "refund" not in row["tags"]]
    return reply_to(prompt, [line(n, tag="refund", reason="It is <b>plain</b>.") for n in lacking])
