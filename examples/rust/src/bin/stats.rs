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
