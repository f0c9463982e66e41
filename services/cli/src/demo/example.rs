//! The worked example, step by step.

use anyhow::anyhow;
use refold_api::ingest::Written;
use refold_engine::Input;
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Draft, FieldError, MissingRevision, Zone};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{ApiError, Client};

pub struct Step {
    pub story: &'static str,
    is_settings: bool,
    rows: Vec<Value>,
}

pub fn steps() -> [Step; 4] {
    let movement = |id, revision, kind, day, quantity| {
        json!({
            "id": id, "revision": revision, "type": kind,
            "item": "BOLT", "location": "main", "occurred_at": day, "quantity": quantity,
        })
    };
    let records = |story, rows| Step { story, is_settings: false, rows };
    [
        Step {
            story: "BOLT at main opens with 100, and is low below 60.",
            is_settings: true,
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

impl Step {
    pub async fn send(&self, client: &Client) -> Result<Written, ApiError> {
        let call = if self.is_settings {
            client.call(Method::PATCH, Ingest, "/keys")
        } else {
            client.post(Ingest, "/movements")
        };
        call.query("include", "events").json(&self.rows).read().await
    }

    pub fn input(&self) -> anyhow::Result<Input> {
        if self.is_settings {
            return self.read(|draft| draft.into_settings()).map(Input::Settings);
        }
        let records = self.read(|draft| draft.into_record(&Zone::UTC, MissingRevision::First))?;
        Ok(Input::Records(records))
    }

    fn read<T>(&self, read: impl Fn(Draft) -> Result<T, Vec<FieldError>>) -> anyhow::Result<Vec<T>> {
        let read_row = |row: &Value| {
            let json = row.to_string();
            let draft = Draft::from_json(&json).map_err(|error| anyhow!("{error:?}"))?;
            read(draft).map_err(|errors| anyhow!("{errors:?}"))
        };
        self.rows.iter().map(read_row).collect()
    }
}
