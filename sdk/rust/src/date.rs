use crate::Value;
use crate::wire::EXT_DATE;
use std::fmt::{self, Display};
use std::ops::{Add, Sub};

/// A day of the calendar. Adding an integer adds days.
///
/// ```
/// let day = wasmr::Date::new(2024, 2, 28) + 2;
/// assert_eq!((day.to_string(), day.weekday()), ("2024-03-01".into(), 5));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub(crate) i64);

/// The calendar repeats every 400 years. The sums below count years from March, so a leap day comes last.
const DAYS_PER_ERA: i64 = 146_097;
const DAYS_FROM_MARCH_OF_YEAR_0: i64 = 719_468;

fn days_before_year(of_era: i64) -> i64 {
    365 * of_era + of_era / 4 - of_era / 100 + of_era / 400
}

fn days_before_month(from_march: i64) -> i64 {
    (153 * from_march + 2) / 5
}

impl Date {
    /// The date with this year, month and day. It panics if there is none.
    #[track_caller]
    pub fn new(year: i32, month: u32, day: u32) -> Date {
        Date::from_ymd(year, month, day).unwrap_or_else(|| panic!("there is no date {year}-{month}-{day}"))
    }

    /// The date with this year, month and day, if there is one.
    pub fn from_ymd(year: i32, month: u32, day: u32) -> Option<Date> {
        let from_march = i64::from(year) - i64::from(month <= 2);
        let days = from_march.div_euclid(400) * DAYS_PER_ERA
            + days_before_year(from_march.rem_euclid(400))
            + days_before_month((i64::from(month) + 9) % 12)
            + i64::from(day);
        Some(Date(days - 1 - DAYS_FROM_MARCH_OF_YEAR_0)).filter(|date| date.ymd() == (year, month, day))
    }

    /// The date that is this many days after 1970-01-01.
    pub const fn from_days(days: i64) -> Date {
        Date(days)
    }

    /// The days since 1970-01-01.
    pub const fn days(self) -> i64 {
        self.0
    }

    /// The year, the month from 1, and the day from 1.
    pub fn ymd(self) -> (i32, u32, u32) {
        let days = self.0 + DAYS_FROM_MARCH_OF_YEAR_0;
        let (era, of_era) = (days.div_euclid(DAYS_PER_ERA), days.rem_euclid(DAYS_PER_ERA));
        let estimate = of_era / 365; // at most one too high
        let year = estimate - i64::from(days_before_year(estimate) > of_era);
        let of_year = of_era - days_before_year(year);
        let from_march = (5 * of_year + 2) / 153;
        let month = (from_march + 2) % 12 + 1;
        let day = of_year - days_before_month(from_march) + 1;
        ((400 * era + year + i64::from(month <= 2)) as i32, month as u32, day as u32)
    }

    /// The year.
    pub fn year(self) -> i32 {
        self.ymd().0
    }

    /// The month, from 1.
    pub fn month(self) -> u32 {
        self.ymd().1
    }

    /// The day of the month, from 1.
    pub fn day(self) -> u32 {
        self.ymd().2
    }

    /// The day of the week, from 1 for Monday to 7 for Sunday.
    pub fn weekday(self) -> u32 {
        (self.0 + 3).rem_euclid(7) as u32 + 1
    }
}

impl Add<i64> for Date {
    type Output = Date;

    fn add(self, days: i64) -> Date {
        Date(self.0.checked_add(days).expect("a date overflowed"))
    }
}

impl Sub for Date {
    type Output = i64;

    fn sub(self, earlier: Date) -> i64 {
        self.0 - earlier.0
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (year, month, day) = self.ymd();
        write!(f, "{year:04}-{month:02}-{day:02}")
    }
}

impl From<Date> for Value {
    fn from(date: Date) -> Value {
        Value::Extension(EXT_DATE, date.0.to_be_bytes().into())
    }
}
