"""Stores a sample of the decisions format: python -m tests.stored.make_decisions_sample NAME

Run it once for each new format version. The samples of earlier versions are never made again.
"""

import sys
from pathlib import Path

import polars as pl

import tagmend
from tagmend.decisions.keys import spell_copies
from tagmend.decisions.table import answers_table, to_csv
from tests.answering import new_fact

AUDITED = """id,text,tags,desk
a,charged twice,bill,north
a,charged twice,bill,south
b,the app crashes at once,1.10,north
c,no parcel,ship,north
d: é,no parcel,ship,south
e,too slow,1.1,north
f,gone for now,ship,north
g,wrong size,ship,north
"""
# Sorted, with a row edited, a row gone, and a rejected tag added to the last but one.
LATER = """id,text,tags,desk
e,too slow,1.1,north
d: é,no parcel,ship,south
c,no parcel,ship,north
b,the app crashes at once!,1.10,north
a,charged twice,bill,south
g,wrong size,ship;bill,north
a,charged twice,bill,north
"""
MENDED = """id,text,tags,desk
e,too slow,1.1;1.10,north
d: é,no parcel,ship;=late,south
c,no parcel,ship;=late,north
b,the app crashes at once!,,north
a,charged twice,bill;ship,south
g,wrong size,ship,north
a,charged twice,bill,north
"""
ANSWERS = [
    (3, "=late", True, "ann"),
    (1, "ship", True, "ann"),
    (2, "1.10", False, "bob"),
    (5, "1.10", True),
    (6, "ship", False),
    (7, "bill", False),
]


def main(folder):
    folder.mkdir()
    for name, content in {"audited": AUDITED, "later": LATER, "mended": MENDED}.items():
        (folder / f"{name}.csv").write_bytes(content.encode())
    data = tagmend.read(folder / "audited.csv", text="text")
    first, *rest = (new_fact(data, *answer) for answer in ANSWERS)
    first = first._replace(key=" ".join([first.key, *spell_copies(data, [4])]))
    copies = pl.Series([1] + [None] * len(rest))
    table = answers_table(data, [first, *rest]).with_columns(copies=copies)
    (folder / "decisions.csv").write_bytes(to_csv(table))


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
