//! Replies that show what is stored, and why a figure is what it is.

use refold_protocol::{
    Commit, Day, EventCause, Instant, Key, MovementType, Name, OccurredAt, Provenance, Quantity, Revision, Status,
    StoredRecord, StoredSettings, words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ExplainedValue;

words! {
    /// What a movement's highest revision comes to.
    pub enum MovementState {
        Applied = "applied",
        Cancelled = "cancelled",
        Conflict = "conflict",
    }
}

/// One movement with its revisions, when each came and from whom.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MovementHistory {
    pub id: Name,
    /// The highest.
    pub revision: Revision,
    pub state: MovementState,
    /// From the lowest up.
    pub revisions: Vec<StoredRecord>,
    /// The `cursor` of the next page of `revisions`, or null after the last.
    #[schema(required)]
    pub next: Option<String>,
}

/// An id whose highest revision has several contents. A higher revision ends it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub id: Name,
    pub revision: Revision,
    /// The keys that it blocks, or blocked.
    pub keys: Vec<Key>,
    pub contents: Vec<StoredRecord>,
    /// Absent while it is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_by: Option<Resolution>,
}

/// The higher revision that ended a conflict, with when it came and from whom.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Resolution {
    pub revision: Revision,
    #[serde(flatten)]
    pub receipt: Provenance,
}

/// Applying movements with one content under several ids.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Duplicates {
    pub ids: Vec<Name>,
    #[serde(rename = "type")]
    pub kind: MovementType,
    pub item: Name,
    pub location: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_location: Option<Name>,
    pub occurred_at: OccurredAt,
    pub day: Day,
    pub quantity: Quantity,
}

/// Why a day's close is what it is, and what it was before.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub key: Key,
    pub day: Day,
    /// A blocked key's closes are frozen, so its movements may not add up to them.
    pub status: Status,
    /// False when the day only carries the previous close.
    pub active: bool,
    pub previous_close: Quantity,
    pub close: Quantity,
    #[schema(required)]
    pub threshold: Option<Quantity>,
    /// Null while the key is blocked.
    #[schema(required)]
    pub low: Option<bool>,
    /// The day's applying movements in the order they take effect, up to 10,000.
    pub movements: Vec<ExplainedMovement>,
    pub more_movements: bool,
    /// The day's last count.
    #[schema(required)]
    pub count: Option<CountVariance>,
    /// Each value that this close has had, oldest first: the last 1,000.
    pub history: Vec<Statement>,
    pub more_history: bool,
    /// The item's, over all its locations. Absent until the ledger has valued the item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub valuation: Option<ExplainedValue>,
    /// Commits whose events are accepted as lost. `history` skips from there to the rebuild that followed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<i64>)]
    pub lost_commits: Vec<Commit>,
    /// The ledger's last commit.
    #[schema(value_type = i64)]
    pub commit: Commit,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExplainedMovement {
    #[serde(flatten)]
    pub record: StoredRecord,
    /// What it adds to this key. For a count, its variance.
    pub effect: Quantity,
    /// The stock just after it.
    pub stock: Quantity,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CountVariance {
    pub id: Name,
    /// What the books held at that moment.
    pub expected: Quantity,
    pub counted: Quantity,
    /// `counted` less `expected`.
    pub variance: Quantity,
}

/// A commit that gave a day's close a new value.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Statement {
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub committed_at: Instant,
    /// Null in the first, and in one that follows lost events.
    #[schema(required)]
    pub before: Option<Quantity>,
    pub close: Quantity,
    pub cause: EventCause,
    /// The commit's records that bear on the key up to that day.
    pub records: Vec<StoredRecord>,
    pub settings: Vec<StoredSettings>,
}
