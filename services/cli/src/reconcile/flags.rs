//! The flags of `refold reconcile`.

use std::path::PathBuf;

use refold_protocol::{Day, Name};
use refold_tabular::{Options, Subject};

use crate::client::Connection;
use crate::import::Reading;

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

    #[command(flatten)]
    reading: Reading,
    /// Add up the rows of one key, as for a file with a row for each lot or bin
    #[arg(long, help_heading = "Reading")]
    pub sum_repeats: bool,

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
        self.reading.options(Subject::Balances)
    }

    pub fn file_name(&self) -> String {
        if self.file.as_os_str() == "-" { "standard input".into() } else { self.file.display().to_string() }
    }
}
