//! What the dashboard's front page shows.

use itertools::Itertools;
use refold_protocol::{Day, Figures, Key, KeyState, Name, Quantity, words};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::facts::Scope;
use crate::stored::KeyStateV1;

words! {
    /// Which keys a list holds.
    pub enum Showing {
        All = "all",
        Shortages = "shortages",
        Blocked = "blocked",
    }
}

pub struct Search<'a> {
    pub on: Day,
    pub showing: Showing,
    /// Text that the item or the location must hold, in any letter case.
    pub text: Option<&'a Name>,
    pub after: Option<&'a Key>,
    pub limit: i64,
}

pub struct KeyRow {
    pub key: Key,
    pub state: KeyState,
    /// On the day that was asked for.
    pub figures: Figures,
    /// The key's last balance, if that is after the day.
    pub ahead: Option<(Day, Quantity)>,
}

pub struct Found {
    pub rows: Vec<KeyRow>,
    /// On all pages together.
    pub total: i64,
}

pub async fn search(db: &mut PgConnection, scope: Scope, search: &Search<'_>) -> sqlx::Result<Found> {
    let text = search.text.map_or("", Name::as_str);
    let (cased, folded) = case_table(text);
    let rows = sqlx::query_file!(
        "sql/search_keys.sql",
        scope.ledger,
        scope.pass,
        search.on,
        search.showing.as_str(),
        text.chars().map(fold).collect::<String>(),
        cased,
        folded,
        search.after.map_or("", |key| key.item.as_str()),
        search.after.map_or("", |key| key.location.as_str()),
        search.limit,
    )
    .fetch_all(db)
    .await?;

    let total = rows.first().map_or(0, |row| row.total);
    let rows = rows.into_iter().map(|row| {
        let state = KeyState::from(row.state.0);
        let close = row.last_close.unwrap_or(state.settings.opening);
        KeyRow {
            key: Key { item: row.item, location: row.location },
            figures: Figures { close, threshold: state.settings.threshold_on(search.on) },
            ahead: row.final_day.zip(row.final_close),
            state,
        }
    });
    Ok(Found { rows: rows.collect(), total })
}

/// One letter for all its cases. Upper case comes first, so that the two Greek sigmas meet.
fn fold(letter: char) -> char {
    let upper = letter.to_uppercase().exactly_one().unwrap_or(letter);
    upper.to_lowercase().next().unwrap_or(letter)
}

/// Each letter that folds to another one of the text's, and what it folds to. PostgreSQL's own `lower` knows only ASCII
/// in the C locale.
fn case_table(text: &str) -> (String, String) {
    const LAST_WITH_CASES: char = '\u{1e943}';
    let wanted = text.chars().map(fold).unique().collect_vec();
    if wanted.is_empty() {
        return Default::default();
    }
    let cased = ('A'..=LAST_WITH_CASES).filter(|letter| letter.is_uppercase() || letter.is_lowercase());
    let folded = cased.map(|letter| (letter, fold(letter)));
    folded.filter(|(letter, folded)| letter != folded && wanted.contains(folded)).unzip()
}

#[derive(Debug)]
pub struct RecentAlert {
    pub key: Key,
    pub day: Day,
    pub withdrawn: bool,
    /// Of a withdrawn alert, the close with which it last stood.
    pub close: Option<Quantity>,
}

pub async fn recent_alerts(db: &mut PgConnection, scope: Scope, limit: i64) -> sqlx::Result<Vec<RecentAlert>> {
    sqlx::query_file!("sql/list_recent_alerts.sql", scope.ledger, scope.pass, limit)
        .map(|row| RecentAlert {
            key: Key { item: row.item, location: row.location },
            day: row.day,
            withdrawn: row.withdrawn,
            close: row.close.or(row.earlier_close),
        })
        .fetch_all(db)
        .await
}
