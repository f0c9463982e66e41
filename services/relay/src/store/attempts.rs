//! Each subscription's log of its last requests.

use refold_api::relay::Attempt;
use refold_protocol::LedgerName;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::ledgers::LedgerId;
use crate::stored::AttemptV1;

pub const KEPT: i64 = 100;

pub struct Logged {
    /// Counts a subscription's attempts from 1.
    pub number: i64,
    pub attempt: Attempt,
}

/// Logs an attempt that is not a courier's. A courier logs its own as it settles.
pub async fn log(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName, attempt: Attempt) -> sqlx::Result<()> {
    let attempt = Json(AttemptV1::from(attempt));
    sqlx::query_file!("sql/log_attempt.sql", ledger, name.as_str(), attempt as _, KEPT).execute(db).await?;
    Ok(())
}

/// Newest first.
pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    before: Option<i64>,
    limit: i64,
) -> sqlx::Result<Vec<Logged>> {
    sqlx::query!(
        "SELECT number, attempt FROM ledger.attempts
         WHERE ledger = $1 AND subscription = $2 AND number < $3
         ORDER BY number DESC LIMIT $4",
        ledger,
        name.as_str(),
        before.unwrap_or(i64::MAX),
        limit,
    )
    .map(|row| Logged { number: row.number, attempt: row.attempt.0.into() })
    .fetch_all(db)
    .await
}
