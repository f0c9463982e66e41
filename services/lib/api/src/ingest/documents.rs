//! Documents, as ingest reads them.

use refold_protocol::{DocumentHeader, FlatRecord, Name, Provenance, Revision, StoredDocument};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MovementState;

/// A document's highest revision, without its lines.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DocumentSummary {
    #[serde(flatten)]
    pub header: DocumentHeader,
    pub state: MovementState,
    pub line_count: i32,
    #[serde(flatten)]
    pub receipt: Provenance,
}

/// One document with its revisions, when each came and from whom.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DocumentHistory {
    pub id: Name,
    /// The highest.
    pub revision: Revision,
    pub state: MovementState,
    /// The lines that apply. There are none while it is cancelled or in conflict.
    pub lines: Vec<FlatRecord>,
    /// From the lowest up.
    pub revisions: Vec<StoredDocument>,
    /// The `cursor` of the next page of `revisions`, or null after the last.
    #[schema(required)]
    pub next: Option<String>,
}
