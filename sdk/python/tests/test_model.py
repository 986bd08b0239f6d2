"""The parts of the model that `wasmr conform` leaves out, and mistakes that must not pass in silence."""

from collections.abc import Callable

import pytest

from wasmr import testing

Job = Callable[..., testing.Result]

PAIRS = "mr.key_values(' ').map(lambda key, value: [(key, int(value))])"
DATA = "a 3\nb 10\na 9\na 1\nb 10\n"


@pytest.mark.parametrize(
    ("ending", "want"),
    [
        ("count()", ["a\t3", "b\t2"]),
        ("approx_distinct()", ["a\t3", "b\t1"]),
        ("first()", ["a\t3", "b\t10"]),
        ("sum().top(1)", ["b\t20"]),
        ("top(1, per_key=True, smallest=True)", ["a\t1", "b\t10"]),
        ("descending().max().descending().sort()", ["b\t10", "a\t9"]),
        ("reduce(lambda k, v: [(k, str(list(v)))], sort_values=True, reverse=True)", ["a\t[9, 3, 1]", "b\t[10, 10]"]),
        ("total_order('b').reduce(lambda k, v: [(k, next(v))], sort_values=True)", ["a\t1", "b\t10"]),
    ],
)
def test_endings(job: Job, ending: str, want: list[str]) -> None:
    assert job(f"mr.run({PAIRS}.{ending})", DATA).lines() == want


def test_union_keeps_the_order_of_its_parts(job: Job) -> None:
    source = "mr.run(mr.union(mr.key_values(name='b').pairs(), mr.key_values(name='a').pairs()).reduce(lambda k, v: [(k, ''.join(v))]))"
    assert job(source, {"a": "k\t1\n", "b": "k\t2\n"}).lines() == ["k\t21"]


def test_raw_files_are_streams(job: Job) -> None:
    assert job("mr.run(mr.raw().keys(lambda file: [len(file.read())]))", bytes(range(256)) * 4000).lines() == ["1024000"]
    assert job("mr.run(mr.raw().keys(lambda file: [file.read(3).hex()]))", bytes(range(256)) * 4000).lines() == ["000102"]


def test_random_follows_the_split(job: Job) -> None:
    source = "import random\nmr.run(mr.numbers(1, 1, name='a').keys(lambda _: [random.random()]))"
    assert job(source).text == job(source).text
    per_line = job("import random\nmr.run(mr.lines(per_task=1).keys(lambda _: [random.random()]))", "a\nb\nc\n")
    assert len(set(per_line.lines())) == 3


def test_the_standard_library(job: Job) -> None:
    result = job("""
        import csv, gzip, hashlib, json, pickle, re, statistics, unicodedata, uuid, xml.etree.ElementTree as xml, zlib
        from datetime import datetime
        from zoneinfo import ZoneInfo

        mr.run(mr.numbers(1, 1).keys(lambda _: [
            re.sub("b+", "-", "abbc"), json.dumps(next(csv.reader(['a,"b,c"']))), hashlib.sha256(b"").hexdigest()[:8], zlib.crc32(b"a"),
            gzip.decompress(gzip.compress(b"zip")).decode(), pickle.loads(pickle.dumps(7)), statistics.median([1, 2, 9]),
            unicodedata.name("é"), uuid.uuid4().version, xml.fromstring("<a>x</a>").text, b"\\x82\\xa0".decode("shift_jis"),
            datetime(2024, 7, 1, tzinfo=ZoneInfo("US/Eastern")).isoformat(),
        ]))
    """)
    assert result.lines() == [
        *["a-c", '["a", "b,c"]', "e3b0c442", "3904355907", "zip", "7", "2"],
        *["LATIN SMALL LETTER E WITH ACUTE", "4", "x", "あ", "2024-07-01T00:00:00-04:00"],
    ]


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("mr.run(mr.lines().map(lambda line: (line, 1)))", "yield each pair"),
        ("mr.run(mr.lines().map(str.split))", r"expected a \(key, value\) tuple"),
        ("mr.run(mr.lines().keys(str.upper))", "yield each key"),
        ("mr.run(mr.lines().map(lambda line: next(iter([]))))", "StopIteration"),
        (f"mr.run({PAIRS}.reduce(lambda k, v: [(k, sum(v) / max(1, len(list(v))))]))", "only once"),
        (f"mr.run({PAIRS}.combine(lambda k, v: [('other', sum(v))]).reduce(lambda k, v: None))", "must keep its key"),
        (f"mr.run({PAIRS}.partition(lambda k, v, n: n).sum())", "the partitioner gave"),
        ("mr.run(mr.lines().keys(lambda line: [mr.param('late', 1)]))", "at the top of the job"),
        ("mr.side_file('stop').text()", "setup hook"),
        ("mr.csv().where(1 < mr.col('n') < 3)", "would drop one"),
        ("mr.lines().keys()", "without calling wasmr.run"),
        ("mr.run(mr.lines().keys())\nmr.run(mr.lines().keys())", "once"),
    ],
)
def test_mistakes(job: Job, source: str, says: str) -> None:
    with pytest.raises(testing.JobFailed, match=says):
        job(source, DATA)
