"""Runs one of the benchmark's jobs as Python on Spark's RDDs: pyspark_jobs.py JOB INPUT. The answer goes to out/."""

import itertools
import json
import operator
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime

from pyspark import SparkConf, SparkContext

LOG_LINE = re.compile(r'\S+ \S+ \S+ \[([^\]]+)\] "[^"]*" (\d+) (\d+) ')


def words(line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


def served(line: str) -> Iterator[tuple[str, int]]:
    hit = LOG_LINE.match(line)
    if hit is None:
        raise ValueError(f"not a log line: {line}")
    hour = int(datetime.strptime(hit[1], "%d/%b/%Y:%H:%M:%S %z").timestamp()) // 3600
    yield f"{hour}\t{hit[2]}", int(hit[3])


def spent(line: str) -> Iterator[tuple[str, int]]:
    event = json.loads(line)
    if event["kind"] == "buy":
        for item in event["items"]:
            yield item["sku"], item["count"] * item["cents"]


def click(line: str) -> tuple[str, int]:
    who, at, _ = line.split("\t")
    return who, int(at)


def visits(clicks: Iterable[int]) -> str:
    times = sorted(clicks)
    gaps = sum(later - earlier > 1800 for earlier, later in itertools.pairwise(times))
    return f"{1 + gaps}\t{len(times)}"


def main() -> None:
    job, path = sys.argv[1:]
    settings = SparkConf().setMaster("local[*]").setAppName(job).set("spark.driver.memory", "4g").set("spark.ui.enabled", "false")
    lines = SparkContext(conf=settings).textFile(path)
    if job == "sessions":
        pairs = lines.map(click).groupByKey().mapValues(visits)
    else:
        pairs = lines.flatMap({"wordcount": words, "logs": served, "events": spent}[job]).reduceByKey(operator.add).mapValues(str)
    pairs.map("\t".join).saveAsTextFile("out")


if __name__ == "__main__":
    main()
