//! What a ledger has lost.

use refold_protocol::{Commit, Instant};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::repairs::RerunsQueued;

/// The ledger is whole if `missing_commits` is 0 and `losses` is empty.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DamageReport {
    /// The ledger's last commit.
    #[schema(value_type = i64)]
    pub commit: Commit,
    /// Commits whose own rows are gone. Only a backup helps.
    pub missing_commits: i64,
    /// The first 1,000 that nobody has accepted.
    pub losses: Vec<Loss>,
    pub more_losses: bool,
    /// The last 1,000 that an admin has accepted, from the newest.
    pub accepted: Vec<AcceptedLoss>,
}

/// What one commit stored, and the ledger no longer has or cannot read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Loss {
    #[schema(value_type = i64)]
    pub commit: Commit,
    /// Negative if the ledger has more than the commit stored.
    pub records: i64,
    pub settings: i64,
    pub events: i64,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AcceptedLoss {
    #[serde(flatten)]
    pub loss: Loss,
    pub reason: String,
    /// The name of the token that accepted it.
    pub sender: Option<String>,
    pub accepted_at: Instant,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LossAcceptance {
    /// Kept for the audit.
    pub reason: String,
}

/// How much has now been accepted as lost, and the rebuilds that follow.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct LossesAccepted {
    pub records: i64,
    pub settings: i64,
    pub events: i64,
    pub reruns: RerunsQueued,
}
