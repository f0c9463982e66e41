//! Plays steps against one binary's `refold up`, and gives each result as JSON that is the same in every run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use reqwest::header::HeaderMap;

use super::compare::losses;
use super::step::{Action, Step};
use super::{SERVICES, mask};
use crate::support::receiver::{Behaviour, Received, Receiver};
use crate::support::*;

/// The secrets that a run gives its subscriptions.
pub const SECRETS: [&str; 2] = [SECRET, "whsec_YSBzZWNvbmQgc2VjcmV0LCBmb3IgdGhlIHJvdGF0aW9u"];

/// These belong to the connection, or change with any new field.
const TRANSPORT_HEADERS: [&str; 5] = ["connection", "content-length", "date", "host", "transfer-encoding"];

pub struct Player {
    pub db: Database,
    binary: PathBuf,
    /// In the order of `SERVICES`.
    apis: [Api; 3],
    receiver: Receiver,
    deliveries_seen: usize,
    variables: BTreeMap<&'static str, String>,
    _up: Process,
}

impl Player {
    pub async fn start(binary: &Path) -> Self {
        let db = Database::new().await;
        let port = free_ports();
        let arguments = ["up", "--port", &port.to_string(), "--database-url", &db.url];
        let up = Process::start(&mut refold_at(binary, &arguments), "Refold is up").await;
        let receiver = Receiver::start(Behaviour::Status(200)).await;
        Self {
            db,
            binary: binary.into(),
            apis: [0, 1, 2].map(|offset| Api::new(&format!("http://127.0.0.1:{}", port + offset))),
            variables: BTreeMap::from([("receiver", receiver.url.clone())]),
            receiver,
            deliveries_seen: 0,
            _up: up,
        }
    }

    pub async fn play(&mut self, step: &Step) -> Value {
        let step = self.with_variables(step);
        let mut result = Value::Null;
        until(&format!("{} gets there", json!(step)), async || {
            result = self.play_once(&step).await;
            step.until.is_null() || losses(&step.until, &result).is_empty()
        })
        .await;
        self.remember(&result["body"]);

        let mut result = serde_json::from_str(&result.to_string().replace(&self.receiver.url, "{receiver}")).unwrap();
        mask::remove(&mut result, &step.unpinned);
        mask::mask(&mut result);
        result
    }

    fn with_variables(&self, step: &Step) -> Step {
        let mut text = serde_json::to_string(step).unwrap();
        for (name, value) in &self.variables {
            text = text.replace(&format!("{{{name}}}"), value);
        }
        serde_json::from_str(&text).unwrap()
    }

    fn remember(&mut self, reply: &Value) {
        for name in ["next", "sequence", "token"] {
            match &reply[name] {
                Value::Null => {}
                value => _ = self.variables.insert(name, text_of(value)),
            }
        }
    }

    async fn play_once(&mut self, step: &Step) -> Value {
        match &step.action {
            Action::Request(line) => self.request(line, step).await,
            Action::Command(arguments) => self.command(arguments, step).await,
            Action::Sql(query) => {
                let rows = self.db.rows(&format!("SELECT json_agg(result) FROM ({query}) result")).await;
                serde_json::from_str(&rows[0]).unwrap()
            }
            Action::Receive(status) => {
                self.receiver.set(Behaviour::Status(*status));
                let unseen = self.receiver.received().split_off(self.deliveries_seen);
                self.deliveries_seen += unseen.len();
                unseen.iter().map(delivery).collect()
            }
        }
    }

    async fn request(&self, line: &str, step: &Step) -> Value {
        let [service, method, path] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("not a request: {line}") };
        let api = &self.apis[SERVICES.iter().position(|name| *name == service).unwrap()];
        let mut request = api.request(method, path);
        for (name, value) in &step.headers {
            request = request.header(name, value);
        }
        let request = match &step.body {
            Value::Null => request,
            Value::String(text) => request.body(text.clone()),
            body => request.json(body),
        };

        let answer = Answer::to(request).await;
        let headers = headers(&answer.headers);
        let body = match headers["content-type"].as_str().and_then(|media_type| media_type.split(';').next()) {
            Some("application/json" | "application/problem+json") => answer.json,
            Some("application/x-ndjson") => answer.text.lines().map(|line| line.parse::<Value>().unwrap()).collect(),
            Some("text/csv") => table(&answer.text),
            _ => answer.text.into(),
        };
        json!({ "status": answer.status, "headers": headers, "body": body })
    }

    /// What a command prints is a promise if it is JSON or an export. The rest is for people.
    async fn command(&self, arguments: &str, step: &Step) -> Value {
        let arguments: Vec<_> = arguments.split(' ').collect();
        let mut command = refold_at(&self.binary, &arguments);
        let urls = self.apis.iter().map(|api| &api.url);
        command.envs(["REFOLD_INGEST_URL", "REFOLD_RELAY_URL", "REFOLD_VIEW_URL"].into_iter().zip(urls));
        command.env("REFOLD_DATABASE_URL", &self.db.url);

        let output = run(&mut command, text_of(&step.body).as_bytes()).await;
        let body = match arguments[0] {
            "export" => table(&output.stdout),
            _ => serde_json::from_str(&output.stdout).unwrap_or_default(),
        };
        json!({ "exit": output.code, "body": body })
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn headers(headers: &HeaderMap) -> Value {
    let lasting = headers.iter().filter(|(name, _)| !TRANSPORT_HEADERS.contains(&name.as_str()));
    lasting.map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect()
}

fn delivery(received: &Received) -> Value {
    json!({
        "headers": headers(&received.headers),
        "key": received.key(),
        "is_signed_with": SECRETS.map(|secret| received.is_signed_with(&json!(secret))),
        "body": received.body,
    })
}

/// CSV by column, so that one may be added at the end.
fn table(text: &str) -> Value {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let column = |place: usize| json!({ "place": place, "cells": Vec::from_iter(rows.iter().map(|row| &row[place])) });
    let columns: Value = header.iter().enumerate().map(|(place, name)| (name, column(place))).collect();
    json!({ "columns": columns, "has_bom": text.starts_with('\u{feff}'), "has_crlf": text.ends_with("\r\n") })
}
