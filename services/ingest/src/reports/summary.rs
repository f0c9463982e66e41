//! How each key's opening stock became its closing stock.

use std::collections::BTreeMap;
use std::pin::pin;

use futures_util::TryStreamExt;
use refold_api::ingest::{GroupBy, SummaryRow};
use refold_engine::Span;
use refold_platform::http::{KeyFilter, Reply};
use refold_platform::{Problem, list};
use refold_protocol::{Commit, Invalid, Key, Name, Status, Summary};
use sqlx::PgConnection;

use super::batches::{Batches, MAX_KEYS, MIN_KEYS};
use super::output::Output;
use super::report::{Report, Vantage};
use super::{books, values};
use crate::store::accounts::AccountKey;

/// Locations are added up in one pass over the keys, so many at a time.
const LOCATIONS_AT_ONCE: usize = 10_001;
const FIGURES: [&str; 9] = [
    "opening",
    "received",
    "issued",
    "transferred_in",
    "transferred_out",
    "adjusted",
    "count_variance",
    "closing",
    "status",
];
const VALUES: [&str; 7] =
    ["opening_value", "received_value", "issued_value", "adjusted_value", "true_up", "revalued", "closing_value"];

list!(SummaryList of SummaryRow, commit: i64);

pub struct Summaries {
    pub filter: KeyFilter,
    pub period: Span,
    pub group_by: Option<GroupBy>,
}

/// The figures of one key, or of several.
#[derive(Clone, Copy, Default)]
struct Total {
    summary: Summary,
    is_blocked: bool,
}

impl Total {
    fn add(&mut self, other: Self) {
        self.summary += other.summary;
        self.is_blocked |= other.is_blocked;
    }

    fn row(self, item: Option<Name>, location: Option<Name>) -> SummaryRow {
        let status = if self.is_blocked { Status::Blocked } else { Status::Ready };
        SummaryRow { item, location, summary: self.summary, values: None, status }
    }
}

impl Report for Summaries {
    type Row = SummaryRow;
    type Cursor = (Option<Name>, Option<Name>);

    fn columns(&self, at: &Vantage) -> Vec<&'static str> {
        let names = self.group_by.map_or(vec!["item", "location"], |group_by| vec![group_by.as_str()]);
        let values = VALUES.into_iter().filter(|_| self.has_values(at));
        names.into_iter().chain(FIGURES).chain(values).collect()
    }

    fn cursor(row: &SummaryRow) -> Self::Cursor {
        (row.item.clone(), row.location.clone())
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Self::Cursor>,
        out: &mut Output<'_, SummaryRow>,
    ) -> Result<(), Problem> {
        books::require_history(db, at).await?;
        match (self.group_by, after.unwrap_or_default()) {
            (None, (None, None)) => self.by_key(db, at, None, out).await,
            (None, (Some(item), Some(location))) => self.by_key(db, at, Some(Key { item, location }), out).await,
            (Some(GroupBy::Item), (item, None)) => self.by_item(db, at, item, out).await,
            (Some(GroupBy::Location), (None, location)) => self.by_location(db, at, location, out).await,
            _ => Err(Problem::parameter("cursor", Invalid::new("invalid_cursor", "is a `next` of another `group_by`"))),
        }
    }

    fn page(self, data: Vec<SummaryRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&SummaryList { data, next, commit })
    }
}

impl Summaries {
    async fn by_key(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Key>,
        out: &mut Output<'_, SummaryRow>,
    ) -> Result<(), Problem> {
        let mut batches = Batches::after(after);
        while !out.is_full()
            && let Some(keys) = batches.next(db, at, &self.filter, out.wanted()).await?
        {
            for (key, total) in self.totals(db, at, keys).await? {
                out.push(total.row(Some(key.item), Some(key.location))).await?;
            }
        }
        Ok(())
    }

    async fn by_item(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Name>,
        out: &mut Output<'_, SummaryRow>,
    ) -> Result<(), Problem> {
        let mut batches = Batches::from_item(after.clone());
        let mut current: Option<(Name, Total)> = None;
        while !out.is_full()
            && let Some(mut keys) = batches.next(db, at, &self.filter, out.wanted().max(MIN_KEYS)).await?
        {
            keys.retain(|of| Some(&of.key.item) != after.as_ref());
            let mut finished = Vec::new();
            for (key, total) in self.totals(db, at, keys).await? {
                finished.extend(current.take_if(|(item, _)| *item != key.item));
                let (_, sum) = current.get_or_insert((key.item, Total::default()));
                sum.add(total);
            }
            self.write_items(db, at, finished, out).await?;
        }
        self.write_items(db, at, Vec::from_iter(current), out).await
    }

    /// An item has one pool, so the part of it at one location has no flows of value.
    fn has_values(&self, at: &Vantage) -> bool {
        at.valuation().is_some() && self.group_by == Some(GroupBy::Item) && self.filter.location.is_none()
    }

    async fn write_items(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        mut totals: Vec<(Name, Total)>,
        out: &mut Output<'_, SummaryRow>,
    ) -> Result<(), Problem> {
        totals.truncate(out.wanted());
        let valued: Vec<_> = totals.iter().filter(|_| self.has_values(at)).map(|(item, _)| item.clone()).collect();
        let mut found = pin!(values::of_items(db, at, &valued, self.period));
        for (item, total) in totals {
            let values = found.try_next().await?.and_then(|(_, within)| within).map(|within| within.summary());
            out.push(SummaryRow { values, ..total.row(Some(item), None) }).await?;
        }
        Ok(())
    }

    async fn by_location(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        mut after: Option<Name>,
        out: &mut Output<'_, SummaryRow>,
    ) -> Result<(), Problem> {
        loop {
            let limit = out.wanted().min(LOCATIONS_AT_ONCE);
            let locations = self.first_locations(db, at, after.as_ref(), limit).await?;
            let is_last = locations.len() < limit;
            after = locations.keys().next_back().cloned();
            for (location, total) in locations {
                out.push(total.row(None, Some(location))).await?;
            }
            if is_last || out.is_full() {
                return Ok(());
            }
        }
    }

    /// Keys are in the order of their items, so this goes through them all, and keeps the first `limit` locations.
    async fn first_locations(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<&Name>,
        limit: usize,
    ) -> Result<BTreeMap<Name, Total>, Problem> {
        let mut locations = BTreeMap::<Name, Total>::new();
        let mut batches = Batches::after(None);
        while let Some(mut keys) = batches.next(db, at, &self.filter, MAX_KEYS).await? {
            let last_kept = locations.keys().next_back().filter(|_| locations.len() == limit);
            keys.retain(|of| Some(&of.key.location) > after && last_kept.is_none_or(|last| of.key.location <= *last));
            for (key, total) in self.totals(db, at, keys).await? {
                locations.entry(key.location).or_default().add(total);
            }
            while locations.len() > limit {
                locations.pop_last();
            }
        }
        Ok(locations)
    }

    async fn totals(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        keys: Vec<AccountKey>,
    ) -> Result<Vec<(Key, Total)>, Problem> {
        let mut books = books::open(db, at, keys, self.period).await?;
        books::post_sums(db, at, &mut books, self.period).await?;
        let mut unsummed: Vec<_> = books.iter_mut().filter(|book| !book.is_summed()).collect();
        if !unsummed.is_empty() {
            let mut entries = books::entries(db, at, &unsummed, self.period);
            while let Some((place, entry)) = entries.try_next().await? {
                unsummed[place].post(&entry);
            }
        }

        let mut totals = Vec::with_capacity(books.len());
        for book in books {
            let summary = book.close(db, at).await?;
            totals.push((book.key, Total { summary, is_blocked: book.status == Status::Blocked }));
        }
        Ok(totals)
    }
}
