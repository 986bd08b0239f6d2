use crate::reader::Head;
use crate::wire::{EXT_DECIMAL, EXT_WIDE};
use crate::{Cell, Data, Encoder, Error, Field, KeyVisitor, Ops, Reader, Result, Value};
use std::fmt::{self, Display};
use std::ops::{Add, Mul, Neg, Sub};
use std::str::FromStr;

/// An exact number of `P` digits, `S` of them after the point. `P` is at most 38.
///
/// A result that needs more digits panics, which fails the job. Only the methods that say so round.
///
/// ```
/// use wasmr::Decimal;
///
/// let price: Decimal<12, 2> = "19.99".parse().unwrap();
/// let tax: Decimal<14, 4> = price.times(Decimal::<3, 2>::from_unscaled(19));
/// assert_eq!(tax.to_string(), "3.7981");
/// assert_eq!((price * 2 + tax.round()).to_string(), "43.78");
/// assert!(tax.rescale::<12, 2>().is_err());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const P: u32, const S: u32>(i128);

/// Changes the scale of a number, unless that drops a digit or overflows.
fn rescale(unscaled: i128, from: u32, to: u32) -> Option<i128> {
    let factor = 10i128.checked_pow(from.abs_diff(to))?;
    if to >= from {
        unscaled.checked_mul(factor)
    } else {
        (unscaled % factor == 0).then(|| unscaled / factor)
    }
}

/// `a * 10^shift / b`, with halves rounded away from zero.
fn divide(a: i128, b: i128, shift: i32) -> Option<i128> {
    let mut unit = b.unsigned_abs(); // what the remainder is a fraction of
    let (mut quotient, mut remainder) = (a.unsigned_abs() / unit, a.unsigned_abs() % unit);
    for _ in 0..shift {
        // Ten times the remainder may need 130 bits, so it is added ten times.
        let part = std::mem::take(&mut remainder);
        quotient = quotient.checked_mul(10)?;
        for _ in 0..10 {
            remainder += part;
            if remainder >= unit {
                (quotient, remainder) = (quotient.checked_add(1)?, remainder - unit);
            }
        }
    }
    if shift < 0 {
        unit = 10u128.pow(shift.unsigned_abs());
        (quotient, remainder) = (quotient / unit, quotient % unit);
    }
    let rounded = i128::try_from(quotient).ok()?.checked_add((2 * remainder >= unit).into())?;
    Some(rounded * a.signum() * b.signum())
}

impl<const P: u32, const S: u32> Decimal<P, S> {
    const LIMIT: u128 = {
        assert!(S <= P && P >= 1 && P <= 38, "a Decimal has 1 to 38 digits, and at most all after the point");
        10u128.pow(P)
    };

    #[inline(always)]
    fn fit(unscaled: i128) -> Option<Self> {
        (unscaled.unsigned_abs() < Self::LIMIT).then_some(Decimal(unscaled))
    }

    #[inline(always)]
    #[track_caller]
    fn checked(unscaled: Option<i128>) -> Self {
        match unscaled.and_then(Self::fit) {
            Some(number) => number,
            None => panic!("decimal overflow: the result does not fit Decimal<{P}, {S}>"),
        }
    }

    /// The number that is `unscaled` divided by 10 to the `S`.
    #[track_caller]
    pub fn from_unscaled(unscaled: i128) -> Self {
        Self::checked(Some(unscaled))
    }

    /// The number times 10 to the `S`.
    pub const fn unscaled(self) -> i128 {
        self.0
    }

    /// The same number with other digits, or an error if they cannot hold it exactly.
    pub fn rescale<const P2: u32, const S2: u32>(self) -> Result<Decimal<P2, S2>> {
        let rescaled = rescale(self.0, S, S2).and_then(Decimal::fit);
        rescaled.ok_or_else(|| format!("{self} does not fit Decimal<{P2}, {S2}>").into())
    }

    /// The nearest number with other digits. Halves are rounded away from zero.
    #[track_caller]
    pub fn round<const P2: u32, const S2: u32>(self) -> Decimal<P2, S2> {
        Decimal::checked(divide(self.0, 1, S2 as i32 - S as i32))
    }

    /// The exact product, whose scale must be the sum of the two.
    #[track_caller]
    pub fn times<const P2: u32, const S2: u32, const P3: u32, const S3: u32>(
        self,
        other: Decimal<P2, S2>,
    ) -> Decimal<P3, S3> {
        const { assert!(S3 == S + S2, "the scale of a product is the sum of the scales; round it afterwards") };
        Decimal::checked(self.0.checked_mul(other.0))
    }

    /// The quotient, with halves rounded away from zero. It panics if `other` is zero.
    #[track_caller]
    pub fn divide_rounded<const P2: u32, const S2: u32, const P3: u32, const S3: u32>(
        self,
        other: Decimal<P2, S2>,
    ) -> Decimal<P3, S3> {
        Decimal::checked(divide(self.0, other.0, (S3 + S2) as i32 - S as i32))
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        self.to_string().parse().expect("a decimal is a float's text too")
    }

    fn from_head(head: Head) -> Option<Self> {
        let wide = |bytes: &[u8]| bytes.try_into().ok().map(i128::from_be_bytes);
        Self::fit(match head {
            Head::Int(n) => n.into(),
            Head::Uint(n) => n.into(),
            Head::Extension(EXT_WIDE, bytes) => wide(bytes)?,
            Head::Extension(EXT_DECIMAL, [scale, bytes @ ..]) => rescale(wide(bytes)?, (*scale).into(), S)?,
            _ => return None,
        })
    }
}

impl<const P: u32, const S: u32> Add for Decimal<P, S> {
    type Output = Self;

    #[track_caller]
    fn add(self, other: Self) -> Self {
        Self::checked(self.0.checked_add(other.0))
    }
}

impl<const P: u32, const S: u32> Sub for Decimal<P, S> {
    type Output = Self;

    #[track_caller]
    fn sub(self, other: Self) -> Self {
        Self::checked(self.0.checked_sub(other.0))
    }
}

impl<const P: u32, const S: u32> Mul<i64> for Decimal<P, S> {
    type Output = Self;

    #[track_caller]
    fn mul(self, factor: i64) -> Self {
        Self::checked(self.0.checked_mul(factor.into()))
    }
}

impl<const P: u32, const S: u32> Neg for Decimal<P, S> {
    type Output = Self;

    fn neg(self) -> Self {
        Decimal(-self.0)
    }
}

impl<const P: u32, const S: u32> Display for Decimal<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digits = format!("{:01$}", self.0.unsigned_abs(), S as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - S as usize);
        f.pad_integral(self.0 >= 0, "", format!("{whole}.{fraction}").trim_end_matches('.'))
    }
}

impl<const P: u32, const S: u32> FromStr for Decimal<P, S> {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = format!("{whole}{fraction}").parse().ok().filter(|_| !fraction.starts_with(['+', '-']));
        let number = digits.and_then(|digits| rescale(digits, fraction.len() as u32, S)).and_then(Self::fit);
        number.ok_or_else(|| format!("{text:?} is not a number that fits Decimal<{P}, {S}>"))
    }
}

impl<const P: u32, const S: u32> TryFrom<i64> for Decimal<P, S> {
    type Error = Error;

    fn try_from(whole: i64) -> Result<Self> {
        Decimal::<19, 0>(whole.into()).rescale()
    }
}

impl<const P: u32, const S: u32> From<Decimal<P, S>> for Value {
    fn from(number: Decimal<P, S>) -> Value {
        Value::Extension(EXT_DECIMAL, [&[S as u8][..], &number.0.to_be_bytes()].concat())
    }
}

impl<const P: u32, const S: u32> Data for Decimal<P, S> {
    type At<'a> = Self;
    const KEY_WORDS: usize = 2;
    const MERGES: bool = true;

    fn field() -> Field {
        Field { precision: P, scale: S, ..Field::of("decimal") }
    }
    #[inline(always)]
    fn size(_: &Self) -> u64 {
        2 * Encoder::HEAD
    }
    #[inline(always)]
    fn put(value: &Self, encoder: &mut Encoder) {
        encoder.int128(value.0)
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        reader.any_form("a number that fits the Decimal's digits", Self::from_head)
    }
    #[inline(always)]
    fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
        cell.number::<Self>(|word| Self::fit((word as i64).into()))
    }
    #[inline(always)]
    fn visit(value: &Self, visitor: &mut impl KeyVisitor) {
        visitor.word((value.0 >> 64) as u64);
        visitor.word(value.0 as u64);
    }
    #[inline(always)]
    fn merged<'a>(a: &Self::At<'a>, b: &Self::At<'a>, ops: Ops, overflow: &mut i64) -> Self::At<'a> {
        ops.apply(*a, *b, |a, b| {
            let sum = a.0.checked_add(b.0).and_then(Self::fit);
            *overflow |= -i64::from(sum.is_none());
            sum.unwrap_or(a)
        })
    }
}
