"""Stores a model of a text and a category: python -m tests.stored.make_mixed_sample NAME"""

import json
import sys
from pathlib import Path

import polars as pl

import tagmend
from tests.samples import EXAMPLES


def main(stem):
    # By its name the column is guessed to be text, so the file is read with no option.
    subject = pl.Series("subject", ["web", "phone", "mail", "web"] * 6)
    pl.read_csv(EXAMPLES / "tickets.csv")[:24].with_columns(subject).write_csv(f"{stem}.csv")
    data = tagmend.read(f"{stem}.csv")
    audit = tagmend.audit(data, method=tagmend.ChannelClassifier(keep_rows=False))
    assert audit.model.views_[0].fields.categories
    audit.model.save(f"{stem}-model")
    accepted = audit.suggestions()[:1].with_columns(decision=pl.lit("accept"))
    accepted.write_csv(f"{stem}-decisions.csv")
    margins = audit.model.decision_function(data.X[:3]).round(5).tolist()
    expected = {"margins": margins, "changed": accepted["row", "label"].rows()}
    Path(f"{stem}-expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1] / "mixed")
