//! The ways in which a fold table makes one value of two.

use crate::{Data, Ops, Owned, simd};

/// A way to fold values of type `V`.
pub(crate) trait Merge<V: Data> {
    /// Folds a value into a total. It gives the value back if the total cannot take it.
    ///
    /// # Safety
    /// `total` points to a value.
    unsafe fn merge<'a>(&self, total: *mut V::At<'a>, value: V::At<'a>) -> Option<V::At<'a>>;

    /// Whether it only sums. That is the commonest, and gets a loop in which no field has to be tested.
    fn only_sums(&self) -> bool;

    /// Returns itself in a form that a loop can keep in registers, given the answer of `only_sums`.
    fn by_value<const SUMS: bool>(&self) -> impl Merge<V>;

    /// Whether it is the user's code, which may fail, and which the host cannot run.
    const IS_CODE: bool;
}

/// The user's own fold.
pub(crate) struct Function<F>(pub F);

impl<V: Owned, F: Fn(V, V) -> V> Merge<V> for Function<F> {
    const IS_CODE: bool = true;

    #[inline(always)]
    fn only_sums(&self) -> bool {
        false
    }

    #[inline(always)]
    fn by_value<const SUMS: bool>(&self) -> impl Merge<V> {
        Function(&self.0)
    }

    #[inline(always)]
    unsafe fn merge<'a>(&self, total: *mut V::At<'a>, value: V::At<'a>) -> Option<V::At<'a>> {
        unsafe { total.write(self.0(total.read(), value)) };
        None
    }
}

/// Declared folds, for a `V` that `MERGES`, and so borrows nothing.
impl<V: Data> Merge<V> for Ops {
    const IS_CODE: bool = false;

    #[inline(always)]
    fn only_sums(&self) -> bool {
        *self == Ops::SUMS
    }

    #[inline(always)]
    fn by_value<const SUMS: bool>(&self) -> impl Merge<V> {
        if SUMS { Ops::SUMS } else { *self }
    }

    #[inline(always)]
    unsafe fn merge<'a>(&self, total: *mut V::At<'a>, value: V::At<'a>) -> Option<V::At<'a>> {
        if V::ALL_I64 && V::COLUMNS > 1 && *self == Ops::SUMS {
            let count = size_of::<V>() / size_of::<i64>();
            // SAFETY: both are that many numbers, in the same order.
            return (!unsafe { simd::add_all(total.cast(), (&raw const value).cast(), count) })
                .then_some(value);
        }
        let (total, mut overflow) = (unsafe { &mut *total }, 0);
        let merged = V::merged(total, &value, *self, &mut overflow);
        if overflow < 0 {
            return Some(value);
        }
        *total = merged;
        None
    }
}
