//! Requests that are within the limits, and as costly as can be.

use refold_protocol::Day;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};

use super::{Api, Value, json};

pub const NDJSON: &str = "application/x-ndjson";

/// Objects with 60 unknown fields each. They differ, so that quarantine keeps them all.
pub fn unknown_fields(objects: usize) -> String {
    let fields: String = (1..60).map(|field| format!(r#","f{field}":0"#)).collect();
    (0..objects).map(|object| format!("{{\"f0\":{object}{fields}}}\n")).collect()
}

/// Receipts of BOLT with the longest notes, 2 kB each.
pub fn long_notes(prefix: &str, records: usize) -> String {
    let rest = r#""type":"receipt","item":"BOLT","location":"main","occurred_at":"2026-01-01","quantity":1"#;
    let note = "n".repeat(2_000);
    (0..records).map(|id| format!("{{\"id\":\"{prefix}{id:05}\",{rest},\"note\":\"{note}\"}}\n")).collect()
}

/// Gives each of the items 0000, 0001 and so on 1,000 threshold changes, from 2020-01-01.
pub async fn set_threshold_changes(ingest: &Api, keys: usize) {
    let first: Day = "2020-01-01".parse().unwrap();
    let changes: Value = (0..1_000).map(|day| json!({ "from": first.plus(day), "threshold": day })).collect();
    let changes = changes.to_string();
    let line = |key| format!("{{\"item\":\"{key:04}\",\"location\":\"main\",\"threshold_changes\":{changes}}}\n");
    for start in (0..keys).step_by(500) {
        let body: String = (start..keys.min(start + 500)).map(line).collect();
        super::Answer::to(ingest.request("PATCH", "~/keys").header("content-type", NDJSON).body(body)).await.ok();
    }
}

/// For those same keys.
pub fn openings(keys: usize, opening: i64) -> Value {
    (0..keys).map(|key| json!({ "item": format!("{key:04}"), "location": "main", "opening": opening })).collect()
}

/// Asks for a path under the ledger, on a socket with little room for the reply.
pub async fn ask_without_reading(service: &Api, path: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let mut socket = socket.connect(service.url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
    let request = format!("GET /v1/ledgers/{}{path} HTTP/1.1\r\nhost: localhost\r\n\r\n", service.ledger);
    socket.write_all(request.as_bytes()).await.unwrap();
    socket
}
