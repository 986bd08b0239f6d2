"""Runs one of the benchmark's jobs on DuckDB, ClickHouse or Polars: engines.py ENGINE JOB INPUT...

The answer goes to out/part-0, and the seconds that it took after the import to out/_seconds.
"""

import datetime
import pathlib
import sys
import time
from collections.abc import Callable

ANSWER = "out/part-0"
REQUEST = r'\[([^\]]+)\] "[^"]*" (\d+) (\d+) '
LOG_LINE = r"^\S+ \S+ \S+ " + REQUEST
LOG_TIME = "%d/%b/%Y:%H:%M:%S %z"

Job = Callable[[], object]


def tpch_sql(job: str, table: Callable[[str], str], whole: str) -> str:
    """The two TPC-H queries, in SQL that both engines read. Sums of money are cast to the type `whole`."""
    revenue = f"cast(10000 * sum(l_extendedprice * (1 - l_discount)) as {whole})"
    if job == "tpch1":
        quantity, price, discount = (f"cast(100 * sum(l_{c}) as {whole})" for c in ("quantity", "extendedprice", "discount"))
        return f"""select l_returnflag, l_linestatus, {quantity} q, {price} p, {revenue} r, {discount} d, count(*) n
            from {table("lineitem")} where l_shipdate <= date '1998-09-02' group by l_returnflag, l_linestatus"""
    return f"""select l_orderkey, {revenue} r from {table("lineitem")} as items
        join {table("orders")} as orders on o_orderkey = l_orderkey
        join {table("customer")} as customers on c_custkey = o_custkey
        where l_shipdate > date '1995-03-15' and o_orderdate < date '1995-03-15' and c_mktsegment = 'BUILDING'
        group by l_orderkey"""


def on_duckdb(job: str, inputs: list[str]) -> Job:
    import duckdb

    def fields(separator: str, columns: str, path: str = inputs[-1]) -> str:
        return f"read_csv('{path}', delim=e'{separator}', columns={{{columns}}}, header=false, auto_detect=false, quote='', escape='')"

    lines = fields(r"\x01", "line: 'text'")
    readings = fields(";", "station: 'text', degrees: 'decimal(4,1)'")
    clicks = fields(r"\t", "who: 'text', t: 'int', path: 'text'")
    orders = fields(r"\t", "id: 'text', customer: 'text', cents: 'int'")
    customers = fields(r"\t", "customer: 'text', name: 'text'", inputs[0])
    events = f"read_ndjson('{inputs[0]}', columns={{kind: 'text', items: 'struct(sku text, count bigint, cents bigint)[]'}})"
    queries = {
        "wordcount": f"select word, count(*) from (select unnest(string_split(line, ' ')) word from {lines}) where word != '' group by word",
        "stats": f"""select station, (10 * min(degrees))::int, (10 * max(degrees))::int, (10 * sum(degrees))::bigint, count(*)
            from {readings} group by station""",
        "sort": f"from {lines} order by line",
        "sessions": f"""select who, 1 + count(*) filter (gap > 1800), count(*)
            from (select who, t - lag(t) over (partition by who order by t) gap from {clicks}) group by who""",
        "join": f"select name, id, cents from {orders} join {customers} using (customer)",
        "logs": f"""select epoch(strptime(hit.time, '{LOG_TIME}'))::bigint // 3600 as hour, hit.status, sum(hit.bytes::bigint)
            from (select regexp_extract(line, '{LOG_LINE}', ['time', 'status', 'bytes']) hit from {lines}) group by all""",
        "events": f"""select item.sku, sum(item.count * item.cents)
            from (select unnest(items) item from {events} where kind = 'buy') group by item.sku""",
    }
    query = queries.get(job) or tpch_sql(job, lambda name: f"'{inputs[0]}/{name}.parquet'", "bigint")
    return lambda: duckdb.sql(f"copy ({query}) to '{ANSWER}' (format csv, delim '\t', header false, quote '', escape '')")


def on_clickhouse(job: str, inputs: list[str]) -> Job:
    import chdb

    def file(form: str, columns: str, path: str = inputs[-1]) -> str:
        return f"file('{path}', {form}, '{columns}')"

    lines = file("LineAsString", "line String")
    events = file("JSONEachRow", "kind String, items Array(Tuple(sku String, count Int64, cents Int64))")
    pattern, layout = LOG_LINE.replace("\\", "\\\\"), LOG_TIME.replace("%M", "%i")
    queries = {
        "wordcount": f"select arrayJoin(splitByWhitespace(line)) word, count() from {lines} group by word",
        "stats": f"""select station, toInt64(10 * min(degrees)), toInt64(10 * max(degrees)), toInt64(10 * sum(degrees)), count()
            from {file("CSV", "station String, degrees Decimal(4, 1)")} group by station settings format_csv_delimiter = ';'""",
        "sort": f"select line from {lines} order by line",
        "sessions": f"""select who, arrayCount(gap -> gap > 1800, arrayDifference(arraySort(groupArray(t)))) + 1, count()
            from {file("TSVRaw", "who String, t Int64, path String")} group by who""",
        "join": f"""select name, id, cents from {file("TSVRaw", "id String, customer String, cents Int64")} as orders
            join {file("TSVRaw", "customer String, name String", inputs[0])} as customers using customer""",
        "logs": f"""select intDiv(toUnixTimestamp(parseDateTime(hit[1], '{layout}')), 3600) hour, hit[2] status, sum(toInt64(hit[3]))
            from (select extractGroups(line, '{pattern}') hit from {lines}) group by hour, status""",
        "events": f"select item.sku, sum(item.count * item.cents) from {events} array join items as item where kind = 'buy' group by item.sku",
    }
    query = queries.get(job) or tpch_sql(job, lambda name: f"file('{inputs[0]}/{name}.parquet')", "Int64")
    return lambda: chdb.query(f"insert into function file('{ANSWER}', TSVRaw) {query}")


def on_polars(job: str, inputs: list[str]) -> Job:
    import polars as pl
    from polars import col

    def fields(separator: str, path: str = inputs[-1], **schema: type[pl.DataType]) -> pl.LazyFrame:
        return pl.scan_csv(path, separator=separator, schema=schema, has_header=False, quote_char=None)

    def table(name: str) -> pl.LazyFrame:
        return pl.scan_parquet(f"{inputs[0]}/{name}.parquet")

    def hundredths(value: pl.Expr) -> pl.Expr:
        return (100 * value).cast(pl.Int64)

    line = col("line")
    revenue = (hundredths(col("l_extendedprice")) * (100 - hundredths(col("l_discount")))).sum().alias("revenue")

    def frame() -> pl.LazyFrame:
        match job:
            case "wordcount":
                words = fields("\x01", line=pl.String).select(line.str.split(" ")).explode("line")
                return words.filter(line != "").group_by("line").len()
            case "stats":
                tenths = col("degrees")
                readings = fields(";", station=pl.String, degrees=pl.Float64).with_columns((10 * tenths).round().cast(pl.Int64).alias("degrees"))
                return readings.group_by("station").agg(least=tenths.min(), most=tenths.max(), total=tenths.sum(), count=pl.len())
            case "sort":
                return fields("\x01", line=pl.String).sort("line")
            case "sessions":
                clicks = fields("\t", who=pl.String, t=pl.Int64, page=pl.String)
                return clicks.group_by("who").agg(visits=1 + col("t").sort().diff().gt(1800).sum(), clicks=pl.len())
            case "join":
                orders = fields("\t", id=pl.String, customer=pl.String, cents=pl.Int64)
                return orders.join(fields("\t", inputs[0], customer=pl.String, name=pl.String), on="customer").select("name", "id", "cents")
            case "logs":
                hits = fields("\x01", line=pl.String).select(line.str.extract_groups(LOG_LINE)).unnest("line")
                return hits.group_by(col("1").str.to_datetime(LOG_TIME).dt.epoch("s") // 3600, "2").agg(col("3").cast(pl.Int64).sum())
            case "events":
                item = pl.Struct({"sku": pl.String, "count": pl.Int64, "cents": pl.Int64})
                purchases = pl.scan_ndjson(inputs[0], schema={"kind": pl.String, "items": pl.List(item)}).filter(kind="buy")
                return purchases.explode("items").unnest("items").group_by("sku").agg(spent=col("cents").mul(col("count")).sum())
            case "tpch1":
                shipped = table("lineitem").filter(col("l_shipdate") <= datetime.date(1998, 9, 2))
                quantity, price, discount = (hundredths(col(c).sum()).alias(c) for c in ("l_quantity", "l_extendedprice", "l_discount"))
                return shipped.group_by("l_returnflag", "l_linestatus").agg(quantity, price, revenue, discount, pl.len())
        day = datetime.date(1995, 3, 15)
        builders = table("customer").filter(c_mktsegment="BUILDING")
        orders = table("orders").filter(col("o_orderdate") < day).join(builders, left_on="o_custkey", right_on="c_custkey")
        items = table("lineitem").filter(col("l_shipdate") > day)
        return items.join(orders, left_on="l_orderkey", right_on="o_orderkey").group_by("l_orderkey").agg(revenue)

    return lambda: frame().sink_csv(ANSWER, separator="\t", include_header=False, quote_style="never")


def main() -> None:
    engine, job, *inputs = sys.argv[1:]
    run = {"duckdb": on_duckdb, "clickhouse": on_clickhouse, "polars": on_polars}[engine](job, inputs)
    pathlib.Path("out").mkdir()
    started = time.monotonic()
    run()
    pathlib.Path("out/_seconds").write_text(f"{time.monotonic() - started:.4f}")


if __name__ == "__main__":
    main()
