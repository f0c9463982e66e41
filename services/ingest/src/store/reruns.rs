//! The rerun queue: enqueue, claim, settle.

use std::time::Duration;

use refold_platform::http::KeyFilter;
use refold_protocol::{Commit, Day, Key, LedgerName, Name};
use sqlx::PgConnection;

use super::LedgerId;
use crate::replies::{Rerun, RerunAction, RerunState};

pub struct NewRerun<'a> {
    pub action: RerunAction,
    pub from: Option<Day>,
    pub movement: Option<&'a Name>,
    pub reason: Option<&'a str>,
    pub sender: Option<&'a LedgerName>,
}

/// Queues a rerun for each matching key, or merges it into the one that waits unclaimed. Gives the first `limit`,
/// and how many there are. A key named in full needs no row of its own, so that a lost row can be rebuilt.
pub async fn enqueue(
    db: &mut PgConnection,
    ledger: LedgerId,
    keys: &KeyFilter,
    new: &NewRerun<'_>,
    limit: i64,
) -> sqlx::Result<(Vec<Rerun>, i64)> {
    #[derive(sqlx::FromRow)]
    struct Row {
        #[sqlx(flatten)]
        rerun: Rerun,
        total: i64,
    }
    let sql = "WITH queued AS (
                   INSERT INTO ledger.reruns AS old (ledger, item, location, action, from_day, movement, reason, sender)
                   SELECT $1, item, location, $4::text::ledger.rerun_action, $5, $6, $7, $8 FROM (
                       SELECT item, location FROM ledger.keys
                       WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3)
                       UNION (SELECT item, location FROM ledger.mentions WHERE (ledger, item, location) = ($1, $2, $3)
                         LIMIT 1)
                       UNION SELECT item, location FROM ledger.settings WHERE (ledger, item, location) = ($1, $2, $3)
                   ) keys ORDER BY item, location
                   ON CONFLICT (ledger, item, location) WHERE state = 'pending' AND fence = 0 DO UPDATE SET
                       action = greatest(old.action, excluded.action),
                       from_day = CASE WHEN num_nulls(old.from_day, excluded.from_day) = 0
                         THEN least(old.from_day, excluded.from_day) END,
                       movement = coalesce(old.movement, excluded.movement),
                       merged = old.merged || jsonb_build_object('action', excluded.action, 'from', excluded.from_day,
                           'movement', excluded.movement, 'reason', excluded.reason, 'sender', excluded.sender,
                             'requested_at', now())
                   RETURNING *)
               SELECT *, count(*) OVER () AS total FROM queued ORDER BY item, location LIMIT $9";
    let query = sqlx::query_as(sql).bind(ledger).bind(&keys.item).bind(&keys.location).bind(new.action).bind(new.from);
    let rows: Vec<Row> = query.bind(new.movement).bind(new.reason).bind(new.sender).bind(limit).fetch_all(db).await?;
    let total = rows.first().map_or(0, |row| row.total);
    Ok((rows.into_iter().map(|row| row.rerun).collect(), total))
}

pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    keys: &KeyFilter,
    state: Option<RerunState>,
    after: i64,
    limit: i64,
) -> sqlx::Result<Vec<Rerun>> {
    let sql = "SELECT * FROM ledger.reruns
               WHERE ledger = $1 AND ($2::text IS NULL OR item = $2) AND ($3::text IS NULL OR location = $3) AND id > $5
                 AND ($4::text IS NULL OR state = (SELECT $4::text::ledger.rerun_state)
                   AND ($4 = 'done' OR state <> 'done'))
               ORDER BY id LIMIT $6";
    sqlx::query_as(sql)
        .bind(ledger)
        .bind(&keys.item)
        .bind(&keys.location)
        .bind(state)
        .bind(after)
        .bind(limit)
        .fetch_all(db)
        .await
}

pub async fn get(db: &mut PgConnection, ledger: LedgerId, id: i64) -> sqlx::Result<Option<Rerun>> {
    sqlx::query_as("SELECT * FROM ledger.reruns WHERE ledger = $1 AND id = $2")
        .bind(ledger)
        .bind(id)
        .fetch_optional(db)
        .await
}

/// `None` unless it was dead.
pub async fn retry(db: &mut PgConnection, ledger: LedgerId, id: i64) -> sqlx::Result<Option<Rerun>> {
    let sql = "UPDATE ledger.reruns SET state = 'pending', attempts = 0, due_at = now(), finished_at = NULL
               WHERE ledger = $1 AND id = $2 AND state = 'dead' RETURNING *";
    sqlx::query_as(sql).bind(ledger).bind(id).fetch_optional(db).await
}

/// `None` unless it was dead or pending.
pub async fn dismiss(
    db: &mut PgConnection,
    ledger: LedgerId,
    id: i64,
    by: Option<&LedgerName>,
    reason: Option<&str>,
) -> sqlx::Result<Option<Rerun>> {
    let sql =
        "UPDATE ledger.reruns SET state = 'dismissed', finished_at = now(), dismissed_by = $3, dismissed_reason = $4
               WHERE ledger = $1 AND id = $2 AND state IN ('dead', 'pending') RETURNING *";
    sqlx::query_as(sql).bind(ledger).bind(id).bind(by).bind(reason).fetch_optional(db).await
}

/// A claimed rerun. Whatever its worker writes counts only while `fence` is still the row's.
#[derive(Debug, sqlx::FromRow)]
pub struct Claimed {
    pub ledger: LedgerId,
    pub ledger_name: LedgerName,
    pub id: i64,
    #[sqlx(flatten)]
    pub key: Key,
    pub action: RerunAction,
    pub from_day: Option<Day>,
    pub fence: i64,
    pub attempts: i32,
}

/// Takes the rerun that has been due longest: a pending one, or a running one whose lease has ended.
pub async fn claim(db: &mut PgConnection, lease: Duration) -> sqlx::Result<Option<Claimed>> {
    let sql = "UPDATE ledger.reruns r
               SET state = 'running', fence = fence + 1, attempts = attempts + 1,
                 due_at = now() + make_interval(secs => $1)
               WHERE (ledger, id) = (SELECT ledger, id FROM ledger.reruns
                 WHERE state IN ('pending', 'running') AND due_at <= now()
                                     ORDER BY due_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
               RETURNING *, (SELECT name FROM ledger.ledgers l WHERE l.id = r.ledger) AS ledger_name";
    sqlx::query_as(sql).bind(lease.as_secs_f64()).fetch_optional(db).await
}

impl Claimed {
    pub async fn extend(&self, db: &mut PgConnection, lease: Duration) -> sqlx::Result<()> {
        let sql = "UPDATE ledger.reruns SET due_at = now() + make_interval(secs => $4)
                   WHERE (ledger, id, fence, state) = ($1, $2, $3, 'running')";
        sqlx::query(sql)
            .bind(self.ledger)
            .bind(self.id)
            .bind(self.fence)
            .bind(lease.as_secs_f64())
            .execute(db)
            .await
            .map(drop)
    }

    /// False if another worker has taken it over.
    pub async fn finish(&self, db: &mut PgConnection, commit: Commit, events: i64) -> sqlx::Result<bool> {
        let sql = "UPDATE ledger.reruns SET state = 'done', finished_at = clock_timestamp(), error = NULL,
                   commit = $4, events = $5
                   WHERE (ledger, id, fence, state) = ($1, $2, $3, 'running')";
        let query = sqlx::query(sql).bind(self.ledger).bind(self.id).bind(self.fence).bind(commit).bind(events);
        Ok(query.execute(db).await?.rows_affected() > 0)
    }

    /// Puts it back for another attempt after `wait`, or with none, declares it dead.
    pub async fn fail(&self, db: &mut PgConnection, error: &str, wait: Option<Duration>) -> sqlx::Result<()> {
        let sql = "UPDATE ledger.reruns SET error = $4, due_at = now() + make_interval(secs => coalesce($5, 0)),
                       state = (CASE WHEN $5 IS NULL THEN 'dead' ELSE 'pending' END)::ledger.rerun_state,
                       finished_at = CASE WHEN $5 IS NULL THEN now() END
                   WHERE (ledger, id, fence, state) = ($1, $2, $3, 'running')";
        let query = sqlx::query(sql).bind(self.ledger).bind(self.id).bind(self.fence).bind(error);
        query.bind(wait.map(|wait| wait.as_secs_f64())).execute(db).await.map(drop)
    }
}
