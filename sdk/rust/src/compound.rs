//! `Data` for the types that hold other types.

use crate::{Cell, Cells, Data, Encoder, Field, Fold, KeyVisitor, Ops, Reader, Result};
use std::cmp::Reverse;
use std::collections::BTreeMap;

impl<T: Data> Data for Option<T> {
    type At<'a> = Option<T::At<'a>>;
    const KEY_WORDS: usize = 1 + T::KEY_WORDS;
    const MERGES: bool = T::MERGES && T::COLUMNS == 0;

    fn field() -> Field {
        T::field().set_optional()
    }
    #[inline(always)]
    fn size(value: &Self::At<'_>) -> u64 {
        value.as_ref().map_or(1, T::size)
    }
    #[inline(always)]
    fn put(value: &Self::At<'_>, encoder: &mut Encoder) {
        match value {
            Some(value) => T::put(value, encoder),
            None => encoder.nil(),
        }
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        if reader.nil() { Ok(None) } else { T::get(reader).map(Some) }
    }
    #[inline(always)]
    fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
        if cell.is_null() { Ok(None) } else { T::cell(cell).map(Some) }
    }
    #[inline(always)]
    fn visit(value: &Self::At<'_>, visitor: &mut impl KeyVisitor) {
        visitor.word(value.is_some().into());
        match value {
            Some(value) => T::visit(value, visitor),
            None => (0..T::KEY_WORDS).for_each(|_| visitor.word(0)),
        }
    }
    #[inline(always)]
    fn merged<'a>(a: &Self::At<'a>, b: &Self::At<'a>, ops: Ops, overflow: &mut i64) -> Self::At<'a> {
        match (a, b) {
            (Some(a), Some(b)) => Some(T::merged(a, b, ops, overflow)),
            (None, _) if ops.is(Fold::First) => None,
            (_, None) if ops.is(Fold::Last) => None,
            (Some(only), None) | (None, Some(only)) => Some(T::merged(only, only, Ops::FIRST, overflow)),
            (None, None) => None,
        }
    }
}

impl<T: Data> Data for Reverse<T> {
    type At<'a> = Reverse<T::At<'a>>;
    const KEY_WORDS: usize = T::KEY_WORDS;

    fn field() -> Field {
        T::field().desc()
    }
    #[inline(always)]
    fn size(value: &Self::At<'_>) -> u64 {
        T::size(&value.0)
    }
    #[inline(always)]
    fn put(value: &Self::At<'_>, encoder: &mut Encoder) {
        T::put(&value.0, encoder)
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        T::get(reader).map(Reverse)
    }
    #[inline(always)]
    fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
        T::cell(cell).map(Reverse)
    }
    #[inline(always)]
    fn visit(value: &Self::At<'_>, visitor: &mut impl KeyVisitor) {
        T::visit(&value.0, visitor)
    }
}

impl<T: Data> Data for Vec<T> {
    type At<'a> = Vec<T::At<'a>>;

    fn field() -> Field {
        Field { fields: vec![T::field()], ..Field::of("list") }
    }
    #[inline]
    fn size(items: &Self::At<'_>) -> u64 {
        Encoder::HEAD + items.iter().map(T::size).sum::<u64>()
    }
    #[inline(always)]
    fn put(items: &Self::At<'_>, encoder: &mut Encoder) {
        encoder.array(items.len());
        for item in items {
            T::put(item, encoder);
        }
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        let count = if reader.nil() { 0 } else { reader.array()? };
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(T::get(reader)?);
        }
        Ok(items)
    }
}

impl<K: for<'a> Data<At<'a>: Ord>, V: Data> Data for BTreeMap<K, V> {
    type At<'a> = BTreeMap<K::At<'a>, V::At<'a>>;

    fn field() -> Field {
        Field { fields: vec![K::field(), V::field()], ..Field::of("map") }
    }
    fn size(map: &Self::At<'_>) -> u64 {
        Encoder::HEAD + map.iter().map(|(key, value)| K::size(key) + V::size(value)).sum::<u64>()
    }
    fn put(map: &Self::At<'_>, encoder: &mut Encoder) {
        encoder.map(map.len());
        for (key, value) in map {
            K::put(key, encoder);
            V::put(value, encoder);
        }
    }
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        let mut map = BTreeMap::new();
        for _ in 0..reader.map()? {
            if map.insert(K::get(reader)?, V::get(reader)?).is_some() {
                return Err("a key appears twice, which a BTreeMap cannot hold".into());
            }
        }
        Ok(map)
    }
}

macro_rules! tuples {
    ($($T:ident $i:tt)*;) => {};
    ($($T:ident $i:tt)*; $Last:ident $last:tt $($rest:tt)*) => {
        impl<$($T: Data,)* $Last: Data> Data for ($($T,)* $Last,) {
            type At<'a> = ($($T::At<'a>,)* $Last::At<'a>,);
            const COLUMNS: usize = $last + 1;
            const KEY_WORDS: usize = $($T::KEY_WORDS +)* $Last::KEY_WORDS;
            const MERGES: bool = $($T::MERGES &&)* $Last::MERGES;
            const ALL_I64: bool = $($T::ALL_I64 &&)* $Last::ALL_I64;

            fn field() -> Field {
                Field::tuple(vec![$($T::field(),)* $Last::field()])
            }
            #[inline(always)]
            fn size(value: &Self::At<'_>) -> u64 {
                1 $(+ $T::size(&value.$i))* + $Last::size(&value.$last)
            }
            #[inline(always)]
            fn put(value: &Self::At<'_>, encoder: &mut Encoder) {
                encoder.array($last + 1);
                $($T::put(&value.$i, encoder);)*
                $Last::put(&value.$last, encoder);
            }
            #[inline(always)]
            fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                reader.tuple($last + 1)?;
                Ok(($($T::get(reader)?,)* $Last::get(reader)?,))
            }
            #[inline(always)]
            fn row<'a>(row: Cells) -> Result<Self::At<'a>> {
                Ok(($($T::cell(row.cell($i, Self::COLUMNS))?,)* $Last::cell(row.cell($last, Self::COLUMNS))?,))
            }
            #[inline(always)]
            fn visit(value: &Self::At<'_>, visitor: &mut impl KeyVisitor) {
                $($T::visit(&value.$i, visitor);)*
                $Last::visit(&value.$last, visitor);
            }
            #[inline(always)]
            fn merged<'a>(a: &Self::At<'a>, b: &Self::At<'a>, ops: Ops, overflow: &mut i64) -> Self::At<'a> {
                (
                    $($T::merged(&a.$i, &b.$i, ops.field($i), overflow),)*
                    $Last::merged(&a.$last, &b.$last, ops.field($last), overflow),
                )
            }
        }
        tuples!($($T $i)* $Last $last; $($rest)*);
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
