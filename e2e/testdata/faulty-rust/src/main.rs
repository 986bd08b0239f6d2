//! Counts lines, and goes wrong on "map error", "map panic" and "map loop" as ../faulty does.
use std::hint::black_box;
use wasmr::{self as mr, Out, Text};

#[inline(never)]
fn explode(line: &Text) {
    panic!("cannot digest {line}");
}

#[inline(never)]
fn spin() {
    while black_box(true) {}
}

fn main() {
    mr::lines()
        .map(|line, out: &mut Out<&Text, i64>| {
            out.emit(line, 1);
            match line.to_string().as_str() {
                "map error" => return Err(format!("refused: {line}").into()),
                "map panic" => explode(line),
                "map loop" => spin(),
                _ => {}
            }
            Ok(())
        })
        .sum()
        .named("count")
        .run()
}
