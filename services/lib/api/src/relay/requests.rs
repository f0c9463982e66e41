//! Making and steering a subscription. A body that can hold a secret has no `Debug`.

use refold_protocol::{Name, Sequence};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::replies::Format;

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscriptionInput {
    /// An http or https URL.
    pub url: String,
    /// `whsec_` and 24 to 64 bytes in base64. Generated unless given.
    pub secret: Option<String>,
    /// `batch` unless given.
    pub format: Option<Format>,
    /// `now` unless given. It counts only when the subscription is made.
    #[schema(inline)]
    pub start: Option<Start>,
    /// The most events in a batch, 100 unless given.
    #[schema(minimum = 1, maximum = 10_000)]
    pub max_events: Option<i32>,
    /// Event types, or patterns such as `alert.*`.
    pub types: Option<Vec<String>>,
    pub items: Option<Vec<Name>>,
    /// `*` lets through the events of whole items: `value.*` and `item.stated`.
    pub locations: Option<Vec<Name>>,
    /// Drops a backfill's `alert.raised` and `recovery.stated`, but never a withdrawal.
    pub skip_backfill: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Now,
    Beginning,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    /// Events above this sequence are sent again. It cannot be ahead of the cursor.
    #[schema(value_type = i64, minimum = 0)]
    pub after: Sequence,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resync {
    pub reason: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// Generated unless given.
    pub secret: Option<String>,
    /// How long the old secret signs too, a day unless given.
    pub overlap_seconds: Option<u32>,
}
