"""`write DIR` writes partitioned tables with pyarrow. `show TABLE...` puts what it reads of each in TABLE.pyarrow."""

import datetime as dt
import decimal
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

D = decimal.Decimal
UTC = dt.timezone.utc

# Each column has five rows. The regions are ASCII, since Spark misreads pyarrow's escapes for other text.
COMMON = {
    "region": pa.array(["east", "a/b=c d", None, "east", "50%"]),
    "year": pa.array([2023, 2024, 2024, 2024, 2024], pa.int32()),
    "id": pa.array(range(5), pa.int64()),
    "tiny": pa.array([-128, 127, None, 0, 1], pa.int8()),
    "small": pa.array([-32768, 32767, None, 0, 1], pa.int16()),
    "big": pa.array([-(2**63), 2**63 - 1, None, 0, 1], pa.int64()),
    "unsigned": pa.array([2**64 - 1, 2**63, None, 0, 1], pa.uint64()),
    "single": pa.array([0.1, float("inf"), None, -0.0, float("nan")], pa.float32()),
    "double": pa.array([0.1, 5e-324, None, -0.0, float("nan")]),
    "flag": pa.array([True, False, None, True, False]),
    "text": pa.array(["", "é\n\t", None, "=1+1", "x" * 1000]),
    "raw": pa.array([b"", b"\xff\x00", None, b"a", b"b"]),
    "price": pa.array([D("-9999999.99"), D("12.50"), None, D(0), D("0.01")], pa.decimal128(9, 2)),
    "wide": pa.array([D("-" + "9" * 28 + "." + "9" * 10), D("12345678901234567.89"), None, D(0), D(1)], pa.decimal128(38, 10)),
    "day": pa.array([dt.date(1600, 1, 1), dt.date(9999, 12, 31), None, dt.date(1970, 1, 1), dt.date(2024, 2, 29)]),
    "instant": pa.array([-1, 0, None, 1709993109250001, 253402300799999999], pa.timestamp("us", "UTC")),
    "wall": pa.array([-1, 0, None, 1709993109250001, 1], pa.timestamp("us")),
    "tags": pa.array([[("b", 1), ("a", None)], [], None, [("", 2)], [("c", 3)]], pa.map_(pa.string(), pa.int32())),
    "days": pa.array([[1, None], [], None, [2], [3]], pa.list_(pa.date32())),
    "address": pa.array(
        [{"zip": 1, "sums": [[D("1.5")], None]}, {"zip": None, "sums": []}, None, {"zip": 2, "sums": None}, {"zip": 3, "sums": [[]]}],
        pa.struct([("zip", pa.int32()), ("sums", pa.list_(pa.list_(pa.decimal128(20, 1))))]),
    ),
}

# Types that Spark does not read.
RARE = {
    "clock": pa.array([0, 86399999999, None, 1, 2], pa.time64("us")),
    "clock_ms": pa.array([0, 86399999, None, 1, 2], pa.time32("ms")),
    "clock_ns": pa.array([0, 86399999999999, None, 1, 2], pa.time64("ns")),
    "instant_ms": pa.array([-1, 0, None, 1, 2], pa.timestamp("ms", "UTC")),
    "wall_ns": pa.array([-1, 0, None, 1, 2**62], pa.timestamp("ns")),
    "half": pa.array([0.5, -65504.0, None, 0.0, 1.0], pa.float32()).cast(pa.float16()),
    "byte": pa.array([255, 0, None, 1, 2], pa.uint8()),
    "word": pa.array([2**32 - 1, 0, None, 1, 2], pa.uint32()),
    "uuid": pa.array([uuid.UUID(int=n).bytes for n in (0, 1, 2**128 - 1, 2**64, 5)], pa.uuid()),
    "document": pa.array(['{"a": 1}', "[]", None, "null", '"x"'], pa.json_()),
    "by_day": pa.array([[(1, 0.5)], [], None, [(2, None)], []], pa.map_(pa.date32(), pa.float64())),
    "nothing": pa.nulls(5),
}


def write(directory: str) -> None:
    for name, columns in ("pyarrow", COMMON), ("pyarrow-rare", COMMON | RARE):
        table = pa.table(columns)
        schema = table.schema.set(2, table.schema.field("id").with_nullable(False))
        pq.write_to_dataset(table.cast(schema), f"{directory}/{name}", partition_cols=["region", "year"], store_schema=False)


def show(path: str) -> None:
    # The partitions are declared, since pyarrow cannot join inferred ones that hold a null.
    partitions = pa.dataset.partitioning(pa.schema([("region", pa.string()), ("year", pa.int32())]), flavor="hive")
    table = pq.read_table(path, partitioning=partitions).sort_by("id")
    with open(path + ".pyarrow", "w") as out:
        for field, column in zip(table.schema, table.columns, strict=True):
            if pa.types.is_temporal(field.type):  # which Python's own types would round
                column = column.cast(pa.int32() if field.type.bit_width == 32 else pa.int64())
            print(field.name, field.type, field.nullable, column.to_pylist(), file=out)


if __name__ == "__main__":
    import pyarrow.dataset

    for argument in sys.argv[2:]:
        {"write": write, "show": show}[sys.argv[1]](argument)
