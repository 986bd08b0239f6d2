//! The folds that are declared rather than written.

use crate::ones::Ones;
use crate::plan::Top;
use crate::table::Table;
use crate::{Data, Field, Mapped, Stage};

/// A way to make one value of a key's values, which the host can run itself.
///
/// All but `First`, `Last` and `Count` pass over `None`, as in SQL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    /// The sum. That of floats is exact until it is rounded at the end. That of integers fails the
    /// job if its total overflows.
    Sum,
    /// The least, in key order.
    Min,
    /// The greatest, in key order.
    Max,
    /// The first in input order.
    First,
    /// The last in input order.
    Last,
    /// How many there are, as an integer.
    Count,
    /// How many are not `None`, as an integer.
    CountValues,
    /// The mean, as a float.
    Mean,
    /// An estimate of how many differ, as an integer.
    ApproxDistinct,
}

impl Fold {
    pub(crate) fn name(self) -> &'static str {
        ["sum", "min", "max", "first", "last", "count", "count_values", "mean", "approx_distinct"]
            [self as usize]
    }

    /// Checks that `result` can hold what the fold makes of `value`, and declares it wide enough.
    fn declare(self, value: &Field, result: &mut Field) {
        let (kind, scale, optional) = match self {
            Fold::Count | Fold::CountValues | Fold::ApproxDistinct => ("int", 0, false),
            Fold::Mean => ("float", 0, value.optional),
            _ => (value.kind, value.scale, value.optional),
        };
        let is_int = |kind| matches!(kind, "int" | "uint");
        let same_kind = result.kind == kind || is_int(kind) && is_int(result.kind);
        assert!(
            same_kind && result.scale == scale && (result.optional || !optional),
            "Fold::{self:?} gives {}{kind} of scale {scale}, which its result cannot hold; use aggregate_as",
            if optional { "an optional " } else { "" }
        );
        if !matches!(self, Fold::Min | Fold::Max | Fold::First | Fold::Last) {
            result.widen();
        }
    }
}

/// The folds of a value's fields, in four bits each, for folding inside a mapper. A sum has no bit, and
/// the others one each: numbers in a row would be compiled to a jump table, which is slower.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub struct Ops(u64);

impl Ops {
    pub(crate) const SUMS: Ops = Ops(0);
    pub(crate) const FIRST: Ops = Ops(Ops::bits(Fold::First));
    const MAX_FIELDS: usize = 16;

    const fn bits(fold: Fold) -> u64 {
        1 << fold as u64 >> 1
    }

    /// Returns nothing unless folding in the mapper gives exactly what the host would.
    fn of<V: Data>(folds: &[Fold]) -> Option<Ops> {
        let fields = V::field().fields;
        // The host applies a lone fold to the whole value, even to a tuple of one field.
        let is_one_each = if folds.len() == 1 { fields.is_empty() } else { folds.len() == fields.len() };
        let each_field = is_one_each && fields.iter().all(|f| f.fields.is_empty());
        let simple = folds.iter().all(|&fold| fold as u64 <= Fold::Last as u64);
        let usable = V::MERGES && each_field && simple && folds.len() <= Ops::MAX_FIELDS;
        usable.then(|| Ops(folds.iter().rev().fold(0, |ops, &fold| ops << 4 | Ops::bits(fold))))
    }

    #[inline(always)]
    pub fn field(self, index: usize) -> Ops {
        Ops(self.0 >> (4 * (index % Ops::MAX_FIELDS)))
    }

    #[inline(always)]
    pub(crate) fn is(self, fold: Fold) -> bool {
        match fold {
            Fold::Sum => self.0 & 15 == 0,
            _ => self.0 & Ops::bits(fold) != 0,
        }
    }

    /// Folds two values of the first field.
    #[inline(always)]
    pub(crate) fn apply<T: Ord + Copy>(self, a: T, b: T, sum: impl FnOnce(T, T) -> T) -> T {
        if self.is(Fold::Sum) {
            sum(a, b)
        } else if self.is(Fold::Min) {
            a.min(b)
        } else if self.is(Fold::Max) {
            a.max(b)
        } else if self.is(Fold::First) {
            a
        } else {
            b
        }
    }
}

impl<K: Data + 'static, V: Data + 'static> Mapped<K, V> {
    /// Has the values of each key folded into one before the reducer sees them. Give one fold for the
    /// whole value, or one for each of its fields.
    ///
    /// ```
    /// # use wasmr::{self as mr, Fold, Out, Text};
    /// fn job() {
    ///     mr::rows::<(&Text, i64)>(" ")
    ///         .map(|(name, n), out: &mut Out<&Text, (i64, i64)>| {
    ///             out.emit(name, (n, 1));
    ///             Ok(())
    ///         })
    ///         .aggregated([Fold::Sum, Fold::Sum])
    ///         .reduce(|name, group, out: &mut Out<&Text, i64>| {
    ///             let (sum, count) = group.first()?;
    ///             out.emit(name, sum / count);
    ///             Ok(())
    ///         })
    ///         .run()
    /// }
    /// assert_eq!(mr::Test::new(job).input("a 1\na 2\na 9").run().lines(), ["a\t4"]);
    /// ```
    pub fn aggregated(self, folds: impl IntoIterator<Item = Fold>) -> Self {
        self.with_folds::<V>(&Vec::from_iter(folds))
    }

    fn with_folds<R: Data>(mut self, folds: &[Fold]) -> Self {
        let (value, mut result) = (V::field(), R::field());
        if let [fold] = folds {
            fold.declare(&value, &mut result);
        } else {
            let each_field =
                !folds.is_empty() && [value.fields.len(), result.fields.len()] == [folds.len(); 2];
            assert!(each_field, "give one fold, or one for each field of the value");
            for ((fold, value), result) in folds.iter().zip(&value.fields).zip(&mut result.fields) {
                fold.declare(value, result);
            }
        }
        let shuffle = self.combining();
        shuffle.folds = folds.iter().map(|fold| fold.name()).collect();
        shuffle.folded = Some(result);
        if let Some(ops) = Ops::of::<V>(folds) {
            self.fold_in_mapper(move || Table::new(ops));
        }
        self
    }

    /// Makes one value of each key's, with one fold for the whole value, or one for each of its fields.
    pub fn aggregate(self, folds: impl IntoIterator<Item = Fold>) -> Stage<K, V> {
        self.aggregate_as(folds)
    }

    /// As [`aggregate`](Mapped::aggregate), for a result `R` of another type than the values.
    ///
    /// ```
    /// # use wasmr::{self as mr, Fold, Out, Text};
    /// fn job() {
    ///     mr::rows::<(&Text, i64)>(" ")
    ///         .map(|(name, n), out: &mut Out<&Text, (i64, i64)>| Ok(out.emit(name, (n, n))))
    ///         .aggregate_as::<(i64, f64)>([Fold::Max, Fold::Mean])
    ///         .run()
    /// }
    /// assert_eq!(mr::Test::new(job).input("a 1\na 2").run().lines(), ["a\t2\t1.5"]);
    /// ```
    pub fn aggregate_as<R: Data>(self, folds: impl IntoIterator<Item = Fold>) -> Stage<K, R> {
        self.with_folds::<R>(&Vec::from_iter(folds)).finish()
    }

    /// Sums each key's values. A tuple or a struct is summed field by field.
    pub fn sum(self) -> Stage<K, V> {
        let value = V::field();
        let fields = if value.kind == "tuple" { value.fields.len() } else { 1 };
        self.aggregate(vec![Fold::Sum; fields])
    }

    /// Keeps each key's least value.
    pub fn min(self) -> Stage<K, V> {
        self.aggregate([Fold::Min])
    }

    /// Keeps each key's greatest value.
    pub fn max(self) -> Stage<K, V> {
        self.aggregate([Fold::Max])
    }

    /// Keeps each key's first value in input order.
    pub fn first(self) -> Stage<K, V> {
        self.aggregate([Fold::First])
    }

    /// Keeps each key's last value in input order.
    pub fn last(self) -> Stage<K, V> {
        self.aggregate([Fold::Last])
    }

    /// Counts each key's records, whatever their values.
    pub fn count(mut self) -> Stage<K, i64> {
        if self.router.is_some() || self.has_identity() {
            return self.aggregate_as([Fold::Count]);
        }
        self.router = Some(Box::new(|| Some(Box::new(Ones::new()))));
        let shuffle = self.combining();
        (shuffle.folds, shuffle.value) = (vec![Fold::Sum.name()], i64::field());
        self.finish()
    }

    /// Averages each key's values. It gives `None` for a key that has only `None`.
    pub fn mean(self) -> Stage<K, Option<f64>> {
        self.aggregate_as([Fold::Mean])
    }

    /// Estimates how many different values each key has, in little memory.
    pub fn approx_distinct(self) -> Stage<K, i64> {
        self.aggregate_as([Fold::ApproxDistinct])
    }

    /// Estimates, for each key, the values at these fractions of the way through its sorted values.
    /// So 0.5 is the median. It gives `None` for a key that has only `None`.
    pub fn quantiles(mut self, fractions: &[f64]) -> Stage<K, Option<Vec<f64>>> {
        let shuffle = self.combining();
        (shuffle.folds, shuffle.quantiles) = (vec!["quantiles"], fractions.into());
        self.finish()
    }

    fn keep(mut self, top: Top) -> Stage<K, V> {
        self.combining().top = Some(top);
        self.finish()
    }

    /// Keeps the `n` records with the greatest values, greatest first. Values compare as keys do. Ties
    /// go by key and then by input order, and `None` comes last.
    pub fn top(self, n: usize) -> Stage<K, V> {
        self.keep(Top { n, overall: true, smallest: false })
    }

    /// As [`top`](Mapped::top), for each key by itself.
    pub fn top_per_key(self, n: usize) -> Stage<K, V> {
        self.keep(Top { n, overall: false, smallest: false })
    }

    /// As [`top`](Mapped::top), for the least values, least first.
    pub fn bottom(self, n: usize) -> Stage<K, V> {
        self.keep(Top { n, overall: true, smallest: true })
    }

    /// As [`bottom`](Mapped::bottom), for each key by itself.
    pub fn bottom_per_key(self, n: usize) -> Stage<K, V> {
        self.keep(Top { n, overall: false, smallest: true })
    }
}

impl<K: Data + 'static> Mapped<K, ()> {
    /// Keeps each key once, in an order that the input fixes. For whole records, call it on
    /// [`keys`](crate::Input::keys).
    pub fn distinct(mut self) -> Stage<K, ()> {
        let shuffle = self.shuffle();
        shuffle.unordered = shuffle.partitioner.is_none() && !shuffle.descending.contains(&true);
        self.first()
    }
}

#[cfg(test)]
mod tests {
    use super::{Fold, Ops};

    #[test]
    fn a_lone_fold_of_a_tuple_is_left_to_the_host() {
        assert!(Ops::of::<(Option<i64>,)>(&[Fold::Min]).is_none());
        assert!(Ops::of::<i64>(&[Fold::Min]).is_some());
        assert!(Ops::of::<(i64, i64)>(&[Fold::Min, Fold::Sum]).is_some());
    }
}
