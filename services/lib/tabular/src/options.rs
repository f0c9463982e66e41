//! What the user says about a file.

use refold_protocol::{Currency, Draft, words};

use crate::fields::{Kind, essence};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Subject {
    #[default]
    Movements,
    /// Movements that are the lines of documents.
    Lines,
    Keys,
    Items,
    /// Each key's stock on one day.
    Balances,
}

impl Subject {
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Movements => &Draft::RECORD_FIELDS,
            Self::Lines => &LINE_FIELDS,
            Self::Keys => &Draft::SETTINGS_FIELDS,
            Self::Items => &Draft::ITEM_FIELDS,
            Self::Balances => &Draft::BALANCE_FIELDS,
        }
    }

    /// The fields that a flag can name. `in` and `out` stand together for `type` and `quantity`.
    pub(crate) fn nameable_fields(self) -> impl Iterator<Item = &'static str> + Clone {
        let flows: &[&str] = if self.has_movements() { &["in", "out"] } else { &[] };
        self.fields().iter().chain(flows).copied()
    }

    pub(crate) fn has_movements(self) -> bool {
        matches!(self, Self::Movements | Self::Lines)
    }
}

const LINE_FIELDS: [&str; 14] = [
    "document",
    "line",
    "revision",
    "type",
    "item",
    "location",
    "to_location",
    "occurred_at",
    "quantity",
    "unit_cost",
    "cost",
    "source",
    "reference",
    "note",
];

words! {
    /// The order of day, month and year in a date such as 01/02/2026.
    pub enum DateOrder {
        Dmy = "dmy",
        Mdy = "mdy",
        Ymd = "ymd",
    }
}

words! {
    /// What stands before a number's decimals. The other mark may group its thousands.
    pub enum DecimalMark {
        Point = "point",
        Comma = "comma",
    }
}

words! {
    /// How CSV writes a quote within quotes: doubled, or after a backslash. With `none`, quotes are plain text.
    pub enum Quotes {
        Double = "double",
        Backslash = "backslash",
        None = "none",
    }
}

words! {
    /// Whether a spreadsheet has taken the days of its date cells for months.
    pub enum DateCells {
        Keep = "keep",
        Swap = "swap",
    }
}

/// Which rows' `unit_cost` and `cost` are read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Prices {
    /// A price on a row that is no receipt is a fault.
    #[default]
    OfAllRows,
    OfReceipts,
    /// For a ledger without valuation: those headers are like any other unused ones.
    Unread,
}

/// One of the source's own words for a field, and what stands in its place.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub field: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub subject: Subject,
    /// A field, and its header, or several joined by `+`.
    pub columns: Vec<(String, String)>,
    /// A field, and its value in every row.
    pub constants: Vec<(String, String)>,
    pub mappings: Vec<Mapping>,
    /// A header, and a value under it that leaves a row out. A `*` at either end stands for any text.
    pub skips: Vec<(String, String)>,
    /// Goes in front of each id.
    pub id_prefix: Option<String>,
    /// Makes each adjustment a receipt or an issue.
    pub type_by_sign: bool,
    /// Flips the sign of `quantity`.
    pub negate: bool,
    pub date_order: Option<DateOrder>,
    /// A strftime pattern, or `serial`.
    pub date_format: Option<String>,
    pub date_cells: Option<DateCells>,
    pub decimal_mark: Option<DecimalMark>,
    /// The words that may follow a quantity, or stand beside a price.
    pub units: Vec<String>,
    pub prices: Prices,
    /// The ledger's. Its code or its sign may stand beside a price.
    pub currency: Option<Currency>,
    /// Rounds a price that has more than 9 places.
    pub round_prices: bool,
    /// Unless it is given, quotes are doubled, and those that look stray are refused.
    pub quotes: Option<Quotes>,
    /// Takes codes that look ruined, null marks, and rows that look like totals, as they stand.
    pub as_written: bool,
    /// A label such as `windows-1250`.
    pub encoding: Option<String>,
    /// A workbook's sheet, or the member of a JSON object that holds the rows.
    pub sheet: Option<String>,
}

impl Options {
    /// Refuses a field that does not exist, or is given twice.
    pub fn check(&self) -> Result<(), String> {
        let fields = self.subject.nameable_fields();
        let given: Vec<_> = self.columns.iter().chain(&self.constants).map(|(field, _)| field).collect();
        for field in given.iter().copied().chain(self.mappings.iter().map(|mapping| &mapping.field)) {
            if !fields.clone().any(|known| essence(known) == essence(field)) {
                return Err(format!("{field:?} is not a field; they are {}", Vec::from_iter(fields).join(", ")));
            }
        }
        for (place, field) in given.iter().enumerate() {
            if given[..place].iter().any(|earlier| essence(earlier) == essence(field)) {
                return Err(format!("the field {field} is given twice"));
            }
        }
        if self.has_flows() && (self.gives("quantity") || self.gives("type")) {
            return Err("in and out give each row its quantity and its type, so leave those two out".into());
        }
        Ok(())
    }

    /// The header, or headers, that the user has named for a field.
    pub fn column_of(&self, field: &str) -> Option<&str> {
        value_for(&self.columns, field)
    }

    pub(crate) fn constant_of(&self, field: &str) -> Option<&str> {
        value_for(&self.constants, field)
    }

    /// Whether the user has said where a price comes from.
    pub fn names_price(&self) -> bool {
        let is_set = |field| self.constant_of(field).is_some_and(|constant| !constant.is_empty());
        ["unit_cost", "cost"].into_iter().any(|field| self.column_of(field).is_some() || is_set(field))
    }

    pub(crate) fn reads(&self, field: &str) -> bool {
        self.prices != Prices::Unread || Kind::of(field) != Kind::Price
    }

    pub fn gives(&self, field: &str) -> bool {
        self.column_of(field).or(self.constant_of(field)).is_some()
    }

    /// Whether receipts and issues have a column each.
    pub(crate) fn has_flows(&self) -> bool {
        self.gives("in") || self.gives("out")
    }
}

fn value_for<'a>(pairs: &'a [(String, String)], field: &str) -> Option<&'a str> {
    pairs.iter().find(|(named, _)| essence(named) == essence(field)).map(|(_, value)| value.as_str())
}
