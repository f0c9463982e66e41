//! What the dashboard's front page shows. Each query has an index of its own, so the number of keys matters little.

use refold_protocol::{Day, FactKind, Key, Quantity};
use sqlx::PgConnection;

use super::facts::Scope;
use super::lists::{Cursor, Listed, ListedRow};
use crate::stored::kind;

#[derive(Debug, Default)]
pub struct Counts {
    pub keys: i64,
    pub shortages: i64,
    pub blocked: i64,
}

pub async fn counts(db: &mut PgConnection, scope: Scope) -> sqlx::Result<Counts> {
    sqlx::query_file_as!(
        Counts,
        "sql/count_keys.sql",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Key),
        kind::number(FactKind::Shortage),
    )
    .fetch_one(db)
    .await
}

pub async fn blocked(
    db: &mut PgConnection,
    scope: Scope,
    after: Option<&Cursor>,
    limit: i64,
) -> sqlx::Result<Vec<Listed>> {
    sqlx::query_file_as!(
        ListedRow,
        "sql/list_blocked_keys.sql",
        scope.ledger,
        scope.pass,
        after.map(|(item, _, _)| item.as_str()),
        after.map(|(_, location, _)| location.as_str()),
        limit,
    )
    .map(Listed::from)
    .fetch_all(db)
    .await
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
