//! What the relay stores as JSON. These types are frozen, and apart from the API's, so that changing the API leaves
//! stored rows readable.
//!
//! A version may gain optional fields. Any other change is a new version with a migration, which also keeps older
//! binaries away from it.

use refold_api::relay::{Attempt, Filter};
use refold_protocol::{Instant, Name};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// `ledger.subscriptions.filter`. Items and locations are sorted, so equal filters have equal JSON.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FilterV1 {
    types: Vec<String>,
    items: Vec<String>,
    locations: Vec<String>,
    skip_backfill: bool,
}

impl From<&Filter> for FilterV1 {
    fn from(filter: &Filter) -> Self {
        Self {
            types: filter.types.clone(),
            items: filter.items.iter().map(Name::to_string).collect(),
            locations: filter.locations.iter().map(Name::to_string).collect(),
            skip_backfill: filter.skip_backfill,
        }
    }
}

impl From<FilterV1> for Filter {
    fn from(stored: FilterV1) -> Self {
        Self {
            types: stored.types,
            items: stored.items.iter().map(|item| Name::stored(item)).collect(),
            locations: stored.locations.iter().map(|location| Name::stored(location)).collect(),
            skip_backfill: stored.skip_backfill,
        }
    }
}

/// `ledger.attempts.attempt`.
#[derive(Debug, Serialize, Deserialize)]
pub struct AttemptV1 {
    at: Instant,
    key: Uuid,
    after: i64,
    through: i64,
    status: Option<u16>,
    duration_ms: u64,
    reply: String,
    error: Option<String>,
}

impl From<Attempt> for AttemptV1 {
    fn from(Attempt { at, key, after, through, status, duration_ms, reply, error }: Attempt) -> Self {
        Self { at, key, after, through, status, duration_ms, reply, error }
    }
}

impl From<AttemptV1> for Attempt {
    fn from(AttemptV1 { at, key, after, through, status, duration_ms, reply, error }: AttemptV1) -> Self {
        Self { at, key, after, through, status, duration_ms, reply, error }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_filter_of_version_1_keeps_its_json() {
        let golden =
            json!({ "types": ["alert.*"], "items": ["BOLT", "NUT"], "locations": ["main"], "skip_backfill": true });
        let filter = Filter {
            types: vec!["alert.*".into()],
            items: ["NUT", "BOLT"].map(Name::stored).into(),
            locations: [Name::stored("main")].into(),
            skip_backfill: true,
        };
        assert_eq!(json!(FilterV1::from(&filter)), golden);
        assert_eq!(Filter::from(serde_json::from_value::<FilterV1>(golden).unwrap()), filter);
    }

    #[test]
    fn an_attempt_of_version_1_keeps_its_json() {
        let golden = json!({
            "at": "2026-01-04T10:00:00Z",
            "key": "00000000-0000-0000-0000-000000000007",
            "after": 6,
            "through": 12,
            "status": 503,
            "duration_ms": 40,
            "reply": "busy",
            "error": "answered 503",
        });
        let attempt = Attempt {
            at: "2026-01-04T10:00:00Z".parse().unwrap(),
            key: Uuid::from_u128(7),
            after: 6,
            through: 12,
            status: Some(503),
            duration_ms: 40,
            reply: "busy".into(),
            error: Some("answered 503".into()),
        };
        assert_eq!(json!(AttemptV1::from(attempt.clone())), golden);
        assert_eq!(json!(Attempt::from(serde_json::from_value::<AttemptV1>(golden).unwrap())), json!(attempt));
    }
}
