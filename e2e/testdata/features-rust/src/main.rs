//! Jobs that use the parts of the Rust SDK that only exist in WebAssembly, or that meet the real host.
use std::arch::wasm32;
use std::io::BufRead;
use wasmr::{self as mr, Format, Out, Text};

mod inputs;

const PAGE: usize = 1 << 16;
const TAIL: usize = 300;

fn main() {
    let scale = mr::param("scale", 100.0, "what the shares add up to");
    match mr::param("job", "fold", "which job to run") {
        "fold" => fold(),
        "edges" => edges(),
        "graph" => graph(scale),
        "ages" => ages(),
        format => inputs::run(format),
    }
}

/// A word count that folds inside the mapper.
fn fold() {
    mr::lines()
        .map(|line, out: &mut Out<&Text, i64>| {
            line.words().for_each(|word| out.emit(word, 1));
            Ok(())
        })
        .fold(|a, b| a + b)
        .run()
}

/// Scans, folds and emits text that ends near the end of memory, where a wide load would trap.
fn edges() {
    mr::range(0, 0)
        .map(|_, out: &mut Out<&Text, (usize, usize)>| {
            let mut tail = new_tail();
            for gap in 0..70 {
                for length in 0..TAIL - 70 {
                    if tail.as_ptr_range().end.addr() != wasm32::memory_size(0) * PAGE {
                        tail = new_tail();
                    }
                    let bytes = &tail[TAIL - gap - length..TAIL - gap];
                    let text = Text::new(bytes);
                    let words = bytes.split(u8::is_ascii_whitespace).filter(|w| !w.is_empty());
                    assert!(text.words().map(Text::as_bytes).eq(words));
                    assert!(text.split(b';').map(Text::as_bytes).eq(bytes.split(|&b| b == b';')));
                    assert_eq!(text.to_str().ok(), str::from_utf8(bytes).ok());
                    out.emit(text, (checksum(bytes), 1));
                }
            }
            Ok(())
        })
        .fold(|a, b| (if a.0 == b.0 { a.0 } else { usize::MAX }, a.1 + b.1))
        .map(|(text, (sum, count)), out: &mut Out<bool, usize>| {
            out.emit(checksum(text) == sum, count);
            Ok(())
        })
        .sum()
        .run()
}

fn checksum(bytes: &[u8]) -> usize {
    bytes.iter().fold(1, |sum, &b| sum.wrapping_mul(31).wrapping_add(b.into()))
}

/// Grows memory by a page, and returns its last bytes, filled with text.
fn new_tail() -> &'static [u8] {
    let start = (wasm32::memory_grow(0, 1) + 1) * PAGE - TAIL;
    // SAFETY: the allocator does not know of this page.
    let tail = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, TAIL) };
    for (i, byte) in tail.iter_mut().enumerate() {
        *byte = b"ab \0c\xa0\tdefg\x0bhijklmnopq\r\x0c;"[i * i % 97 % 25];
    }
    tail
}

/// Halves each number of its raw files until it is odd, and gives its share of their total.
fn graph(scale: f64) {
    let skip = mr::side_file("skip", "numbers to leave out");
    let skipped = mr::output::<&Text, i64>("skipped").format(Format::Csv).columns(&["file", "n"]);
    let halved = mr::counter("numbers", "halved");

    let numbers = mr::raw()
        .map_with(
            move |_: &mut Out<i64, i64>| skip.load()?.words().map(Text::parse).collect(),
            move |skip: &mut Vec<i64>, file, out| {
                let path = mr::position().file;
                for line in file.lines() {
                    match line?.parse()? {
                        n if skip.contains(&n) => skipped.emit(path.split(b'/').last().unwrap(), n),
                        n => out.emit(n, n),
                    }
                }
                Ok(())
            },
            |_, out| {
                out.emit(0, 1);
                Ok(())
            },
        )
        .first();
    let odd = numbers
        .map(move |(n, left), out: &mut Out<i64, i64>| {
            halved.add((left % 2 == 0).into());
            out.emit(n, if left % 2 == 0 { left / 2 } else { left });
            Ok(())
        })
        .sort()
        .repeat_while(halved, 64);
    let total = odd
        .map(|(_, left), out: &mut Out<(), i64>| {
            out.emit((), left);
            Ok(())
        })
        .sum()
        .broadcast();
    odd.pairs()
        .boundaries([10])
        .reduce_with(
            move |_: &mut Out<i64, f64>| Ok(total.load()?.map(|((), n)| n).sum::<i64>()),
            move |total, n, group, out| {
                out.emit(n, scale * group.first()? as f64 / *total as f64);
                Ok(())
            },
            |_, _| Ok(()),
        )
        .using(total)
        .run()
}

#[derive(mr::Data)]
struct Person<'a> {
    name: &'a str,
    age: u8,
}

fn ages() {
    mr::rows::<Person>(",")
        .map(|person, out: &mut Out<&str, u8>| {
            assert!(person.age > 0, "{} is not born", person.name);
            out.emit(person.name, person.age);
            Ok(())
        })
        .run()
}
