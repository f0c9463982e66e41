//! CSV for spreadsheets. Text that one would run as a formula gets a `'` in front, which the reader takes off again.

use std::borrow::Cow;

use csv_core::{QuoteStyle, Terminator, Writer, WriterBuilder};
use serde::Serialize;
use serde_json::Value;

/// The columns whose text is a number of the ledger's own making, and so may begin with a minus.
const NUMBERS: &[&str] = &[
    "adjusted",
    "adjusted_value",
    "balance",
    "close",
    "closing",
    "closing_value",
    "count_variance",
    "effect",
    "expected",
    "issued_value",
    "opening",
    "opening_value",
    "quantity",
    "received_value",
    "revalued",
    "threshold",
    "true_up",
    "unit_cost",
    "value",
    "variance",
];
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Text that already begins with guards needs one more, or taking one off would change it.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(FORMULA_STARTS)
}

pub(crate) fn without_guard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// A spreadsheet set to split on semicolons or tabs would start a new cell at one, and readers drop
/// outer spaces, byte order marks and Ctrl-Z. CSV itself needs no quotes for any of them.
fn needs_extra_quotes(text: &str) -> bool {
    text.contains([';', '\t', '\x1a', '\u{feff}']) || text.trim() != text
}

fn cell<'a>(column: &str, row: &'a Value) -> Cow<'a, str> {
    let (field, value) = match column.split_once('.') {
        Some((outer, inner)) => (inner, &row[outer][inner]),
        None => (column, &row[column]),
    };
    match value {
        Value::Null => "".into(),
        Value::String(number) if NUMBERS.contains(&field) => number.into(),
        Value::String(text) if needs_guard(text) => format!("'{text}").into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// Writes one line at a time, so that a table of any length takes no memory.
pub struct CsvWriter {
    columns: Vec<&'static str>,
    encoder: Encoder,
}

impl CsvWriter {
    pub fn new(columns: Vec<&'static str>) -> Self {
        Self { columns, encoder: Encoder::new() }
    }

    pub fn header(&mut self) -> &[u8] {
        self.encoder.line(self.columns.iter().map(|&column| column.into()))
    }

    /// Takes the columns from the row's JSON fields, where `now.day` is `day` in `now`. A list stays JSON.
    pub fn row(&mut self, row: &impl Serialize) -> &[u8] {
        let row = serde_json::to_value(row).expect("a row is plain data");
        self.encoder.line(self.columns.iter().map(|column| cell(column, &row)))
    }
}

/// The `csv` crate's encoder, once in each quote style, since here each cell chooses its own.
struct Encoder {
    plain: Writer,
    quoting: Writer,
    buffer: Vec<u8>,
}

impl Encoder {
    fn new() -> Self {
        let writer = |style| WriterBuilder::new().quote_style(style).terminator(Terminator::CRLF).build();
        let plain = writer(QuoteStyle::Necessary);
        let quoting = writer(QuoteStyle::Always);
        Self { plain, quoting, buffer: Vec::new() }
    }

    fn line<'a>(&mut self, cells: impl Iterator<Item = Cow<'a, str>>) -> &[u8] {
        let mut cells = cells.peekable();
        let mut length = 0;
        while let Some(text) = cells.next() {
            // Room for every byte doubled, two quotes and the line's end, so no write is partial.
            self.buffer.resize(length + 2 * text.len() + 4, 0);
            let writer = if needs_extra_quotes(&text) { &mut self.quoting } else { &mut self.plain };
            let (_, _, written) = writer.field(text.as_bytes(), &mut self.buffer[length..]);
            length += written;
            let (_, written) = match cells.peek() {
                Some(_) => writer.delimiter(&mut self.buffer[length..]),
                None => writer.terminator(&mut self.buffer[length..]),
            };
            length += written;
        }
        &self.buffer[..length]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cell_is_quoted_only_if_some_reader_needs_it() {
        let mut writer = CsvWriter::new(vec!["item", "close", "threshold", "note"]);
        for (text, written) in [
            ("BOLT", "BOLT"),
            ("", ""),
            ("a,b", "\"a,b\""),
            ("\"\"", "\"\"\"\"\"\""),
            ("a\r\nb", "\"a\r\nb\""),
            ("a;=1", "\"a;=1\""),
            ("a\t\"b", "\"a\t\"\"b\""),
            (" a", "\" a\""),
            ("\u{feff}a", "\"\u{feff}a\""),
            ("=1;2", "\"'=1;2\""),
        ] {
            let line = writer.row(&json!({ "item": text, "close": "-1", "note": text }));
            assert_eq!(str::from_utf8(line).unwrap(), format!("{written},-1,,{written}\r\n"));
        }
    }
}
