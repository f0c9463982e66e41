//! Refold on a fresh database: ingest alone at first, the other two when they are wanted, and `verify` at the end.

use std::ops::Range;
use std::process::Stdio;
use std::time::{Duration, Instant};

use refold_protocol::Day;

use crate::load::{self, Connection, adjustment};
use crate::support::{Database, SECRET, Service, Stack, json};
use crate::table::Table;

pub struct Alone {
    pub ingest: Service,
    pub db: Database,
}

pub fn first_day() -> Day {
    "2020-01-01".parse().unwrap()
}

impl Alone {
    pub async fn start() -> Self {
        let db = Database::new().await;
        Self { ingest: Service::start("ingest", &db.url, &[]).await, db }
    }

    pub async fn valued(method: &str) -> Self {
        let alone = Self::start().await;
        alone.ingest.send("PATCH", "~", json!({ "valuation": { "currency": "EUR", "method": method } })).await.ok();
        alone
    }

    /// The baseline's data: 10,000 empty keys, and 50 with 2,000 active days each.
    pub async fn like_the_baseline() -> Self {
        Self::start().await.filled().await
    }

    pub async fn filled(self) -> Self {
        self.add_keys((1..=10_000).chain(20_001..=20_050)).await;
        self.add_history(20_001..20_051, 2_000).await;
        self.db.execute("ANALYZE").await;
        self.db.execute("CHECKPOINT").await;
        self
    }

    /// Each opens with 100, and has a threshold of 60.
    pub async fn add_keys(&self, keys: impl Iterator<Item = u32>) {
        let settings =
            keys.map(|key| format!("{{\"item\":\"{key}\",\"location\":\"main\",\"opening\":100,\"threshold\":60}}\n"));
        for body in load::bodies(settings) {
            Connection::to(&self.ingest).await.send("PATCH", "/keys", &body).await;
        }
    }

    /// A movement of nothing on each day, with the id `key-day`.
    pub async fn add_history(&self, keys: Range<u32>, days: i32) {
        let lines = keys.flat_map(|key| {
            (0..days).map(move |day| adjustment(format!("{key}-{day}"), 1, key, first_day().plus(day), 0))
        });
        load::bulk(&self.ingest, load::bodies(lines)).await;
    }

    /// Starts the consumer and the relay, and lets them catch up.
    pub async fn with_the_rest(self) -> Stack {
        let Self { ingest, db } = self;
        let view = Service::start("consumer", &db.url, &["--view-secret", SECRET]).await;
        let relay = Service::start("relay", &db.url, &["--view-url", &view.url, "--view-secret", SECRET]).await;
        let stack = Stack { ingest, relay, view, db };
        caught_up(&stack).await;
        stack
    }
}

pub async fn caught_up(stack: &Stack) {
    let path = format!("~/position?min_sequence={}", stack.ingest.get("~").await.ok()["sequence"]);
    for _ in 0..120 {
        if stack.view.get(&path).await.status == 200 {
            return;
        }
    }
    panic!("the view has not caught up in 20 minutes");
}

/// The most memory that a process has held. Only Linux tells.
pub fn peak_mb(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok())
        .map(|kb: f64| kb * 1024.0 / 1e6)
}

/// Runs `verify`, which must pass. Gives its time in seconds and its peak memory.
pub async fn verify(stack: &Stack) -> (f64, f64) {
    let (started, mut peak) = (Instant::now(), 0.0_f64);
    let mut child = stack.command(&["verify"]).stdout(Stdio::piped()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(child.id().and_then(peak_mb).unwrap_or_default());
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let output = child.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    (started.elapsed().as_secs_f64(), peak)
}

/// Verifies, notes each service's memory, and drops the database, so that no vacuum of it disturbs the next run.
pub async fn finish(stack: Stack, table: &mut Table) -> (f64, f64) {
    let verified = verify(&stack).await;
    for (name, service) in [("ingest", &stack.ingest), ("relay", &stack.relay), ("consumer", &stack.view)] {
        table.peak(name, peak_mb(service.process.pid()).unwrap_or(f64::NAN));
    }
    let db = stack.db.clone();
    drop(stack);
    discard(db).await;
    verified
}

pub async fn discard(db: Database) {
    let postgres = Database { url: crate::support::database::SHARED.url("postgres"), ..db };
    postgres.execute(&format!("DROP DATABASE {} WITH (FORCE)", postgres.name)).await;
}
