//! Commits, and the outbox rows that hold their events.

use refold_protocol::{Commit, CommitMark, Instant, Name, outbox};
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::ledgers::Head;
use super::{LedgerId, Writes, column};
use crate::replies::Standing;

/// What a commit adds to the ledger's head.
#[derive(Default)]
pub struct NewCommit<'a> {
    pub backfill: bool,
    pub records: usize,
    pub settings: usize,
    pub blocked_keys: i64,
    /// Ids that were taken to be new without looking. If one is not, nothing is stored.
    pub unseen: &'a [&'a Name],
}

/// The statement that ends a commit.
#[must_use]
pub struct Closing(Writes);

impl Closing {
    /// Moves `head` on by one commit, whose other `writes` go in the same statement. The new stamp is the commit's id.
    pub fn new(mut writes: Writes, head: &mut Head, new: NewCommit, outbox: &[outbox::Row]) -> Self {
        let (after, stamp) = (head.sequence, std::mem::replace(&mut head.stamp, Uuid::new_v4()));
        head.commit += 1;
        head.sequence = outbox.last().map_or(after, |row| row.through);
        head.blocked_keys = (head.blocked_keys + new.blocked_keys).max(0);

        let sql = "UPDATE ledger.ledgers
                   SET stamp = $3, commit = $4, sequence = $5, committed_at = greatest(committed_at, clock_timestamp()),
                       records = records + $6, settings = settings + $7, blocked_keys = $8
                   WHERE id = $1 AND stamp = $2 AND NOT EXISTS (
                       SELECT FROM unnest($9::text[]) AS unseen (id),
                       LATERAL (SELECT FROM ledger.records WHERE ledger = $1 AND id = unseen.id LIMIT 1) r)
                   RETURNING id, stamp, commit, sequence, committed_at, records, settings";
        writes.head(sql).bind(head.id).bind(stamp).bind(head.stamp).bind(head.commit).bind(head.sequence);
        writes.bind(new.records as i64).bind(new.settings as i64).bind(head.blocked_keys).bind(new.unseen);

        let sql = "INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
                   SELECT id, commit, unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::text[]),
                          unnest($4::text[]), unnest($5::bytea[]) FROM head";
        writes
            .add("events", sql)
            .bind(column(outbox, |row| row.after))
            .bind(column(outbox, |row| row.through))
            .bind(column(outbox, |row| &row.first_item))
            .bind(column(outbox, |row| &row.last_item))
            .bind(column(outbox, |row| row.events.as_slice()));

        let sql = "INSERT INTO ledger.commits (ledger, commit_id, commit, sequence, committed_at, records, settings,
                                               after, backfill)
                   SELECT *, $1, $2 FROM head RETURNING commit, commit_id, committed_at, sequence, backfill";
        writes.add("mark", sql).bind(after).bind(new.backfill);
        Self(writes)
    }

    /// Takes the head's lock. If the head has moved or an unseen id is stored, it stores nothing, and gives `None`.
    pub async fn store(self, db: &mut PgConnection) -> sqlx::Result<Option<CommitMark>> {
        self.0.run(db, "SELECT * FROM mark").await?.as_ref().map(CommitMark::from_row).transpose()
    }

    /// For a caller who has held the lock since it read the head.
    pub async fn store_locked(self, db: &mut PgConnection) -> sqlx::Result<CommitMark> {
        self.store(db).await?.ok_or(sqlx::Error::RowNotFound)
    }
}

pub async fn standing(db: &mut PgConnection, ledger: LedgerId, commit: Commit) -> sqlx::Result<Option<Standing>> {
    if commit == 0 {
        return Ok(Some(Standing::default()));
    }
    let sql = "SELECT commit, commit_id, committed_at, sequence, records, settings FROM ledger.commits
               WHERE ledger = $1 AND commit = $2";
    sqlx::query_as(sql).bind(ledger).bind(commit).fetch_optional(db).await
}

/// The last commit at or before a time. Times never fall as numbers rise, so bisection spares writes an index.
pub async fn last_by(db: &mut PgConnection, head: &Head, time: Instant) -> sqlx::Result<Commit> {
    let (mut early, mut late) = (0, head.commit + 1);
    while late - early > 1 {
        let middle = early.midpoint(late);
        match standing(db, head.id, middle).await? {
            Some(standing) if standing.committed_at <= Some(time) => early = middle,
            _ => late = middle,
        }
    }
    Ok(early)
}
