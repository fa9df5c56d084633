"""`fix` changes nothing in a Parquet file but its tags. Other libraries are the judges."""

import datetime
import decimal
import json
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tagmend
from tagmend import InputError
from tagmend.sources.formats import read_pieces
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tests.samples import tags_of
from tests.sources.formats.retagging import NEW, retagged
from tests.sources.formats.writers import saved

ROWS = {"text": ["x", "y", "z"], "tags": [["a"], ["b"], ["a", "b"]]}


def integers(bits, signed=True):
    return (
        st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        if signed
        else st.integers(0, 2**bits - 1)
    )


def decimals(digits):
    return st.integers(1 - 10**digits, 10**digits - 1).map(lambda n: decimal.Decimal(f"{n}e-2"))


# Each type, with its values. Times are drawn as numbers, far beyond what Python's own can hold.
UNITS = {"s": 50, "ms": 64, "us": 64, "ns": 64}  # Seconds are stored as milliseconds.
FLAT = [
    (pa.null(), st.none()),
    (pa.bool_(), st.booleans()),
    *((getattr(pa, f"int{n}")(), integers(n)) for n in (8, 16, 32, 64)),
    *((getattr(pa, f"uint{n}")(), integers(n, signed=False)) for n in (8, 16, 32, 64)),
    *((getattr(pa, f"float{n}")(), st.floats(width=n, allow_nan=False)) for n in (16, 32, 64)),
    *((kind, st.text(max_size=3)) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, st.binary(max_size=3)) for kind in (pa.binary(), pa.large_binary())),
    (pa.binary(2), st.binary(min_size=2, max_size=2)),
    (pa.decimal32(7, 2), decimals(7)),
    (pa.decimal128(12, 2), decimals(12)),
    (pa.decimal128(38, 2), decimals(38)),
    (pa.decimal256(70, 2), decimals(70)),
    (pa.date32(), integers(32)),
    (pa.date64(), integers(20).map(lambda days: days * 86_400_000)),
    *((pa.time32(unit), st.integers(0, 86_399)) for unit in ("s", "ms")),
    *((pa.time64(unit), st.integers(0, 86_399_999_999)) for unit in ("us", "ns")),
    *((pa.duration(unit), integers(64)) for unit in UNITS),
    *(
        (pa.timestamp(unit, zone), integers(bits))
        for unit, bits in UNITS.items()
        for zone in (None, "UTC", "+05:30", "Europe/Berlin")
    ),
    (pa.dictionary(pa.int8(), pa.string(), ordered=True), st.sampled_from("zyx")),
    (pa.dictionary(pa.int32(), pa.string()), st.sampled_from("zyx")),
]
EXTENSIONS = [(pa.uuid(), st.binary(min_size=16, max_size=16)), (pa.json_(), st.just("[1]"))]


def nested(inner):
    kind, values = inner
    items = st.none() | values
    entries = st.dictionaries(st.sampled_from("kl"), items).map(lambda d: list(d.items()))
    return st.sampled_from(
        [
            (pa.list_(kind), st.lists(items, max_size=2)),
            (pa.large_list(kind), st.lists(items, max_size=2)),
            (pa.struct({"a": kind, "b": pa.int8()}), st.fixed_dictionaries({"a": items})),
            (pa.map_(pa.string(), kind), entries),
        ]
    )


TYPES = st.recursive(st.sampled_from(FLAT), lambda inner: inner.flatmap(nested), max_leaves=3)


def column(typed):
    kind, values = typed
    return st.lists(st.none() | values, min_size=3, max_size=3).map(lambda v: pa.array(v, kind))


def contents(path, int96_unit):
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit=int96_unit)
    groups = [file.read_row_group(n).drop_columns("tags") for n in range(file.num_row_groups)]
    return groups, file.schema_arrow, file.schema, file.metadata.metadata


def check_only_tags_change(folder, columns, **options):
    path = Path(folder, "d.parquet")
    pq.write_table(pa.table(ROWS | columns, metadata={"origin": "test"}), path, **options)
    out = retagged(path)
    assert tagmend.read(out).Y.toarray().tolist() == NEW.tolist()
    for unit in ("us", "ns"):
        assert contents(out, unit) == contents(path, unit)


OPTIONS = st.fixed_dictionaries(
    {
        "row_group_size": st.sampled_from([1, 2, 3]),
        "store_schema": st.booleans(),
        "store_decimal_as_integer": st.booleans(),
        "use_compliant_nested_type": st.booleans(),
        "write_time_adjusted_to_utc": st.booleans(),
        "compression": st.sampled_from(["none", "snappy", "zstd", "lz4", "gzip"]),
    }
)


@settings(max_examples=40)
@given(st.lists(TYPES.flatmap(column), min_size=1, max_size=4), OPTIONS)
def test_any_other_column_keeps_its_values_and_its_type(columns, options):
    with tempfile.TemporaryDirectory() as folder:
        check_only_tags_change(folder, {f"c{n}": c for n, c in enumerate(columns)}, **options)


@settings(max_examples=6)
@given(st.tuples(*map(column, FLAT + EXTENSIONS)), OPTIONS)
def test_every_flat_type_at_once(columns, options):
    vectors = pa.array([[1.5, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2))
    with tempfile.TemporaryDirectory() as folder:
        named = {f"c{n}": c for n, c in enumerate([*columns, vectors])}
        check_only_tags_change(folder, named, **options)


@pytest.mark.parametrize("store_schema", [True, False])
def test_int96_keeps_distant_dates_and_nanoseconds(tmp_path, store_schema):
    distant = [datetime.datetime(9999, 12, 31, 23, 59, 59, 1), datetime.datetime(1, 1, 1), None]
    columns = {
        "distant": pa.array(distant),
        "in_lists": pa.array([distant, [], None]),
        "fine": pa.array([1, -1, 1_700_000_000_123_456_789], pa.timestamp("ns")),
    }
    options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    check_only_tags_change(tmp_path, columns, **options)
    new = pq.read_table(tmp_path / "new-d.parquet", coerce_int96_timestamp_unit="us")
    assert new["distant"].to_pylist() == distant


def test_a_type_that_cannot_be_written_back_is_refused(write):
    table = pa.table(ROWS | {"zz": ["x", "y", "x"]})
    content = saved(lambda stream: pq.write_table(table, stream, store_schema=False))
    # The column's converted and logical types go from STRING to ENUM, which pyarrow can't write.
    assert content.count(b"zz\x25\x00\x4c\x1c") == 1
    path = write("d.parquet", content.replace(b"zz\x25\x00\x4c\x1c", b"zz\x25\x08\x4c\x4c"))
    with pytest.raises(InputError, match="column 'zz' is stored in a way that can't be written"):
        retagged(path)


def test_a_variant_column_is_refused(write):
    parts = pa.struct(
        [pa.field(name, pa.binary(), nullable=False) for name in ("metadata", "value")]
    )
    table = pa.table(ROWS | {"zz": pa.array([(b"\1\0\0", b"\0")] * 3, parts)})
    content = saved(lambda stream: pq.write_table(table, stream, store_schema=False))
    # The group of two columns gets the logical type VARIANT, and the footer its new length.
    group, variant = b"zz\x15\x04", b"\x5c\x0c\x20\x00\x00"
    length = int.from_bytes(content[-8:-4], "little") + len(variant)
    content = content.replace(group, group + variant)[:-8] + length.to_bytes(4, "little") + b"PAR1"
    with pytest.raises(InputError, match="column 'zz' is stored in a way that can't be written"):
        retagged(write("d.parquet", content))


@pytest.mark.parametrize("keep_original", [False, True])
@pytest.mark.parametrize("tags", [ROWS["tags"], pd.array([3, 5, 3]), pd.Categorical(list("aba"))])
def test_pandas_reads_its_index_and_its_types_back(tmp_path, tags, keep_original):
    frame = pd.DataFrame(ROWS | {"tags": tags}, index=pd.Index([7, 3, 5], name="number"))
    frame["wait"] = pd.to_timedelta([30, 60, 90], unit="s").as_unit("s")
    frame["size"] = pd.Categorical(list("SLS"), categories=list("SML"), ordered=True)
    frame["month"] = pd.period_range("2024-01", periods=3, freq="M")
    frame.to_parquet(tmp_path / "d.parquet")
    out = retagged(tmp_path / "d.parquet", separator=";", keep_original=keep_original)
    others = [name for name in frame if name != "tags"]
    pd.testing.assert_frame_equal(pd.read_parquet(out)[others], frame[others])
    assert tagmend.read(out).Y.toarray().tolist() == NEW.tolist()


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        (pl.Series([[3], [5], None], dtype=pl.List(pl.Int16)), pl.List(pl.Int16)),
        (pl.Series([3, 5, None], dtype=pl.Int8), pl.List(pl.Int8)),
        (pl.Series(["3", "5", None], dtype=pl.Categorical), pl.Categorical),
        (pl.Series(["3", "5", None], dtype=pl.Enum(["3", "5"])), pl.String),
        (
            pl.Series([["3"], ["5"], None], dtype=pl.List(pl.Enum(["5", "3"]))),
            pl.List(pl.Enum(["5", "3"])),
        ),
        (pl.Series([[3], [5], [3]], dtype=pl.Array(pl.Int8, 1)), pl.List(pl.Int8)),
    ],
)
def test_the_tag_column_keeps_its_type_where_the_tags_fit(tmp_path, tags, kind):
    others = {"text": list("xyz"), "day": [datetime.date(2024, 3, 1)] * 3, "raw": [b"\0"] * 3}
    frame = pl.DataFrame({**others, "tags": tags})
    frame.write_parquet(tmp_path / "d.parquet", metadata={"origin": "test"})
    out = retagged(tmp_path / "d.parquet", separator=";")
    assert pl.read_parquet(out).drop("tags").equals(frame.drop("tags"))
    assert pl.read_parquet_schema(out)["tags"] == kind
    assert pl.read_parquet_metadata(out)["origin"] == "test"
    assert tags_of(tagmend.read(out)) == [["3", "5"], [], ["3"]]


def test_label_columns_of_different_types_each_keep_theirs(tmp_path):
    flags = {"a": [True, False, True], "b": pa.array([0, 1, 1], pa.int8())}
    pq.write_table(pa.table({"text": ROWS["text"], **flags}), tmp_path / "d.parquet")
    new = pq.read_table(retagged(tmp_path / "d.parquet"))
    assert new.schema == pq.read_schema(tmp_path / "d.parquet")
    assert (new["a"].to_pylist(), new["b"].to_pylist()) == ([True, False, True], [1, 0, 0])


def test_sparks_copy_of_the_schema_stays_only_while_it_is_true(tmp_path):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    pq.write_table(pa.table(ROWS, metadata={key: json.dumps({})}), tmp_path / "d.parquet")
    assert key in pq.read_schema(retagged(tmp_path / "d.parquet")).metadata
    assert not pq.read_schema(retagged(tmp_path / "d.parquet", keep_original=True)).metadata


@pytest.mark.parametrize("size", [PieceSize(700, 10**9), PieceSize(10**9, 1), PieceSize(1, 1)])
def test_pieces_hold_every_row_once(tmp_path, size):
    texts = [str(n) for n in range(1300)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "d.parquet", row_group_size=600)
    pieces = list(read_pieces(tmp_path / "d.parquet", Layout(), size))
    assert [text for piece in pieces for text in piece.columns["text"]] == texts
    assert [line for piece in pieces for line in piece.lines] == list(range(1, 1301))
    assert max(map(len, pieces)) <= min(size.rows, 700)
