-- Writes partitioned tables into the current directory.
create view common as
select i as id, ['east', 'a/b=c d', null, '50%'][i % 4 + 1] as region, (2023 + i % 2)::int as year,
    (nullif(i, 3) % 100)::tinyint as tiny, (i * 2654435761 % 4294967296 - 2147483648)::int as hash, (18446744073709551615 - i)::ubigint as unsigned,
    (i / 10)::float as single, if(i = 1, 'nan'::double, i / 7) as double, nullif(i, 4) % 2 = 0 as flag,
    repeat('é', nullif(i, 5) % 9) as text, unhex(repeat('ff00', i % 3)) as raw,
    (i / 4)::decimal(9, 2) as price, (-i)::decimal(18, 4) as amount, (i * 12345678901234567890123.89)::decimal(38, 10) as wide,
    date '1969-12-25' + (i * 10)::int as day,
    make_timestamptz(nullif(i, 6) * 1234567890123 - 1) as instant, make_timestamp(i * 1234567890123) as wall,
    if(i = 7, null, map {'b': i, 'a': null}) as tags, [date '2024-01-01', null][:i % 3] as days,
    if(i = 8, null, {'zip': i::int, 'seen': [make_timestamp(i)]}) as address
from range(300) t(i);

copy common to 'duckdb' (format parquet, partition_by (region, year));

-- Spark does not read these types.
copy (
    select *, time '23:59:59.999999' as clock, time '24:00:00' as midnight, make_timestamp_ns(id - 1) as wall_ns, wall::timestamp_ms as wall_ms,
        md5(id::text)::uuid as uuid, json_object('a', id) as document, (id % 256)::utinyint as byte, map {day: price} as by_day
    from common
) to 'duckdb-rare' (format parquet, partition_by (region, year), parquet_version v2, compression zstd);
