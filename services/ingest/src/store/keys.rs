//! The results: each key's row and its pages.

use std::ops::RangeInclusive;

use futures_util::{Stream, TryStreamExt};
use itertools::Itertools;
use refold_engine::{KeyRow, Page, PageNumber, Tail};
use refold_platform::http::KeyFilter;
use refold_protocol::{Figures, Key, KeyState, Name, Settings};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_file, query_file_as};

use super::json::{Conflicts, ThresholdChanges};
use super::{LedgerId, column};

/// Each key's row and its last so many pages, in the order asked.
pub async fn tails(db: &mut PgConnection, ledger: LedgerId, wanted: &[(Key, usize)]) -> sqlx::Result<Vec<(Key, Tail)>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let items = column(wanted, |(key, _)| key.item.as_str());
    let locations = column(wanted, |(key, _)| key.location.as_str());
    let counts = column(wanted, |(_, count)| *count as i64);
    let mut rows = Vec::with_capacity(wanted.len());
    let mut fetched = query_file!("sql/keys/tails.sql", ledger, items as _, locations as _, &counts).fetch(db);
    while let Some(row) = fetched.try_next().await? {
        // Rows that are ready never suspend their reader, and other ledgers need the thread too.
        if row.threshold_changes.as_ref().is_some_and(|changes| changes.is_long()) {
            tokio::task::yield_now().await;
        }
        rows.push(row);
    }
    rows.sort_by_key(|row| row.place);

    let tails = wanted.iter().zip(rows).map(|((key, count), row)| {
        let key_row = || {
            let settings = row.threshold_changes?.0.into_settings(row.opening?, row.threshold);
            Some(KeyRow {
                state: key_state(settings, &row.conflicts?.0, row.conflict_count),
                shortage: row.shortage_close.map(|close| Figures { close, threshold: row.shortage_threshold }),
            })
        };
        let pages = split_pages(&row.pages.unwrap_or_default()).sorted_by_key(|page| page.number).collect();
        (key.clone(), Tail::read(key_row(), pages, *count, row.has_settings, row.last_named))
    });
    Ok(tails.collect())
}

pub async fn tail(db: &mut PgConnection, ledger: LedgerId, key: &Key, pages: usize) -> sqlx::Result<Tail> {
    let (_, tail) = tails(db, ledger, &[(key.clone(), pages)]).await?.pop().ok_or(sqlx::Error::RowNotFound)?;
    Ok(tail)
}

/// Undoes the joining in `tails.sql`.
fn split_pages(mut bytes: &[u8]) -> impl Iterator<Item = Page> {
    const LENGTH_BITS: u32 = 24;
    std::iter::from_fn(move || {
        let header = i64::from_be_bytes(bytes.split_off(..8)?.try_into().ok()?);
        let length = |shift: u32| (header >> shift) as usize % (1 << LENGTH_BITS);
        let totals = bytes.split_off(..length(LENGTH_BITS))?.into();
        let results = bytes.split_off(..length(0))?.into();
        Some(Page { number: PageNumber((header >> (2 * LENGTH_BITS)) as i16), totals, results })
    })
}

fn key_state(settings: Settings, conflicts: &Conflicts, conflict_count: Option<i64>) -> KeyState {
    KeyState::new(settings, conflicts.ids(), conflict_count.map(i64::unsigned_abs))
}

/// Up to `limit` of a key's pages, from `first` on.
pub async fn pages_from(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    first: PageNumber,
    limit: i64,
) -> sqlx::Result<Vec<Page>> {
    query!(
        "SELECT page, totals, results FROM ledger.pages
         WHERE ledger = $1 AND item = $2 AND location = $3 AND page >= $4
         ORDER BY page
         LIMIT $5",
        ledger,
        key.item.as_str(),
        key.location.as_str(),
        first.0,
        limit,
    )
    .fetch(db)
    .map_ok(|row| Page { number: PageNumber(row.page), totals: row.totals, results: row.results })
    .try_collect()
    .await
}

/// The number of a key's last page before this one.
pub async fn page_before(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    number: PageNumber,
) -> sqlx::Result<Option<PageNumber>> {
    let before = query!(
        "SELECT max(page) AS page FROM ledger.pages WHERE ledger = $1 AND item = $2 AND location = $3 AND page < $4",
        ledger,
        key.item.as_str(),
        key.location.as_str(),
        number.0,
    );
    Ok(before.fetch_one(db).await?.page.map(PageNumber))
}

/// Some keys of a ledger, in order.
#[derive(Clone, Copy)]
pub struct KeyRange<'a> {
    pub filter: &'a KeyFilter,
    pub after: Option<&'a Key>,
    pub limit: i64,
}

impl KeyRange<'_> {
    fn item(&self) -> Option<&str> {
        self.filter.item.as_ref().map(Name::as_str)
    }

    fn location(&self) -> Option<&str> {
        self.filter.location.as_ref().map(Name::as_str)
    }

    /// No name is empty, so every key comes after the empty one.
    fn after(&self) -> (&str, &str) {
        self.after.map_or(("", ""), |key| (key.item.as_str(), key.location.as_str()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listed {
    All,
    Blocked,
}

pub fn list<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    range: KeyRange<'_>,
    listed: Listed,
) -> impl Stream<Item = sqlx::Result<(Key, KeyState)>> + use<'a> {
    let (after_item, after_location) = range.after();
    let only_blocked = listed == Listed::Blocked;
    query_file!(
        "sql/keys/list.sql",
        ledger,
        range.item(),
        range.location(),
        after_item,
        after_location,
        range.limit,
        only_blocked,
    )
    .fetch(db)
    .map_ok(|row| {
        let settings = row.threshold_changes.0.into_settings(row.opening, row.threshold);
        (Key { item: row.item, location: row.location }, key_state(settings, &row.conflicts, row.conflict_count))
    })
}

/// The keys whose items have so many characters, in no order.
pub fn with_items_of_length(
    db: &mut PgConnection,
    ledger: LedgerId,
    lengths: RangeInclusive<usize>,
) -> impl Stream<Item = sqlx::Result<Key>> + Unpin {
    query_as!(
        Key,
        r#"SELECT item AS "item: Name", location AS "location: Name" FROM ledger.keys
           WHERE ledger = $1 AND length(item) BETWEEN $2 AND $3"#,
        ledger,
        *lengths.start() as i32,
        *lengths.end() as i32,
    )
    .fetch(db)
}

/// Like [`list`], but with the keys whose rows are lost.
pub async fn known(db: &mut PgConnection, ledger: LedgerId, range: KeyRange<'_>) -> sqlx::Result<Vec<Key>> {
    let (after_item, after_location) = range.after();
    query_file_as!(
        Key,
        "sql/keys/known.sql",
        ledger,
        range.item(),
        range.location(),
        after_item,
        after_location,
        range.limit,
    )
    .fetch_all(db)
    .await
}
