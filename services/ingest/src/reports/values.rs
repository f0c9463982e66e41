//! Items' values in a period: in the present from their pages, and in the past from their events.

use async_stream::try_stream;
use futures_util::{Stream, TryStreamExt};
use refold_engine::{Span, ValuesWithin};
use refold_platform::Problem;
use refold_protocol::{Name, Valuation};
use sqlx::PgConnection;

use super::books;
use super::report::Vantage;
use crate::past;
use crate::problems::{damaged_item, valuation_off};
use crate::store::items;

const ITEMS_AT_ONCE: i64 = 256;

/// For a report that is all in money.
pub async fn require_valuation(db: &mut PgConnection, at: &Vantage) -> Result<Valuation, Problem> {
    let valuation = at.valuation().ok_or_else(valuation_off)?;
    books::require_history(db, at).await?;
    Ok(valuation)
}

/// A ledger's items in order, a batch at a time.
pub struct ItemBatches<'a> {
    only: Option<&'a Name>,
    /// It leads the first batch.
    first: Option<Name>,
    after: Option<Name>,
}

impl<'a> ItemBatches<'a> {
    pub fn after(only: Option<&'a Name>, after: Option<Name>) -> Self {
        Self { only, first: None, after }
    }

    pub fn starting_at(only: Option<&'a Name>, first: Option<Name>) -> Self {
        Self { only, first: first.clone().filter(|first| only.is_none_or(|only| only == first)), after: first }
    }

    pub async fn next(&mut self, db: &mut PgConnection, at: &Vantage) -> sqlx::Result<Option<Vec<Name>>> {
        let mut batch = Vec::from_iter(self.first.take());
        batch.extend(items::known(db, at.head.id, self.only, self.after.as_ref(), ITEMS_AT_ONCE).await?);
        self.after = batch.last().cloned();
        Ok(self.after.is_some().then_some(batch))
    }
}

/// In the order asked. An item that had not been valued has `None`.
pub fn of_items(
    db: &mut PgConnection,
    at: &Vantage,
    items: &[Name],
    period: Span,
) -> impl Stream<Item = Result<(Name, Option<ValuesWithin>), Problem>> {
    try_stream! {
        if at.is_past() {
            for item in items {
                let facts = past::item_facts_at(db, &at.head, item, at.commit).await?;
                yield (item.clone(), ValuesWithin::of(&facts, period));
            }
        } else if !items.is_empty() {
            let mut tails = items::within(db, at.head.id, items, period);
            while let Some((item, tail)) = tails.try_next().await? {
                let within = tail.within(period).map_err(|damage| damaged_item(&item, &damage))?;
                yield (item, within);
            }
        }
    }
}
