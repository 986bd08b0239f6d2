use crate::{Field, Pen, Reader, Result, Text};
use std::cmp::Reverse;

/// A type that can be a record, a key or a value.
///
/// | Rust | On the wire |
/// |---|---|
/// | [`&Text`](Text), `Box<Text>` | string, any bytes |
/// | `&str`, `String` | string; invalid UTF-8 is a bad record |
/// | `&[u8]` | bytes |
/// | integers up to 64 bits | integer; one that does not fit is a bad record |
/// | `f64`, `bool` | float, bool |
/// | `()` | nil: no key, no value, or a column to pass over |
/// | `Option<T>` | nil or `T`; a column that may be empty. A `T` that is itself nil reads as `None`. |
/// | tuples up to 12, derived structs | array of the fields |
/// | derived enums | array of the variant's number and its fields |
/// | `Vec<T>` | array |
/// | [`Reverse<T>`] | `T`; as a key or a key's field, descending |
/// | [`Value`](crate::Value) | anything |
///
/// Derive it for a struct or an enum, which may have one lifetime. It cannot be written by hand.
///
/// | Attribute of a field | Meaning |
/// |---|---|
/// | `#[mr(group)]` | In a key: the last field that groups and partitions. Later ones only sort. |
/// | `#[mr(desc)]` | In a key: descending |
/// | `#[mr(name = "Unit price")]` | The column's name, if it is not the field's |
/// | `#[mr(scale = 2)]` | An input column such as `12.5`, read as the integer 1250 |
///
/// ```
/// use wasmr::{self as mr, Out, Text};
///
/// #[derive(mr::Data)]
/// struct Sale<'a> {
///     shop: &'a Text,
///     #[mr(name = "price", scale = 2)]
///     cents: i64,
/// }
///
/// fn job() {
///     mr::csv::<Sale>()
///         .map(|sale, out: &mut Out<&Text, i64>| {
///             out.emit(sale.shop, sale.cents);
///             Ok(())
///         })
///         .sum()
///         .run()
/// }
///
/// let result = mr::Test::new(job).input("price,shop\n12.5,north\n0.25,north\n").run();
/// assert_eq!(result.lines(), ["north\t1275"]);
/// ```
pub trait Data: Sized {
    /// The same type, borrowing for `'a`.
    type At<'a>;

    #[doc(hidden)]
    fn field() -> Field;

    /// An upper bound on what `put` writes.
    #[doc(hidden)]
    fn size(value: &Self::At<'_>) -> u64;

    #[doc(hidden)]
    fn put(value: &Self::At<'_>, pen: &mut Pen);

    #[doc(hidden)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>>;

    /// Set for strings, whose `content` identifies a key with no need to encode it.
    #[doc(hidden)]
    const STRING: bool = false;

    #[doc(hidden)]
    #[inline(always)]
    fn content<'v>(_: &'v Self::At<'_>) -> &'v [u8] {
        &[]
    }
}

/// [`Data`] that borrows nothing, and so can outlive its batch.
pub trait Owned: for<'a> Data<At<'a> = Self> + 'static {}

impl<T: for<'a> Data<At<'a> = T> + 'static> Owned for T {}

macro_rules! scalar {
    ($type:ty, $kind:literal, |$value:ident, $pen:ident| $put:expr, |$reader:ident| $get:expr) => {
        impl Data for $type {
            type At<'a> = $type;

            fn field() -> Field {
                Field::of($kind)
            }
            #[inline(always)]
            fn size(_: &Self) -> u64 {
                Pen::HEAD
            }
            #[inline(always)]
            fn put(&$value: &Self, $pen: &mut Pen) {
                $put
            }
            #[inline(always)]
            fn get<'a>($reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                $get
            }
        }
    };
}

macro_rules! integers {
    ($put:ident as $wide:ty: $($type:ty)*) => {$(
        scalar!($type, "int", |n, pen| pen.$put(n as $wide), |reader| {
            reader.int(concat!("an integer that fits ", stringify!($type)))
        });
    )*};
}

integers!(int as i64: i8 i16 i32 i64 isize u8 u16 u32);
integers!(uint as u64: u64 usize);
scalar!(f64, "float", |x, pen| pen.float(x), |reader| reader.float());
scalar!(bool, "bool", |b, pen| pen.bool(b), |reader| reader.bool());
scalar!((), "nil", |_unit, pen| pen.nil(), |reader| {
    if !reader.nil() {
        *reader = reader.past(1);
    }
    Ok(())
});

macro_rules! string {
    ($type:ty, $at:ty, $kind:literal, |$bytes:ident| $make:expr) => {
        impl Data for $type {
            type At<'a> = $at;
            const STRING: bool = true;

            fn field() -> Field {
                Field::of($kind)
            }
            #[inline(always)]
            fn content<'v>(value: &'v Self::At<'_>) -> &'v [u8] {
                (**value).as_ref()
            }
            #[inline(always)]
            fn size(value: &Self::At<'_>) -> u64 {
                Pen::HEAD + value.len() as u64
            }
            #[inline(always)]
            fn put(value: &Self::At<'_>, pen: &mut Pen) {
                pen.string(Self::content(value))
            }
            #[inline(always)]
            fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                let $bytes = reader.bytes()?;
                Ok($make)
            }
        }
    };
}

string!(&[u8], &'a [u8], "bytes", |bytes| bytes);
string!(&Text, &'a Text, "string", |bytes| Text::new(bytes));
string!(Box<Text>, Box<Text>, "string", |bytes| Text::new(bytes).to_owned());
string!(&str, &'a str, "string", |bytes| Text::new(bytes).to_str()?);
string!(String, String, "string", |bytes| Text::new(bytes).to_str()?.to_owned());

impl<T: Data> Data for Option<T> {
    type At<'a> = Option<T::At<'a>>;

    fn field() -> Field {
        T::field().set_optional()
    }
    #[inline(always)]
    fn size(value: &Self::At<'_>) -> u64 {
        value.as_ref().map_or(1, T::size)
    }
    #[inline(always)]
    fn put(value: &Self::At<'_>, pen: &mut Pen) {
        match value {
            Some(value) => T::put(value, pen),
            None => pen.nil(),
        }
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        if reader.nil() { Ok(None) } else { T::get(reader).map(Some) }
    }
}

impl<T: Data> Data for Reverse<T> {
    type At<'a> = Reverse<T::At<'a>>;

    fn field() -> Field {
        T::field().desc()
    }
    #[inline(always)]
    fn size(value: &Self::At<'_>) -> u64 {
        T::size(&value.0)
    }
    #[inline(always)]
    fn put(value: &Self::At<'_>, pen: &mut Pen) {
        T::put(&value.0, pen)
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        T::get(reader).map(Reverse)
    }
}

impl<T: Data> Data for Vec<T> {
    type At<'a> = Vec<T::At<'a>>;

    fn field() -> Field {
        let mut list = Field::of("list");
        list.fields.push(T::field());
        list
    }
    #[inline]
    fn size(items: &Self::At<'_>) -> u64 {
        Pen::HEAD + items.iter().map(T::size).sum::<u64>()
    }
    #[inline(always)]
    fn put(items: &Self::At<'_>, pen: &mut Pen) {
        pen.array(items.len());
        for item in items {
            T::put(item, pen);
        }
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        let count = reader.array()?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(T::get(reader)?);
        }
        Ok(items)
    }
}

macro_rules! tuples {
    ($($T:ident $i:tt)*;) => {};
    ($($T:ident $i:tt)*; $Last:ident $last:tt $($rest:tt)*) => {
        impl<$($T: Data,)* $Last: Data> Data for ($($T,)* $Last,) {
            type At<'a> = ($($T::At<'a>,)* $Last::At<'a>,);

            fn field() -> Field {
                Field::tuple(vec![$($T::field(),)* $Last::field()])
            }
            #[inline(always)]
            fn size(value: &Self::At<'_>) -> u64 {
                1 $(+ $T::size(&value.$i))* + $Last::size(&value.$last)
            }
            #[inline(always)]
            fn put(value: &Self::At<'_>, pen: &mut Pen) {
                pen.array($last + 1);
                $($T::put(&value.$i, pen);)*
                $Last::put(&value.$last, pen);
            }
            #[inline(always)]
            fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                reader.tuple($last + 1)?;
                Ok(($($T::get(reader)?,)* $Last::get(reader)?,))
            }
        }
        tuples!($($T $i)* $Last $last; $($rest)*);
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
