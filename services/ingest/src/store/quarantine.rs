//! Records that were set aside as invalid.

use refold_protocol::{Commit, LedgerName};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{LedgerId, column};
use crate::replies::Quarantined;
use crate::writer::{Origin, SetAside};

/// Keeps each raw content once. True if any was new.
pub async fn insert(
    db: &mut PgConnection,
    ledger: LedgerId,
    commit: Commit,
    records: &[(&SetAside, &Origin)],
) -> sqlx::Result<bool> {
    if records.is_empty() {
        return Ok(false);
    }
    let sql = "INSERT INTO ledger.quarantine (ledger, commit, raw, errors, sender)
               SELECT $1, $2, * FROM unnest($3::bytea[], $4::jsonb[], $5::text[]) ON CONFLICT DO NOTHING";
    let inserted = (sqlx::query(sql).bind(ledger).bind(commit))
        .bind(column(records, |(record, _)| record.raw.as_bytes()))
        .bind(column(records, |(record, _)| Json(&record.errors)))
        .bind(column(records, |(_, origin)| origin.sender.as_ref()))
        .execute(db)
        .await?;
    Ok(inserted.rows_affected() > 0)
}

pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    dismissed_too: bool,
    after: i64,
    limit: i64,
) -> sqlx::Result<Vec<Quarantined>> {
    let sql = "SELECT * FROM ledger.quarantine WHERE ledger = $1 AND id > $2 AND ($3 OR dismissed_at IS NULL)
               ORDER BY id LIMIT $4";
    sqlx::query_as(sql).bind(ledger).bind(after).bind(dismissed_too).bind(limit).fetch_all(db).await
}

/// An entry that is dismissed already keeps its first reason.
pub async fn dismiss(
    db: &mut PgConnection,
    ledger: LedgerId,
    id: i64,
    by: Option<&LedgerName>,
    reason: &str,
) -> sqlx::Result<Option<Quarantined>> {
    let sql = "UPDATE ledger.quarantine SET dismissed_at = coalesce(dismissed_at, now()),
                   dismissed_by = CASE WHEN dismissed_at IS NULL THEN $3 ELSE dismissed_by END,
                   dismissed_reason = coalesce(dismissed_reason, $4)
               WHERE ledger = $1 AND id = $2 RETURNING *";
    sqlx::query_as(sql).bind(ledger).bind(id).bind(by).bind(reason).fetch_optional(db).await
}
