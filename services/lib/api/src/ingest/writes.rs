//! Replies to writes.

use refold_protocol::{Commit, Event, FieldError, Key, Name, Outcome, Revision, Sequence};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The ledger's position after a write. Give `sequence` to the view as `min_sequence` to read your own write.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Written {
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    /// The blocked keys that the request names, or that any revision of its ids names.
    pub blocked: Vec<Key>,
    /// With `include=events`: the commit's first 10,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub events: Option<Vec<Event>>,
    /// With `include=events`: whether the commit has more than those.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub more_events: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RecordsWritten {
    #[serde(flatten)]
    pub written: Written,
    /// One for each record or document, in order.
    pub results: Vec<RecordResult>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RecordResult {
    /// Null only for a quarantined record without a readable id.
    #[schema(required)]
    pub id: Option<Name>,
    /// Null only for a quarantined record.
    #[schema(required)]
    pub revision: Option<Revision>,
    pub outcome: Outcome,
    /// Why it was quarantined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
}
