//! Asking how many ids stand at once.

use refold_protocol::{DocumentHeader, FlatRecord, Name};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MovementState;

pub const MAX_LOOKUP_IDS: usize = 1_000;

/// Up to 1,000 ids in all.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    #[serde(default)]
    pub movements: Vec<Name>,
    #[serde(default)]
    pub documents: Vec<Name>,
}

/// Those of the ids that are stored.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Found {
    pub movements: Vec<FoundMovement>,
    pub documents: Vec<FoundDocument>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundMovement {
    pub state: MovementState,
    /// The last content of the highest revision. Only a cancel has its `note`.
    pub record: FlatRecord,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundDocument {
    pub state: MovementState,
    /// Of the last content of the highest revision. Only a cancellation has its `note`.
    pub header: DocumentHeader,
}
