//! CSV for spreadsheets. Text that one would run as a formula gets a `'` in front, which the reader takes off again.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

/// The columns whose text is a number of the ledger's own making, and so may begin with a minus.
const NUMBERS: [&str; 4] = ["close", "threshold", "opening", "quantity"];

/// Text that already begins with guards needs one more, or taking one off would change it.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

pub(crate) fn without_guard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// Writes one line at a time, so that a table of any length takes no memory.
pub struct CsvWriter {
    columns: Vec<&'static str>,
    line: String,
}

impl CsvWriter {
    pub fn new(columns: Vec<&'static str>) -> Self {
        Self { columns, line: String::new() }
    }

    pub fn header(&mut self) -> &[u8] {
        self.line = self.columns.join(",") + "\r\n";
        self.line.as_bytes()
    }

    /// Takes the columns from the row's JSON fields. A list stays JSON.
    pub fn row(&mut self, row: &impl Serialize) -> &[u8] {
        let row = serde_json::to_value(row).expect("a row is plain data");
        self.line.clear();
        for (place, column) in self.columns.iter().enumerate() {
            let text: Cow<str> = match &row[column] {
                Value::Null => "".into(),
                Value::String(text) if needs_guard(text) && !NUMBERS.contains(column) => format!("'{text}").into(),
                Value::String(text) => text.into(),
                other => other.to_string().into(),
            };
            self.line.extend((place > 0).then_some(','));
            // A spreadsheet set to split on semicolons or tabs would start a new cell at one.
            if text.contains([',', ';', '\t', '"', '\n', '\r', '\x1a', '\u{feff}']) || text.trim() != text {
                self.line.extend(["\"", &text.replace('"', "\"\""), "\""]);
            } else {
                self.line += &text;
            }
        }
        self.line += "\r\n";
        self.line.as_bytes()
    }
}
