use crate::Value;
use std::ops::{BitAnd, BitOr, Not};

/// A test of a row, for [`Input::filter`](crate::Input::filter). Join conditions with `&`, `|` and `!`.
///
/// As in SQL, a comparison with a null is neither true nor false.
#[derive(Clone, Debug)]
#[must_use]
pub struct Condition(pub(crate) Value);

/// A column to compare. See [`col`].
#[derive(Clone, Copy, Debug)]
pub struct Col<'n>(&'n str);

/// Names a column as the files do. It need not be a field of the record.
///
/// Compare it with the column's own value, whatever scale a field reads it at: 12.50 is not 1250.
///
/// ```
/// # use wasmr::{self as mr, Date, col};
/// #[derive(mr::Data)]
/// struct Trip {
///     id: i64,
/// }
///
/// fn job() {
///     let summer = col("day").between(Date::new(2024, 6, 1), Date::new(2024, 8, 31));
///     mr::csv::<Trip>().filter(summer & !col("port").is_in(["Oban", "Uig"])).keys().run()
/// }
/// let trips = "id,day,port\n1,2024-05-31,Ayr\n2,2024-06-01,Ayr\n3,2024-07-01,Uig\n";
/// assert_eq!(mr::Test::new(job).input(trips).run().lines(), ["2"]);
/// ```
pub fn col(name: &str) -> Col<'_> {
    Col(name)
}

macro_rules! comparisons {
    ($($name:ident $op:literal $meaning:literal)*) => {$(
        #[doc = concat!("True where the column is ", $meaning, " `value`.")]
        pub fn $name(self, value: impl Into<Value>) -> Condition {
            self.compare($op, Value::Array(vec![value.into()]))
        }
    )*};
}

impl Col<'_> {
    fn compare(self, op: &str, values: Value) -> Condition {
        Condition(Value::map([("op", op.into()), ("column", self.0.into()), ("values", values)]))
    }

    comparisons! {
        eq "=" "equal to"
        ne "!=" "not null, and not equal to"
        lt "<" "less than"
        le "<=" "at most"
        gt ">" "greater than"
        ge ">=" "at least"
    }

    /// True where the column is from `least` to `greatest`, both included.
    pub fn between<T: Into<Value>>(self, least: T, greatest: T) -> Condition {
        self.ge(least) & self.le(greatest)
    }

    /// True where the column equals one of `values`.
    pub fn is_in(self, values: impl IntoIterator<Item: Into<Value>>) -> Condition {
        self.compare("in", Value::from_iter(values))
    }

    /// True where the column is null.
    pub fn is_null(self) -> Condition {
        self.compare("null", Value::Nil)
    }

    /// True where the column has a value.
    pub fn is_not_null(self) -> Condition {
        !self.is_null()
    }
}

fn connect<const N: usize>(op: &str, of: [Condition; N]) -> Condition {
    // A chain such as a | b | c stays flat, since a manifest may nest only so deep.
    let parts = of.into_iter().flat_map(|Condition(part)| match part["op"] == op.into() && N > 1 {
        true => part["of"].items().to_vec(),
        false => vec![part],
    });
    Condition(Value::map([("op", op.into()), ("of", parts.collect())]))
}

impl BitAnd for Condition {
    type Output = Condition;

    fn bitand(self, other: Condition) -> Condition {
        connect("and", [self, other])
    }
}

impl BitOr for Condition {
    type Output = Condition;

    fn bitor(self, other: Condition) -> Condition {
        connect("or", [self, other])
    }
}

impl Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        connect("not", [self])
    }
}
