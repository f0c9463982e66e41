//! One key's results, as ingest reads them.

use refold_protocol::{Commit, Day, Key, Quantity, Sequence, Status};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    #[serde(flatten)]
    pub key: Key,
    pub day: Day,
    pub close: Quantity,
    pub status: Status,
}

/// An alert or a recovery.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Crossing {
    pub day: Day,
    pub close: Quantity,
    #[schema(required)]
    pub threshold: Option<Quantity>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BalanceList {
    pub data: Vec<Balance>,
    /// The `cursor` of the next page, or null after the last.
    #[schema(required)]
    pub next: Option<String>,
    pub alerts: Vec<Crossing>,
    pub recoveries: Vec<Crossing>,
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(value_type = i64)]
    pub sequence: Sequence,
}
