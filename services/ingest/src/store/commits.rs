//! Commits, and the outbox rows that hold their events.

use refold_protocol::{Commit, CommitMark, Instant, outbox};
use sqlx::PgConnection;
use uuid::Uuid;

use super::ledgers::Head;
use super::{LedgerId, column};
use crate::replies::Standing;

/// What a commit adds to the ledger's head.
#[derive(Default)]
pub struct NewCommit<'a> {
    pub outbox: &'a [outbox::Row],
    pub backfill: bool,
    pub records: usize,
    pub settings: usize,
    pub blocked_keys: i64,
}

/// Moves the head, which the caller has locked, on by one commit.
pub async fn append(db: &mut PgConnection, head: &mut Head, new: NewCommit<'_>) -> sqlx::Result<CommitMark> {
    let sql = "WITH head AS (
                   UPDATE ledger.ledgers SET commit = $2, sequence = $4, committed_at = greatest(committed_at, clock_timestamp()),
                       records = records + $7, settings = settings + $8, blocked_keys = $9
                   WHERE id = $1 RETURNING committed_at, records, settings
               ), events AS (
                   INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
                   SELECT $1, $2, * FROM unnest($10::bigint[], $11::bigint[], $12::text[], $13::text[], $14::bytea[])
               )
               INSERT INTO ledger.commits (ledger, commit, after, sequence, commit_id, backfill, committed_at, records, settings)
               SELECT $1, $2, $3, $4, $5, $6, * FROM head
               RETURNING commit, commit_id, committed_at, sequence, backfill";
    let after = head.sequence;
    head.commit += 1;
    head.sequence = new.outbox.last().map_or(after, |row| row.through);
    head.blocked_keys = (head.blocked_keys + new.blocked_keys).max(0);
    sqlx::query_as(sql)
        .bind(head.id)
        .bind(head.commit)
        .bind(after)
        .bind(head.sequence)
        .bind(Uuid::new_v4())
        .bind(new.backfill)
        .bind(new.records as i64)
        .bind(new.settings as i64)
        .bind(head.blocked_keys)
        .bind(column(new.outbox, |row| row.after))
        .bind(column(new.outbox, |row| row.through))
        .bind(column(new.outbox, |row| &row.first_item))
        .bind(column(new.outbox, |row| &row.last_item))
        .bind(column(new.outbox, |row| row.events.as_slice()))
        .fetch_one(db)
        .await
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
