//! A leased subscription, and its cursor's moves. Each move counts only while the mover's fence is the row's.

use std::time::Duration;

use refold_api::relay::{Attempt, Filter, Format, SubscriptionState, VIEW};
use refold_platform::signing::Secret;
use refold_protocol::{Instant, LedgerName, Sequence};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::attempts;
use super::ledgers::{Head, LedgerId};
use crate::sender::Destination;
use crate::stored::AttemptV1;

/// A subscription gets a new one whenever it changes hands or terms.
pub type Fence = i64;

/// A subscription on which this relay has the lease. Its terms and its epoch change only with its fence.
#[derive(Debug)]
pub struct Held {
    pub ledger: LedgerId,
    pub ledger_name: LedgerName,
    pub name: LedgerName,
    pub fence: Fence,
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

/// The next batches, which may have been sent: all that is needed to write the same bytes again.
#[derive(Clone, Debug)]
pub struct Pending {
    pub keys: Vec<Uuid>,
    /// Each one's `through`. There is at least one.
    pub ends: Vec<Sequence>,
    pub head: Sequence,
    pub cut_at: Instant,
}

impl Pending {
    pub fn new(ends: Vec<Sequence>, head: Sequence) -> Self {
        Self { keys: ends.iter().map(|_| Uuid::new_v4()).collect(), ends, head, cut_at: Instant::now() }
    }

    /// What is left once the cursor is here.
    fn after(mut self, cursor: Sequence) -> Option<Self> {
        let passed = self.ends.partition_point(|end| *end <= cursor);
        self.keys.drain(..passed);
        self.ends.drain(..passed);
        (!self.ends.is_empty()).then_some(self)
    }
}

/// How some attempts, or a stretch of unwanted events, leave the subscription.
pub struct Settlement {
    pub sequence: Sequence,
    /// Either all succeeded, or there is one.
    pub attempts: Vec<Attempt>,
    /// After a failure.
    pub wait: Option<Duration>,
    pub gives_up: Option<SubscriptionState>,
}

impl Settlement {
    /// The cursor goes to `sequence`, and the next attempt may follow at once.
    pub fn at(sequence: Sequence, attempts: Vec<Attempt>) -> Self {
        Self { sequence, attempts, wait: None, gives_up: None }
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

    /// Stores the batches, which are in flight from now on, and gives today's address and secrets.
    pub async fn begin(&mut self, pool: &PgPool, batches: &Pending) -> sqlx::Result<Option<Destination>> {
        self.pending = Some(batches.clone());
        sqlx::query_file_as!(
            Destination,
            "sql/begin_batch.sql",
            self.ledger,
            self.name.as_str(),
            self.fence,
            self.sequence,
            &batches.keys,
            &batches.ends,
            batches.head,
            batches.cut_at,
        )
        .fetch_optional(pool)
        .await
    }

    /// Moves the cursor or notes the failure, and logs the attempts. False if the lease is no longer ours.
    pub async fn settle(&mut self, pool: &PgPool, settlement: Settlement) -> sqlx::Result<bool> {
        let Settlement { sequence, attempts, wait, gives_up } = settlement;
        let error = attempts.last().and_then(|attempt| attempt.error.clone());
        let attempts: Vec<_> = attempts.into_iter().map(AttemptV1::from).map(Json).collect();
        self.pending = self.pending.take().and_then(|pending| pending.after(sequence));
        let settle = sqlx::query_file!(
            "sql/settle.sql",
            self.ledger,
            self.name.as_str(),
            self.fence,
            self.sequence,
            sequence,
            attempts as _,
            error,
            wait.map(|wait| wait.as_secs_f64()),
            gives_up.map(SubscriptionState::as_str),
            attempts::KEPT,
            self.pending.as_ref().map_or(0, |pending| pending.ends.len() as i32),
        );
        let Some(row) = settle.fetch_optional(pool).await? else { return Ok(false) };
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

    /// Gives the lease up because of an error, which the subscription then shows.
    pub async fn abandon(&self, pool: &PgPool, error: &str) -> sqlx::Result<()> {
        sqlx::query!(
            "UPDATE ledger.subscriptions SET relay = NULL, last_error = $4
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
