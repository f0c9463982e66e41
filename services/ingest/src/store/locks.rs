//! The log of the period lock's moves.

use futures_util::Stream;
use refold_api::ingest::LockRow;
use refold_protocol::{Commit, Day, Instant};
use sqlx::{PgConnection, query_file_as, query_scalar};

use super::LedgerId;

/// The moves after the one numbered `after`, made up to a commit and, if given, a time.
pub fn moves(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
    by: Option<Instant>,
    after: i64,
    limit: usize,
) -> impl Stream<Item = sqlx::Result<LockRow>> {
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    query_file_as!(LockRow, "sql/reports/locks.sql", ledger, through, by, after, limit).fetch(db)
}

/// The commit at which the lock first covered a day.
pub async fn first_covering(db: &mut PgConnection, ledger: LedgerId, day: Day) -> sqlx::Result<Option<Commit>> {
    query_scalar!("SELECT min(commit) FROM ledger.period_locks WHERE ledger = $1 AND closed_through >= $2", ledger, day)
        .fetch_one(db)
        .await
}
