//! Read-only data beside the records: side files and broadcast stages.

use crate::batch::BATCH;
use crate::simd::SLACK;
use crate::{Data, Reader, Result, Text, Value, instance, plan, sys};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::marker::PhantomData;

/// A file that the user gives with `--file NAME=PATH`, and any task can read.
#[derive(Clone, Copy)]
pub struct SideFile {
    name: &'static str,
}

/// Declares a side file. Read it in a set-up hook: `main` also runs when there is none to read.
///
/// ```
/// # use wasmr::{self as mr, Out, Text};
/// use std::collections::HashSet;
///
/// fn job() {
///     let stop = mr::side_file("stop", "words to leave out");
///     mr::lines()
///         .map_with(
///             move |_: &mut Out<&Text, ()>| Ok(stop.lines()?.collect::<HashSet<_>>()),
///             |stop, line, out| {
///                 line.words().filter(|w| !stop.contains(w)).for_each(|w| out.emit(w, ()));
///                 Ok(())
///             },
///             |_, _| Ok(()),
///         )
///         .run()
/// }
/// let result = mr::Test::new(job).side_file("stop", "a\nthe").input("the end").run();
/// assert_eq!(result.lines(), ["end"]);
/// ```
pub fn side_file(name: &str, help: &str) -> SideFile {
    let entry = Value::map([("name", name.into()), ("help", help.into())]);
    plan::with(|plan| plan::declare(&mut plan.files, entry));
    SideFile { name: name.to_string().leak() }
}

impl SideFile {
    /// Reads the whole file into memory that stays until the task ends, so that tables can borrow
    /// from it. Each call reads it again.
    pub fn load(self) -> Result<&'static Text> {
        Ok(Text::new(self.reader()?.load()?))
    }

    /// Loads the file, and gives its lines as [`lines`](crate::lines) would: without LF, CRLF, CR or
    /// a UTF-8 byte order mark.
    pub fn lines(self) -> Result<impl Iterator<Item = &'static Text>> {
        let mut rest = match self.load()?.as_bytes() {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                return Err(format!("side file {} is UTF-16; save it as UTF-8", self.name).into());
            }
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest,
        };
        Ok(std::iter::from_fn(move || {
            let end = rest.iter().position(|b| b"\r\n".contains(b)).unwrap_or(rest.len());
            let (line, ending) = (!rest.is_empty()).then(|| rest.split_at(end))?;
            rest = ending.strip_prefix(b"\r\n").or(ending.get(1..)).unwrap_or_default();
            Some(Text::new(line))
        }))
    }

    /// Opens the file, to stream it or to seek in it.
    pub fn open(self) -> Result<BufReader<SideReader>> {
        Ok(BufReader::with_capacity(BATCH, self.reader()?))
    }

    fn reader(self) -> Result<SideReader> {
        let missing =
            || format!("side file {} can only be read in a mapper, a reducer or a hook", self.name).into();
        SideReader::find(self.name, false).ok_or_else(missing)
    }
}

/// An open side file.
pub struct SideReader {
    side: usize,
    offset: u64,
    size: u64,
}

impl SideReader {
    fn find(name: &str, broadcast: bool) -> Option<SideReader> {
        let instance = instance::instance();
        let sides = instance.task()["sides"].items();
        let side =
            sides.iter().position(|s| s["name"] == name.into() && s["broadcast"].is_true() == broadcast)?;
        Some(SideReader { side, offset: 0, size: sides[side]["size"].as_int().unwrap_or(0) })
    }

    fn load(mut self) -> Result<&'static [u8]> {
        let mut bytes = Vec::new();
        let size = usize::try_from(self.size).unwrap_or(usize::MAX);
        if bytes.try_reserve_exact(size.saturating_add(SLACK)).is_err() {
            return Err(format!("{} bytes of side data do not fit in the guest's memory", self.size).into());
        }
        bytes.resize(size, 0);
        self.read_exact(&mut bytes)?;
        Ok(bytes.leak())
    }
}

impl Read for SideReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.size {
            return Ok(0);
        }
        // SAFETY: the host writes within the buffer.
        let n = unsafe { sys::read(self.side, self.offset, buffer.as_mut_ptr(), buffer.len()) };
        self.offset += n as u64;
        Ok(n)
    }
}

impl Seek for SideReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.offset.checked_add_signed(by),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

/// The whole output of an earlier stage, from [`Stage::broadcast`](crate::Stage::broadcast).
///
/// ```
/// # use wasmr::{self as mr, Out, Text};
/// // Each shop's share of all sales, in percent.
/// fn job() {
///     let shops = mr::rows::<(&Text, i64)>(" ").pairs().sum();
///     let total = shops.map(|(_, n), out: &mut Out<(), i64>| Ok(out.emit((), n))).sum().broadcast();
///     shops
///         .map_with(
///             move |_: &mut Out<&Text, i64>| Ok(total.load()?.map(|((), n)| n).sum::<i64>()),
///             |total, (shop, n), out| Ok(out.emit(shop, 100 * n / *total)),
///             |_, _| Ok(()),
///         )
///         .map_only()
///         .using(total)
///         .run()
/// }
/// assert_eq!(mr::Test::new(job).input("a 1\nb 6\na 1").run().sorted(), ["a\t25", "b\t75"]);
/// ```
pub struct Broadcast<K, V> {
    pub(crate) stage: usize,
    types: PhantomData<(K, V)>,
}

impl<K, V> Clone for Broadcast<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Broadcast<K, V> {}

/// The keys and values of a broadcast.
pub type Records<K, V> = std::vec::IntoIter<(<K as Data>::At<'static>, <V as Data>::At<'static>)>;

impl<K, V> Broadcast<K, V> {
    pub(crate) fn new(stage: usize) -> Self {
        Broadcast { stage, types: PhantomData }
    }
}

impl<K: Data, V: Data> Broadcast<K, V> {
    /// Reads all the records, into memory that stays until the task ends. Call it in a set-up hook.
    pub fn load(self) -> Result<Records<K, V>> {
        let name = plan::with(|plan| plan.stages[self.stage].name.clone());
        let missing =
            || format!("the broadcast of {name} is only for the tasks of a stage that is `using` it");
        let bytes = SideReader::find(&name, true).ok_or_else(missing)?.load()?.as_ptr_range();
        // SAFETY: whole records, which are never freed.
        let mut reader = unsafe { Reader::new(bytes.start) };
        let mut records = Vec::new();
        while reader.at != bytes.end {
            records.push((K::get(&mut reader)?, V::get(&mut reader)?));
        }
        Ok(records.into_iter())
    }
}
