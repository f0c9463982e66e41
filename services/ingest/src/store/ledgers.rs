//! Ledgers, and the head row whose lock orders their commits.

use refold_platform::Problem;
use refold_protocol::{Commit, Day, LedgerName, Sequence, Zone};
use sqlx::PgConnection;
use uuid::Uuid;

use super::LedgerId;
use crate::replies::Ledger;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Head {
    pub id: LedgerId,
    pub time_zone: Zone,
    pub closed_through: Option<Day>,
    pub commit: Commit,
    pub sequence: Sequence,
    pub blocked_keys: i64,
    /// New with every change to the head.
    pub stamp: Uuid,
}

pub async fn head(db: &mut PgConnection, name: &LedgerName) -> Result<Head, Problem> {
    find(db, name).await?.ok_or_else(|| Problem::no_ledger(name))
}

pub async fn find(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<Head>> {
    sqlx::query_as("SELECT * FROM ledger.ledgers WHERE name = $1").bind(name).fetch_optional(db).await
}

/// Waits for the ledger's previous transaction to end, and keeps the next one out.
pub async fn lock(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<Head>> {
    let sql = "SELECT * FROM ledger.ledgers WHERE name = $1 FOR NO KEY UPDATE";
    sqlx::query_as(sql).bind(name).fetch_optional(db).await
}

/// Waits for a commit in progress to end, and makes sure that one still on its way will store nothing.
pub async fn restamp(db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<()> {
    sqlx::query("UPDATE ledger.ledgers SET stamp = DEFAULT WHERE id = $1").bind(ledger).execute(db).await.map(drop)
}

pub async fn list(
    db: &mut PgConnection,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Ledger>> {
    let sql = "SELECT l.name, l.time_zone, l.closed_through, l.commit, l.sequence, l.committed_at, l.records,
               l.blocked_keys,
                      (SELECT commit_id FROM ledger.commits c WHERE (c.ledger, c.commit) = (l.id, l.commit))
                        AS commit_id,
                      (SELECT count(*) FROM ledger.quarantine q WHERE q.ledger = l.id AND dismissed_at IS NULL)
                        AS quarantined,
                      reruns.*
               FROM ledger.ledgers l, LATERAL (
                   SELECT count(*) FILTER (WHERE state = 'pending') AS pending_reruns,
                          count(*) FILTER (WHERE state = 'running') AS running_reruns,
                          count(*) FILTER (WHERE state = 'dead') AS dead_reruns
                   FROM ledger.reruns r WHERE r.ledger = l.id AND state <> 'done') reruns
               WHERE ($1::text IS NULL OR l.name = $1) AND l.name > coalesce($2, '') ORDER BY l.name LIMIT $3";
    sqlx::query_as(sql).bind(only).bind(after).bind(limit).fetch_all(db).await
}

pub async fn get(db: &mut PgConnection, name: &LedgerName) -> Result<Ledger, Problem> {
    list(db, Some(name), None, 1).await?.pop().ok_or_else(|| Problem::no_ledger(name))
}

/// False if it exists already.
pub async fn create(db: &mut PgConnection, name: &LedgerName, zone: &Zone) -> sqlx::Result<bool> {
    let sql = "INSERT INTO ledger.ledgers (name, time_zone)
               SELECT $1, $2 WHERE NOT EXISTS (SELECT FROM ledger.ledgers WHERE name = $1) ON CONFLICT DO NOTHING";
    Ok(sqlx::query(sql).bind(name).bind(zone).execute(db).await?.rows_affected() > 0)
}

pub async fn set_zone(db: &mut PgConnection, ledger: LedgerId, zone: &Zone) -> sqlx::Result<()> {
    sqlx::query("UPDATE ledger.ledgers SET time_zone = $2, stamp = DEFAULT WHERE id = $1")
        .bind(ledger)
        .bind(zone)
        .execute(db)
        .await
        .map(drop)
}

pub async fn close_through(
    db: &mut PgConnection,
    ledger: LedgerId,
    day: Option<Day>,
    sender: Option<&LedgerName>,
) -> sqlx::Result<()> {
    let sql = "WITH moved AS (
                   UPDATE ledger.ledgers SET closed_through = $2, stamp = DEFAULT
                   WHERE id = $1 AND closed_through IS DISTINCT FROM $2 RETURNING commit)
               INSERT INTO ledger.period_locks (ledger, closed_through, commit, sender) SELECT $1, $2, commit, $3
                 FROM moved";
    sqlx::query(sql).bind(ledger).bind(day).bind(sender).execute(db).await.map(drop)
}
