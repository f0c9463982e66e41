//! What the user says about a file.

use refold_protocol::{Draft, words};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Subject {
    #[default]
    Movements,
    Keys,
    /// Each key's stock on one day.
    Balances,
}

impl Subject {
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Movements => &Draft::RECORD_FIELDS,
            Self::Keys => &Draft::SETTINGS_FIELDS,
            Self::Balances => &Draft::BALANCE_FIELDS,
        }
    }
}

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

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub subject: Subject,
    /// A field, and its header, or several joined by `+`.
    pub columns: Vec<(String, String)>,
    /// A field, and its value in every row.
    pub constants: Vec<(String, String)>,
    /// Flips the sign of `quantity`.
    pub negate: bool,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    /// A label such as `windows-1250`.
    pub encoding: Option<String>,
    pub sheet: Option<String>,
}
