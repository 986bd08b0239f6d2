//! Typed tables, joins and declared folds.

use std::collections::BTreeMap;
use wasmr::{self as mr, Date, Decimal, Fold, Format, Mapped, Out, Row, Test, Text, Value, col};
use wasmr::{LocalTimestamp, Millis, Nanos, TimeOfDay, Timestamp};

#[derive(mr::Data, Clone, Debug, PartialEq)]
struct Typed<'a> {
    id: u64,
    day: Date,
    paid: Option<Timestamp>,
    seen: LocalTimestamp<Nanos>,
    opens: TimeOfDay<Millis>,
    total: Decimal<38, 4>,
    #[mr(scale = 2)]
    cents: i32,
    ratio: f32,
    note: Option<&'a str>,
    tags: BTreeMap<&'a str, i16>,
}

fn typed() -> [Typed<'static>; 2] {
    let first = Typed {
        id: 1,
        day: Date::new(1, 1, 1),
        paid: None,
        seen: LocalTimestamp::from_count(-1),
        opens: TimeOfDay::new(0, 0, 0),
        total: "-0.5".parse().unwrap(),
        cents: -5,
        ratio: 0.1,
        note: None,
        tags: BTreeMap::new(),
    };
    let second = Typed {
        id: u64::MAX,
        day: Date::new(2024, 2, 29),
        paid: Some(Timestamp::from_count(-1)),
        seen: LocalTimestamp::from_seconds(1_000_000_000),
        opens: TimeOfDay::from_count(86_399_250),
        total: Decimal::from_unscaled(10i128.pow(38) - 1),
        cents: 1250,
        ratio: -2.0,
        note: Some("late"),
        tags: [("b", 2), ("aa", -1)].into(),
    };
    [first, second]
}

const PRINTED: [&str; 2] = [
    "1 0001-01-01  1969-12-31T23:59:59.999999999 00:00:00 -0.5000 -0.05 0.1  {}",
    "18446744073709551615 2024-02-29 1969-12-31T23:59:59.999999+00:00 2001-09-09T01:46:40 23:59:59.250 \
     9999999999999999999999999999999999.9999 12.50 -2.0 late {\"aa\":-1,\"b\":2}",
];

fn spaced(test: Test) -> Vec<String> {
    test.run().sorted().iter().map(|line| line.replace('\t', " ")).collect()
}

#[test]
fn types_come_from_columns_and_cross_a_shuffle() {
    let job = || {
        // With a filter, the records are stored as Parquet.
        mr::parquet::<Typed>()
            .filter(col("id").is_not_null())
            .map(|record, out: &mut Out<Typed, Typed>| {
                out.emit(record.clone(), record);
                Ok(())
            })
            .reduce(|key, group, out: &mut Out<Typed, ()>| {
                assert_eq!(key, group.first()?);
                out.emit(key, ());
                Ok(())
            })
            .run()
    };
    // Once batches have grown, they come as cells.
    assert_eq!(spaced(Test::new(job).records("in", (0..1000).flat_map(|_| typed()))), PRINTED);
}

#[test]
fn a_column_of_any_type_keeps_its_values() {
    #[derive(mr::Data)]
    struct Stored {
        ratio: Option<f64>,
        paid: bool,
        id: u64,
        note: Option<String>,
    }
    #[derive(mr::Data)]
    struct Open {
        ratio: Value,
        paid: Value,
        id: Value,
        note: Value,
    }
    let stored = |n| Stored {
        ratio: (n % 2 == 0).then_some(0.5),
        paid: n % 2 == 0,
        id: u64::MAX,
        note: (n % 2 == 1).then(|| "late".into()),
    };
    let job = || {
        let shown =
            mr::parquet::<Open>().filter(col("id").is_not_null()).map(|open, out: &mut Out<String, ()>| {
                out.emit(format!("{:?}", [open.ratio, open.paid, open.id, open.note]), ());
                Ok(())
            });
        shown.count().run()
    };
    let big = Value::from(u64::MAX);
    let want =
        [[0.5.into(), true.into(), big.clone(), Value::Nil], [Value::Nil, false.into(), big, "late".into()]];
    assert_eq!(
        Test::new(job).records("in", (0..2000).map(stored)).run().sorted(),
        want.map(|values| format!("{values:?}\t1000"))
    );
}

#[test]
fn each_type_can_be_compared() {
    let [_, r] = typed();
    let conditions = [
        col("id").eq(r.id),
        col("day").gt(r.day + -1),
        col("paid").eq(r.paid.unwrap()),
        col("seen").ge(r.seen),
        col("opens").ne(<TimeOfDay>::new(0, 0, 0)),
        col("total").eq(r.total),
        col("cents").is_in([Decimal::<3, 1>::from_unscaled(125)]),
        col("ratio").lt(0.0) | col("cents").between(12, 13) | !col("id").le(1),
    ];
    #[derive(mr::Data)]
    struct Day {
        day: Date,
    }
    for condition in conditions {
        let shown = format!("{condition:?}");
        let job = move || mr::parquet::<Day>().filter(condition.clone()).keys().run();
        assert_eq!(spaced(Test::new(job).records("in", typed())), ["2024-02-29"], "{shown}");
    }
}

#[test]
fn rows_keep_their_columns() {
    let job = || {
        let rows = mr::parquet::<Row>().map(|row, out: &mut Out<Decimal<38, 4>, Row>| {
            assert!(row.get::<i64>("cents").is_err() && row.get::<Timestamp<Nanos>>("seen").is_err());
            assert_eq!(row.columns()[..2], ["id", "day"]);
            out.emit(row.get::<Decimal<38, 4>>("total")?, row);
            Ok(())
        });
        let stage = rows.reduce(|_, group, out: &mut Out<Row, ()>| {
            out.emit(group.first()?, ());
            Ok(())
        });
        stage.format(Format::Parquet).run()
    };
    assert_eq!(spaced(Test::new(job).records("in", typed())), PRINTED);
}

type Cells = Mapped<Option<&'static Text>, Option<i64>>;

fn cells(name: &str) -> Cells {
    mr::rows::<(Option<&Text>, Option<i64>)>(",").named(name).pairs()
}

#[test]
fn joins_tell_none_from_absent() {
    fn run(join: fn(Cells, Cells)) -> Vec<String> {
        let test = Test::new(move || join(cells("left"), cells("right")));
        spaced(test.file("left=l", "a,1\nb,2\n,3\nd,\n").file("right=r", "a,\na,10\nc,20\n,30\n"))
    }
    fn show(left: Option<Option<i64>>, right: Option<Option<i64>>, out: &mut Out<&str, &str>) -> mr::Result {
        let side =
            |n: Option<Option<i64>>| n.map_or("absent".into(), |n| n.map_or("nil".into(), |n| n.to_string()));
        out.emit(&side(left), &side(right));
        Ok(())
    }
    assert_eq!(run(|l, r| l.join(r, |_, l, r, out| show(Some(l), Some(r), out)).run()), ["1 10", "1 nil"]);
    assert_eq!(
        run(|l, r| l.left_join(r, |_, l, r, out| show(Some(l), r, out)).run()),
        ["1 10", "1 nil", "2 absent", "3 absent", "nil absent"]
    );
    assert_eq!(
        run(|l, r| l.full_join(r, |_, l, r, out| show(l, r, out)).run()),
        ["1 10", "1 nil", "2 absent", "3 absent", "absent 20", "absent 30", "nil absent"]
    );
    assert_eq!(run(|l, r| l.semi_join(r.count()).run()), ["a 1"]);
    assert_eq!(run(|l, r| l.anti_join(r).run()), [" 3", "b 2", "d "]);
}

#[test]
fn folds_pass_over_none() {
    fn run(fold: fn(Cells)) -> Vec<String> {
        spaced(Test::new(move || fold(cells("input"))).input("a,\na,4\nb,\na,1\na,1\nc,3\n"))
    }
    assert_eq!(run(|c| c.sum().run()), ["a 6", "b ", "c 3"]);
    assert_eq!(run(|c| c.min().run()), ["a 1", "b ", "c 3"]);
    assert_eq!(run(|c| c.first().run()), ["a ", "b ", "c 3"]);
    assert_eq!(run(|c| c.count().run()), ["a 4", "b 1", "c 1"]);
    assert_eq!(run(|c| c.mean().run()), ["a 2.0", "b ", "c 3.0"]);
    assert_eq!(run(|c| c.approx_distinct().run()), ["a 2", "b 0", "c 1"]);
    assert_eq!(run(|c| c.quantiles(&[0.0, 1.0]).run()), ["a 1.0 4.0", "b ", "c 3.0 3.0"]);
    assert_eq!(run(|c| c.top(2).run()), ["a 4", "c 3"]);
    assert_eq!(run(|c| c.bottom_per_key(1).run()), ["a 1", "b ", "c 3"]);
    let distinct = || mr::lines().keys().distinct().run();
    assert_eq!(spaced(Test::new(distinct).input("b\na\nb\nb\n")), ["a", "b"]);
}

/// Adds a stage with a combiner, which makes a test compare runs with and without the mapper's table.
fn compared<K: mr::Data + 'static, V: mr::Owned>(stage: mr::Stage<K, V>) {
    stage.pairs().fold(|a, _| a).run()
}

#[test]
fn folds_in_the_mapper_give_what_the_host_does() {
    type Values = (i64, i8, Option<i64>, Date, Option<i64>, Option<i64>, Decimal<30, 2>);
    let job = || {
        let records = mr::range(0, 0).map(|_, out: &mut Out<(&str, Option<bool>, &str), Values>| {
            for n in 0..3000i64 {
                // Keys of every length up to 50, which differ only in their middle.
                let key = format!("{0}{1}{0}", "k".repeat(n as usize % 25), n % 2);
                let (v, other) =
                    (n * 37 % 101 - 50, "long enough to be hashed"[n as usize % 3 * 6..].as_ref());
                let some = (n % 7 < 4).then_some(v);
                let huge = if n % 300 < 150 { i64::MAX - n } else { -(i64::MAX - n) };
                let values =
                    (huge, v as i8, some, Date::from_days(v), some, some, Decimal::from_unscaled(v.into()));
                out.emit((&key, (n % 5 > 0).then_some(n % 5 > 2), other), values);
            }
            Ok(())
        });
        use Fold::*;
        compared(records.aggregate([Sum, Min, Sum, Max, First, Last, Sum]))
    };
    let lines = Test::new(job).run().lines();
    assert_eq!(lines.len(), 150);
    assert!(lines.iter().all(|line| line.split('\t').nth(3) == Some("1500")), "{}", lines[0]);
}

#[test]
fn a_table_that_is_given_up_loses_nothing() {
    fn numbers() -> Mapped<i64, i64> {
        mr::range(0, 0).map(|_, out: &mut Out<i64, i64>| {
            (0..60_000).for_each(|n| out.emit(n % 20_000, 1));
            Ok(())
        })
    }
    for job in [|| numbers().sum().run(), || numbers().count().run()] {
        let lines = Test::new(job).run().lines();
        assert!(lines.len() == 20_000 && lines.iter().all(|line| line.ends_with("\t3")));
    }
}

#[test]
fn the_calendar_has_every_day_once() {
    let mut days = Date::new(-401, 1, 1).days();
    for year in -401..2401 {
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        for (month, length) in (1..).zip([31, 28 + u32::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            for day in 1..=length {
                assert_eq!(Date::from_ymd(year, month, day), Some(Date::from_days(days)));
                days += 1;
            }
            assert_eq!(Date::from_ymd(year, month, length + 1), None);
        }
    }
    assert_eq!(Date::new(1970, 1, 1).days(), 0);
}

#[test]
fn decimals_round_only_when_asked() {
    let number = |text: &str| text.parse::<Decimal<38, 3>>().unwrap();
    assert_eq!(number("-2.5").round::<5, 0>().to_string(), "-3");
    assert_eq!(number("10.049").round::<5, 1>().to_string(), "10.0");
    assert_eq!(number("100").round::<3, 0>().to_string(), "100");
    assert_eq!(
        number("2").divide_rounded::<38, 3, 38, 37>(number("-3")).to_string(),
        format!("-0.{}7", "6".repeat(36))
    );
    let most = number(&format!("{}.999", "9".repeat(35)));
    assert_eq!((most - number("0.001")).divide_rounded::<38, 3, 10, 5>(most).to_string(), "1.00000");
    assert!(std::panic::catch_unwind(|| most + number("0.001")).is_err());
    for text in ["", ".", "1.0005", "1.-5", "1e3", &"1".repeat(36)] {
        assert!(text.parse::<Decimal<38, 3>>().is_err(), "{text}");
    }
}
