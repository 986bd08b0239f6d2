//! Counts how often each word occurs.
use wasmr::{self as mr, Out, Text};

fn main() {
    mr::lines()
        .map(|line, out: &mut Out<&Text, i64>| {
            for word in line.words() {
                out.emit(word, 1);
            }
            Ok(())
        })
        .sum()
        .columns(&["word", "count"])
        .run()
}
