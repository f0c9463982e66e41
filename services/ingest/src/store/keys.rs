//! The results: each key's row and its pages.

use futures_util::{Stream, TryStreamExt};
use itertools::{Itertools, izip};
use refold_engine::{KeyRow, Page, PageNumber, PageSpan};
use refold_platform::http::KeyFilter;
use refold_protocol::{Figures, Key, KeyState, Name, Quantity};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{LedgerId, column};

/// A key, with as many of its pages as were asked for.
pub struct StoredKey {
    pub key: Key,
    pub row: KeyRow,
    pub pages: Vec<Page>,
}

#[derive(sqlx::FromRow)]
struct Row {
    #[sqlx(flatten)]
    key: Key,
    #[sqlx(flatten)]
    state: KeyState,
    shortage_close: Option<Quantity>,
    shortage_threshold: Option<Quantity>,
    numbers: Option<Vec<i16>>,
    have_counts: Option<Vec<bool>>,
    totals: Option<Vec<Vec<u8>>>,
    results: Option<Vec<Vec<u8>>>,
}

impl From<Row> for StoredKey {
    fn from(row: Row) -> Self {
        let shortage = row.shortage_close.map(|close| Figures { close, threshold: row.shortage_threshold });
        let (numbers, have_counts) = (row.numbers.unwrap_or_default(), row.have_counts.unwrap_or_default());
        let pages = izip!(numbers, have_counts, row.totals.unwrap_or_default(), row.results.unwrap_or_default()).map(
            |(number, has_count, totals, results)| Page { number: PageNumber(number), has_count, totals, results },
        );
        let pages = pages.sorted_by_key(|page| page.number).collect();
        Self { key: row.key, row: KeyRow { state: row.state, shortage }, pages }
    }
}

/// Those of the keys that exist, in the order asked, each with the pages of its span.
pub async fn load(
    db: &mut PgConnection,
    ledger: LedgerId,
    wanted: &[(&Key, Option<PageSpan>)],
) -> sqlx::Result<Vec<StoredKey>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let sql = "SELECT k.*, p.* FROM unnest($2::text[], $3::text[], $4::smallint[], $5::smallint[]) AS w (item, location, first, last),
               LATERAL (SELECT * FROM ledger.keys WHERE (ledger, item, location) = ($1, w.item, w.location) LIMIT 1) k,
               LATERAL (SELECT array_agg(page) AS numbers, array_agg(has_count) AS have_counts,
                               array_agg(totals) AS totals, array_agg(results) AS results
                        FROM ledger.pages WHERE (ledger, item, location) = ($1, k.item, k.location)
                          AND page >= coalesce((SELECT max(page) FROM ledger.pages
                                  WHERE (ledger, item, location) = ($1, k.item, k.location) AND page < w.first), w.first)
                          AND page <= coalesce((SELECT min(page) FROM ledger.pages
                                  WHERE (ledger, item, location) = ($1, k.item, k.location) AND page > w.last AND has_count), 32767)) p";
    sqlx::query_as(sql)
        .bind(ledger)
        .bind(column(wanted, |(key, _)| &key.item))
        .bind(column(wanted, |(key, _)| &key.location))
        .bind(column(wanted, |(_, span)| span.map(|span| span.first.0)))
        .bind(column(wanted, |(_, span)| span.map(|span| span.last_touched.0)))
        .fetch(db)
        .map_ok(|row: Row| row.into())
        .try_collect()
        .await
}

/// Every key with all its pages, in order.
pub fn all(db: &mut PgConnection, ledger: LedgerId) -> impl Stream<Item = sqlx::Result<StoredKey>> {
    let sql = "SELECT k.*, p.* FROM ledger.keys k,
               LATERAL (SELECT array_agg(page) AS numbers, array_agg(has_count) AS have_counts,
                               array_agg(totals) AS totals, array_agg(results) AS results
                        FROM ledger.pages WHERE (ledger, item, location) = (k.ledger, k.item, k.location)) p
               WHERE k.ledger = $1 ORDER BY k.item, k.location";
    sqlx::query_as(sql).bind(ledger).fetch(db).map_ok(|row: Row| row.into())
}

/// Up to `limit` of a key's pages, from `first` to `last`.
pub async fn pages(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    first: PageNumber,
    last: PageNumber,
    limit: i64,
) -> sqlx::Result<Vec<Page>> {
    let sql = "SELECT page, has_count, totals, results FROM ledger.pages
               WHERE (ledger, item, location) = ($1, $2, $3) AND page BETWEEN $4 AND $5 ORDER BY page LIMIT $6";
    let query =
        sqlx::query_as(sql).bind(ledger).bind(&key.item).bind(&key.location).bind(first.0).bind(last.0).bind(limit);
    let page = |(number, has_count, totals, results)| Page { number: PageNumber(number), has_count, totals, results };
    query.fetch(db).map_ok(page).try_collect().await
}

#[derive(sqlx::FromRow)]
pub struct Listed {
    #[sqlx(flatten)]
    pub key: Key,
    #[sqlx(flatten)]
    pub state: KeyState,
}

pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    filter: &KeyFilter,
    after: Option<&Key>,
    limit: i64,
) -> sqlx::Result<Vec<Listed>> {
    let sql = "SELECT * FROM ledger.keys
               WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
                 AND ($4::text IS NULL OR (item, location) > ($4, $5))
               ORDER BY item, location LIMIT $6";
    let query = sqlx::query_as(sql).bind(ledger).bind(&filter.item).bind(&filter.location);
    query.bind(after.map(|key| &key.item)).bind(after.map(|key| &key.location)).bind(limit).fetch_all(db).await
}

pub async fn save_rows(db: &mut PgConnection, ledger: LedgerId, rows: &[(&Key, KeyRow)]) -> sqlx::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let sql = "INSERT INTO ledger.keys (ledger, item, location, opening, threshold, threshold_changes, conflicts, shortage_close, shortage_threshold)
               SELECT $1, * FROM unnest($2::text[], $3::text[], $4::numeric[], $5::numeric[], $6::jsonb[], $7::jsonb[], $8::numeric[], $9::numeric[])
               ON CONFLICT (ledger, item, location) DO UPDATE SET opening = excluded.opening, threshold = excluded.threshold,
                   threshold_changes = excluded.threshold_changes, conflicts = excluded.conflicts,
                   shortage_close = excluded.shortage_close, shortage_threshold = excluded.shortage_threshold";
    sqlx::query(sql)
        .bind(ledger)
        .bind(column(rows, |(key, _)| &key.item))
        .bind(column(rows, |(key, _)| &key.location))
        .bind(column(rows, |(_, row)| row.state.settings.opening))
        .bind(column(rows, |(_, row)| row.state.settings.threshold))
        .bind(column(rows, |(_, row)| Json(&row.state.settings.threshold_changes)))
        .bind(column(rows, |(_, row)| Json(&row.state.conflicts)))
        .bind(column(rows, |(_, row)| row.shortage.map(|figures| figures.close)))
        .bind(column(rows, |(_, row)| row.shortage.and_then(|figures| figures.threshold)))
        .execute(db)
        .await
        .map(drop)
}

pub async fn save_pages(db: &mut PgConnection, ledger: LedgerId, pages: &[(&Key, Page)]) -> sqlx::Result<()> {
    if pages.is_empty() {
        return Ok(());
    }
    let sql = "INSERT INTO ledger.pages (ledger, item, location, page, has_count, totals, results)
               SELECT $1, * FROM unnest($2::text[], $3::text[], $4::smallint[], $5::boolean[], $6::bytea[], $7::bytea[])
               ON CONFLICT (ledger, item, location, page) DO UPDATE
               SET has_count = excluded.has_count, totals = excluded.totals, results = excluded.results";
    sqlx::query(sql)
        .bind(ledger)
        .bind(column(pages, |(key, _)| &key.item))
        .bind(column(pages, |(key, _)| &key.location))
        .bind(column(pages, |(_, page)| page.number.0))
        .bind(column(pages, |(_, page)| page.has_count))
        .bind(column(pages, |(_, page)| page.totals.as_slice()))
        .bind(column(pages, |(_, page)| page.results.as_slice()))
        .execute(db)
        .await
        .map(drop)
}

pub async fn delete_pages(db: &mut PgConnection, ledger: LedgerId, pages: &[(&Key, PageNumber)]) -> sqlx::Result<()> {
    if pages.is_empty() {
        return Ok(());
    }
    let sql = "DELETE FROM ledger.pages WHERE ctid = ANY (ARRAY(
                   SELECT (SELECT ctid FROM ledger.pages WHERE (ledger, item, location, page) = ($1, w.item, w.location, w.page))
                   FROM unnest($2::text[], $3::text[], $4::smallint[]) AS w (item, location, page)))";
    sqlx::query(sql)
        .bind(ledger)
        .bind(column(pages, |(key, _)| &key.item))
        .bind(column(pages, |(key, _)| &key.location))
        .bind(column(pages, |(_, number)| number.0))
        .execute(db)
        .await
        .map(drop)
}

/// The blocked keys that each request names, itself or by any revision of its ids. Sorted.
pub async fn blocked(
    db: &mut PgConnection,
    ledger: LedgerId,
    ids: &[(usize, &Name)],
    keys: &[(usize, &Key)],
) -> sqlx::Result<Vec<(usize, Key)>> {
    let sql = "SELECT named.request, k.item, k.location FROM (
                   SELECT w.request, r.* FROM unnest($2::bigint[], $3::text[]) AS w (request, id),
                   LATERAL (SELECT item, unnest(ARRAY[location, to_location]) AS location FROM ledger.records WHERE ledger = $1 AND id = w.id) r
                   UNION SELECT * FROM unnest($4::bigint[], $5::text[], $6::text[])
               ) named, LATERAL (SELECT item, location FROM ledger.keys
                                 WHERE (ledger, item, location) = ($1, named.item, named.location) AND conflicts <> '[]' LIMIT 1) k
               ORDER BY 1, 2, 3";
    sqlx::query_as(sql)
        .bind(ledger)
        .bind(column(ids, |(request, _)| *request as i64))
        .bind(column(ids, |(_, id)| *id))
        .bind(column(keys, |(request, _)| *request as i64))
        .bind(column(keys, |(_, key)| &key.item))
        .bind(column(keys, |(_, key)| &key.location))
        .fetch(db)
        .map_ok(|(request, item, location): (i64, _, _)| (request as usize, Key { item, location }))
        .try_collect()
        .await
}
