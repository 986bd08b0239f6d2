use crate::instance::instance;
use crate::{Data, Encoder, Field, Reader, Result, Value};
use std::any::type_name;

/// A record of whatever columns its input has. It keeps them all, with their types, when it is emitted.
///
/// If several inputs of a job read rows, each needs a `TABLE` of its own: `Row`, `Row<1>`, `Row<2>`.
///
/// ```
/// # use wasmr::{self as mr, Out, Row};
/// fn job() {
///     mr::csv::<Row>()
///         .map(|row, out: &mut Out<Row, ()>| {
///             if row.get::<Option<&str>>("port")? == Some("Uig") {
///                 out.emit(row, ());
///             }
///             Ok(())
///         })
///         .run()
/// }
/// assert_eq!(mr::Test::new(job).input("boat,port\nIsle,Uig\nTern,Ayr\n").run().lines(), ["Isle\tUig"]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Row<'a, const TABLE: usize = 0>(&'a [u8]);

/// A column that has been found, and checked against the type that it is read as.
pub(crate) struct Getter {
    table: usize,
    column: String,
    read_as: &'static str,
    index: usize,
}

impl<'a, const TABLE: usize> Row<'a, TABLE> {
    /// Reads a column. It is an error if there is none of that name, or if `T` cannot hold its type. Read one
    /// that may be null as an `Option`.
    pub fn get<T: Data>(&self, column: &str) -> Result<T::At<'a>> {
        let index = find::<T>(TABLE, column)?;
        // SAFETY: a whole array with that many values, in a batch.
        let mut reader = unsafe { Reader::new(self.0.as_ptr()) };
        reader.head();
        T::get(&mut reader.past(index)).map_err(|why| why.in_field(column))
    }

    /// The names of the columns.
    pub fn columns(&self) -> Vec<String> {
        columns_of(TABLE).items().iter().map(|column| text(&column["name"]).into()).collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_text().and_then(|text| text.to_str().ok()).unwrap_or_default()
}

fn columns_of(table: usize) -> Value {
    let instance = instance();
    instance.task()["columns"][instance.plan.borrow().input_of_rows(table)].clone()
}

fn find<T: Data>(table: usize, column: &str) -> Result<usize> {
    let (instance, read_as) = (instance(), type_name::<T>());
    let mut getters = instance.getters.borrow_mut();
    let is_known = |g: &&Getter| g.table == table && std::ptr::eq(g.read_as, read_as) && g.column == column;
    if let Some(known) = getters.iter().find(is_known) {
        return Ok(known.index);
    }
    let columns = columns_of(table);
    let names: Vec<_> = columns.items().iter().map(|column| text(&column["name"])).collect();
    let Some(index) = names.iter().position(|name| *name == column) else {
        return Err(format!("there is no column {column}, only {}", names.join(", ")).into());
    };
    if !holds(&T::field(), &columns[index]) {
        return Err(
            format!("column {column} cannot be read as {read_as}; wasmr schema shows its type").into()
        );
    }
    getters.push(Getter { table, column: column.into(), read_as, index });
    Ok(index)
}

/// Whether a type can hold a column's values with their meaning.
fn holds(field: &Field, column: &Value) -> bool {
    let parts = column["fields"].items();
    match (field.kind, text(&column["type"])) {
        ("any" | "nil", _) | (_, "" | "any" | "inferred" | "nil") => true,
        ("int" | "uint" | "float", "int" | "uint") => true,
        ("string" | "bytes", "string" | "bytes" | "uuid" | "json") => true,
        (wanted, found) => {
            let same_part = |(field, part): (&Field, &Value)| {
                let named = field.name.is_empty() || field.name.eq_ignore_ascii_case(text(&part["name"]));
                named && holds(field, part)
            };
            wanted == found
                && field.scale == column["scale"].as_int().unwrap_or(0)
                && field.unit == text(&column["unit"])
                && field.local == column["local"].is_true()
                && field.fields.len() == parts.len()
                && field.fields.iter().zip(parts).all(same_part)
        }
    }
}

impl<const TABLE: usize> Data for Row<'_, TABLE> {
    type At<'a> = Row<'a, TABLE>;

    fn field() -> Field {
        Field { table: TABLE, ..Field::of("row") }
    }
    #[inline(always)]
    fn size(row: &Self::At<'_>) -> u64 {
        row.0.len() as u64
    }
    #[inline(always)]
    fn put(row: &Self::At<'_>, encoder: &mut Encoder) {
        encoder.raw(row.0)
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        reader.clone().array()?;
        Ok(Row(reader.take(reader.past(1).at.addr() - reader.at.addr())))
    }
}
