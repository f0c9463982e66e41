//! The flags of `refold import`.

use std::path::PathBuf;

use refold_protocol::{Day, Name};
use refold_tabular::{DateOrder, DecimalMark, Options, Subject};

use crate::client::Connection;

#[derive(clap::Args)]
pub struct Import {
    /// Gzipped or not. `-`, or none, is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The rows are key settings, not movements
    #[arg(long, conflicts_with_all = ["negate", "number_repeats", "sync", "revision"])]
    pub keys: bool,

    /// Take a field from another header, or from several joined. May be repeated
    #[arg(long, value_name = "FIELD=HEADER[+HEADER]", value_parser = pair, help_heading = "Reading")]
    pub column: Vec<(String, String)>,
    /// Give a field one value in every row. May be repeated
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair, help_heading = "Reading")]
    pub set: Vec<(String, String)>,
    /// Flip the sign of each quantity
    #[arg(long, help_heading = "Reading")]
    pub negate: bool,
    /// Rows that share an id within a file are separate movements: ID, ID#2, ID#3…
    #[arg(long, help_heading = "Reading")]
    pub number_repeats: bool,
    /// dmy, mdy or ymd, where the file leaves it open
    #[arg(long, value_name = "ORDER", value_parser = date_order, help_heading = "Reading")]
    pub date_order: Option<DateOrder>,
    /// point or comma, where the file leaves it open
    #[arg(long, value_name = "MARK", value_parser = decimal_mark, help_heading = "Reading")]
    pub decimal_mark: Option<DecimalMark>,
    /// For text that is not UTF-8, UTF-16 or Windows-1252, such as windows-1250
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    pub encoding: Option<String>,
    /// For a workbook with several sheets that fit
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    pub sheet: Option<String>,

    /// With bad lines: send nothing, or send the rest and set them aside
    #[arg(long, value_name = "WHAT", default_value = "reject", value_parser = ["reject", "quarantine"],
        help_heading = "Sending")]
    pub on_invalid: String,
    /// With a row whose revision is stored with other content: stop, or block its key
    #[arg(long, value_name = "WHAT", default_value = "reject", value_parser = ["reject", "block"],
        help_heading = "Sending")]
    pub on_conflict: String,
    /// A changed row without a revision takes the next one
    #[arg(long, value_parser = ["auto"], help_heading = "Sending")]
    pub revision: Option<String>,
    /// Report what would happen, and store nothing
    #[arg(long, help_heading = "Sending")]
    pub dry_run: bool,
    /// Mark the events as a backfill, so that subscribers can skip old alerts
    #[arg(long, help_heading = "Sending")]
    pub backfill: bool,
    /// With rows that would take stock below zero: stop, or store them [default: the ledger's policy]
    #[arg(long, value_name = "WHAT", value_parser = ["reject", "allow"], help_heading = "Sending")]
    pub on_negative: Option<String>,
    /// The name under which `refold revert` can undo this import [default: a new one]
    #[arg(long, value_name = "NAME", value_parser = Name::id, help_heading = "Sending")]
    pub changeset: Option<Name>,
    /// Change a locked period, or pass the ledger's policy, for this reason. Needs an admin
    #[arg(long = "override", value_name = "REASON", help_heading = "Sending")]
    pub override_reason: Option<String>,

    /// The input is all that --source holds from --from to --to: amend what changed, and cancel what vanished
    #[arg(long, requires_all = ["source", "from", "to"], help_heading = "Re-exports")]
    pub sync: bool,
    /// The feed's name, stored with each movement
    #[arg(long, value_name = "NAME", conflicts_with = "keys", help_heading = "Re-exports")]
    pub source: Option<String>,
    /// The first day that the re-export covers
    #[arg(long, value_name = "DAY", requires = "sync", help_heading = "Re-exports")]
    pub from: Option<Day>,
    /// The last day that it covers
    #[arg(long, value_name = "DAY", requires = "sync", help_heading = "Re-exports")]
    pub to: Option<Day>,
    /// Send nothing if more movements than this have vanished
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = "Re-exports")]
    pub max_cancel: u64,

    #[command(flatten)]
    pub connection: Connection,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(field, value)| (field.into(), value.into())).ok_or("expected FIELD=…")
}

fn date_order(text: &str) -> Result<DateOrder, refold_protocol::Invalid> {
    text.to_lowercase().parse()
}

pub fn decimal_mark(text: &str) -> Result<DecimalMark, refold_protocol::Invalid> {
    match text {
        "." | "dot" => Ok(DecimalMark::Point),
        "," => Ok(DecimalMark::Comma),
        word => word.parse(),
    }
}

impl Import {
    pub fn options(&self) -> Options {
        let source = self.source.clone().map(|source| ("source".into(), source));
        Options {
            subject: if self.keys { Subject::Keys } else { Subject::Movements },
            columns: self.column.clone(),
            constants: self.set.iter().cloned().chain(source).collect(),
            negate: self.negate,
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
        }
    }

    pub fn quarantines(&self) -> bool {
        self.on_invalid == "quarantine" && !self.keys
    }

    pub fn takes_next_revision(&self) -> bool {
        self.sync || self.revision.is_some()
    }
}
