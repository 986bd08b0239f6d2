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

#[test]
fn keeps_repeats_and_sorts_by_bytes() {
    let result = mr::Test::new(main).input("pear\napple\nZoo\n\napple\n").reducers(3).run();
    assert_eq!(result.lines(), ["", "Zoo", "apple", "apple", "pear"]);
}
