//! Reads lines of phone, city, name and bytes, and prints each phone's total. Parts 0, 1 and 2 are
//! for the cities bj, sh and sz, and part 3 for all others, so a phone may have a total in several.
use wasmr::{self as mr, Group, Out, Text};

#[derive(mr::Data)]
struct Usage {
    part: usize,
    bytes: i64,
}

fn total(group: &mut Group<&Text, Usage>) -> mr::Result<Usage> {
    let first = group.first()?;
    Ok(group.values().fold(first, |sum, next| Usage { bytes: sum.bytes + next.bytes, ..sum }))
}

fn main() {
    mr::rows::<(&Text, &Text, (), i64)>(" ")
        .map(|(phone, city, _name, bytes), out: &mut Out<&Text, Usage>| {
            let part = ["bj", "sh", "sz"].iter().position(|known| city == *known).unwrap_or(3);
            out.emit(phone, Usage { part, bytes });
            Ok(())
        })
        .partition(|_phone, usage, _| usage.part)
        .reducers(4)
        // A combiner sees the values of one partition only, so it cannot move bytes between parts.
        .combine(|_phone, group, out| {
            out.emit(total(group)?);
            Ok(())
        })
        .reduce(|phone, group, out: &mut Out<&Text, i64>| {
            out.emit(phone, total(group)?.bytes);
            Ok(())
        })
        .columns(&["phone", "total"])
        .run()
}

#[test]
fn a_phone_has_a_total_in_each_part() {
    let calls = "1 bj ann 10\n2 sh bo 5\n1 bj ann 20\n1 gz ann 7\n3 sz cy 1\n1 xa ann 2\n";
    let parts = mr::Test::new(main).input(calls).run().parts();
    assert_eq!(parts, [["1\t30"], ["2\t5"], ["3\t1"], ["1\t9"]]);
}
