//! Whole jobs, run natively. e2e/languages_test.go runs others as WebAssembly on the real host.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{BufRead, Seek, SeekFrom};
use std::rc::Rc;
use wasmr::{self as mr, Out, Test, Text};

#[track_caller]
fn fails(test: Test, says: &str) {
    let why = test.try_run().unwrap_err();
    assert!(why.contains(says), "{why}");
}

#[derive(mr::Data, Debug, PartialEq)]
pub(crate) enum Shape<'t> {
    Dot,
    Line(i8, u64),
    /// A comment, and a comma between angle brackets.
    Label {
        text: &'t str,
        at: Option<(f64, bool)>,
        r#type: Vec<Wrapper>,
    },
}

#[derive(mr::Data, Debug, PartialEq)]
pub(crate) struct Wrapper(pub (u8, String), pub(crate) Vec<i64>);

fn shapes() -> [Shape<'static>; 3] {
    let wrapped = vec![Wrapper((255, "é".repeat(200)), (-20..20).collect())];
    [
        Shape::Dot,
        Shape::Line(-128, u64::MAX),
        Shape::Label { text: "", at: Some((0.5, true)), r#type: wrapped },
    ]
}

#[test]
fn derived_types_cross_the_shuffle_unchanged() {
    let job = || {
        mr::msgpack::<Shape>()
            .map(|shape, out: &mut Out<(), Shape>| {
                out.emit((), shape);
                Ok(())
            })
            .reduce(|(), group, out: &mut Out<&str, ()>| {
                for want in shapes() {
                    assert_eq!(group.next_value(), Some(want));
                }
                assert_eq!(group.next_value(), None);
                out.emit("same", ());
                Ok(())
            })
            .run()
    };
    assert_eq!(Test::new(job).records("shapes", shapes()).run().lines(), ["same"]);
}

#[test]
fn a_record_that_does_not_fit_is_bad_and_is_located() {
    #[derive(mr::Data)]
    struct Person<'a> {
        name: &'a str,
        age: u8,
    }
    let job = || mr::rows::<Person>(",").map(|_, _: &mut Out<(), ()>| Ok(())).run();
    fails(Test::new(job).input("ann,30\nbo,256\n"), "file1 at 7, record \"bo,256\": column \"age\"");
    fails(
        Test::new(job).records("in", [("bo", -1)]),
        "field age: expected an integer that fits u8, found -1",
    );
    fails(Test::new(job).input(b"Ren\xe9,1\n"), "field name: byte 3 of a string (0xe9) is not UTF-8");
}

#[test]
fn a_value_of_the_wrong_type_makes_its_group_bad() {
    let job = || {
        let pairs = mr::msgpack::<(&Text, i64)>().pairs();
        let count = pairs.reduce(|_, group, out: &mut Out<usize, ()>| {
            out.emit(group.values().count(), ());
            Ok(())
        });
        count.run()
    };
    fails(
        Test::new(job).input(b"\x92\xa1k\x01\x92\xa1k\xa3one"),
        "key \"k\": expected an integer that fits i64, found a string",
    );
}

#[test]
fn the_first_key_and_value_outlive_their_batch() {
    let job = || {
        mr::rows::<(&Text, &Text)>(" ")
            .pairs()
            .reducers(1)
            .reduce(|key, group, out: &mut Out<&Text, (&Text, &Text)>| {
                let first = group.first()?;
                // The group "skip" leaves its records for the SDK to pass over.
                while let Some(value) = group.next_value().filter(|_| key != "skip") {
                    out.emit(key, (first, value));
                }
                Ok(())
            })
            .run()
    };
    let keys = ["a", "b", "skip", "z"];
    let input: String = (0..14).flat_map(|i| keys.map(|key| format!("{key} {key}{i}\n"))).collect();
    let kept = keys.into_iter().filter(|key| *key != "skip");
    let want: Vec<_> =
        kept.flat_map(|key| (1..14).map(move |i| format!("{key}\t{key}0\t{key}{i}"))).collect();
    assert_eq!(Test::new(job).input(input).run().lines(), want);
}

#[test]
fn boundaries_follow_a_descending_order() {
    let job = || {
        mr::range(1, 6)
            .map(|n, out: &mut Out<Reverse<i64>, ()>| {
                out.emit(Reverse(n), ());
                Ok(())
            })
            .boundaries([Reverse(5), Reverse(2)])
            .sort()
            .run()
    };
    assert_eq!(Test::new(job).run().parts(), [vec!["6"], vec!["5", "4", "3"], vec!["2", "1"]]);
}

#[test]
fn a_fold_in_the_mapper_keeps_every_value_in_order() {
    // The first keys repeat; the rest are enough to fill the table and make it give up.
    fn key(n: i64) -> String {
        let id = if n < 3000 { n * 7 % 101 } else { n };
        format!("{}{id}", "\0".repeat((id % 40) as usize))
    }
    const COUNT: i64 = 45_000;
    let job = || {
        mr::range(0, 0)
            .map(|_, out: &mut Out<&str, Vec<i64>>| {
                (0..COUNT).chain(0..200).for_each(|n| out.emit(&key(n), vec![n]));
                Ok(())
            })
            .fold(|a, b| [a, b].concat())
            .run()
    };
    let mut want = BTreeMap::<String, String>::new();
    for n in (0..COUNT).chain(0..200) {
        *want.entry(key(n)).or_insert_with(|| key(n)) += &format!("\t{n}");
    }
    let got = Test::new(job).reducers(1).run().lines();
    assert!(got.iter().eq(want.values()));
}

#[test]
fn a_fold_keeps_the_order_of_keys_that_are_equal_but_not_identical() {
    let job = || {
        mr::range(0, 0)
            .map(|_, out: &mut Out<f64, String>| {
                [(0.0, "a"), (-0.0, "b"), (0.0, "c")].into_iter().for_each(|(k, v)| out.emit(k, v.into()));
                Ok(())
            })
            .fold(|a, b| a + &b)
            .run()
    };
    assert_eq!(Test::new(job).run().lines(), ["0.0\tabc"]);
}

#[test]
fn a_side_file_has_the_same_lines_however_it_was_saved() {
    let job = || {
        let side = mr::side_file("side", "");
        mr::range(0, 0)
            .map(move |_, out: &mut Out<&Text, ()>| {
                side.lines()?.for_each(|line| out.emit(line, ()));
                Ok(())
            })
            .run()
    };
    for saved in ["a\n\nb\n", "\u{feff}a\r\n\r\nb", "a\r\rb\r"] {
        assert_eq!(Test::new(job).side_file("side", saved).run().lines(), ["a", "", "b"]);
    }
    fails(Test::new(job).side_file("side", b"\xff\xfea\0"), "is UTF-16");
}

#[test]
fn raw_files_and_side_files_read_as_streams() {
    let job = || {
        let side = mr::side_file("side", "");
        mr::raw()
            .map(move |file, out: &mut Out<&Text, (&str, &str)>| {
                let mut side = side.open()?;
                side.seek(SeekFrom::End(-3))?;
                let (name, end) = (mr::position().file, std::io::read_to_string(side)?);
                // Only the first line is read, and the next file must still start at its own start.
                out.emit(&name, (&file.lines().next().unwrap()?, &end));
                Ok(())
            })
            .run()
    };
    let test =
        Test::new(job).file("a", "first of a\nunread line").file("b", "b").side_file("side", "the end");
    assert_eq!(test.run().lines(), ["a\tfirst of a\tend", "b\tb\tend"]);
}

#[test]
fn a_test_reads_quoted_csv_by_name() {
    #[derive(mr::Data)]
    struct Row<'a> {
        note: &'a Text,
        unit_price: Option<f64>,
    }
    let job = || mr::csv::<Row>().keys().map_only().format(mr::Format::Jsonl).run();
    let result = Test::new(job).input("Unit Price,other,note\r\n1.5,x,\"a,\"\"b\"\"\nc\"\r\n,y,d\r\n").run();
    let notes = result.records().into_iter().map(|(row, _)| row[0].clone());
    assert_eq!(Vec::from_iter(notes), ["a,\"b\"\nc".into(), "d".into()]);
    fails(Test::new(|| mr::csv::<Row>().keys().run()).input("unit_price,note\n1,\"a\nb\"\n"), "line break");
}

#[test]
fn a_test_prints_floats_as_the_host_does() {
    let job = || mr::msgpack::<f64>().keys().run();
    let floats = [5.0, 0.1, 1e20, 1e21, 1e-6, -1.5e-7, f64::NAN, f64::NEG_INFINITY];
    let want = "5.0 0.1 100000000000000000000.0 1e+21 0.000001 -1.5e-07 NaN -Infinity";
    assert_eq!(Test::new(job).records("in", floats).run().lines().join(" "), want);
}

#[test]
fn state_kept_across_records_shows_in_a_tiny_test() {
    let job = || {
        let mut seen = 0;
        mr::lines()
            .map(move |_, out: &mut Out<i64, ()>| {
                seen += 1;
                out.emit(seen, ());
                Ok(())
            })
            .run()
    };
    assert_eq!(Test::new(job).input("a\nb\n").run().lines(), ["1", "1"]);
}

#[test]
fn a_combiner_that_changes_the_answer_is_caught() {
    let job = || {
        mr::rows::<(&Text, usize)>(" ")
            .pairs()
            .combine(|_, group, out| {
                out.emit(group.values().count());
                Ok(())
            })
            .reduce(|key, group, out: &mut Out<&Text, usize>| {
                out.emit(key, group.values().sum());
                Ok(())
            })
            .run()
    };
    fails(Test::new(job).input("a 2\n".repeat(6)), r#""a\t12" without it, and "a\t6" with it"#);
}

#[test]
fn mistakes_in_a_plan_or_a_test_are_named() {
    let numbers = || mr::range(1, 3).keys();
    fails(
        Test::new(move || numbers().partition(|_, _, n| n).sort().run()),
        "chose part 2, but the stage has 2",
    );
    fails(Test::new(move || numbers().total_order().run()), "end it with sort, reduce or a fold");
    fails(Test::new(move || numbers().group_by(1).sort().run()), "cannot group by 1 fields");
    fails(Test::new(move || numbers().sort().columns(&["a", "b"]).run()), "2 names were given");
    fails(Test::new(move || numbers().run()).param("n", 1), "no parameter \"n\"");
    fails(Test::new(|| mr::range(1, mr::required_param("n", "")).keys().run()), "needs the parameter n");
    fails(Test::new(|| mr::lines().keys().run()), "no file for input");
    fails(Test::new(|| {}), "without calling run");
}

#[test]
fn text_splits_as_slices_do() {
    let mut state = 1u64;
    let mut below = |n: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % n
    };
    for round in 0..3000 {
        let spacing = [2, 8, 100][round % 3];
        let byte =
            |_| if below(spacing) == 0 { b" \t\n\x0c\r"[below(5)] } else { b"ab\x0b\0\xa0\x89"[below(6)] };
        let bytes: Vec<u8> = (0..round % 300).map(byte).collect();
        let text = Text::new(&bytes);
        let words = bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        assert!(text.words().map(Text::as_bytes).eq(words), "{text:?}");
        assert!(text.split(b' ').map(Text::as_bytes).eq(bytes.split(|&b| b == b' ')), "{text:?}");
        assert_eq!(text.find("aab"), bytes.windows(3).position(|part| part == b"aab"));
    }
}

/// A key that lies in its batch is folded later than it is emitted, and any other at once.
#[test]
fn a_fold_gets_each_key_in_order_wherever_its_bytes_are() {
    let (mut text, mut want) = (String::new(), BTreeMap::<String, (i64, i64)>::new());
    for n in 0..20_000_i64 {
        let key = format!("{}{}", "k".repeat((n * n % 71) as usize), n % 3);
        text += &format!("{key} {n}\n");
        want.entry(key).and_modify(|(_, last)| *last = n).or_insert((n, n));
    }
    let job = || {
        mr::rows::<(&Text, i64)>(" ")
            .map(|(key, n), out: &mut Out<&Text, (i64, i64)>| {
                let copy = key.to_owned();
                out.emit(if n % 7 == 0 { &copy } else { key }, (n, n));
                Ok(())
            })
            .fold(|a, b| (a.0, b.1))
            .run()
    };
    let want = Vec::from_iter(want.iter().map(|(key, (first, last))| format!("{key}\t{first}\t{last}")));
    assert_eq!(Test::new(job).input(text).run().sorted(), want);
}

#[test]
fn a_fold_that_fails_is_blamed_on_its_own_record() {
    let job = || {
        let in_mapper = Rc::new(Cell::new(false));
        let has_mapped = Rc::clone(&in_mapper);
        mr::rows::<(&Text, i64)>(" ")
            .map(move |(key, n), out: &mut Out<&Text, i64>| {
                has_mapped.set(true);
                out.emit(key, n);
                Ok(())
            })
            .fold(move |a, b| {
                assert!(b != 13 || !in_mapper.get(), "unlucky");
                a.max(b)
            })
            .run()
    };
    let filler = "a 20\n".repeat(2000);
    fails(Test::new(job).input(format!("{filler}a 13\n{filler}")), "a 13");
}

#[test]
fn a_partitioner_that_fails_after_key_by_is_blamed_on_its_own_record() {
    let job = || {
        let keyed = mr::rows::<(i64, &Text)>(" ").key_by(|row| row.0);
        keyed.partition(|&id, _, _| usize::from(id == 3001) * 99).sort().run()
    };
    let text: String = (0..4000).map(|id| format!("{id} row\n")).collect();
    fails(Test::new(job).input(text), "3001 row");
}
