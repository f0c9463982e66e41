//! The log of the period lock's moves.

use futures_util::Stream;
use refold_api::ingest::LockRow;
use refold_protocol::{Commit, Instant};
use sqlx::{PgConnection, query_file_as};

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
