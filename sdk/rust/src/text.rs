use crate::{Error, Result, simd};
use std::fmt::{self, Write};
use std::ops::{Deref, Index};
use std::slice::SliceIndex;
use std::str::FromStr;

/// A string of bytes that is usually, but not surely, UTF-8.
///
/// It is used as `&Text`, like `&str`, and never alters its bytes. `Box<Text>`, from `to_owned`, is
/// the form to keep. All methods of `[u8]` apply too.
///
/// ```
/// use wasmr::Text;
///
/// let line = Text::new(b"caf\xe9 au lait;42");
/// let (name, price) = line.split_once(b';').unwrap();
/// assert_eq!(name.words().count(), 3);
/// assert_eq!(price.parse::<u32>().unwrap(), 42);
/// assert_eq!(&name[5..7], "au");
/// assert!(name.to_str().is_err());
/// ```
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Text([u8]);

impl Text {
    /// Views a string or bytes as text.
    #[inline(always)]
    pub fn new<B: AsRef<[u8]> + ?Sized>(bytes: &B) -> &Text {
        // SAFETY: `Text` is a transparent `[u8]`.
        unsafe { &*(std::ptr::from_ref(bytes.as_ref()) as *const Text) }
    }

    /// The bytes.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text as a `&str`, or an error if it is not UTF-8.
    #[inline(always)]
    pub fn to_str(&self) -> Result<&str> {
        if simd::is_ascii(self) {
            // SAFETY: it is ASCII.
            return Ok(unsafe { str::from_utf8_unchecked(&self.0) });
        }
        str::from_utf8(&self.0).map_err(|e| self.not_utf8(e.valid_up_to()))
    }

    #[cold]
    fn not_utf8(&self, at: usize) -> Error {
        let byte = self.0[at];
        format!("byte {at} of a string ({byte:#04x}) is not UTF-8; read it as &Text to take any bytes").into()
    }

    /// Parses the text as [`str::parse`] does, with an error that quotes it.
    #[inline]
    pub fn parse<T: FromStr<Err: fmt::Display>>(&self) -> Result<T> {
        self.to_str()?.parse().map_err(|why| self.unparsable(&why))
    }

    #[cold]
    fn unparsable(&self, why: &dyn fmt::Display) -> Error {
        format!("cannot parse {:?}: {why}", &self[..self.len().min(60)]).into()
    }

    /// The runs of bytes between spaces, tabs, line feeds, form feeds and carriage returns.
    #[inline(always)]
    pub fn words(&self) -> Words<'_> {
        Words { window: self.as_ptr(), edges: 0, rest: self }
    }

    /// The pieces between each `separator`, empty ones included.
    #[inline(always)]
    pub fn split(&self, separator: u8) -> Split<'_> {
        Split { rest: Some(self), separator }
    }

    /// What comes before and after the first `separator`.
    #[inline(always)]
    pub fn split_once(&self, separator: u8) -> Option<(&Text, &Text)> {
        let at = simd::find(self, separator)?;
        // SAFETY: `at` is the index of a byte.
        unsafe { Some((Text::new(self.get_unchecked(..at)), Text::new(self.get_unchecked(at + 1..)))) }
    }

    /// The text without the spaces at either end.
    #[inline]
    pub fn trim(&self) -> &Text {
        Text::new(self.trim_ascii())
    }

    /// Where `part` first occurs.
    #[inline]
    pub fn find(&self, part: impl AsRef<[u8]>) -> Option<usize> {
        let part = part.as_ref();
        let Some(&first) = part.first() else { return Some(0) };
        let mut at = 0;
        loop {
            at += simd::find(&self.0[at..], first)?;
            let candidate = self.get(at..at + part.len())?;
            if candidate.last() == part.last() && candidate == part {
                return Some(at);
            }
            at += 1;
        }
    }

    /// Whether `part` occurs in the text.
    #[inline]
    pub fn contains(&self, part: impl AsRef<[u8]>) -> bool {
        self.find(part).is_some()
    }

    /// Whether the text starts with `part`.
    #[inline]
    pub fn starts_with(&self, part: impl AsRef<[u8]>) -> bool {
        self.0.starts_with(part.as_ref())
    }

    /// Whether the text ends with `part`.
    #[inline]
    pub fn ends_with(&self, part: impl AsRef<[u8]>) -> bool {
        self.0.ends_with(part.as_ref())
    }
}

/// The iterator of [`Text::words`].
#[derive(Clone)]
pub struct Words<'a> {
    /// Up to 64 bytes, classified at once.
    window: *const u8,
    /// A bit at the start and after the end of each word of the window that is yet to come.
    edges: u64,
    rest: &'a [u8],
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a Text;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a Text> {
        while self.edges == 0 {
            if self.rest.is_empty() {
                return None;
            }
            let inside = simd::word_mask(self.rest);
            if inside == !0 {
                let word;
                (word, self.rest) = split_long_word(self.rest);
                return Some(Text::new(word));
            }
            // A word that reaches the window's end is left for the next window.
            let whole = 64 - inside.leading_ones();
            let inside = inside & (!0 >> (64 - whole));
            self.window = self.rest.as_ptr();
            self.edges = inside ^ (inside << 1);
            self.rest = &self.rest[self.rest.len().min(whole as usize)..];
        }
        let start = self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        // SAFETY: edges come in pairs, and lie within the text.
        unsafe {
            std::hint::assert_unchecked(self.edges != 0);
            let end = self.edges.trailing_zeros() as usize;
            self.edges &= self.edges - 1;
            Some(Text::new(std::slice::from_raw_parts(self.window.add(start), end - start)))
        }
    }

    // `for_each` and its kin come here. The default would leave them to the inliner's judgement.
    #[inline(always)]
    fn fold<B, F: FnMut(B, &'a Text) -> B>(self, mut folded: B, mut f: F) -> B {
        for word in self {
            folded = f(folded, word);
        }
        folded
    }
}

#[cold]
#[inline(never)]
fn split_long_word(bytes: &[u8]) -> (&[u8], &[u8]) {
    let end = bytes.iter().position(|&b| simd::is_space(b));
    bytes.split_at(end.unwrap_or(bytes.len()))
}

/// The iterator of [`Text::split`].
#[derive(Clone)]
pub struct Split<'a> {
    rest: Option<&'a Text>,
    separator: u8,
}

impl<'a> Iterator for Split<'a> {
    type Item = &'a Text;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a Text> {
        match self.rest?.split_once(self.separator) {
            Some((piece, rest)) => {
                self.rest = Some(rest);
                Some(piece)
            }
            None => self.rest.take(),
        }
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Text {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl<R: SliceIndex<[u8], Output = [u8]>> Index<R> for Text {
    type Output = Text;

    #[inline(always)]
    #[track_caller]
    fn index(&self, range: R) -> &Text {
        Text::new(&self.0[range])
    }
}

impl ToOwned for Text {
    type Owned = Box<Text>;

    fn to_owned(&self) -> Box<Text> {
        // SAFETY: `Text` is a transparent `[u8]`.
        unsafe { Box::from_raw(Box::into_raw(Box::<[u8]>::from(&self.0)) as *mut Text) }
    }
}

impl Clone for Box<Text> {
    fn clone(&self) -> Self {
        Text::to_owned(self)
    }
}

impl Default for &Text {
    fn default() -> Self {
        Text::new("")
    }
}

impl<'a> From<&'a str> for &'a Text {
    #[inline(always)]
    fn from(text: &'a str) -> Self {
        Text::new(text)
    }
}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        &self.0 == other.as_bytes()
    }
}

impl PartialEq<Text> for str {
    #[inline]
    fn eq(&self, other: &Text) -> bool {
        other == self
    }
}

impl PartialEq<String> for &Text {
    #[inline]
    fn eq(&self, other: &String) -> bool {
        *self == other.as_str()
    }
}

/// Shows bytes that are not UTF-8 as U+FFFD. To keep them, emit the text itself.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.utf8_chunks() {
            write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())?;
        }
        f.write_char('"')
    }
}
