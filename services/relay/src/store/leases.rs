//! Leases on subscriptions, and the cursor's moves. Each move counts only while the mover's fence is the row's.

use std::time::Duration;

use refold_api::relay::{Attempt, Filter, Format, SubscriptionState, VIEW};
use refold_platform::signing::Secret;
use refold_protocol::{Instant, LedgerName, Sequence};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::attempts;
use super::ledgers::{self, Head, LedgerId};
use crate::sender::Destination;
use crate::stored::AttemptV1;

/// Says that this relay is alive, and gives its share of the active subscriptions.
pub async fn report_alive(db: &mut PgConnection, relay: Uuid, lease: Duration) -> sqlx::Result<usize> {
    let counts = sqlx::query_file!("sql/report_alive.sql", relay, lease.as_secs_f64()).fetch_one(db).await?;
    Ok((counts.subscriptions as usize).div_ceil(counts.relays as usize))
}

/// Extends the leases with these fences, and gives the fences of those that are still ours and active.
pub async fn renew(db: &mut PgConnection, relay: Uuid, fences: &[i64], lease: Duration) -> sqlx::Result<Vec<i64>> {
    sqlx::query_file_scalar!("sql/renew_leases.sql", relay, fences, lease.as_secs_f64()).fetch_all(db).await
}

pub async fn claim(db: &mut PgConnection, relay: Uuid, most: usize, lease: Duration) -> sqlx::Result<Vec<Held>> {
    let claim = sqlx::query_file!("sql/claim_leases.sql", relay, most as i64, lease.as_secs_f64());
    let mut claimed = Vec::new();
    for row in claim.fetch_all(&mut *db).await? {
        let Some(ledger_name) = ledgers::name_of(db, row.ledger).await? else { continue };
        let pending = match (row.batch_key, row.batch_through, row.batch_head, row.batch_cut_at) {
            (Some(key), Some(through), Some(head), Some(cut_at)) => Some(Pending { key, through, head, cut_at }),
            _ => None,
        };
        claimed.push(Held {
            ledger: row.ledger,
            ledger_name,
            name: row.name,
            fence: row.fence,
            format: row.format,
            max_events: row.max_events,
            filter: row.filter.0.into(),
            epoch: row.epoch,
            sequence: row.sequence,
            pending,
            failures: row.failures,
            failing_since: row.failing_since,
            wait: Some(Duration::from_secs_f64(row.wait_seconds)),
        });
    }
    Ok(claimed)
}

pub async fn forget_dead_relays(db: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query!(
        "DELETE FROM ledger.relays
         WHERE id IN (SELECT id FROM ledger.relays WHERE alive_until < now() FOR UPDATE SKIP LOCKED)"
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lets the other relays take over at once.
pub async fn resign(db: &mut PgConnection, relay: Uuid) -> sqlx::Result<()> {
    sqlx::query!(
        "WITH gone AS (DELETE FROM ledger.relays WHERE id = $1)
         UPDATE ledger.subscriptions SET relay = NULL, lease_until = NULL WHERE relay = $1",
        relay,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A subscription on which this relay has the lease. Its terms and its epoch change only with its fence.
#[derive(Debug)]
pub struct Held {
    pub ledger: LedgerId,
    pub ledger_name: LedgerName,
    pub name: LedgerName,
    pub fence: i64,
    pub format: Format,
    pub max_events: i32,
    pub filter: Filter,
    pub epoch: i64,
    pub sequence: Sequence,
    pub pending: Option<Pending>,
    pub failures: i32,
    pub failing_since: Option<Instant>,
    /// Until the next attempt is due.
    pub wait: Option<Duration>,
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
    pub fn skipped(through: Sequence) -> Self {
        Self { sequence: through, attempt: None, wait: None, gives_up: None }
    }

    pub fn delivered(attempt: Attempt) -> Self {
        Self { sequence: attempt.through, attempt: Some(attempt), wait: None, gives_up: None }
    }
}

impl Held {
    pub fn is_view(&self) -> bool {
        self.name.as_str() == VIEW
    }

    /// The ledger's head, unless the row is no longer as we hold it. A restore can turn its cursor back.
    pub async fn head(&self, pool: &PgPool) -> sqlx::Result<Option<Head>> {
        sqlx::query_file_as!(Head, "sql/head_if_held.sql", self.ledger, self.name.as_str(), self.fence, self.sequence)
            .fetch_optional(pool)
            .await
    }

    /// Locks the row for the caller's transaction. False if the lease is no longer ours.
    pub async fn lock(&self, db: &mut PgConnection) -> sqlx::Result<bool> {
        let lock = sqlx::query_scalar!(
            "SELECT fence FROM ledger.subscriptions WHERE ledger = $1 AND name = $2 FOR NO KEY UPDATE",
            self.ledger,
            self.name.as_str(),
        );
        Ok(lock.fetch_optional(db).await? == Some(self.fence))
    }

    /// Stores the batch, which is in flight from now on, and gives today's address and secrets.
    pub async fn begin(&mut self, pool: &PgPool, batch: Pending) -> sqlx::Result<Option<Destination>> {
        self.pending = Some(batch);
        sqlx::query_file_as!(
            Destination,
            "sql/begin_batch.sql",
            self.ledger,
            self.name.as_str(),
            self.fence,
            self.sequence,
            batch.key,
            batch.through,
            batch.head,
            batch.cut_at,
        )
        .fetch_optional(pool)
        .await
    }

    /// Moves the cursor or notes the failure, and logs the attempt. False if the lease is no longer ours.
    pub async fn settle(&mut self, pool: &PgPool, settlement: Settlement) -> sqlx::Result<bool> {
        let Settlement { sequence, attempt, wait, gives_up } = settlement;
        let error = attempt.as_ref().and_then(|attempt| attempt.error.clone());
        let settle = sqlx::query_file!(
            "sql/settle.sql",
            self.ledger,
            self.name.as_str(),
            self.fence,
            self.sequence,
            sequence,
            attempt.map(AttemptV1::from).map(Json) as _,
            error,
            wait.map(|wait| wait.as_secs_f64()),
            gives_up.map(SubscriptionState::as_str),
            attempts::KEPT,
        );
        let Some(row) = settle.fetch_optional(pool).await? else { return Ok(false) };
        if sequence != self.sequence {
            self.pending = None;
        }
        self.sequence = sequence;
        self.failures = row.failures;
        self.failing_since = row.failing_since;
        self.wait = wait;
        Ok(true)
    }

    /// Shows why nothing can be sent for now. It is not the receiver's failure, so it never parks the subscription.
    pub async fn postpone(&mut self, pool: &PgPool, error: &str, wait: Duration) -> sqlx::Result<()> {
        self.wait = Some(wait);
        sqlx::query!(
            "UPDATE ledger.subscriptions SET last_error = $4, next_attempt_at = now() + make_interval(secs => $5)
             WHERE ledger = $1 AND name = $2 AND fence = $3",
            self.ledger,
            self.name.as_str(),
            self.fence,
            error,
            wait.as_secs_f64(),
        )
        .execute(pool)
        .await?;
        Ok(())
    }

    pub async fn release(&self, pool: &PgPool, error: Option<&str>) -> sqlx::Result<()> {
        sqlx::query!(
            "UPDATE ledger.subscriptions SET relay = NULL, lease_until = NULL, last_error = coalesce($4, last_error)
             WHERE ledger = $1 AND name = $2 AND fence = $3",
            self.ledger,
            self.name.as_str(),
            self.fence,
            error,
        )
        .execute(pool)
        .await?;
        Ok(())
    }
}
