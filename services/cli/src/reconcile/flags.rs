//! The flags of `refold reconcile`.

use std::path::PathBuf;

use refold_protocol::{Day, Name};
use refold_tabular::{DecimalMark, Options, Subject};

use crate::client::Connection;
use crate::import::{decimal_mark, pair};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if the two sides agreed, 1 if they differed (also after --post), and 2 for an error.")]
pub struct Reconcile {
    /// A table with item, location and quantity: CSV, TSV, xlsx, JSON or NDJSON. `-` is standard input
    pub file: PathBuf,
    /// The day whose closing stock the file holds
    #[arg(long, value_name = "DAY", value_parser = Day::input)]
    pub on: Day,
    /// Compare only this location, on both sides
    #[arg(long)]
    pub location: Option<Name>,

    /// Take a field from another header, or from several joined. May be repeated
    #[arg(long, value_name = "FIELD=HEADER[+HEADER]", value_parser = pair, help_heading = "Reading")]
    column: Vec<(String, String)>,
    /// Give a field one value in every row. May be repeated
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair, help_heading = "Reading")]
    set: Vec<(String, String)>,
    /// Flip the sign of each quantity
    #[arg(long, help_heading = "Reading")]
    negate: bool,
    /// Add up the rows of one key, as for a file with a row for each lot or bin
    #[arg(long, help_heading = "Reading")]
    pub sum_repeats: bool,
    /// point or comma, where the file leaves it open
    #[arg(long, value_name = "MARK", value_parser = decimal_mark, help_heading = "Reading")]
    decimal_mark: Option<DecimalMark>,
    /// For text that is not UTF-8, UTF-16 or Windows-1252, such as windows-1250
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
    /// For a workbook with several sheets that fit
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    sheet: Option<String>,

    /// Store the file's differing figures as counts at the end of that day
    #[arg(long, help_heading = "Posting")]
    pub post: bool,
    /// The name under which `refold revert` can undo them [default: a new one]
    #[arg(long, value_name = "NAME", value_parser = Name::id, requires = "post", help_heading = "Posting")]
    pub changeset: Option<Name>,
    /// Change a locked period, for this reason. Needs an admin
    #[arg(long = "override", value_name = "REASON", requires = "post", help_heading = "Posting")]
    pub override_reason: Option<String>,

    #[command(flatten)]
    pub connection: Connection,
}

impl Reconcile {
    pub fn options(&self) -> Options {
        Options {
            subject: Subject::Balances,
            columns: self.column.clone(),
            constants: self.set.clone(),
            negate: self.negate,
            date_order: None,
            decimal_mark: self.decimal_mark,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
        }
    }

    pub fn file_name(&self) -> String {
        if self.file.as_os_str() == "-" { "standard input".into() } else { self.file.display().to_string() }
    }
}
