//! One write of a story, for the services or for the engine alone.

use anyhow::anyhow;
use refold_api::ingest::Written;
use refold_engine::Input;
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Draft, FieldError, MissingRevision, Zone};
use reqwest::Method;
use serde_json::Value;

use crate::client::{ApiError, Client};

pub struct Step {
    pub story: &'static str,
    pub subject: Subject,
    pub rows: Vec<Value>,
}

pub enum Subject {
    Keys,
    Items,
    Movements,
}

impl Step {
    pub async fn send(&self, client: &Client) -> Result<Written, ApiError> {
        let call = match self.subject {
            Subject::Keys => client.call(Method::PATCH, Ingest, "/keys"),
            Subject::Items => client.call(Method::PATCH, Ingest, "/items"),
            Subject::Movements => client.post(Ingest, "/movements"),
        };
        call.query("include", "events").json(&self.rows).read().await
    }

    pub fn input(&self) -> anyhow::Result<Input> {
        match self.subject {
            Subject::Keys => self.read(|draft| draft.into_settings()).map(Input::Settings),
            Subject::Items => self.read(|draft| draft.into_item()).map(Input::Items),
            Subject::Movements => {
                self.read(|draft| draft.into_record(&Zone::UTC, MissingRevision::First)).map(Input::Records)
            }
        }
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
