//! Clean text files as records. The real host also copes with files as people save them.

use crate::{Text, Value};

/// A record and its offset.
pub(super) type Located = (usize, Value);

/// Cuts a file into the records that the manifest's `input` asks for.
pub(super) fn parse(input: &Value, bytes: &[u8]) -> Result<Vec<Located>, String> {
    let text = Text::new(bytes);
    let format = input["format"].as_text().unwrap_or_default();
    let separator =
        input["separator"].as_text().unwrap_or(Text::new(if format == "csv" { "," } else { "\t" }));
    let pieces =
        |length: usize| bytes.chunks(length).enumerate().map(move |(i, b)| (i * length, Text::new(b).into()));
    let quoted = format == "csv" || format == "tsv";
    let lines = lines(text, input["delimiter"].as_text(), quoted).into_iter();
    match format.as_bytes() {
        b"whole" => Ok(vec![(0, text.into())]),
        b"raw" => Ok(pieces(5).chain([(bytes.len(), "".into())]).collect()),
        b"fixed" => match input["length"].as_int::<usize>() {
            Some(length @ 1..) if bytes.len().is_multiple_of(length) => Ok(pieces(length).collect()),
            _ => Err("the file is not a whole number of records".into()),
        },
        b"lines" => Ok(lines.map(|(at, line)| (at, line.into())).collect()),
        b"keyvalue" => {
            let pair = |line| cut(line, separator).unwrap_or((line, Text::new("")));
            Ok(lines.map(|(at, line)| (at, <[&Text; 2]>::from(pair(line)).into_iter().collect())).collect())
        }
        b"rows" | b"csv" | b"tsv" => {
            let filled = lines.filter(|(_, line)| !line.trim().is_empty());
            let rows = filled.map(|(at, line)| (at, fields(line, separator, quoted)));
            table(input["columns"].items(), rows, quoted && !input["no_header"].is_true())
        }
        _ => Err(format!("a test cannot parse {format}; give its records with Test::records")),
    }
}

fn cut<'t>(text: &'t Text, mark: &Text) -> Option<(&'t Text, &'t Text)> {
    text.find(mark).map(|at| (&text[..at], &text[at + mark.len()..]))
}

/// Splits at each of `marks`, but not between quotes if `quoted`.
fn split<'t>(text: &'t Text, marks: &[&Text], quoted: bool) -> Vec<(usize, &'t Text)> {
    let (mut pieces, mut start, mut at, mut inside) = (Vec::new(), 0, 0, false);
    while at < text.len() {
        inside ^= quoted && text.as_bytes()[at] == b'"';
        match marks.iter().find(|mark| !inside && !mark.is_empty() && text[at..].starts_with(mark)) {
            Some(mark) => {
                pieces.push((start, &text[start..at]));
                at += mark.len();
                start = at;
            }
            None => at += 1,
        }
    }
    pieces.push((start, &text[start..]));
    pieces
}

fn lines<'t>(text: &'t Text, delimiter: Option<&Text>, quoted: bool) -> Vec<(usize, &'t Text)> {
    let endings = delimiter.map_or(["\r\n", "\n", "\r"].map(Text::new).into(), |only| vec![only]);
    let mut lines = split(text, &endings, quoted);
    lines.pop_if(|(_, last)| last.is_empty());
    lines
}

fn fields(line: &Text, separator: &Text, quoted: bool) -> Vec<Box<Text>> {
    if separator == " " && !quoted {
        return line.words().map(Text::to_owned).collect();
    }
    let unquote = |field: &Text| match field.as_bytes() {
        [b'"', inner @ .., b'"'] if quoted => {
            let parts = split(Text::new(inner), &[Text::new("\"\"")], false);
            Text::new(&parts.iter().map(|(_, part)| part.as_bytes()).collect::<Vec<_>>().join(&b'"'))
                .to_owned()
        }
        _ => field.to_owned(),
    };
    split(line, &[separator], quoted).into_iter().map(|(_, field)| unquote(field)).collect()
}

fn table(
    columns: &[Value],
    mut rows: impl Iterator<Item = (usize, Vec<Box<Text>>)>,
    has_header: bool,
) -> Result<Vec<Located>, String> {
    let passed_over = |column: &Value| column["type"] == "nil".into();
    let mut positions: Vec<_> = (0..columns.len()).map(Some).collect();
    let mut width = if columns.last().is_some_and(passed_over) { usize::MAX } else { columns.len() };
    if has_header && let Some((_, header)) = rows.next() {
        let plain = |name: &Text| name.to_string().to_lowercase().replace([' ', '_', '-'], "");
        width = header.len();
        for (column, position) in columns.iter().zip(&mut positions) {
            let name = column["name"].as_text().unwrap_or_default();
            *position = header.iter().position(|title| plain(title) == plain(name));
            if position.is_none() && !column["optional"].is_true() && !passed_over(column) {
                return Err(format!("the header has no column {name:?}"));
            }
        }
    }
    rows.map(|(at, fields)| {
        if fields.len() > width {
            return Err(format!("offset {at}: {} fields, where {width} were expected", fields.len()));
        }
        let values = columns.iter().zip(&positions).enumerate().map(|(i, (column, position))| {
            let field = position.and_then(|p| fields.get(p)).map(|field| &**field);
            let kind = column["type"].as_text().unwrap_or_default();
            convert(column, field).ok_or_else(|| format!("offset {at}: column {} is no {kind}", i + 1))
        });
        Ok((at, values.collect::<Result<_, _>>()?))
    })
    .collect()
}

fn convert(column: &Value, field: Option<&Text>) -> Option<Value> {
    let kind = column["type"].as_text()?;
    if kind == "nil" || column["optional"].is_true() && field.is_none_or(|f| f.is_empty()) {
        return Some(Value::Nil);
    }
    let trimmed = field?.trim();
    match kind.as_bytes() {
        b"int" => {
            trimmed.parse::<i64>().ok().map(Value::from).or(trimmed.parse::<u64>().ok().map(Value::from))
        }
        b"float" => trimmed.parse::<f64>().ok().map(Value::from),
        b"bool" => trimmed.to_string().to_lowercase().parse::<bool>().ok().map(Value::from),
        b"decimal" => {
            let scale: usize = column["scale"].as_int()?;
            let (whole, fraction) = trimmed.split_once(b'.').unwrap_or((trimmed, Text::new("")));
            let fraction = fraction.to_str().ok()?.trim_end_matches('0');
            let exact = fraction.len() <= scale && trimmed.iter().any(u8::is_ascii_digit);
            format!("{whole}{fraction:0<scale$}").parse::<i64>().ok().filter(|_| exact).map(Value::from)
        }
        _ => field.map(Value::from),
    }
}
