//! Reads lines such as `Oslo;-12.3`, and prints each station's minimum, maximum and sum, in tenths
//! of a degree, and its number of readings.
use wasmr::{self as mr, Out, Text};

#[derive(mr::Data)]
struct Reading<'a> {
    station: &'a Text,
    #[mr(scale = 1)]
    tenths: i32,
}

#[derive(mr::Data)]
struct Stats {
    min: i32,
    max: i32,
    sum: i64,
    count: i64,
}

fn main() {
    mr::rows::<Reading>(";")
        .map(|Reading { station, tenths }, out: &mut Out<&Text, Stats>| {
            let stats = Stats { min: tenths, max: tenths, sum: tenths.into(), count: 1 };
            out.emit(station, stats);
            Ok(())
        })
        // This one function is both the combiner and the reducer.
        .fold(|a, b| Stats {
            min: a.min.min(b.min),
            max: a.max.max(b.max),
            sum: a.sum + b.sum,
            count: a.count + b.count,
        })
        .columns(&["station", "min", "max", "sum", "count"])
        .run()
}

#[test]
fn sums_in_tenths() {
    let result = mr::Test::new(main).input("Oslo;-12.3\nRome;20\nOslo;0.5\nOslo;4.0\n").run();
    assert_eq!(result.sorted(), ["Oslo\t-123\t40\t-78\t3", "Rome\t200\t200\t200\t1"]);
}
