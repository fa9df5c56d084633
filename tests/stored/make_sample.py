"""Stores a sample of the current formats: python -m tests.stored.make_sample NAME

Run it once for each new format version. The samples of earlier versions are never made again.
"""

import json
import sys
from pathlib import Path

import polars as pl

import tagmend
from tests.samples import EXAMPLES, blobs


def main(folder):
    folder.mkdir()
    pl.read_csv(EXAMPLES / "tickets.csv")[:40].write_csv(folder / "text.csv")
    X, given, _ = blobs(50, 3)
    numbers = pl.DataFrame(X[:, :6].round(2)).hstack(pl.DataFrame(given, schema=list("abc")))
    numbers.write_csv(folder / "numbers.csv")
    for kind in ("text", "numbers"):
        data = tagmend.read(folder / f"{kind}.csv")
        audit = tagmend.audit(data)
        audit.model.save(folder / f"{kind}-model")
        table = audit.suggestions()[:4].with_columns(
            decision=pl.Series(["accept", "reject", "accept", ""])
        )
        table.write_csv(folder / f"{kind}-decisions.csv")
        expected = {
            "margins": audit.model.decision_function(data.X[:3]).round(5).tolist(),
            "changed": sorted(table.filter(decision="accept")["row", "label"].rows()),
        }
        (folder / f"{kind}-expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
