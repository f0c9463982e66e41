//! The bodies of the relay's replies. The command line reads them too.

use refold_protocol::{Instant, LedgerName, Sequence, sql_words, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub use crate::filter::Filter;
use crate::sender::Sent;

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
sql_words!(Format, SubscriptionState);

/// A receiver, and its cursor over a ledger's events.
#[derive(Clone, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct Subscription {
    pub ledger: LedgerName,
    pub name: LedgerName,
    pub url: String,
    /// Shown only in the reply that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[sqlx(skip)]
    pub secret: Option<String>,
    pub format: Format,
    pub max_events: i32,
    #[serde(flatten)]
    #[sqlx(json)]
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

impl Attempt {
    pub(crate) fn new(sent: Sent, after: Sequence, through: Sequence) -> Self {
        let Sent { key, at, took, status, error, .. } = sent;
        // PostgreSQL's JSON cannot hold NUL.
        let reply = String::from_utf8_lossy(&sent.reply[..sent.reply.len().min(512)]).replace('\0', "\u{fffd}");
        Self { at, key, after, through, status, duration_ms: took.as_millis() as u64, reply, error }
    }
}
