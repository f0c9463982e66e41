//! The rerun queue, as workers use it: claim, extend, settle.

use std::time::Duration;

use refold_api::ingest::RerunAction;
use refold_protocol::{Commit, Day, Instant, Key, LedgerName, Name};
use sqlx::{PgConnection, query, query_file};

use super::LedgerId;

/// A rerun that a worker has claimed.
#[derive(Debug)]
pub struct Job {
    pub lease: Lease,
    pub ledger_name: LedgerName,
    pub key: Key,
    pub action: RerunAction,
    pub from: Option<Day>,
    pub attempts: i32,
}

/// Whatever a worker writes counts only while `fence` is still its rerun's.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub ledger: LedgerId,
    pub id: i64,
    fence: i64,
}

/// What a rerun's row says once it is done.
pub struct Done {
    pub commit: Commit,
    pub committed_at: Instant,
    pub events: i64,
    pub locked_day_changed: Option<Day>,
    pub healed: bool,
}

/// Takes one of the reruns that have been due longest: a pending one, or a running one whose lease has ended.
/// It looks without a lock and then claims within one ledger, so that no lock spans ledgers.
pub async fn claim(db: &mut PgConnection, among: Option<&[LedgerId]>, term: Duration) -> sqlx::Result<Option<Job>> {
    let due = query!(
        "SELECT ledger, id FROM ledger.reruns
         WHERE state IN ('pending', 'running') AND due_at <= now() AND ($1::integer[] IS NULL OR ledger = ANY ($1))
         ORDER BY due_at, id
         LIMIT 16",
        among,
    );
    for due in due.fetch_all(&mut *db).await? {
        let claiming = query_file!("sql/reruns/claim.sql", due.ledger, due.id, term.as_secs_f64());
        if let Some(row) = claiming.fetch_optional(&mut *db).await? {
            return Ok(Some(Job {
                lease: Lease { ledger: due.ledger, id: due.id, fence: row.fence },
                ledger_name: row.ledger_name,
                key: Key { item: row.item, location: row.location },
                action: row.action,
                from: row.from_day,
                attempts: row.attempts,
            }));
        }
    }
    Ok(None)
}

impl Lease {
    pub async fn extend(self, db: &mut PgConnection, term: Duration) -> sqlx::Result<()> {
        query!(
            "UPDATE ledger.reruns SET due_at = now() + make_interval(secs => $4)
             WHERE ledger = $1 AND id = $2 AND fence = $3 AND state = 'running'",
            self.ledger,
            self.id,
            self.fence,
            term.as_secs_f64(),
        )
        .execute(db)
        .await?;
        Ok(())
    }

    /// False if another worker has taken the rerun over.
    pub async fn finish(self, db: &mut PgConnection, done: Done) -> sqlx::Result<bool> {
        let update = query!(
            "UPDATE ledger.reruns
             SET state = 'done', error = NULL,
                 commit = $4, finished_at = $5, events = $6, locked_day_changed = $7, healed = $8
             WHERE ledger = $1 AND id = $2 AND fence = $3 AND state = 'running'",
            self.ledger,
            self.id,
            self.fence,
            done.commit,
            done.committed_at,
            done.events,
            done.locked_day_changed,
            done.healed,
        );
        Ok(update.execute(db).await?.rows_affected() > 0)
    }

    /// Puts the rerun back for another attempt.
    pub async fn postpone(self, db: &mut PgConnection, error: &str, wait: Duration) -> sqlx::Result<()> {
        query!(
            "UPDATE ledger.reruns SET state = 'pending', error = $4, due_at = now() + make_interval(secs => $5)
             WHERE ledger = $1 AND id = $2 AND fence = $3 AND state = 'running'",
            self.ledger,
            self.id,
            self.fence,
            error,
            wait.as_secs_f64(),
        )
        .execute(db)
        .await?;
        Ok(())
    }

    /// Declares the rerun dead.
    pub async fn give_up(self, db: &mut PgConnection, error: &str) -> sqlx::Result<()> {
        query!(
            "UPDATE ledger.reruns SET state = 'dead', error = $4, finished_at = now()
             WHERE ledger = $1 AND id = $2 AND fence = $3 AND state = 'running'",
            self.ledger,
            self.id,
            self.fence,
            error,
        )
        .execute(db)
        .await?;
        Ok(())
    }
}
