//! The bodies of webhooks, and the view's answer to them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Commit, Event, EventType, Instant, LedgerName, Sequence, Zone};

/// A webhook in the `batch` format.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// `ledger.changed`.
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub kind: Cow<'static, str>,
    pub timestamp: Instant,
    pub data: Batch,
}

/// The events above `after` up to `through`, less those that a filter drops.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Batch {
    pub ledger: LedgerName,
    pub time_zone: Zone,
    /// Names one pass over the stream. A resync starts a higher one from sequence 0.
    pub epoch: i64,
    #[schema(value_type = i64)]
    pub after: Sequence,
    #[schema(value_type = i64)]
    pub through: Sequence,
    /// The commit of event `through`, or 0.
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(required)]
    pub commit_id: Option<Uuid>,
    /// Whether `through` is that commit's last event.
    pub settled: bool,
    /// The ledger's last sequence when the batch was cut.
    #[schema(value_type = i64)]
    pub head: Sequence,
    /// Only for the view. Events are left out that later ones, up to this one, supersede.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub complete_at: Option<EventMark>,
    pub events: Vec<Event>,
}

/// An event, and its commit, which tells it from the event of that number in another history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EventMark {
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(required)]
    pub commit_id: Option<Uuid>,
}

impl Delivery {
    pub const TYPE: &str = "ledger.changed";
    pub const MAX_BYTES: usize = 4 << 20;

    pub fn new(timestamp: Instant, data: Batch) -> Self {
        Self { kind: Self::TYPE.into(), timestamp, data }
    }

    /// Reads a body, and skips events of types that this release doesn't know, whatever their shape.
    pub fn read(body: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(body).or_else(|_| {
            let mut delivery: Value = serde_json::from_slice(body)?;
            if let Some(events) = delivery.pointer_mut("/data/events").and_then(Value::as_array_mut) {
                events.retain(|event| event["type"].as_str().is_none_or(|kind| kind.parse::<EventType>().is_ok()));
            }
            serde_json::from_value(delivery)
        })
    }
}

/// A webhook in the `single` format.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SingleDelivery {
    #[serde(rename = "type")]
    pub kind: EventType,
    pub timestamp: Instant,
    pub data: SingleEvent,
}

/// An event, with the ledger and the epoch that it belongs to.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SingleEvent {
    #[serde(flatten)]
    pub event: Event,
    pub ledger: LedgerName,
    pub epoch: i64,
}

/// Tells the view that a ledger has been deleted. No other subscriber is sent this.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deletion {
    pub ledger: LedgerName,
    /// The ledger's tokens are those made up to this time.
    pub deleted_at: Instant,
    /// Every epoch of the deleted ledger is lower than this, and none of a later ledger of its name.
    pub next_epoch: i64,
}

/// How far a view has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Position {
    /// 0 in a ledger's own snapshot.
    pub epoch: i64,
    /// The end of the unbroken run of events received from 0.
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(required)]
    pub commit_id: Option<Uuid>,
    /// The run ends a commit, and nothing has been received beyond it: the view is exactly that commit's results.
    pub settled: bool,
    /// Set when one version of a fact arrived with two contents. A resync clears it.
    #[schema(required)]
    pub fault: Option<String>,
    /// Only in the reply to a batch. Up to this sequence the epoch came to a release that skipped the events of values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<i64>, nullable = false)]
    pub skipped_values_through: Option<Sequence>,
    /// Only in the reply to a batch. The epoch lacks superseded events until it reaches this one; sequence 0 if
    /// it lacks none. A consumer that doesn't give this is sent every event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub complete_at: Option<EventMark>,
}

/// Asks the consumer whether some views are still where its last replies put them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExpectedPositions {
    #[schema(max_items = 1000)]
    pub views: Vec<ExpectedPosition>,
}

impl ExpectedPositions {
    pub const MAX: usize = 1_000;
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExpectedPosition {
    pub ledger: LedgerName,
    /// The consumer's last reply to a batch, as it was given.
    #[schema(value_type = Object)]
    pub position: Position,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MovedViews {
    /// The ledgers whose views are elsewhere, or unknown.
    pub moved: Vec<LedgerName>,
}
