use crate::{Cell, Cells, Encoder, Field, KeyVisitor, Ops, Reader, Result, key};

/// A type that can be a record, a key or a value.
///
/// | Rust | On the wire |
/// |---|---|
/// | [`&Text`](crate::Text), `Box<Text>` | string, any bytes |
/// | `&str`, `String` | string; invalid UTF-8 is a bad record |
/// | `&[u8]` | bytes |
/// | integers up to 64 bits | integer; one that does not fit is a bad record |
/// | `f64`, `f32`, `bool` | float, bool |
/// | [`Decimal<P, S>`](crate::Decimal) | decimal |
/// | [`Date`](crate::Date), [`TimeOfDay`](crate::TimeOfDay) | date, time |
/// | [`Timestamp`](crate::Timestamp), [`LocalTimestamp`](crate::LocalTimestamp) | timestamp |
/// | `()` | nil: no key, no value, or a column to pass over |
/// | `Option<T>` | nil or `T`; a column that may be empty. A `T` that is itself nil reads as `None`. |
/// | tuples up to 12, derived structs | array of the fields |
/// | derived enums | array of the variant's number and its fields |
/// | `Vec<T>`, `BTreeMap<K, V>` | array, map; nil reads as an empty one, but is a bad record in Parquet |
/// | [`Row`](crate::Row) | all the columns of an input |
/// | [`Reverse<T>`](std::cmp::Reverse) | `T`; as a key or a key's field, descending |
/// | [`Value`](crate::Value) | anything |
///
/// Derive it for a struct or an enum, which may have one lifetime. It cannot be written by hand.
///
/// | Attribute of a field | Meaning |
/// |---|---|
/// | `#[mr(group)]` | In a key: the last field that groups and partitions. Later ones only sort. |
/// | `#[mr(desc)]` | In a key: descending |
/// | `#[mr(name = "Unit price")]` | The column's name, if it is not the field's |
/// | `#[mr(scale = 2)]` | On an integer: a decimal column, whose `12.50` it holds as 1250 |
/// | `#[mr(precision = 9)]` | The same column's digits in all |
/// | `#[mr(layout = "%d/%m/%Y")]` | How input text spells a date or a time, as for strptime |
/// | `#[mr(uuid)]`, `#[mr(json)]` | On a string: the column's type |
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
    fn put(value: &Self::At<'_>, encoder: &mut Encoder);

    #[doc(hidden)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>>;

    /// The fields of a tuple or a struct, which `row` reads.
    #[doc(hidden)]
    const COLUMNS: usize = 0;

    /// Reads a record from a cell batch, whose rows have a cell for each field.
    #[doc(hidden)]
    fn row<'a>(_row: Cells) -> Result<Self::At<'a>> {
        unreachable!("only a tuple or a struct has columns")
    }

    /// Reads a field from a cell batch.
    #[doc(hidden)]
    #[inline(always)]
    fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
        cell.value::<Self>()
    }

    /// The words in a key's `Id`, which `visit` gives the parts of.
    #[doc(hidden)]
    const KEY_WORDS: usize = key::NOT_PACKED;

    #[doc(hidden)]
    #[inline(always)]
    fn visit(_key: &Self::At<'_>, _visitor: &mut impl KeyVisitor) {}

    /// Whether `merged` gives exactly what the host's folds do. Such a type borrows and owns nothing.
    #[doc(hidden)]
    const MERGES: bool = false;

    /// Whether it is made of nothing but `i64`, so that it can be summed as an array of them.
    #[doc(hidden)]
    const ALL_I64: bool = false;

    /// Folds two values. If a sum overflows, it makes `overflow` negative, which takes no branch.
    #[doc(hidden)]
    #[inline(always)]
    fn merged<'a>(_a: &Self::At<'a>, _b: &Self::At<'a>, _ops: Ops, _overflow: &mut i64) -> Self::At<'a> {
        unreachable!("the type does not merge")
    }
}

/// [`Data`] that borrows nothing, and so can outlive its batch.
pub trait Owned: for<'a> Data<At<'a> = Self> + 'static {}

impl<T: for<'a> Data<At<'a> = T> + 'static> Owned for T {}
