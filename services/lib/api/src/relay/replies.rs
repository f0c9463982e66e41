//! Subscriptions and their attempts, as the relay reports them.

use refold_protocol::{Instant, LedgerName, Sequence, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::filter::Filter;

/// The subscription that feeds the consumer.
pub const VIEW: &str = "view";

words! {
    /// Whether a delivery holds many events or one.
    pub enum Format {
        Batch = "batch",
        Single = "single",
    }
}

words! {
    /// `disabled` follows a 410, and `parked` days of failure. Resuming any of them skips nothing.
    pub enum SubscriptionState {
        Active = "active",
        Paused = "paused",
        Disabled = "disabled",
        Parked = "parked",
    }
}

#[cfg(feature = "postgres")]
refold_protocol::sql_words!(Format, SubscriptionState);

/// A receiver, and its cursor over a ledger's events.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub ledger: LedgerName,
    pub name: LedgerName,
    pub url: String,
    /// Shown only in the reply that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub format: Format,
    pub max_events: i32,
    #[serde(flatten)]
    pub filter: Filter,
    pub state: SubscriptionState,
    pub epoch: i64,
    /// Delivered up to here.
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    /// Events between `sequence` and the ledger's last.
    pub lag: i64,
    /// When the first of those was committed.
    pub oldest_undelivered_at: Option<Instant>,
    /// A request to the receiver is under way.
    pub in_flight: bool,
    pub delivered_at: Option<Instant>,
    /// In a row.
    pub failures: i32,
    /// Null again after a success.
    pub last_error: Option<String>,
    pub next_attempt_at: Option<Instant>,
    /// Why this epoch was started.
    pub resync_reason: Option<String>,
    /// Why the receiver may hold events that the ledger has lost, as in a failover. A resync clears it.
    pub needs_resync: Option<String>,
}

/// One request to a receiver.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub at: Instant,
    /// Its `webhook-id` and `Idempotency-Key`.
    pub key: Uuid,
    #[schema(value_type = i64)]
    pub after: Sequence,
    /// Equal to `after` in a test.
    #[schema(value_type = i64)]
    pub through: Sequence,
    /// Null when no reply came.
    pub status: Option<u16>,
    pub duration_ms: u64,
    /// The start of the reply's body.
    pub reply: String,
    /// Null after a 2xx.
    pub error: Option<String>,
}
