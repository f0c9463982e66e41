//! Reads tables as people save them, and writes CSV that spreadsheets can open safely.
//!
//! [`Table::open`] goes through a whole file once, to settle how it spells dates and numbers. [`Table::rows`] then
//! gives each row in the ledger's own spelling. What the file leaves open is refused, never guessed.
//!
//! A row's way: `formats` splits the file into lines of cells, `sift` leaves out the lines that hold no data, `layout`
//! says which cell feeds which field, `spelling` respells it, and `totals` sees whether the row only adds others up.

mod currency;
mod doubt;
mod fields;
mod formats;
mod grid;
mod header;
mod inspect;
mod layout;
mod limits;
mod options;
mod prices;
mod row;
mod sift;
mod source;
mod spelling;
mod suggest;
mod table;
mod totals;
mod writer;

pub use doubt::{Doubt, DoubtKind};
pub use options::{DateCells, DateOrder, DecimalMark, Mapping, Options, Prices, Quotes, Subject};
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
    /// Where columns are missing: the words to add to the command line, as far as the headers suggest them.
    pub suggested_flags: Vec<String>,
}

impl FileError {
    fn new(detail: impl ToString) -> Self {
        Self { line: None, detail: detail.to_string(), suggested_flags: Vec::new() }
    }

    fn at(line: u64, detail: impl ToString) -> Self {
        Self { line: Some(line), ..Self::new(detail) }
    }
}

impl From<std::io::Error> for FileError {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// The start of a user's text, in quotes.
fn quoted(text: &str) -> String {
    format!("{:?}", text.trim().chars().take(40).collect::<String>())
}
