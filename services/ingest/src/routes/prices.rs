//! A ledger without valuation takes no price. That is a fault of the record, which can be set aside like any other.

use refold_engine::Weigh;
use refold_platform::Problem;
use refold_protocol::{FieldError, Incoming, IncomingDocument, Invalid, LedgerName};

use super::entries::Entries;
use crate::problems::TURN_ON_VALUATION;
use crate::state::Ingest;

pub trait MayHavePrice: Weigh {
    /// The first field that gives one.
    fn price_field(&self) -> Option<String>;
}

impl MayHavePrice for Incoming {
    fn price_field(&self) -> Option<String> {
        self.record.price().map(|price| price.field().into())
    }
}

impl MayHavePrice for IncomingDocument {
    fn price_field(&self) -> Option<String> {
        let mut lines = self.document.lines.iter().enumerate();
        lines.find_map(|(place, line)| Some(format!("lines[{place}].{}", line.price()?.field())))
    }
}

/// The last check of an entry.
pub type PriceCheck<T> = fn(T) -> Result<T, Vec<FieldError>>;

/// Reads a body, and reads it again if it turns out to have prices that the ledger cannot take.
pub async fn read_checking_prices<T: MayHavePrice>(
    ingest: &Ingest,
    ledger: &LedgerName,
    read: impl Fn(PriceCheck<T>) -> Result<Entries<T>, Problem>,
) -> Result<Entries<T>, Problem> {
    let entries = read(Ok)?;
    if entries.valid.iter().all(|entry| entry.price_field().is_none()) || ingest.is_valued(ledger).await? {
        return Ok(entries);
    }
    drop(entries);
    read(without_price)
}

fn without_price<T: MayHavePrice>(entry: T) -> Result<T, Vec<FieldError>> {
    let Some(field) = entry.price_field() else { return Ok(entry) };
    Err(vec![Invalid::new("valuation_off", format!("needs valuation; {TURN_ON_VALUATION}")).in_field(&field)])
}
