//! One step of a run, as the fixture stores it.
//!
//! Its text may hold `{receiver}`, the URL of the webhook receiver, and `{next}`, `{sequence}` or `{token}`, the
//! latest value of that field in a reply.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Step {
    #[serde(flatten)]
    pub action: Action,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// A request's body, or a command's input. A string is sent as it is, and anything else as JSON.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
    /// The step is repeated until its result holds this.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub until: Value,
    /// Fields of the result that are no promise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpinned: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// `ingest GET /v1/ledgers`.
    Request(String),
    /// The arguments of `refold`, with spaces between them.
    Command(String),
    /// A query, whose rows are the result.
    Sql(String),
    /// The status with which the receiver answers from now on. The result is what it was sent since the last such step.
    Receive(u16),
}

impl Step {
    pub fn new(action: Action) -> Self {
        Self { action, headers: BTreeMap::new(), body: Value::Null, until: Value::Null, unpinned: Vec::new() }
    }

    pub fn body(&mut self, body: impl Into<Value>) -> &mut Self {
        self.body = body.into();
        self
    }

    pub fn header(&mut self, name: &str, value: &str) -> &mut Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    pub fn until(&mut self, result: Value) -> &mut Self {
        self.until = result;
        self
    }

    pub fn unpin(&mut self, field: &str) -> &mut Self {
        self.unpinned.push(field.into());
        self
    }
}
