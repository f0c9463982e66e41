//! Reading the ledger: its head, its commits and its events.

use futures_util::Stream;
use refold_platform::Problem;
use refold_protocol::{Commit, CommitMark, KeyChanges, LedgerName, Sequence, Zone, outbox};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::LedgerId;

#[derive(Debug, sqlx::FromRow)]
pub struct Head {
    pub id: LedgerId,
    pub time_zone: Zone,
    pub sequence: Sequence,
}

pub async fn head(db: &mut PgConnection, name: &LedgerName) -> Result<Head, Problem> {
    let query = sqlx::query_as("SELECT id, time_zone, sequence FROM ledger.ledgers WHERE name = $1");
    query.bind(name).fetch_optional(db).await?.ok_or_else(|| Problem::no_ledger(name))
}

#[derive(sqlx::FromRow)]
pub struct Row {
    pub after: Sequence,
    #[sqlx(flatten)]
    pub mark: CommitMark,
    events: Vec<u8>,
}

impl Row {
    pub fn changes(&self) -> sqlx::Result<Vec<KeyChanges>> {
        let damaged = |cause| format!("the outbox row after sequence {} cannot be read: {cause}", self.after);
        match outbox::read(&self.events).map_err(|cause| sqlx::Error::Decode(damaged(cause).into()))? {
            outbox::Contents::Events(keys) => Ok(keys),
            outbox::Contents::Lost => Err(missing(self.after + 1)),
        }
    }
}

pub fn missing(sequence: Sequence) -> sqlx::Error {
    sqlx::Error::Decode(format!("event {sequence} is missing from the outbox").into())
}

/// The rows that hold the events above `after` up to `through`, in order.
pub fn rows(
    db: &mut PgConnection,
    ledger: LedgerId,
    after: Sequence,
    through: Sequence,
) -> impl Stream<Item = sqlx::Result<Row>> {
    let sql = "SELECT o.after, o.events, c.* FROM ledger.outbox o,
               LATERAL (SELECT commit, commit_id, committed_at, sequence, backfill FROM ledger.commits
                        WHERE (ledger, commit) = ($1, o.commit) LIMIT 1) c
               WHERE o.ledger = $1 AND o.through > $2 AND o.through < $3 + $4 AND o.after < $3 ORDER BY o.through";
    sqlx::query_as(sql).bind(ledger).bind(after).bind(through).bind(outbox::MAX_ROW_EVENTS).fetch(db)
}

/// The commit of one event. Sequence 0 has none.
pub async fn mark_of(db: &mut PgConnection, ledger: LedgerId, sequence: Sequence) -> sqlx::Result<Option<CommitMark>> {
    let sql = "SELECT commit, commit_id, committed_at, sequence, backfill FROM ledger.commits
               WHERE $2 > 0 AND ledger = $1
                 AND commit = (SELECT commit FROM ledger.outbox WHERE ledger = $1 AND through >= $2 ORDER BY through
                   LIMIT 1)";
    sqlx::query_as(sql).bind(ledger).bind(sequence).fetch_optional(db).await
}

pub async fn commit_id(pool: &PgPool, ledger: LedgerId, commit: Commit) -> sqlx::Result<Option<Uuid>> {
    let sql = "SELECT commit_id FROM ledger.commits WHERE (ledger, commit) = ($1, $2)";
    sqlx::query_scalar(sql).bind(ledger).bind(commit).fetch_optional(pool).await
}
