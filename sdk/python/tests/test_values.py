"""Values keep their types, and numbers go by value."""

import pathlib
from collections.abc import Callable

import pytest

from wasmr import testing

Job = Callable[..., testing.Result]


def test_values_come_back_as_they_went(job: Job) -> None:
    result = job("""
        import random, zoneinfo
        from datetime import *
        from decimal import Decimal

        oslo = zoneinfo.ZoneInfo("Europe/Oslo")
        days = [date.fromordinal(n) for n in random.Random(1).sample(range(1, date.max.toordinal()), 2000)]
        VALUES = [
            None, True, 0, -1, 2**63, -2**100, 1.0, float("inf"), "", "é\\udcff", b"\\xff", (), [], (1, [2, (3,)]), list(range(70000)),
            {"a": [1], 2: None}, Decimal("1.50"), Decimal("-0.000001"), Decimal("9" * 38), date.min, date.max, *days,
            datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 31, 3, 0, 0, 1, tzinfo=oslo), time(23, 59, 59, 1),
        ]

        def compare(at, values):
            [got], want = values, VALUES[at]
            if isinstance(want, datetime) and want.tzinfo:
                want = want.astimezone(UTC)
            yield ("same" if repr(got) == repr(want) else f"{got!r} is not {want!r}"), None

        mr.run(mr.numbers(0, len(VALUES) - 1).map(lambda at: [(at, VALUES[at])]).reduce(compare).distinct())
    """)
    assert result.lines() == ["same"]


def test_numbers_group_sort_and_fold_by_value(job: Job) -> None:
    pairs = "mr.lines().map(lambda line: [eval(line)])"
    assert job(f"mr.run({pairs}.sum().sort())", "7, 1\n1, 1\n2.5, 1\n1.0, 1\n-3, 1\n").lines() == ["-3\t1", "1\t2", "2.5\t1", "7\t1"]
    assert job(f"mr.run({pairs}.aggregate('min', 'max', 'sum'))", "'k', (7, 7, 7)\n'k', (2.5, 2.5, 2.5)\n").lines() == ["k\t2.5\t7\t9.5"]


def test_a_column_of_ints_and_floats_is_a_float(job: Job, tmp_path: pathlib.Path) -> None:
    table = tmp_path / "table"
    job("mr.run(mr.lines().keys(lambda line: [eval(line)]), format='parquet', columns=['n'])", "1\n2.5\n", flags=["-o", str(table)])
    assert job("mr.run(mr.parquet().keys(lambda row: [repr(row)]))", table).lines() == ["{'n': 1.0}", "{'n': 2.5}"]


def test_typed_columns_go_through_parquet(job: Job, tmp_path: pathlib.Path) -> None:
    sale = """
        from dataclasses import dataclass
        from datetime import date
        from decimal import Decimal

        @dataclass
        class Sale:
            country: str
            day: date
            amount: Decimal
    """
    table = tmp_path / "table"
    summing = """
        sales = mr.csv(Sale).map(lambda s: [((s.country, s.day.year), s.amount)]).sum()
        mr.run(sales, format="parquet", columns=["country", "year", "amount"])
    """
    job(sale + summing, "country,day,amount\nNO,2024-01-05,0.10\nNO,2024-03-01,0.2\nPE,2023-12-31,7\n", flags=["-o", str(table)])
    assert job("mr.run(mr.parquet().keys(lambda row: [repr(row)]))", table).sorted() == [
        "{'country': 'NO', 'year': 2024, 'amount': Decimal('0.30')}",
        "{'country': 'PE', 'year': 2023, 'amount': Decimal('7.00')}",
    ]
    copied = job(sale + "\n        mr.run(mr.jsonl(Sale).keys())", '{"country": "NO", "day": "2024-01-05", "amount": 0.10}\n', format="jsonl")
    assert copied.lines() == ['{"country":"NO","day":"2024-01-05","amount":0.10}']


def test_records_keep_their_class_through_a_join(job: Job) -> None:
    result = job(
        """
        import enum
        from dataclasses import dataclass
        from typing import NamedTuple

        class Size(enum.Enum):
            SMALL = "s"

        @dataclass(kw_only=True)
        class Order:
            customer: int
            size: Size
            tags: list[str]

        class Customer(NamedTuple):
            id: float
            name: str | None

        orders = mr.jsonl(Order, name="orders").key_by(lambda order: order.customer)
        customers = mr.csv(Customer, name="customers").key_by(lambda customer: customer.id)
        mr.run(orders.join(customers).map(lambda _, order, customer: [(repr(order), repr(customer))]))
        """,
        {"orders": '{"customer": 1, "size": "s", "tags": ["a"]}\n{"customer": 2, "size": "s", "tags": []}\n', "customers": "id,name\n1,\n"},
    )
    assert result.lines() == ["Order(customer=1, size=<Size.SMALL: 's'>, tags=['a'])\tCustomer(id=1.0, name=None)"]


@pytest.mark.parametrize(
    ("value", "says"),
    [("{1}", "sorted"), ("10**38", "38 digits"), ("__import__('decimal').Decimal('NaN')", "finite"), ("(l := [], l.append(l))", "holds itself")],
)
def test_what_cannot_travel_is_refused(job: Job, value: str, says: str) -> None:
    with pytest.raises(testing.JobFailed, match=says):
        job(f"mr.run(mr.lines().map(lambda line: [(line, {value})]))", "a\n")
