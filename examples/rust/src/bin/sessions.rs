//! Reads clicks (user, Unix time and path, between tabs) in any order, and prints each user's
//! number of visits and of clicks. A long enough pause starts a new visit.
use wasmr::{self as mr, Out, Text};

/// A secondary sort: a reducer gets all of one user's clicks, in order of time.
#[derive(mr::Data)]
struct Click<'a> {
    #[mr(group)]
    user: &'a Text,
    time: i64,
}

fn main() {
    let gap = mr::param("gap", 1800, "the longest pause within a visit, in seconds");
    mr::rows::<(&Text, i64, ())>("\t")
        .map(|(user, time, _path), out: &mut Out<Click, ()>| {
            out.emit(Click { user, time }, ());
            Ok(())
        })
        .reduce(move |first, group, out: &mut Out<&Text, (i64, i64)>| {
            let (mut visits, mut clicks, mut last) = (1, 0, first.time);
            while let Some(click) = group.next_key() {
                if click.time - last > gap {
                    visits += 1;
                }
                clicks += 1;
                last = click.time;
            }
            out.emit(first.user, (visits, clicks));
            Ok(())
        })
        .columns(&["user", "visits", "clicks"])
        .run()
}

#[test]
fn only_a_longer_pause_starts_a_visit() {
    let clicks = "ann\t3601\t/c\nbo\t5\t/\nann\t0\t/a\nann\t1800\t/b\nann\t1800\t/b\n";
    assert_eq!(mr::Test::new(main).input(clicks).run().sorted(), ["ann\t2\t4", "bo\t1\t1"]);
}
