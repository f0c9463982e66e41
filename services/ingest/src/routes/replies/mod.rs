//! The bodies of ingest's replies. The command line reads them too.

mod audit;
mod repairs;

pub use audit::*;
use refold_protocol::{
    Commit, Day, Event, FieldError, Instant, Key, LedgerName, Name, Outcome, Revision, Sequence, Zone,
};
pub use repairs::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// An isolated book, where it stands, and what in it needs attention.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct Ledger {
    pub name: LedgerName,
    pub time_zone: Zone,
    /// The last day of the locked period.
    #[schema(required)]
    pub closed_through: Option<Day>,
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(required)]
    pub commit_id: Option<Uuid>,
    #[schema(required)]
    pub committed_at: Option<Instant>,
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    pub records: i64,
    pub blocked_keys: i64,
    /// Quarantined records that nobody has dismissed.
    pub quarantined: i64,
    pub pending_reruns: i64,
    pub running_reruns: i64,
    pub dead_reruns: i64,
}

/// Where a ledger stood after a commit. Before the first, everything is 0 or null.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct Standing {
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub commit_id: Option<Uuid>,
    pub committed_at: Option<Instant>,
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    /// How many it held by then.
    pub records: i64,
    pub settings: i64,
}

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
    /// One for each record, in order.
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
