//! Makes HTTP load. It shares the cores with what it measures, so it is as lean as pgbench: bytes on a socket.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use refold_protocol::Day;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Api, Value};
use crate::table::ms;

pub struct Connection {
    socket: TcpStream,
    reply: Vec<u8>,
    ledger: String,
    sends_idempotency_keys: bool,
}

impl Connection {
    pub async fn to(service: &Api) -> Self {
        let socket = TcpStream::connect(service.url.trim_start_matches("http://")).await.unwrap();
        socket.set_nodelay(true).unwrap();
        Self { socket, reply: Vec::with_capacity(4096), ledger: service.ledger.clone(), sends_idempotency_keys: false }
    }

    /// Gives the reply's body. Any status but 200 ends the benchmark.
    pub async fn send(&mut self, method: &str, path: &str, ndjson: &str) -> &[u8] {
        let mut request = format!("{method} /v1/ledgers/{}{path} HTTP/1.1\r\nhost: localhost\r\n", self.ledger);
        if self.sends_idempotency_keys {
            request += &format!("idempotency-key: {}\r\n", uuid::Uuid::new_v4());
        }
        request += &format!("content-type: application/x-ndjson\r\ncontent-length: {}\r\n\r\n{ndjson}", ndjson.len());
        self.socket.write_all(request.as_bytes()).await.unwrap();
        self.reply.clear();
        loop {
            assert!(self.socket.read_buf(&mut self.reply).await.unwrap() > 0, "the connection was closed");
            let Some(end) = self.reply.windows(4).position(|bytes| bytes == b"\r\n\r\n") else { continue };
            let head = str::from_utf8(&self.reply[..end]).unwrap();
            let length: usize =
                head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
            if self.reply.len() == end + 4 + length {
                assert!(head.starts_with("HTTP/1.1 200"), "{}", String::from_utf8_lossy(&self.reply));
                return &self.reply[end + 4..];
            }
        }
    }

    pub async fn write(&mut self, ndjson: &str) -> &[u8] {
        self.send("POST", "/movements", ndjson).await
    }

    pub async fn get(&mut self, path: &str) -> &[u8] {
        self.send("GET", path, "").await
    }

    /// Writes, and waits until `view` shows the key's balance with that write in it. Gives both times, in ms.
    pub async fn write_and_see(&mut self, view: &mut Self, key: u32, ndjson: &str) -> (f64, f64) {
        let started = Instant::now();
        let written: Value = serde_json::from_slice(self.write(ndjson).await).unwrap();
        let replied = started.elapsed();
        view.get(&format!("/balances?item={key}&location=main&limit=1&min_sequence={}", written["sequence"])).await;
        (ms(replied), ms(started.elapsed()))
    }
}

pub fn adjustment(
    id: impl std::fmt::Display,
    revision: u64,
    key: u32,
    day: impl std::fmt::Display,
    quantity: i64,
) -> String {
    let record =
        format_args!(r#""id":"{id}","revision":{revision},"item":"{key}","occurred_at":"{day}","quantity":{quantity}"#);
    format!("{{{record},\"type\":\"adjustment\",\"location\":\"main\"}}\n")
}

/// A receipt, or with a quantity below zero an issue, which has no price.
pub fn trade(
    id: impl std::fmt::Display,
    revision: u64,
    (item, location): (u32, &str),
    day: Day,
    quantity: i32,
    unit_cost: Option<i32>,
) -> String {
    let kind = if quantity < 0 { "issue" } else { "receipt" };
    let price = unit_cost.filter(|_| quantity >= 0).map_or(String::new(), |cost| format!(r#","unit_cost":{cost}"#));
    let head =
        format_args!(r#""id":"{id}","revision":{revision},"type":"{kind}","item":"{item}","location":"{location}""#);
    format!("{{{head},\"occurred_at\":\"{day}\",\"quantity\":{}{price}}}\n", quantity.abs())
}

/// Keeps some connections writing for a while. Gives each request's time, in ms.
pub async fn run(ingest: &Api, connections: usize, length: Duration, body: impl Fn() -> String) -> Vec<f64> {
    run_with(false, &[ingest], connections, length, body).await
}

/// The connections are dealt out among the replicas.
pub async fn run_with(
    idempotency_keys: bool,
    replicas: &[&Api],
    connections: usize,
    length: Duration,
    body: impl Fn() -> String,
) -> Vec<f64> {
    let end = Instant::now() + length;
    let client = async |number: usize| {
        let mut connection = Connection::to(replicas[number % replicas.len()]).await;
        let mut times = Vec::new();
        connection.sends_idempotency_keys = idempotency_keys;
        while Instant::now() < end {
            let (body, started) = (body(), Instant::now());
            connection.write(&body).await;
            times.push(ms(started.elapsed()));
        }
        times
    };
    join_all((0..connections).map(client)).await.concat()
}

/// Requests a second from 64 connections.
pub async fn rate(idempotency_keys: bool, replicas: &[&Api], length: Duration, body: impl Fn() -> String) -> f64 {
    let started = Instant::now();
    let times = run_with(idempotency_keys, replicas, 64, length, body).await;
    times.len() as f64 / started.elapsed().as_secs_f64()
}

/// Sends bodies in order over two connections, so that one is read while the other commits.
pub async fn bulk(ingest: &Api, bodies: impl Iterator<Item = String>) {
    let bodies = std::cell::RefCell::new(bodies);
    let next = || bodies.borrow_mut().next();
    let client = async |_| {
        let mut connection = Connection::to(ingest).await;
        while let Some(body) = next() {
            connection.write(&body).await;
        }
    };
    join_all((0..2).map(client)).await;
}

/// Joins lines into bodies of 10,000.
pub fn bodies(mut lines: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || Some(lines.by_ref().take(10_000).collect::<String>()).filter(|body| !body.is_empty()))
}
