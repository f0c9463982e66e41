//! A ledger's own rules for new writes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// It judges new writes only, never what is stored. An admin's `override` passes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Policy {
    /// For a write that does not say.
    pub on_negative: OnNegative,
    /// For a write that does not say.
    pub on_conflict: OnConflict,
    /// Refuses a movement whose key does not exist yet.
    pub known_keys_only: bool,
    /// Refuses a movement dated more than this many days after today. Null means no limit.
    #[schema(required)]
    pub max_days_ahead: Option<u16>,
}

/// What becomes of a write that would take a close below zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnNegative {
    #[default]
    Allow,
    Reject,
}

/// What becomes of a second content for the highest revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    #[default]
    Block,
    Reject,
}
