//! Commits, and the outbox rows that hold their events.

use refold_protocol::{Commit, CommitMark, Instant, outbox};
use sqlx::PgConnection;
use uuid::Uuid;

use super::ledgers::Head;
use super::{LedgerId, Writes, column};
use crate::replies::Standing;

/// What a commit adds to the ledger's head.
#[derive(Default)]
pub struct NewCommit {
    pub backfill: bool,
    pub records: usize,
    pub settings: usize,
    pub blocked_keys: i64,
}

/// Moves the head, which the caller has locked, on by one commit, in one statement with the commit's other `writes`.
pub async fn append(
    db: &mut PgConnection,
    writes: &mut Writes,
    head: &mut Head,
    new: NewCommit,
    outbox: &[outbox::Row],
) -> sqlx::Result<CommitMark> {
    let after = head.sequence;
    head.commit += 1;
    head.sequence = outbox.last().map_or(after, |row| row.through);
    head.blocked_keys = (head.blocked_keys + new.blocked_keys).max(0);

    let sql = "INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
               SELECT $1, $2, unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::text[]), unnest($6::text[]),
                 unnest($7::bytea[])";
    (writes.add("events", sql).bind(head.id).bind(head.commit))
        .bind(column(outbox, |row| row.after))
        .bind(column(outbox, |row| row.through))
        .bind(column(outbox, |row| &row.first_item))
        .bind(column(outbox, |row| &row.last_item))
        .bind(column(outbox, |row| row.events.as_slice()));

    let sql = "UPDATE ledger.ledgers SET commit = $2, sequence = $3, committed_at = greatest(committed_at,
               clock_timestamp()),
                   records = records + $4, settings = settings + $5, blocked_keys = $6
               WHERE id = $1 RETURNING id, commit, sequence, committed_at, records, settings";
    writes.add("head", sql).bind(head.id).bind(head.commit).bind(head.sequence);
    writes.bind(new.records as i64).bind(new.settings as i64).bind(head.blocked_keys);

    let sql = "INSERT INTO ledger.commits (ledger, commit, sequence, committed_at, records, settings, after,
               commit_id, backfill)
               SELECT *, $1, $2, $3 FROM head RETURNING commit, commit_id, committed_at, sequence, backfill";
    writes.add("mark", sql).bind(after).bind(Uuid::new_v4()).bind(new.backfill);
    writes.flush_with(db, "SELECT * FROM mark").await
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
