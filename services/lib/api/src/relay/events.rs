//! A page of pulled events.

use refold_protocol::{Event, Sequence};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EventList {
    #[schema(value_type = Vec<Event>)]
    pub data: Box<RawValue>,
    /// The `cursor` of the next page, or null at the ledger's end.
    #[schema(required)]
    pub next: Option<String>,
    /// The `after` of your next call.
    #[schema(value_type = i64)]
    pub through: Sequence,
    /// The `commit_id` of your next call: that of event `through`. Null before the first event.
    #[schema(required)]
    pub commit_id: Option<Uuid>,
    /// The ledger's last sequence.
    #[schema(value_type = i64)]
    pub head: Sequence,
}
