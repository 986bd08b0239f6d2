//! Sorts lines by their bytes. The parts, in name order, are one sorted file.
use wasmr::{self as mr, Out, Text};

fn main() {
    mr::lines()
        .map(|line, out: &mut Out<&Text, ()>| {
            out.emit(line, ());
            Ok(())
        })
        .total_order()
        .sort()
        .run()
}
