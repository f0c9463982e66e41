//! The commits that changed a key's past.

use refold_protocol::{ChangeKind, Commit, Instant, Name, Revision, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::repairs::Serial;

/// A commit that changed a key's past. Read its balances `as_of` this commit and the one before to see how.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Correction {
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub committed_at: Instant,
    /// The first 20, by id. The commit's ordinary movements are not among them.
    pub movements: Vec<CorrectedMovement>,
    pub movement_count: u64,
    /// Present if it changed the opening, or the threshold of a day that had passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub settings: Option<CorrectedSettings>,
    /// The rerun, if one found something to restate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub rerun: Option<Serial>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CorrectedMovement {
    pub id: Name,
    pub revision: Revision,
    /// `amended`, `cancelled`, `resolved`, or `added` for a new movement that came late.
    pub change: ChangeKind,
    /// The name of the token that sent it.
    #[schema(required)]
    pub sender: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CorrectedSettings {
    pub then: Settings,
    pub now: Settings,
}
