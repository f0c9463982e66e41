//! The worked example, step by step.

use serde_json::json;

use super::step::{Step, Subject};

pub fn steps() -> [Step; 4] {
    let movement = |id, revision, kind, day, quantity| {
        json!({
            "id": id, "revision": revision, "type": kind,
            "item": "BOLT", "location": "main", "occurred_at": day, "quantity": quantity,
        })
    };
    let records = |story, rows| Step { story, subject: Subject::Movements, rows };
    [
        Step {
            story: "BOLT at main opens with 100, and is low below 60.",
            subject: Subject::Keys,
            rows: vec![json!({ "item": "BOLT", "location": "main", "opening": 100, "threshold": 60 })],
        },
        records(
            "Three days: issue 50, issue 20, receipt 50. The first day raises an alert.",
            vec![
                movement("I1", 1, "issue", "2026-01-01", 50),
                movement("I2", 1, "issue", "2026-01-02", 20),
                movement("R3", 1, "receipt", "2026-01-03", 50),
            ],
        ),
        records(
            "A correction: the first issue was 30, not 50. That alert is withdrawn, and the second day raises one.",
            vec![movement("I1", 2, "issue", "2026-01-01", 30)],
        ),
        records(
            "A cancellation: the receipt never arrived. The third day's row is withdrawn.",
            vec![json!({ "id": "R3", "revision": 2, "type": "cancel" })],
        ),
    ]
}
