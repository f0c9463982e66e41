//! The flags of `refold import`.

use std::path::PathBuf;

use refold_protocol::{Currency, Day, Name, Valuation};
use refold_tabular::{DateCells, DateOrder, DecimalMark, DoubtKind, Mapping, Options, Prices, Quotes, Subject};

use super::GivenFlags;
use crate::client::Connection;

const NO_VALUATION: &str = "the ledger has no valuation, so it takes no prices or item settings; \
    an admin turns it on with PATCH /v1/ledgers/NAME";

#[derive(clap::Args)]
pub struct Import {
    /// Gzipped or not. `-`, or none, is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The rows are key settings, not movements
    #[arg(long, conflicts_with_all = ["negate", "number_repeats", "sync", "revision"])]
    pub keys: bool,
    /// The rows are item settings, for a ledger with valuation
    #[arg(long, conflicts_with_all = ["keys", "negate", "number_repeats", "sync", "revision", "type_by_sign",
        "sum_counts", "auto_id", "id_prefix", "source"])]
    pub items: bool,

    /// Read flags from this TOML file. Those on the command line come first
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// If all goes well, write the flags to this file, for --profile
    #[arg(long, value_name = "FILE")]
    pub save_profile: Option<PathBuf>,
    /// Show how the files are understood, and send nothing. It needs no server
    #[arg(long)]
    pub preview: bool,
    /// Send nothing if there is any doubt
    #[arg(long)]
    pub strict: bool,
    /// Pass over doubts of this kind, such as alike-names. May be repeated
    #[arg(long, value_name = "DOUBT", value_delimiter = ',')]
    pub accept: Vec<DoubtKind>,

    #[command(flatten)]
    pub reading: Reading,
    /// Make each adjustment a receipt or an issue, by its sign
    #[arg(long, conflicts_with = "keys", help_heading = "Reading")]
    pub type_by_sign: bool,
    /// Add up the counts of one key at one moment, as of several bins or lots
    #[arg(long, conflicts_with = "keys", help_heading = "Reading")]
    pub sum_counts: bool,
    /// dmy, mdy or ymd, where the file leaves it open
    #[arg(long, value_name = "ORDER", value_parser = date_order, help_heading = "Reading")]
    pub date_order: Option<DateOrder>,
    /// A strftime pattern for dates that are not read already, or `serial` for a spreadsheet's day numbers
    #[arg(long, value_name = "FORMAT", help_heading = "Reading")]
    pub date_format: Option<String>,
    /// swap or keep: whether a spreadsheet has taken the days of its date cells for months
    #[arg(long, value_name = "WHAT", help_heading = "Reading")]
    pub date_cells: Option<DateCells>,

    /// Pass over the unit_cost and cost of rows that are not receipts
    #[arg(long, conflicts_with_all = ["keys", "items"], help_heading = "Prices")]
    pub receipt_prices_only: bool,
    /// Round prices that have more than 9 decimal places
    #[arg(long, conflicts_with = "keys", help_heading = "Prices")]
    pub round_prices: bool,
    /// Send nothing unless the ledger is valued in this currency. With it, --preview reads prices too
    #[arg(long, value_name = "CODE", value_parser = currency, help_heading = "Prices")]
    pub currency: Option<Currency>,

    /// Rows that share an id within a file are separate movements: ID, ID#2, ID#3…
    #[arg(long, help_heading = "Ids")]
    pub number_repeats: bool,
    /// Make each row's id from what it says, for files without ids
    #[arg(long, conflicts_with = "keys", help_heading = "Ids")]
    pub auto_id: bool,
    /// Put this in front of each id, to keep feeds apart
    #[arg(long, value_name = "TEXT", conflicts_with = "keys", allow_hyphen_values = true, help_heading = "Ids")]
    pub id_prefix: Option<String>,
    /// Amend movements that another source has stored
    #[arg(long, help_heading = "Ids")]
    pub take_over: bool,

    /// With bad lines: send nothing, or send the rest and set them aside
    #[arg(long, value_name = "WHAT", default_value = "reject", value_parser = ["reject", "quarantine"],
        help_heading = "Sending")]
    pub on_invalid: String,
    /// With a row whose revision is stored with other content: stop, or block its key
    #[arg(long, value_name = "WHAT", default_value = "reject", value_parser = ["reject", "block"],
        help_heading = "Sending")]
    pub on_conflict: String,
    /// A changed row takes the next revision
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
    #[arg(skip)]
    pub given: GivenFlags,
}

/// The flags of every command that reads a table.
#[derive(clap::Args)]
pub struct Reading {
    /// Take a field from another header, or from several joined. May be repeated
    #[arg(long, value_name = "FIELD=HEADER[+HEADER]", value_parser = pair, help_heading = "Reading")]
    column: Vec<(String, String)>,
    /// Give a field one value in every row. May be repeated
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair, help_heading = "Reading")]
    set: Vec<(String, String)>,
    /// Replace one of the source's own words, as in type:Compra=receipt. May be repeated
    #[arg(long, value_name = "FIELD:VALUE=VALUE", value_parser = mapping, help_heading = "Reading")]
    map: Vec<Mapping>,
    /// Leave out the rows with this value, which may start or end with *. May be repeated
    #[arg(long, value_name = "HEADER=VALUE", value_parser = pair, help_heading = "Reading")]
    skip: Vec<(String, String)>,
    /// Flip the sign of each quantity
    #[arg(long, help_heading = "Reading")]
    negate: bool,
    /// point or comma, where the file leaves it open
    #[arg(long, value_name = "MARK", value_parser = decimal_mark, help_heading = "Reading")]
    decimal_mark: Option<DecimalMark>,
    /// A unit that follows the quantities, as in 55 PCS, or a sign of the ledger's currency. May be repeated
    #[arg(long, value_name = "TEXT", help_heading = "Reading")]
    unit: Vec<String>,
    /// double, backslash or none: how CSV writes a quote within quotes, or that its quotes are plain text
    #[arg(long, value_name = "STYLE", help_heading = "Reading")]
    quotes: Option<Quotes>,
    /// Take codes that look ruined, null marks, and rows that look like totals, as they stand
    #[arg(long, help_heading = "Reading")]
    as_written: bool,
    /// For text that is not UTF-8, UTF-16 or Windows-1252, such as windows-1250
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
    /// The workbook's sheet, or the JSON object's member, that holds the rows
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    sheet: Option<String>,
}

impl Reading {
    pub fn options(&self, subject: Subject) -> Options {
        Options {
            subject,
            columns: self.column.clone(),
            constants: self.set.clone(),
            mappings: self.map.clone(),
            skips: self.skip.clone(),
            negate: self.negate,
            decimal_mark: self.decimal_mark,
            units: self.unit.clone(),
            quotes: self.quotes,
            as_written: self.as_written,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            ..Options::default()
        }
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(field, value)| (field.into(), value.into())).ok_or("expected NAME=VALUE")
}

fn mapping(text: &str) -> Result<Mapping, &'static str> {
    let expected = "expected FIELD:VALUE=VALUE, as in type:Compra=receipt";
    let (field, values) = text.split_once(':').ok_or(expected)?;
    let (from, to) = values.rsplit_once('=').ok_or(expected)?;
    Ok(Mapping { field: field.into(), from: from.into(), to: to.into() })
}

fn date_order(text: &str) -> Result<DateOrder, refold_protocol::Invalid> {
    text.to_lowercase().parse()
}

fn currency(text: &str) -> Result<Currency, refold_protocol::Invalid> {
    text.to_uppercase().parse()
}

fn decimal_mark(text: &str) -> Result<DecimalMark, refold_protocol::Invalid> {
    match text {
        "." | "dot" => Ok(DecimalMark::Point),
        "," => Ok(DecimalMark::Comma),
        word => word.parse(),
    }
}

impl Import {
    pub fn subject(&self) -> Subject {
        if self.keys {
            Subject::Keys
        } else if self.items {
            Subject::Items
        } else if self.sends_documents() {
            Subject::Lines
        } else {
            Subject::Movements
        }
    }

    /// Prices are read for a ledger with valuation. A preview has no ledger, and reads them if a flag asks for them.
    pub fn options(&self, valuation: Option<Valuation>) -> Options {
        let reading = self.reading.options(self.subject());
        let prices = if valuation.is_none() && !self.asks_for_prices() {
            Prices::Unread
        } else if self.receipt_prices_only {
            Prices::OfReceipts
        } else {
            Prices::OfAllRows
        };
        let mut options = Options {
            id_prefix: self.id_prefix.clone().filter(|_| !self.auto_id),
            type_by_sign: self.type_by_sign,
            date_order: self.date_order,
            date_format: self.date_format.clone(),
            date_cells: self.date_cells,
            prices,
            currency: valuation.map(|valuation| valuation.currency).or(self.currency),
            round_prices: self.round_prices,
            ..reading
        };
        options.constants.extend(self.source.clone().map(|source| ("source".into(), source)));
        if self.auto_id {
            // It stands in until the row is read.
            options.constants.push(("id".into(), "auto".into()));
        }
        options
    }

    /// Refuses the flags that do not go together, where clap cannot tell.
    pub fn check(&self) -> Result<(), String> {
        if self.sends_documents() && (self.quarantines() || self.numbers_repeats() || self.sum_counts) {
            return Err("a document goes whole, with its own id, so --column document=… cannot go with \
                --on-invalid quarantine, --number-repeats, --auto-id or --sum-counts"
                .into());
        }
        self.options(None).check()
    }

    /// Refuses the flags that do not fit the ledger.
    pub fn check_valuation(&self, valuation: Option<Valuation>) -> Result<(), String> {
        match (valuation.map(|valuation| valuation.currency), self.currency) {
            (None, _) if self.asks_for_prices() => Err(NO_VALUATION.into()),
            (Some(own), Some(given)) if own != given => {
                Err(format!("the ledger is valued in {own}, not in {given}, and nothing is converted"))
            }
            _ => Ok(()),
        }
    }

    fn asks_for_prices(&self) -> bool {
        let has_price_flag = self.currency.is_some() || self.receipt_prices_only || self.round_prices;
        self.items || has_price_flag || self.reading.options(self.subject()).names_price()
    }

    pub fn sends_settings(&self) -> bool {
        self.keys || self.items
    }

    pub fn sends_documents(&self) -> bool {
        self.reading.column.iter().any(|(field, _)| field.trim().eq_ignore_ascii_case("document"))
    }

    pub fn numbers_repeats(&self) -> bool {
        self.number_repeats || self.auto_id
    }

    /// Whether something stored is among what the re-export stands for.
    pub fn syncs(&self, source: Option<&str>, day: Option<Day>) -> bool {
        self.sync && source == self.source.as_deref() && (self.from..=self.to).contains(&day)
    }

    pub fn quarantines(&self) -> bool {
        self.on_invalid == "quarantine" && !self.sends_settings()
    }

    pub fn takes_next_revision(&self) -> bool {
        self.sync || self.revision.is_some()
    }
}
