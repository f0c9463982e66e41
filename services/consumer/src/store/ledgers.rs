//! Each ledger's row: its progress, and the lock that orders its batches.

use refold_protocol::{Batch, LedgerName, Zone};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::facts::Place;
use crate::progress::Progress;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Ledger {
    pub id: i32,
    pub name: LedgerName,
    pub time_zone: Zone,
    #[sqlx(json)]
    pub progress: Progress,
}

impl Ledger {
    /// Where the served facts are.
    pub fn served(&self) -> Place {
        Place { ledger: self.id, pass: self.progress.served_pass() }
    }
}

/// Locks the batch's ledger, and makes it first if this is its first batch.
pub async fn lock(db: &mut PgConnection, batch: &Batch) -> sqlx::Result<Ledger> {
    let lock = || sqlx::query_as("SELECT * FROM view.ledgers WHERE name = $1 FOR NO KEY UPDATE").bind(&batch.ledger);
    if let Some(ledger) = lock().fetch_optional(&mut *db).await? {
        return Ok(ledger);
    }
    let sql = "INSERT INTO view.ledgers (name, time_zone, progress) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    sqlx::query(sql)
        .bind(&batch.ledger)
        .bind(&batch.time_zone)
        .bind(Json(Progress::first(batch)))
        .execute(&mut *db)
        .await?;
    lock().fetch_one(db).await
}

pub async fn save(db: &mut PgConnection, ledger: &Ledger, zone: &Zone) -> sqlx::Result<()> {
    let sql = "UPDATE view.ledgers SET progress = $2, time_zone = $3 WHERE id = $1";
    sqlx::query(sql).bind(ledger.id).bind(Json(&ledger.progress)).bind(zone).execute(db).await.map(drop)
}

pub async fn get(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<Ledger>> {
    sqlx::query_as("SELECT * FROM view.ledgers WHERE name = $1").bind(name).fetch_optional(db).await
}

pub async fn list(
    db: &mut PgConnection,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Ledger>> {
    let sql = "SELECT * FROM view.ledgers WHERE ($1::text IS NULL OR name = $1) AND name > coalesce($2, '')
               ORDER BY name LIMIT $3";
    sqlx::query_as(sql).bind(only).bind(after).bind(limit).fetch_all(db).await
}
