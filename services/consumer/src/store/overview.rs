//! What the dashboard's front page shows. Each query has an index of its own, so the number of keys matters little.

use sqlx::PgConnection;

use super::facts::Place;
use super::lists::{After, Listed};

#[derive(Debug, Default, sqlx::FromRow)]
pub struct Counts {
    pub keys: i64,
    pub shortages: i64,
    pub blocked: i64,
}

pub async fn counts(db: &mut PgConnection, place: Place) -> sqlx::Result<Counts> {
    let sql = "SELECT (SELECT count(*) FROM view.facts WHERE (ledger, pass, kind) = ($1, $2, 4)) AS keys,
                      (SELECT count(*) FROM view.facts WHERE (ledger, pass, kind) = ($1, $2, 3) AND NOT withdrawn)
                        AS shortages,
                      (SELECT count(*) FROM view.facts WHERE (ledger, pass) = ($1, $2)
                        AND state -> 'conflicts' <> '[]') AS blocked";
    sqlx::query_as(sql).bind(place.ledger).bind(place.pass).fetch_one(db).await
}

pub async fn blocked(
    db: &mut PgConnection,
    place: Place,
    after: Option<&After>,
    limit: i64,
) -> sqlx::Result<Vec<Listed>> {
    let sql = "SELECT *, 'blocked' AS status FROM view.facts
               WHERE (ledger, pass) = ($1, $2) AND state -> 'conflicts' <> '[]'
                 AND ($3::text IS NULL OR (item, location) > ($3, $4))
               ORDER BY item, location LIMIT $5";
    let query = sqlx::query_as(sql).bind(place.ledger).bind(place.pass);
    query.bind(after.map(|after| &after.0)).bind(after.map(|after| &after.1)).bind(limit).fetch_all(db).await
}

/// The alerts last raised, restated or withdrawn. Their keys' status is not looked up.
pub async fn recent_alerts(db: &mut PgConnection, place: Place, limit: i64) -> sqlx::Result<Vec<Listed>> {
    let sql =
        "SELECT *, 'ready' AS status FROM view.facts WHERE (ledger, pass) = ($1, $2) AND alert_version IS NOT NULL
               ORDER BY alert_version DESC, day DESC LIMIT $3";
    sqlx::query_as(sql).bind(place.ledger).bind(place.pass).bind(limit).fetch_all(db).await
}
