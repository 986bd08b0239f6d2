"""`write DIR` writes Avro files with fastavro, one for each codec. `show DIR...` puts the records of each in DIR.fastavro."""

import datetime as dt
import decimal
import pathlib
import sys
import uuid

import fastavro

TYPES = {
    "id": "long",
    "text": ["null", "string"],
    "raw": "bytes",
    "share": "float",
    "state": {"type": "enum", "name": "State", "symbols": ["OPEN", "PAID"]},
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 2},
    "day": {"type": "int", "logicalType": "date"},
    "clock": {"type": "long", "logicalType": "time-micros"},
    "instant": {"type": "long", "logicalType": "timestamp-millis"},
    "wall": {"type": "long", "logicalType": "local-timestamp-micros"},
    "uuid": {"type": "string", "logicalType": "uuid"},
    "tags": {"type": "map", "values": {"type": "array", "items": ["null", "double"]}},
    "address": ["null", {"type": "record", "name": "Address", "fields": [{"name": "zip", "type": "int"}]}],
}


def record(i: int) -> dict[str, object]:
    moment = dt.datetime(1969, 12, 25) + dt.timedelta(days=i, milliseconds=i)
    values = (
        i,
        "é" * (i % 5) if i % 3 else None,
        b"\xff" * (i % 3),
        i / 4,
        ["OPEN", "PAID"][i % 2],
        decimal.Decimal(f"{(-7) ** (i % 40)}e-2"),
        moment.date(),
        moment.time(),
        moment.replace(tzinfo=dt.timezone.utc),
        moment,
        uuid.UUID(int=i << 100),
        {"b": [0.5, None][: i % 3], "a": []},
        {"zip": i} if i % 2 else None,
    )
    return dict(zip(TYPES, values, strict=True))


def write(directory: pathlib.Path) -> None:
    schema = {"type": "record", "name": "Row", "fields": [{"name": name, "type": kind} for name, kind in TYPES.items()]}
    directory.mkdir()
    for n, codec in enumerate(["null", "deflate", "bzip2", "xz"]):
        with open(directory / f"{codec}.avro", "wb") as out:
            fastavro.writer(out, schema, map(record, range(n * 1000, n * 1000 + 1000)), codec=codec)


def show(directory: pathlib.Path) -> None:
    records = [r for path in directory.glob("*.avro") for r in fastavro.reader(path.open("rb"))]
    directory.with_suffix(".fastavro").write_text("".join(f"{r}\n" for r in sorted(records, key=lambda r: r["id"])))


for argument in sys.argv[2:]:
    {"write": write, "show": show}[sys.argv[1]](pathlib.Path(argument))
