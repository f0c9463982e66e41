//! Reads tables as people save them, and writes CSV that spreadsheets can open safely.
//!
//! [`Table::open`] goes through a whole file once, to settle how it spells dates and numbers. [`Table::rows`] then
//! gives each row in the ledger's own spelling. What the file leaves open is refused, never guessed.

mod dates;
mod delimited;
mod grid;
mod json;
mod layout;
mod numbers;
mod options;
mod row;
mod source;
mod survey;
mod table;
mod writer;
mod xlsx;

pub use options::{DateOrder, DecimalMark, Options, Subject};
pub use row::Row;
pub use source::Source;
pub use table::Table;
pub use writer::CsvWriter;

/// Why a file cannot be read at all.
#[derive(Debug, thiserror::Error)]
#[error("{}{detail}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct FileError {
    pub line: Option<u64>,
    pub detail: String,
}

impl FileError {
    fn new(detail: impl ToString) -> Self {
        Self { line: None, detail: detail.to_string() }
    }

    fn at(line: u64, detail: impl ToString) -> Self {
        Self { line: Some(line), detail: detail.to_string() }
    }
}

impl From<std::io::Error> for FileError {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}
