//! Joins of two stages by key.

use crate::plan::{Join, Origin};
use crate::{Data, Mapped, Out, Reader, Result, Stage, mapper, wire};

// The bits of a join record's last field.
const HAS_LEFT: u8 = 1;
const HAS_RIGHT: u8 = 2;

/// Tells a value that is itself nil from a side that is absent.
#[inline(always)]
fn present<'a, T: Data>(value: Option<T::At<'a>>, side: u8) -> Result<Option<T::At<'a>>> {
    match value {
        // SAFETY: one whole value, and the bytes that a reader may look ahead at.
        None if side != 0 => T::get(&mut unsafe { Reader::new(wire::NILS.as_ptr()) }).map(Some),
        value => Ok(value),
    }
}

/// The host's record for a join: a key, both sides, and which of them are there.
type Match<K, L, R> = (K, L, R, u8);

/// The joins, for a [`Mapped`] or a [`Stage`] on either side.
macro_rules! joins {
    ($Left:ident) => {
        impl<K: Data + 'static, L: Data + 'static> $Left<K, L> {
            /// Calls `map` with the key and both values for each pair of records whose keys are equal. A
            /// key that is `None`, or has such a field, matches nothing.
            ///
            /// The host picks the way to join from the sizes of the sides. The matches come in an order
            /// that the input fixes, but not in key order.
            pub fn join<R: Data + 'static, K2: Data + 'static, V2: Data + 'static>(
                self,
                right: impl Into<Stage<K, R>>,
                mut map: impl for<'a> FnMut(K::At<'a>, L::At<'a>, R::At<'a>, &mut Out<K2, V2>) -> Result + 'static,
            ) -> Mapped<K2, V2> {
                let join = join_of::<K, L, R>("inner", self.into(), right.into());
                map_matches::<K, L, R, K2, V2>(join, move |(key, left, right, _), out| map(key, left, right, out))
            }

            /// As [`join`](Self::join), and also calls `map` for each left record that has no match.
            pub fn left_join<R: Data + 'static, K2: Data + 'static, V2: Data + 'static>(
                self,
                right: impl Into<Stage<K, R>>,
                mut map: impl for<'a> FnMut(K::At<'a>, L::At<'a>, Option<R::At<'a>>, &mut Out<K2, V2>) -> Result
                + 'static,
            ) -> Mapped<K2, V2> {
                let join = join_of::<K, L, R>("left", self.into(), right.into());
                map_matches::<K, L, Option<R>, K2, V2>(join, move |(key, left, right, sides), out| {
                    map(key, left, present::<R>(right, sides & HAS_RIGHT)?, out)
                })
            }

            /// As [`join`](Self::join), and also calls `map` for each record of either side that has no match.
            pub fn full_join<R: Data + 'static, K2: Data + 'static, V2: Data + 'static>(
                self,
                right: impl Into<Stage<K, R>>,
                mut map: impl for<'a> FnMut(K::At<'a>, Option<L::At<'a>>, Option<R::At<'a>>, &mut Out<K2, V2>) -> Result
                + 'static,
            ) -> Mapped<K2, V2> {
                let join = join_of::<K, L, R>("full", self.into(), right.into());
                map_matches::<K, Option<L>, Option<R>, K2, V2>(join, move |(key, left, right, sides), out| {
                    map(key, present::<L>(left, sides & HAS_LEFT)?, present::<R>(right, sides & HAS_RIGHT)?, out)
                })
            }

            /// Keeps the records whose key is among those of `right`, each once.
            pub fn semi_join<R: Data>(self, right: impl Into<Stage<K, R>>) -> Mapped<K, L> {
                keep_left(join_of::<K, L, R>("semi", self.into(), right.into()))
            }

            /// Keeps the records whose key is not among those of `right`.
            pub fn anti_join<R: Data>(self, right: impl Into<Stage<K, R>>) -> Mapped<K, L> {
                keep_left(join_of::<K, L, R>("anti", self.into(), right.into()))
            }
        }
    };
}

joins!(Mapped);
joins!(Stage);

impl<K: Data + 'static, V: Data + 'static> From<Mapped<K, V>> for Stage<K, V> {
    fn from(mapped: Mapped<K, V>) -> Self {
        mapped.map_only()
    }
}

fn join_of<K: Data, L, R>(kind: &'static str, left: Stage<K, L>, right: Stage<K, R>) -> Join {
    Join { kind, left: left.index, right: right.index, key: K::field() }
}

fn map_matches<K: Data, L: Data, R: Data, K2: Data + 'static, V2: Data + 'static>(
    join: Join,
    mut map: impl for<'a> FnMut(Match<K::At<'a>, L::At<'a>, R::At<'a>>, &mut Out<K2, V2>) -> Result + 'static,
) -> Mapped<K2, V2> {
    let mapper = mapper::of::<Match<K, L, R>, K2, V2, (), false>(
        |_| Ok(()),
        move |(), record, out| map(record, out),
        |(), _| Ok(()),
    );
    Mapped::new(Origin::Join(Box::new(join)), mapper)
}

fn keep_left<K: Data + 'static, L: Data + 'static>(join: Join) -> Mapped<K, L> {
    map_matches::<K, L, (), K, L>(join, |(key, left, (), _), out| {
        out.emit(key, left);
        Ok(())
    })
}
