//! What the tests and the benchmarks stand on.

pub mod citus;
pub mod database;
pub mod floods;
mod http;
mod process;
pub mod proxy;
pub mod receiver;
pub mod replication;
mod stack;
pub mod workload;

use std::time::{Duration, Instant};

pub use database::Database;
pub use http::{Answer, Api};
pub use process::{Output, Process, Service, free_ports, refold, refold_at, run};
pub use serde_json::{Value, json};
pub use stack::{SECRET, Stack};

/// Waits for a condition, and fails after a minute.
pub async fn until(what: &str, holds: impl AsyncFnMut() -> bool) {
    until_within(Duration::from_secs(60), what, holds).await;
}

pub async fn until_within(limit: Duration, what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < limit, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
}

/// `id revision type item@location occurred_at quantity [to_location]`. The location is main unless given.
/// In the last place, `field=text` gives another field.
pub fn record(words: &str) -> Value {
    let mut record = json!({});
    for (field, word) in
        ["id", "revision", "type", "item", "occurred_at", "quantity", "to_location"].into_iter().zip(words.split(' '))
    {
        let (field, word) = word.split_once('=').filter(|_| field == "to_location").unwrap_or((field, word));
        record[field] = json!(word);
        match field {
            "revision" => record[field] = json!(word.parse::<i64>().unwrap()),
            "item" => {
                (record["item"], record["location"]) =
                    word.split_once('@').map_or((json!(word), json!("main")), |(item, at)| (json!(item), json!(at)))
            }
            _ => {}
        }
    }
    record
}

pub fn records(lines: &[&str]) -> Value {
    lines.iter().map(|line| record(line)).collect()
}

/// A document of 5 January. A line is `label type item@location quantity [to_location]`.
pub fn document(revision: i64, lines: &[&str]) -> Value {
    let line = |words: &&str| {
        let words: Vec<_> = words.splitn(4, ' ').collect();
        let mut line = record(&format!("- 1 {} {} - {}", words[1], words[2], words[3]));
        line.as_object_mut().unwrap().retain(|field, _| !["id", "revision", "occurred_at"].contains(&field.as_str()));
        line["line"] = json!(words[0]);
        line
    };
    json!({ "revision": revision, "occurred_at": "2026-01-05", "lines": lines.iter().map(line).collect::<Value>() })
}

/// Some fields of each row, with spaces between them.
pub fn pluck(rows: &Value, fields: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let line = |row: &Value| fields.split(' ').map(|field| text(&row[field])).collect::<Vec<_>>().join(" ");
    rows.as_array().unwrap_or_else(|| panic!("not a list: {rows}")).iter().map(line).collect()
}

/// A file of the repository.
pub fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
