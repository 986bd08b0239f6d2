"""`write DIR` writes partitioned tables with Spark. `show TABLE...` puts what it reads of each in TABLE.spark."""

import sys

from pyspark.sql import SparkSession

ROWS = """
select id, elt(id % 4 + 1, 'east', 'a/b=c d', null, 'é%') region, int(2023 + id % 2) year,
    tinyint(nullif(id, 3) - 100) tiny, smallint(id * 1000) small, id * -400000000000000000 big,
    float(id / 10) single, if(id = 1, double('NaN'), id / 7) double, nullif(id, 4) % 2 = 0 flag,
    repeat('é', nullif(id, 5)) text, unhex(repeat('ff00', id)) raw,
    cast(id / 4 as decimal(9, 2)) price, cast(-id as decimal(18, 4)) amount, cast(id * 12345678901234567890123.89 as decimal(38, 10)) wide,
    date_add(date '1969-12-25', int(id * 1000)) day,
    timestamp_micros(nullif(id, 6) * 123456789012345 - 1) instant, timestamp_ntz '2024-03-09 14:05:09.250001' wall,
    if(id = 7, null, map('b', id, 'a', null)) tags, slice(array(date '2024-01-01', null), 1, id % 3) days,
    if(id = 8, null, named_struct('zip', int(id), 'seen', array(timestamp_micros(id)))) address
from range(20)
"""

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.session.timeZone", "UTC")


def write(directory: str) -> None:
    for name, timestamps in ("spark", "TIMESTAMP_MICROS"), ("spark-int96", "INT96"):
        spark.conf.set("spark.sql.parquet.outputTimestampType", timestamps)
        spark.sql(ROWS).write.partitionBy("region", "year").parquet(f"{directory}/{name}")


def show(path: str) -> None:
    table = spark.read.parquet(path)
    with open(path + ".spark", "w") as out:
        print(table.schema.simpleString(), file=out)
        for row in sorted(table.collect(), key=lambda row: row.id):
            print(row, file=out)


for argument in sys.argv[2:]:
    {"write": write, "show": show}[sys.argv[1]](argument)
