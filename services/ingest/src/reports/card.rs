//! One key's stock card: its movements as they take effect, with the running balance.

use futures_util::TryStreamExt;
use refold_api::ingest::CardRow;
use refold_engine::{PageNumber, Span, day_of_movement};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Reply};
use refold_protocol::{Commit, Day, Key, OccurredAt, Quantity, Status};
use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::books::{self, Book, EntryCursor};
use super::output::Output;
use super::report::{Report, Vantage};
use crate::problems::damaged_key;
use crate::store::{accounts, keys};

#[derive(Serialize, ToSchema)]
pub struct CardList {
    data: Vec<CardRow>,
    /// The `cursor` of the next page, or null after the last.
    #[schema(required)]
    next: Option<String>,
    /// The balance brought forward to this page.
    opening: Quantity,
    status: Status,
    commit: i64,
}

pub struct Card {
    key: Key,
    period: Span,
    /// These two are known once the rows are written.
    opening: Quantity,
    status: Status,
}

impl Report for Card {
    type Row = CardRow;
    type Cursor = EntryCursor;

    fn columns(&self, at: &Vantage) -> Vec<&'static str> {
        let mut columns = vec![
            "day",
            "occurred_at",
            "id",
            "revision",
            "document",
            "line",
            "type",
            "item",
            "location",
            "to_location",
            "quantity",
            "effect",
            "balance",
            "source",
            "reference",
            "note",
            "status",
        ];
        if at.valuation().is_some() {
            columns.extend(["unit_cost", "cost"]);
        }
        columns
    }

    fn cursor(CardRow { record, .. }: &CardRow) -> EntryCursor {
        let day = record.day.expect("a card has no cancels");
        EntryCursor(day, record.occurred_at.unwrap_or(OccurredAt::Date(day)), record.kind, record.id.clone())
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<EntryCursor>,
        out: &mut Output<'_, CardRow>,
    ) -> Result<(), Problem> {
        books::require_history(db, at).await?;
        let days = self.days_to_read(db, at, after.as_ref().map(EntryCursor::day), out.wanted()).await?;
        let mut book = self.open(db, at, days).await?;
        self.status = book.status;

        // The days are read whole, past both ends of the page, since only whole days can be checked.
        let mut passed_over = Quantity::ZERO;
        let mut entries = books::entries(db, at, &[&mut book], days);
        while let Some((_, entry)) = entries.try_next().await? {
            let Some(posting) = book.post(&entry) else { continue };
            if after.as_ref().is_some_and(|after| !after.is_before(&entry)) {
                passed_over += posting.effect;
                continue;
            }
            let record = entry.into_record(&self.key).into();
            out.push(CardRow { record, effect: posting.effect, balance: posting.balance, status: book.status }).await?;
        }
        drop(entries);
        self.opening = book.close(db, at).await?.opening + passed_over;
        Ok(())
    }

    fn page(self, data: Vec<CardRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&CardList { data, next, opening: self.opening, status: self.status, commit })
    }
}

impl Card {
    pub fn new(key: Key, period: Span) -> Self {
        Self { key, period, opening: Quantity::ZERO, status: Status::Ready }
    }

    /// From the cursor's day to the day by which the totals promise `wanted` more movements.
    async fn days_to_read(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        cursor_day: Option<Day>,
        wanted: usize,
    ) -> Result<Span, Problem> {
        let Span { first, last } = self.period;
        let first = cursor_day.map_or(first, |day| day.clamp(first, last));
        let Some(wanted) = i64::try_from(wanted).ok().filter(|_| !at.is_past()) else {
            return Ok(Span { first, last });
        };
        let page_count = PageNumber::of(last).0 - PageNumber::of(first).0 + 1;
        let limit = i64::from(page_count).min(wanted + 1);
        let pages = keys::pages_from(db, at.head.id, &self.key, PageNumber::of(first), limit).await?;
        let enough_by = day_of_movement(&pages, first, wanted.unsigned_abs());
        let enough_by = enough_by.map_err(|damage| damaged_key(&self.key, &damage))?;
        Ok(Span { first, last: enough_by.map_or(last, |day| day.min(last)) })
    }

    async fn open(&self, db: &mut PgConnection, at: &Vantage, days: Span) -> Result<Book, Problem> {
        let Key { item, location } = self.key.clone();
        let filter = KeyFilter { item: Some(item), location: Some(location) };
        let found = accounts::keys(db, at.head.id, &filter, None, 1).await?;
        if found.is_empty() {
            let tail = keys::tail(db, at.head.id, &self.key, 0).await?;
            tail.row().map_err(|damage| damaged_key(&self.key, &damage))?;
        }
        let book = books::open(db, at, found, days).await?.pop();
        book.ok_or_else(|| Problem::not_found("key_not_found", format!("nothing names {}", self.key)))
    }
}
