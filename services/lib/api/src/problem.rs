//! The body of every refusal.

use refold_protocol::{Day, FieldError, Key, Name, Quantity};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a request was not served (RFC 9457).
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDocument {
    /// Always `about:blank`: `code` tells problems apart.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// Stable, for programs.
    pub code: String,
    /// For people.
    pub detail: String,
    /// The faults in the request's fields, up to 1,000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
    #[serde(flatten)]
    #[schema(inline)]
    pub particulars: Particulars,
}

/// What some problems say besides.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Particulars {
    /// With `location`, the key of `insufficient_stock` or `unknown_key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Name>,
    /// For `insufficient_stock`: the first day whose close would be lowered to below zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    /// For `insufficient_stock`: how much could be taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<Quantity>,
    /// For `unknown_key`: the key that was probably meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<Key>,
}
