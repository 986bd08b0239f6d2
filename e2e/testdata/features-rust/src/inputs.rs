//! A job for each format of input. Each prints a name and a count.
use wasmr::{self as mr, Out, Text};

#[derive(mr::Data)]
struct Row<'a> {
    name: &'a Text,
    count: i64,
}

pub fn run(format: &str) {
    let rows = |input: mr::Input<Row<'static>>| {
        input.map(|row, out: &mut Out<&Text, i64>| {
            out.emit(row.name, row.count);
            Ok(())
        })
    };
    let counts = match format {
        "csv" => rows(mr::csv()),
        "tsv" => rows(mr::tsv()),
        "jsonl" => rows(mr::jsonl()),
        "parquet" => rows(mr::parquet()),
        "msgpack" => mr::msgpack::<(&Text, i64)>().pairs(),
        "sequencefile" => mr::sequence_file::<&Text, i64>().pairs(),
        "keyvalue" => mr::key_values().map(|(name, count), out: &mut Out<&Text, i64>| {
            out.emit(name, count.to_str()?.parse()?);
            Ok(())
        }),
        "fixed" => mr::fixed(6).map(|record, out: &mut Out<&Text, i64>| {
            let (name, count) = record.to_str()?.split_at(3);
            out.emit(Text::new(name.as_bytes()), count.parse()?);
            Ok(())
        }),
        other => panic!("there is no job {other}"),
    };
    counts.fold(|a, b| a + b).columns(&["name", "count"]).run()
}
