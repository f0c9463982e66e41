//! Leases on subscriptions, and the cursor's moves. Each move counts only while the mover's fence is the row's.

use std::time::Duration;

use refold_protocol::{Instant, LedgerName, Sequence};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::LedgerId;
pub use super::outbox::Head;
use crate::replies::{Attempt, Filter, Format, SubscriptionState, VIEW};
use crate::sender::Destination;

/// Says that this relay is alive, and gives its share of the active subscriptions.
pub async fn report_alive(db: &mut PgConnection, relay: Uuid, lease: Duration) -> sqlx::Result<usize> {
    let sql = "WITH alive AS (
                   INSERT INTO ledger.relays VALUES ($1, now() + make_interval(secs => $2))
                   ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until
               ), dead AS (
                   DELETE FROM ledger.relays WHERE id IN (
                       SELECT id FROM ledger.relays WHERE id <> $1 AND alive_until < now() FOR UPDATE SKIP LOCKED))
               SELECT (SELECT count(*) FROM ledger.subscriptions WHERE state = 'active'),
                      (SELECT count(*) + 1 FROM ledger.relays WHERE id <> $1 AND alive_until >= now())";
    let (subscriptions, relays): (i64, i64) =
        sqlx::query_as(sql).bind(relay).bind(lease.as_secs_f64()).fetch_one(db).await?;
    Ok((subscriptions as usize).div_ceil(relays as usize))
}

/// Extends the leases with these fences, and gives the fences of those that are still ours and active.
pub async fn renew(db: &mut PgConnection, relay: Uuid, fences: &[i64], lease: Duration) -> sqlx::Result<Vec<i64>> {
    let sql = "WITH renewed AS (
                   UPDATE ledger.subscriptions SET lease_until = now() + make_interval(secs => $3)
                   WHERE (ledger, name) IN (SELECT ledger, name FROM ledger.subscriptions
                                            WHERE relay = $1 AND fence = ANY ($2) FOR NO KEY UPDATE SKIP LOCKED))
               SELECT fence FROM ledger.subscriptions WHERE relay = $1 AND fence = ANY ($2) AND state = 'active'";
    sqlx::query_scalar(sql).bind(relay).bind(fences).bind(lease.as_secs_f64()).fetch_all(db).await
}

pub async fn claim(db: &mut PgConnection, relay: Uuid, most: usize, lease: Duration) -> sqlx::Result<Vec<Held>> {
    let sql = "UPDATE ledger.subscriptions s
               SET relay = $1, fence = nextval('ledger.fences'), lease_until = now() + make_interval(secs => $3)
               WHERE (ledger, name) IN (SELECT ledger, name FROM ledger.subscriptions
                                        WHERE state = 'active' AND (lease_until IS NULL OR lease_until < now())
                                        LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED)
               RETURNING *, (SELECT name FROM ledger.ledgers WHERE id = s.ledger) AS ledger_name,
                         greatest(extract(epoch FROM next_attempt_at - now()), 0)::float8 AS wait_seconds";
    sqlx::query_as(sql).bind(relay).bind(most as i64).bind(lease.as_secs_f64()).fetch_all(db).await
}

/// Lets the other relays take over at once.
pub async fn resign(db: &mut PgConnection, relay: Uuid) -> sqlx::Result<()> {
    let sql = "WITH gone AS (DELETE FROM ledger.relays WHERE id = $1)
               UPDATE ledger.subscriptions SET relay = NULL, lease_until = NULL WHERE relay = $1";
    sqlx::query(sql).bind(relay).execute(db).await.map(drop)
}

/// A subscription on which this relay has the lease.
#[derive(Debug, sqlx::FromRow)]
pub struct Held {
    pub ledger: LedgerId,
    pub ledger_name: LedgerName,
    pub name: LedgerName,
    pub fence: i64,
    pub format: Format,
    pub max_events: i32,
    #[sqlx(json)]
    pub filter: Filter,
    pub epoch: i64,
    pub sequence: Sequence,
    pub failures: i32,
    pub failing_since: Option<Instant>,
    /// Until the next attempt is due.
    pub wait_seconds: Option<f64>,
    batch_key: Option<Uuid>,
    batch_through: Option<Sequence>,
    batch_head: Option<Sequence>,
    batch_cut_at: Option<Instant>,
}

/// A batch that may have been sent: all that is needed to write the same bytes again.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    pub key: Uuid,
    pub through: Sequence,
    pub head: Sequence,
    pub cut_at: Instant,
}

/// How an attempt, or a stretch of unwanted events, leaves the subscription.
pub struct Settlement {
    pub sequence: Sequence,
    pub attempt: Option<Attempt>,
    /// After a failure.
    pub wait: Option<Duration>,
    pub gives_up: Option<SubscriptionState>,
}

impl Settlement {
    pub fn passed(sequence: Sequence) -> Self {
        Self { sequence, attempt: None, wait: None, gives_up: None }
    }
}

impl Held {
    pub fn is_view(&self) -> bool {
        self.name.as_str() == VIEW
    }

    pub fn pending(&self) -> Option<Pending> {
        Some(Pending {
            key: self.batch_key?,
            through: self.batch_through?,
            head: self.batch_head?,
            cut_at: self.batch_cut_at?,
        })
    }

    /// The ledger's head, unless the row is no longer as we hold it. A restore can turn its cursor back.
    pub async fn look(&self, pool: &PgPool) -> sqlx::Result<Option<Head>> {
        let sql = "SELECT l.id, l.time_zone, l.sequence FROM ledger.ledgers l, ledger.subscriptions s
                   WHERE l.id = $1 AND (s.ledger, s.name, s.fence, s.sequence, s.state) = ($1, $2, $3, $4, 'active')";
        sqlx::query_as(sql)
            .bind(self.ledger)
            .bind(&self.name)
            .bind(self.fence)
            .bind(self.sequence)
            .fetch_optional(pool)
            .await
    }

    /// Stores the batch, which is in flight from now on, and gives today's address and secrets.
    pub async fn begin(&self, pool: &PgPool, batch: Pending) -> sqlx::Result<Option<Destination>> {
        let sql = "UPDATE ledger.subscriptions
                   SET batch_key = $5, batch_through = $6, batch_head = $7, batch_cut_at = $8, next_attempt_at = NULL
                   WHERE (ledger, name, fence, sequence, state) = ($1, $2, $3, $4, 'active')
                   RETURNING url, secret, CASE WHEN old_secret_until > now() THEN old_secret END AS old_secret";
        let query = sqlx::query_as(sql).bind(self.ledger).bind(&self.name).bind(self.fence).bind(self.sequence);
        query.bind(batch.key).bind(batch.through).bind(batch.head).bind(batch.cut_at).fetch_optional(pool).await
    }

    /// Moves the cursor or notes the failure, logs the attempt, and gives the row as it is now.
    pub async fn settle(&self, pool: &PgPool, settlement: &Settlement) -> sqlx::Result<Option<Self>> {
        let sql = "WITH settled AS (
                       UPDATE ledger.subscriptions SET sequence = $5, attempts = attempts + num_nonnulls($6::jsonb),
                           batch_key = CASE WHEN $5 = $4 THEN batch_key END,
                           batch_through = CASE WHEN $5 = $4 THEN batch_through END,
                           batch_head = CASE WHEN $5 = $4 THEN batch_head END,
                           batch_cut_at = CASE WHEN $5 = $4 THEN batch_cut_at END,
                           failures = CASE WHEN $7::float8 IS NULL THEN 0 ELSE failures + 1 END,
                           failing_since = CASE WHEN $7 IS NOT NULL THEN coalesce(failing_since, now()) END,
                           next_attempt_at = now() + make_interval(secs => $7),
                           last_error = $6 ->> 'error',
                           delivered_at = CASE WHEN $6 IS NOT NULL AND $7 IS NULL THEN now() ELSE delivered_at END,
                           state = coalesce($8::text::ledger.subscription_state, state)
                       WHERE (ledger, name, fence, sequence) = ($1, $2, $3, $4) RETURNING *
                   ), logged AS (
                       INSERT INTO ledger.attempts SELECT ledger, name, attempts % 100, attempts, $6 FROM settled
                         WHERE $6 IS NOT NULL
                       ON CONFLICT (ledger, subscription, slot) DO UPDATE
                         SET number = excluded.number, attempt = excluded.attempt)
                   SELECT *, $9::text AS ledger_name, $7 AS wait_seconds FROM settled";
        (sqlx::query_as(sql).bind(self.ledger).bind(&self.name).bind(self.fence).bind(self.sequence))
            .bind(settlement.sequence)
            .bind(settlement.attempt.as_ref().map(Json))
            .bind(settlement.wait.map(|wait| wait.as_secs_f64()))
            .bind(settlement.gives_up)
            .bind(&self.ledger_name)
            .fetch_optional(pool)
            .await
    }

    pub async fn release(&self, pool: &PgPool, error: Option<&str>) -> sqlx::Result<()> {
        let sql =
            "UPDATE ledger.subscriptions SET relay = NULL, lease_until = NULL, last_error = coalesce($4, last_error)
                   WHERE (ledger, name, fence) = ($1, $2, $3)";
        sqlx::query(sql).bind(self.ledger).bind(&self.name).bind(self.fence).bind(error).execute(pool).await.map(drop)
    }
}
