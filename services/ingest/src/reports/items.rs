//! The lists of items, and of their values.

use std::pin::pin;

use futures_util::TryStreamExt;
use refold_api::ingest::{ItemSummary, ValueRow};
use refold_engine::{Span, ValuesWithin};
use refold_platform::http::Reply;
use refold_platform::{Problem, list};
use refold_protocol::{Commit, Day, Name};
use sqlx::PgConnection;

use super::output::Output;
use super::report::{Report, Vantage};
use super::values::{self, ItemBatches};

list!(ItemList of ItemSummary, commit: i64);
list!(ValueList of ValueRow, commit: i64);

pub struct Items {
    pub item: Option<Name>,
}

impl Report for Items {
    type Row = ItemSummary;
    type Cursor = Name;

    fn columns(&self, _: &Vantage) -> Vec<&'static str> {
        vec!["item", "method", "unit_cost", "revaluations", "currency", "opening", "opening_value", "status"]
    }

    fn cursor(row: &ItemSummary) -> Name {
        row.item.clone()
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Name>,
        out: &mut Output<'_, ItemSummary>,
    ) -> Result<(), Problem> {
        values::require_valuation(db, at).await?;
        let mut batches = ItemBatches::after(self.item.as_ref(), after);
        while !out.is_full()
            && let Some(items) = batches.next(db, at).await?
        {
            let mut found = pin!(values::of_items(db, at, &items, Span::of_day(Day::FIRST)));
            while !out.is_full()
                && let Some((item, within)) = found.try_next().await?
            {
                if let Some(ValuesWithin { state, .. }) = within {
                    out.push(ItemSummary { item, state }).await?;
                }
            }
        }
        Ok(())
    }

    fn page(self, data: Vec<ItemSummary>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&ItemList { data, next, commit })
    }
}

pub struct Values {
    pub item: Option<Name>,
    pub period: Span,
}

impl Report for Values {
    type Row = ValueRow;
    type Cursor = (Name, Day);

    fn columns(&self, _: &Vantage) -> Vec<&'static str> {
        vec![
            "item",
            "day",
            "quantity",
            "value",
            "received",
            "received_value",
            "issued",
            "issued_value",
            "adjusted",
            "adjusted_value",
            "true_up",
            "revalued",
            "estimated",
            "status",
        ]
    }

    fn cursor(row: &ValueRow) -> (Name, Day) {
        (row.item.clone(), row.day)
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<(Name, Day)>,
        out: &mut Output<'_, ValueRow>,
    ) -> Result<(), Problem> {
        values::require_valuation(db, at).await?;
        let mut batches = ItemBatches::starting_at(self.item.as_ref(), after.clone().map(|(item, _)| item));
        while !out.is_full()
            && let Some(items) = batches.next(db, at).await?
        {
            let mut found = pin!(values::of_items(db, at, &items, self.period));
            while !out.is_full()
                && let Some((item, within)) = found.try_next().await?
            {
                let Some(ValuesWithin { state, values, .. }) = within else { continue };
                for (day, figures) in values {
                    let row = ValueRow { item: item.clone(), day, figures, status: state.status };
                    if after < Some(Self::cursor(&row)) {
                        out.push(row).await?;
                    }
                }
            }
        }
        Ok(())
    }

    fn page(self, data: Vec<ValueRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&ValueList { data, next, commit })
    }
}
