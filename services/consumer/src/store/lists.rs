//! The served facts, as readers ask for them. Every list is ordered by item, location and day.

use futures_util::stream::BoxStream;
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{Commit, Day, FactKind, Key, Name, Quantity, Status};
use sqlx::PgConnection;

use super::facts::{Place, number};
use crate::gate::{Content, Fact};

/// A place in a list: item, location, day.
pub type After = (Name, Name, Day);

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub key: KeyFilter,
    pub days: DayFilter,
    pub withdrawn_too: bool,
    pub after: Option<After>,
    pub limit: Option<i64>,
}

#[derive(Debug, sqlx::FromRow)]
pub struct Listed {
    #[sqlx(flatten)]
    pub key: Key,
    pub day: Day,
    #[sqlx(flatten)]
    pub fact: Fact,
    /// The key's.
    pub status: Status,
}

pub fn facts<'a>(
    db: &'a mut PgConnection,
    place: Place,
    kind: FactKind,
    selection: &Selection,
) -> BoxStream<'a, sqlx::Result<Listed>> {
    let sql = "SELECT f.*, CASE WHEN EXISTS (
                   SELECT FROM view.facts k WHERE (k.ledger, k.pass, k.item, k.location) = ($1, $2, f.item, f.location)
                     AND k.state -> 'conflicts' <> '[]') THEN 'blocked' ELSE 'ready' END AS status
               FROM view.facts f
               WHERE (ledger, pass, kind) = ($1, $2, $3) AND ($4::text IS NULL OR item = $4)
                 AND ($5::text IS NULL OR location = $5)
                 AND day BETWEEN $6 AND $7 AND ($8 OR NOT withdrawn)
                   AND ($9::text IS NULL OR (item, location, day) > ($9, $10, $11))
               ORDER BY item, location, day LIMIT $12";
    let (Selection { key, days, withdrawn_too, limit, .. }, after) = (selection, selection.after.as_ref());
    (sqlx::query_as(sql)
        .bind(place.ledger)
        .bind(place.pass)
        .bind(number(kind))
        .bind(key.item.clone())
        .bind(key.location.clone()))
    .bind(days.first())
    .bind(days.last())
    .bind(*withdrawn_too)
    .bind(after.map(|after| after.0.clone()))
    .bind(after.map(|after| after.1.clone()))
    .bind(after.map(|after| after.2))
    .bind(*limit)
    .fetch(db)
}

#[derive(Clone, Debug)]
pub struct StockSelection {
    pub on: Day,
    pub low: Option<bool>,
    pub negative: Option<bool>,
    /// Text that the item or the location must hold, in any case.
    pub search: Option<String>,
}

#[derive(Debug, sqlx::FromRow)]
pub struct StockRow {
    #[sqlx(flatten)]
    pub key: Key,
    pub close: Quantity,
    pub threshold: Option<Quantity>,
    pub low: Option<bool>,
    pub status: Status,
}

/// Each key's stock at the close of a day.
pub fn stock<'a>(
    db: &'a mut PgConnection,
    place: Place,
    stock: &StockSelection,
    selection: &Selection,
) -> BoxStream<'a, sqlx::Result<StockRow>> {
    let sql = r#"SELECT item, location, s.*, verdict.* FROM view.facts k,
               LATERAL (SELECT coalesce((SELECT close FROM view.facts b
                                         WHERE (b.ledger, b.pass, b.kind, b.item, b.location) = ($1, $2, 0, k.item,
                                           k.location)
                                           AND b.day <= $3 AND NOT b.withdrawn ORDER BY b.day DESC LIMIT 1),
                                        (k.state -> 'settings' ->> 'opening')::numeric) AS close,
                               CASE WHEN k.state -> 'settings' -> 'threshold_changes' = '[]'
                                    THEN (k.state -> 'settings' ->> 'threshold')::numeric
                                    ELSE view.threshold_on((k.state -> 'settings' ->> 'threshold')::numeric,
                                                           k.state -> 'settings' -> 'threshold_changes', $3) END
                                                             AS threshold
                        OFFSET 0) s,
               LATERAL (SELECT CASE WHEN k.state -> 'conflicts' = '[]' THEN coalesce(s.close < s.threshold, false) END
                 AS low,
                               CASE WHEN k.state -> 'conflicts' = '[]' THEN 'ready' ELSE 'blocked' END
                                 AS status) verdict
               WHERE (ledger, pass, kind) = ($1, $2, 4) AND ($4::text IS NULL OR item = $4)
                 AND ($5::text IS NULL OR location = $5)
                 AND ($6::boolean IS NULL OR verdict.low = $6) AND ($7::boolean IS NULL OR (s.close < 0) = $7)
                 AND ($8::text IS NULL OR strpos(lower(item || ' ' || location COLLATE "default"), lower($8)) > 0)
                 AND ($9::text IS NULL OR (item, location) > ($9, $10))
               ORDER BY item, location LIMIT $11"#;
    let (key, after) = (&selection.key, selection.after.as_ref());
    (sqlx::query_as(sql)
        .bind(place.ledger)
        .bind(place.pass)
        .bind(stock.on)
        .bind(key.item.clone())
        .bind(key.location.clone()))
    .bind(stock.low)
    .bind(stock.negative)
    .bind(stock.search.clone())
    .bind(after.map(|after| after.0.clone()))
    .bind(after.map(|after| after.1.clone()))
    .bind(selection.limit)
    .fetch(db)
}

#[derive(Debug, sqlx::FromRow)]
pub struct Standing {
    pub kind: i16,
    #[sqlx(flatten)]
    pub key: Key,
    pub day: Day,
    pub version: Commit,
    #[sqlx(flatten)]
    pub content: Content,
}

/// Every fact that stands, with each key's together.
pub fn everything(db: &mut PgConnection, place: Place) -> BoxStream<'_, sqlx::Result<Standing>> {
    let sql = "SELECT kind, item, location, day, version, withdrawn, close, threshold, state FROM view.facts
               WHERE (ledger, pass) = ($1, $2) AND NOT withdrawn ORDER BY item, location, kind, day";
    sqlx::query_as(sql).bind(place.ledger).bind(place.pass).fetch(db)
}
