//! The results: each key's row and its pages.

use std::sync::LazyLock;

use futures_util::{Stream, TryStreamExt};
use itertools::Itertools;
use refold_engine::{KeyRow, Page, PageNumber, PageSpan};
use refold_platform::http::KeyFilter;
use refold_protocol::{Figures, Key, KeyState, Name, Quantity};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{LedgerId, Writes, column};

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
    pages: Option<Vec<u8>>,
    older_pages: Option<Vec<u8>>,
}

/// A key's pages come strung together, each behind 8 bytes that hold its number, `has_count` and two lengths.
/// Arrays cost the server more.
const STRUNG: &str = "string_agg(int8send((page::bigint << 48) | (has_count::integer::bigint << 40)
                          | (length(totals)::bigint << 20) | length(results)) || totals || results, '')";
const OF_KEY: &str = "(ledger, item, location) = ($1, k.item, k.location)";

/// Nearly every write is near its key's end, and one probe for the `recent` two pages serves it. Only if those don't
/// reach back before the span are `older` ones read, up to the count that ends the refold, if there is one.
static LOAD: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT k.*, CASE WHEN older.ends_at IS NULL THEN recent.pages END AS pages, older.pages AS older_pages
         FROM unnest($2::text[], $3::text[], $4::smallint[], $5::smallint[]) AS w (item, location, first, last),
         LATERAL (SELECT * FROM ledger.keys WHERE (ledger, item, location) = ($1, w.item, w.location) OFFSET 0) k,
         LATERAL (
             SELECT count(*), min(page), {STRUNG} AS pages
             FROM (SELECT * FROM ledger.pages WHERE {OF_KEY} AND w.first IS NOT NULL ORDER BY page DESC LIMIT 2) p
         ) recent
         LEFT JOIN LATERAL (
             SELECT ends_at, (SELECT {STRUNG} FROM ledger.pages WHERE {OF_KEY}
                              AND page BETWEEN coalesce(starts_at, w.first) AND coalesce(ends_at, recent.min - 1)
             ) AS pages
             FROM (SELECT (SELECT max(page) FROM ledger.pages WHERE {OF_KEY} AND page < w.first) AS starts_at,
                          (SELECT min(page) FROM ledger.pages WHERE {OF_KEY}
                           AND page > w.last AND page < recent.min AND has_count) AS ends_at
                   WHERE recent.count = 2 AND recent.min >= w.first OFFSET 0) span
             OFFSET 0
         ) older ON true"
    )
});

fn unstring(mut bytes: &[u8]) -> impl Iterator<Item = Page> {
    std::iter::from_fn(move || {
        let header = i64::from_be_bytes(bytes.split_off(..8)?.try_into().ok()?);
        let mut take = |shift: u32| bytes.split_off(..(header >> shift & 0xf_ffff) as usize).map(Vec::from);
        Some(Page {
            number: PageNumber((header >> 48) as i16),
            has_count: header >> 40 & 1 == 1,
            totals: take(20)?,
            results: take(0)?,
        })
    })
}

impl From<Row> for StoredKey {
    fn from(mut row: Row) -> Self {
        row.state.conflict_count = row.state.conflicts.len() as u64;
        let shortage = row.shortage_close.map(|close| Figures { close, threshold: row.shortage_threshold });
        let pages = row.older_pages.iter().chain(&row.pages).flat_map(|bytes| unstring(bytes));
        Self {
            key: row.key,
            row: KeyRow { state: row.state, shortage },
            pages: pages.sorted_by_key(|page| page.number).collect(),
        }
    }
}

/// Those of the keys that exist, in the order asked, each with at least the pages of its span.
pub async fn load(
    db: &mut PgConnection,
    ledger: LedgerId,
    wanted: &[(&Key, Option<PageSpan>)],
) -> sqlx::Result<Vec<StoredKey>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    sqlx::query_as(LOAD.as_str())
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
    let sql = format!(
        "SELECT *, NULL::bytea AS older_pages, (SELECT {STRUNG} FROM ledger.pages WHERE {OF_KEY}) AS pages
         FROM ledger.keys k WHERE ledger = $1 ORDER BY item, location"
    );
    sqlx::query_as(AssertSqlSafe(sql)).bind(ledger).fetch(db).map_ok(|row: Row| row.into())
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

pub fn save_rows(writes: &mut Writes, rows: &[(&Key, KeyRow)]) {
    if rows.is_empty() {
        return;
    }
    let sql = "INSERT INTO ledger.keys (ledger, item, location, opening, threshold, threshold_changes, conflicts,
                                        shortage_close, shortage_threshold)
               SELECT id, unnest($1::text[]), unnest($2::text[]), unnest($3::numeric[]), unnest($4::numeric[]),
                      unnest($5::jsonb[]), unnest($6::jsonb[]), unnest($7::numeric[]), unnest($8::numeric[]) FROM head
               ON CONFLICT (ledger, item, location) DO UPDATE
                 SET opening = excluded.opening, threshold = excluded.threshold,
                   threshold_changes = excluded.threshold_changes, conflicts = excluded.conflicts,
                   shortage_close = excluded.shortage_close, shortage_threshold = excluded.shortage_threshold";
    writes
        .add("keys", sql)
        .bind(column(rows, |(key, _)| &key.item))
        .bind(column(rows, |(key, _)| &key.location))
        .bind(column(rows, |(_, row)| row.state.settings.opening))
        .bind(column(rows, |(_, row)| row.state.settings.threshold))
        .bind(column(rows, |(_, row)| Json(&row.state.settings.threshold_changes)))
        .bind(column(rows, |(_, row)| Json(&row.state.conflicts)))
        .bind(column(rows, |(_, row)| row.shortage.map(|figures| figures.close)))
        .bind(column(rows, |(_, row)| row.shortage.and_then(|figures| figures.threshold)));
}

pub fn save_pages(writes: &mut Writes, pages: &[(&Key, Page)]) {
    if pages.is_empty() {
        return;
    }
    let sql = "INSERT INTO ledger.pages (ledger, item, location, page, has_count, totals, results)
               SELECT id, unnest($1::text[]), unnest($2::text[]), unnest($3::smallint[]), unnest($4::boolean[]),
                      unnest($5::bytea[]), unnest($6::bytea[]) FROM head
               ON CONFLICT (ledger, item, location, page) DO UPDATE
               SET has_count = excluded.has_count, totals = excluded.totals, results = excluded.results";
    writes
        .add("pages", sql)
        .bind(column(pages, |(key, _)| &key.item))
        .bind(column(pages, |(key, _)| &key.location))
        .bind(column(pages, |(_, page)| page.number.0))
        .bind(column(pages, |(_, page)| page.has_count))
        .bind(column(pages, |(_, page)| page.totals.as_slice()))
        .bind(column(pages, |(_, page)| page.results.as_slice()));
}

pub fn delete_pages(writes: &mut Writes, pages: &[(&Key, PageNumber)]) {
    if pages.is_empty() {
        return;
    }
    let sql = "DELETE FROM ledger.pages WHERE ctid = ANY (ARRAY(
                   SELECT (SELECT ctid FROM ledger.pages
                     WHERE (ledger, item, location, page) = (head.id, w.item, w.location, w.page))
                   FROM head, unnest($1::text[], $2::text[], $3::smallint[]) AS w (item, location, page)))";
    writes
        .add("emptied", sql)
        .bind(column(pages, |(key, _)| &key.item))
        .bind(column(pages, |(key, _)| &key.location))
        .bind(column(pages, |(_, number)| number.0));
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
                   LATERAL (SELECT item, unnest(ARRAY[location, to_location]) AS location FROM ledger.records
                     WHERE ledger = $1 AND id = w.id) r
                   UNION SELECT * FROM unnest($4::bigint[], $5::text[], $6::text[])
               ) named, LATERAL (SELECT item, location FROM ledger.keys
                                 WHERE (ledger, item, location) = ($1, named.item, named.location)
                                   AND conflicts <> '[]' LIMIT 1) k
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
