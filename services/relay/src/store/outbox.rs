//! Reading a ledger's events in order, as far as they are sound.

use std::ops::ControlFlow;

use futures_util::TryStreamExt;
use refold_protocol::outbox::{Contents, Gap, MAX_ROW_EVENTS, Scan};
use refold_protocol::{Commit, CommitMark, KeyChanges, Sequence};
use sqlx::PgConnection;

use super::ledgers::LedgerId;

/// Keeps each statement of a search for damage short.
const CHECKED_AT_ONCE: Sequence = 100_000;
/// Rows that are ready never suspend their reader. Before a long one, it lets other ledgers have the thread.
const LONG_ROW_BYTES: usize = 2 << 10;

/// Why some events cannot be had.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error("the ledger's history is damaged: {0}")]
    Outbox(Gap),
    #[error("the ledger's history is damaged: commit {commit}, which made event {}, is missing", .after + 1)]
    MissingCommit { commit: Commit, after: Sequence },
}

impl Damage {
    /// The sequence after which it starts.
    pub fn after(&self) -> Sequence {
        match *self {
            Self::Outbox(Gap { after, .. }) | Self::MissingCommit { after, .. } => after,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Damaged(#[from] Damage),
}

pub enum Row {
    /// Numbered from `after` + 1.
    Events { after: Sequence, mark: CommitMark, keys: Vec<KeyChanges> },
    /// An admin has accepted the loss of the events up to `through`. Their commit may be lost too.
    Lost { through: Sequence, mark: Option<CommitMark> },
}

/// Gives `take` each row that holds events above `after` up to `through`, until it has had enough or a row is damaged.
pub async fn read(
    db: &mut PgConnection,
    ledger: LedgerId,
    after: Sequence,
    through: Sequence,
    mut take: impl FnMut(Row) -> ControlFlow<()>,
) -> Result<(), ReadError> {
    let mut scan = Scan::after(after);
    let mut rows = sqlx::query_file!("sql/outbox_rows.sql", ledger, after, through, MAX_ROW_EVENTS).fetch(&mut *db);
    while let Some(row) = rows.try_next().await? {
        if row.events.len() > LONG_ROW_BYTES {
            tokio::task::yield_now().await;
        }
        let mark = match (row.commit_id, row.committed_at, row.commit_sequence, row.backfill) {
            (Some(commit_id), Some(committed_at), Some(sequence), Some(backfill)) => {
                Some(CommitMark { commit: row.commit, commit_id, committed_at, sequence, backfill })
            }
            _ => None,
        };
        let row = match scan.read(row.after, row.through, &row.events).map_err(Damage::Outbox)? {
            Contents::Events(keys) => {
                let missing = Damage::MissingCommit { commit: row.commit, after: row.after };
                Row::Events { after: row.after, mark: mark.ok_or(missing)?, keys }
            }
            Contents::Lost => Row::Lost { through: row.through, mark },
        };
        if take(row).is_break() {
            return Ok(());
        }
    }
    drop(rows);

    if let Err(gap) = scan.reach(through) {
        let end = sqlx::query_file_scalar!("sql/end_of_gap.sql", ledger, gap.through).fetch_one(db).await?;
        return Err(Damage::Outbox(Gap { through: end.max(gap.through), ..gap }).into());
    }
    Ok(())
}

/// The first damage among the events above `after` up to `through`. It reads every one of them.
pub async fn first_damage(
    db: &mut PgConnection,
    ledger: LedgerId,
    after: Sequence,
    through: Sequence,
) -> sqlx::Result<Option<Damage>> {
    for start in (after..through).step_by(CHECKED_AT_ONCE as usize) {
        let end = through.min(start + CHECKED_AT_ONCE);
        match read(db, ledger, start, end, |_| ControlFlow::Continue(())).await {
            Ok(()) => {}
            Err(ReadError::Damaged(damage)) => return Ok(Some(damage)),
            Err(ReadError::Database(error)) => return Err(error),
        }
    }
    Ok(None)
}
