//! The ways in which what is stored can fail to agree with itself. Nothing is published from such data.

use refold_protocol::Day;
use refold_protocol::packed::Damaged;

use crate::page::DamagedPage;
use crate::totals::Span;

/// Damage to what is derived for one key or one item. A rebuild repairs it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error(transparent)]
    Unreadable(#[from] DamagedPage),
    #[error("the key's row is missing")]
    NoRow,
    #[error("the stored results do not follow from the stored day totals, from {0} on")]
    Results(Day),
    #[error("the stored day totals do not follow from the records on {0}")]
    Totals(Day),
    #[error("the stored day totals do not follow from the records between {} and {}", .0.first, .0.last)]
    Period(Span),
    #[error("the item's row cannot be read: {0}")]
    ItemRow(Damaged),
    #[error("the item's page for {0} is missing")]
    NoPage(Day),
    #[error("the stored values do not follow from the stored flows, from {0} on")]
    Values(Day),
}

impl Damage {
    /// The first day on which it shows.
    pub fn day(&self) -> Day {
        match self {
            Self::Unreadable(page) => page.from,
            Self::NoRow | Self::ItemRow(_) => Day::FIRST,
            Self::Results(day) | Self::Totals(day) | Self::NoPage(day) | Self::Values(day) => *day,
            Self::Period(span) => span.first,
        }
    }
}

/// How much of the ledger's input is gone, beyond what an admin has accepted as lost. Negative if there is too much.
#[derive(Clone, Copy, Debug, Default, PartialEq, thiserror::Error)]
#[error("the ledger's history is missing or was altered (records short: {records}, settings short: {settings})")]
pub struct Missing {
    pub records: i64,
    pub settings: i64,
}

impl Missing {
    pub fn check(self) -> Result<(), Self> {
        if self == Self::default() { Ok(()) } else { Err(self) }
    }
}
