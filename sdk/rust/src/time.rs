//! Timestamps and times of day. Each is a count of its own unit, so none is ever rounded on its way to a file.

use crate::reader::Head;
use crate::wire::{EXT_DATE, EXT_INSTANT, EXT_LOCAL, EXT_TIME};
use crate::{Cell, Data, Date, Encoder, Field, KeyVisitor, Ops, Reader, Result, Value};
use std::fmt::{self, Debug, Display};
use std::hash::Hash;
use std::marker::PhantomData;

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;
const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// What a timestamp or a time of day counts: [`Millis`], [`Micros`] or [`Nanos`].
pub trait Unit: Copy + Default + Debug + Ord + Hash + 'static {
    /// How many make a second.
    const PER_SECOND: i64;
    #[doc(hidden)]
    const NAME: &'static str;
}

macro_rules! units {
    ($($(#[$doc:meta])* $Unit:ident $per_second:literal $name:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $Unit;

        impl Unit for $Unit {
            const PER_SECOND: i64 = $per_second;
            const NAME: &'static str = $name;
        }
    )*};
}

units! {
    /// Milliseconds.
    Millis 1_000 "ms"
    /// Microseconds, the default.
    Micros 1_000_000 ""
    /// Nanoseconds.
    Nanos 1_000_000_000 "ns"
}

/// Implements `Data` for a count, which `$tagged` also finds in the body of the extension `$ext`.
macro_rules! counted {
    ($Type:ident $(<$U:ident>)?, $field:expr, $make:expr, $ext:expr, $tagged:expr) => {
        impl$(<$U: Unit>)? Data for $Type$(<$U>)? {
            type At<'a> = Self;
            const KEY_WORDS: usize = 1;
            const MERGES: bool = true;

            fn field() -> Field {
                $field
            }
            #[inline(always)]
            fn size(_: &Self) -> u64 {
                Encoder::HEAD
            }
            #[inline(always)]
            fn put(value: &Self, encoder: &mut Encoder) {
                encoder.int(value.0)
            }
            #[inline(always)]
            fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                let count = reader.int_or(concat!("a ", stringify!($Type)), |head| match head {
                    Head::Int(count) => Some(count),
                    Head::Uint(count) => count.try_into().ok(),
                    Head::Extension(ext, body) if ext == $ext => $tagged(body),
                    _ => None,
                });
                count.map($make)
            }
            #[inline(always)]
            fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
                cell.number::<Self>(|word| Some($make(word as i64)))
            }
            #[inline(always)]
            fn visit(value: &Self, visitor: &mut impl KeyVisitor) {
                visitor.word(value.0 as u64)
            }
            #[inline(always)]
            fn merged<'a>(a: &Self::At<'a>, b: &Self::At<'a>, ops: Ops, overflow: &mut i64) -> Self::At<'a> {
                ops.apply(*a, *b, |a, _| {
                    *overflow = -1; // the host refuses such a sum
                    a
                })
            }
        }
    };
}

fn number(body: &[u8]) -> Option<i64> {
    body.first_chunk().map(|bytes| i64::from_be_bytes(*bytes))
}

/// The count of a unit in some nanoseconds, if it is whole.
fn exact<U: Unit>(nanos: i128) -> Option<i64> {
    let per_unit = i128::from(NANOS_PER_SECOND / U::PER_SECOND);
    i64::try_from(nanos / per_unit).ok().filter(|_| nanos % per_unit == 0)
}

fn tagged_timestamp<U: Unit>(body: &[u8]) -> Option<i64> {
    let nanos = u32::from_be_bytes(*body.last_chunk()?);
    exact::<U>(i128::from(number(body)?) * i128::from(NANOS_PER_SECOND) + i128::from(nanos))
}

counted!(Date, Field::of("date"), Date, EXT_DATE, number);

macro_rules! count_of_units {
    ($(#[$doc:meta])* $Type:ident, $since:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $Type<U = Micros>(i64, PhantomData<U>);

        impl<U: Unit> $Type<U> {
            #[doc = concat!("The time that is this many units after ", $since, ".")]
            pub const fn from_count(count: i64) -> Self {
                $Type(count, PhantomData)
            }

            #[doc = concat!("The units since ", $since, ".")]
            pub const fn count(self) -> i64 {
                self.0
            }

            #[doc = concat!("The time that is this many seconds after ", $since, ".")]
            pub fn from_seconds(seconds: i64) -> Self {
                Self::from_count(seconds.checked_mul(U::PER_SECOND).expect("a time is out of range for its unit"))
            }

            #[doc = concat!("The whole seconds since ", $since, ", rounded down.")]
            pub const fn seconds(self) -> i64 {
                self.0.div_euclid(U::PER_SECOND)
            }

            /// The nanoseconds within the second.
            pub const fn nanosecond(self) -> u32 {
                (self.0.rem_euclid(U::PER_SECOND) * (NANOS_PER_SECOND / U::PER_SECOND)) as u32
            }
        }
    };
}

count_of_units! {
    /// The time since midnight.
    TimeOfDay, "midnight"
}

impl<U: Unit> TimeOfDay<U> {
    /// The time with this hour, minute and second.
    pub fn new(hour: u32, minute: u32, second: u32) -> Self {
        Self::from_seconds((i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second))
    }

    /// The hour, the minute and the second.
    pub fn hms(self) -> (u32, u32, u32) {
        let seconds = self.seconds() as u32;
        (seconds / 3600, seconds / 60 % 60, seconds % 60)
    }
}

impl<U: Unit> Display for TimeOfDay<U> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (hour, minute, second) = self.hms();
        let fraction = format!(".{:09}", self.nanosecond());
        write!(f, "{hour:02}:{minute:02}:{second:02}{}", fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl<U: Unit> From<TimeOfDay<U>> for Value {
    fn from(time: TimeOfDay<U>) -> Value {
        let nanos = time.seconds() * NANOS_PER_SECOND + i64::from(time.nanosecond());
        Value::Extension(EXT_TIME, nanos.to_be_bytes().into())
    }
}

counted!(TimeOfDay<U>, Field { unit: U::NAME, ..Field::of("time") }, Self::from_count, EXT_TIME, |body| {
    exact::<U>(number(body)?.into())
});

macro_rules! timestamp {
    ($(#[$doc:meta])* $Type:ident, $since:literal, $ext:ident, $zone:literal) => {
        count_of_units! { $(#[$doc])* $Type, $since }

        impl<U: Unit> $Type<U> {
            /// The timestamp with this date and time of day.
            pub fn new(date: Date, time: TimeOfDay<U>) -> Self {
                let midnight = Self::from_seconds(date.0.saturating_mul(SECONDS_PER_DAY));
                Self::from_count(midnight.0.checked_add(time.0).expect("a time is out of range for its unit"))
            }

            /// Its date.
            pub const fn date(self) -> Date {
                Date(self.0.div_euclid(SECONDS_PER_DAY * U::PER_SECOND))
            }

            /// Its time of day.
            pub const fn time(self) -> TimeOfDay<U> {
                TimeOfDay::from_count(self.0.rem_euclid(SECONDS_PER_DAY * U::PER_SECOND))
            }
        }

        impl<U: Unit> Display for $Type<U> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{}T{}{}", self.date(), self.time(), $zone)
            }
        }

        impl<U: Unit> From<$Type<U>> for Value {
            fn from(at: $Type<U>) -> Value {
                Value::Extension($ext, [&at.seconds().to_be_bytes()[..], &at.nanosecond().to_be_bytes()].concat())
            }
        }

        counted!(
            $Type<U>,
            Field { unit: U::NAME, local: $ext == EXT_LOCAL, ..Field::of("timestamp") },
            Self::from_count,
            $ext,
            tagged_timestamp::<U>
        );
    };
}

timestamp! {
    /// An instant. Its date and time of day are those in UTC.
    ///
    /// ```
    /// let at = <wasmr::Timestamp>::from_count(-250_000);
    /// assert_eq!((at.to_string(), at.seconds()), ("1969-12-31T23:59:59.75+00:00".into(), -1));
    /// ```
    Timestamp, "1970-01-01 00:00 UTC", EXT_INSTANT, "+00:00"
}

timestamp! {
    /// The reading of a wall clock: a date and a time of day, with no zone.
    LocalTimestamp, "1970-01-01 00:00", EXT_LOCAL, ""
}
