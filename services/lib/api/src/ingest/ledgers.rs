//! Ledgers: making one, locking its periods, and where it stands.

use refold_protocol::{Commit, Day, Instant, LedgerName, Sequence, Zone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerInput {
    /// UTC for a new ledger, unless given. It is fixed once the ledger has a commit.
    pub time_zone: Option<Zone>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PeriodLock {
    /// The last locked day. Null opens every period.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub closed_through: Option<Day>,
}

/// An isolated book, where it stands, and what in it needs attention.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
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
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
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
