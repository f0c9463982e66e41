//! The worked example of valuation: an invoice arrives late, with another price.

use refold_platform::ServiceName::Ingest;
use refold_protocol::{Method, Valuation};
use serde_json::json;

use super::step::{Step, Subject};
use crate::client::{ApiError, Client};

pub fn valuation() -> Valuation {
    Valuation { currency: "EUR".parse().expect("a valid currency"), decimals: 2, method: Method::Average }
}

pub async fn turn_valuation_on(client: &Client) -> Result<(), ApiError> {
    let patch = client.call(reqwest::Method::PATCH, Ingest, "").json(&json!({ "valuation": valuation() }));
    patch.send().await.map(drop)
}

pub fn steps() -> [Step; 4] {
    let movement = |id, kind, day, quantity| json!({ "id": id, "type": kind, "item": "VALVE", "location": "main", "occurred_at": day, "quantity": quantity });
    let receipt = |revision: i64, unit_cost: i64| {
        let mut receipt = movement("V1", "receipt", "2026-01-01", 100);
        receipt["revision"] = revision.into();
        receipt["unit_cost"] = unit_cost.into();
        receipt
    };
    [
        Step {
            story: "Now a ledger that values its stock in EUR, at the moving average. VALVE has cost 2 so far.",
            subject: Subject::Items,
            rows: vec![json!({ "item": "VALVE", "unit_cost": 2 })],
        },
        Step {
            story: "It opens with 100, which are worth 200.",
            subject: Subject::Keys,
            rows: vec![json!({ "item": "VALVE", "location": "main", "opening": 100 })],
        },
        Step {
            story: "Three days: receive 100 at 4, issue 50, count 140. The issue costs 150, and the count loses 30.",
            subject: Subject::Movements,
            rows: vec![
                receipt(1, 4),
                movement("V2", "issue", "2026-01-02", 50),
                movement("V3", "count", "2026-01-03", 140),
            ],
        },
        Step {
            story: "A late invoice says 5, not 4. The issue now costs 175, and the count loses 35. No balance changes.",
            subject: Subject::Movements,
            rows: vec![receipt(2, 5)],
        },
    ]
}
