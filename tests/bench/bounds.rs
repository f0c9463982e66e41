//! Floods the ledger `default`, and measures each service's memory and what becomes of a quiet ledger beside it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use futures_util::future::join_all;
use nix::sys::signal::Signal;
use tokio::time::sleep;

use crate::Options;
use crate::rig::{Alone, caught_up, discard, peak_mb};
use crate::support::floods::*;
use crate::support::{Api, Service, Stack, json, record};
use crate::table::{Table, Target, median, ms, quantile};

const LIMIT_MB: f64 = 300.0;
/// A service that passes this is killed, as a container's limit would have it, and the benchmark fails.
const CAP_MB: f64 = 512.0;
const CLIENTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Flood {
    UnknownFields,
    Quarantine,
    LargeBodies,
    Openings,
    ManyLedgers,
    UnreadStreams,
    UnreadPages,
    SilentReceivers,
    Together,
}

impl Flood {
    fn describe(self, options: &Options) -> String {
        match self {
            Self::UnknownFields => "8 requests of 10,000 objects with 60 unknown fields".into(),
            Self::Quarantine => "8 such requests with `on_invalid=quarantine`".into(),
            Self::LargeBodies => "8 requests of 10,000 records with the longest notes".into(),
            Self::Openings => format!("The openings of {} keys with 1,000 threshold changes each", options.keys),
            Self::ManyLedgers => "As many such keys in 8 ledgers, all at once".into(),
            Self::UnreadStreams => "64 unread streams, and `verify` of the quiet ledger".into(),
            Self::UnreadPages => "200 unread pages from each service".into(),
            Self::SilentReceivers => "100 subscriptions whose receiver never answers".into(),
            Self::Together => "All of those at once, but for the openings in one ledger".into(),
        }
    }

    async fn prepare(self, stack: &Stack, options: &Options) {
        match self {
            Self::UnknownFields | Self::Quarantine | Self::LargeBodies => {}
            Self::Openings => set_threshold_changes(&stack.ingest, options.keys).await,
            Self::ManyLedgers => {
                for ledger in other_ledgers(stack) {
                    ledger.send("PUT", "~", json!({})).await.ok();
                    set_threshold_changes(&ledger, options.keys / CLIENTS).await;
                }
            }
            Self::UnreadStreams | Self::UnreadPages | Self::SilentReceivers => {
                set_threshold_changes(&stack.ingest, 200).await;
            }
            Self::Together => {
                for flood in [Self::UnreadPages, Self::ManyLedgers] {
                    Box::pin(flood.prepare(stack, options)).await;
                }
            }
        }
        caught_up(stack).await;
    }

    async fn run(self, stack: &Stack, options: &Options) {
        let ingest = &stack.ingest;
        match self {
            Self::UnknownFields => post_at_once(ingest, "~/movements", |_| unknown_fields(10_000), 422).await,
            Self::Quarantine => {
                post_at_once(ingest, "~/movements?on_invalid=quarantine", |_| unknown_fields(10_000), 200).await;
            }
            Self::LargeBodies => {
                post_at_once(ingest, "~/movements", |client| long_notes(&format!("{client}-"), 10_000), 200).await;
            }
            Self::Openings => _ = ingest.send("PATCH", "~/keys", openings(options.keys, 5_000)).await.ok(),
            Self::ManyLedgers => {
                let patches = openings(options.keys / CLIENTS, 5_000);
                let patch = async |ledger: Api| ledger.send("PATCH", "~/keys", patches.clone()).await.ok();
                join_all(other_ledgers(stack).map(patch)).await;
            }
            Self::UnreadStreams => {
                let histories = join_all((0..32).map(|_| ask_without_reading(ingest, "/history")));
                let snapshots = join_all((0..32).map(|_| ask_without_reading(&stack.view, "/snapshot")));
                let _unread = tokio::join!(histories, snapshots);
                sleep(options.length()).await;
                stack.cli(&["verify", "--ledger", "quiet"]).await.ok();
            }
            Self::UnreadPages => {
                let mut unread = Vec::new();
                for (service, path) in [(ingest, "/keys"), (&stack.relay, "/events"), (&stack.view, "/keys")] {
                    unread.extend(join_all((0..200).map(|_| ask_without_reading(service, path))).await);
                }
                sleep(options.length() * 4).await;
            }
            Self::SilentReceivers => {
                let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
                let terms = json!({ "url": format!("http://{}", silent.local_addr().unwrap()), "start": "beginning" });
                for name in 0..100 {
                    stack.relay.send("PUT", &format!("~/subscriptions/s{name}"), terms.clone()).await.ok();
                }
                sleep(options.length() * 4).await;
            }
            Self::Together => {
                let floods = Self::value_variants().iter().filter(|flood| ![self, Self::Openings].contains(flood));
                join_all(floods.map(|flood| Box::pin(flood.run(stack, options)))).await;
            }
        }
    }
}

fn other_ledgers(stack: &Stack) -> impl Iterator<Item = Api> {
    (0..CLIENTS).map(|number| stack.ingest.on(&format!("other-{number}")))
}

/// Each client sends its body until it is no longer told to wait.
async fn post_at_once(ingest: &Api, path: &str, body: impl Fn(usize) -> String, expected: u16) {
    let post = async |body: String| {
        let request = ingest.request("POST", path).header("content-type", NDJSON).body(body);
        loop {
            let response = request.try_clone().unwrap().send().await.unwrap();
            let status = response.status().as_u16();
            response.bytes().await.unwrap();
            if status != 429 {
                return assert_eq!(status, expected);
            }
            sleep(Duration::from_secs(1)).await;
        }
    };
    join_all((0..CLIENTS).map(body).map(post)).await;
}

/// Writes to the quiet ledger and reads the write from the view, until `is_over`. Gives each round's time, in ms.
async fn quiet_times(stack: &Stack, is_over: impl Fn() -> bool) -> Vec<f64> {
    let ingest = stack.ingest.on("quiet");
    let view = stack.view.on("quiet");
    let mut times = Vec::new();
    while times.is_empty() || !is_over() {
        let receipt = record(&format!("{} 1 receipt BOLT 2026-01-01 1", uuid::Uuid::new_v4()));
        let started = Instant::now();
        let written = ingest.post("~/movements", receipt).await.ok();
        view.get(&format!("~/balances?min_sequence={}", written["sequence"])).await.ok();
        times.push(ms(started.elapsed()));
        sleep(Duration::from_millis(50)).await;
    }
    times
}

fn services(stack: &Stack) -> [(&'static str, &Service); 3] {
    [("ingest", &stack.ingest), ("relay", &stack.relay), ("consumer", &stack.view)]
}

async fn enforce_cap(stack: &Stack) {
    loop {
        for (name, service) in services(stack) {
            if peak_mb(service.process.pid()) > Some(CAP_MB) {
                service.process.signal(Signal::SIGKILL);
                panic!("{name} has passed the cap of {CAP_MB} MB");
            }
        }
        sleep(Duration::from_millis(10)).await;
    }
}

async fn measure_one(flood: Flood, stack: &Stack, options: &Options, table: &mut Table) {
    let work = flood.describe(options);
    stack.ingest.on("quiet").send("PUT", "~", json!({})).await.ok();
    let started = Instant::now();
    let alone = quiet_times(stack, || started.elapsed() > options.length()).await;
    flood.prepare(stack, options).await;

    let is_over = Cell::new(false);
    let flooding = async {
        let started = Instant::now();
        flood.run(stack, options).await;
        is_over.set(true);
        started.elapsed()
    };
    let (took, beside) = tokio::join!(flooding, quiet_times(stack, || is_over.get()));
    caught_up(stack).await;

    let name = format!("{work}: a quiet ledger's write, until the view shows it");
    table.compare(&name, "no flood", "ms", Target::None, median(&beside), median(&alone));
    table.figure(&format!("{work}: the quiet ledger's slowest"), "ms", quantile(&beside, 1.0));
    if !matches!(flood, Flood::UnreadStreams | Flood::UnreadPages | Flood::SilentReceivers) {
        table.figure(&format!("{work}: time"), "s", took.as_secs_f64());
    }
    for (name, service) in services(stack) {
        let peak = peak_mb(service.process.pid()).unwrap_or(f64::NAN);
        table.compare(&format!("{work}: {name}'s peak"), "the limit", "MB", Target::AtMost(1.0), peak, LIMIT_MB);
    }
}

/// Each flood runs once, on new processes with the default limits.
pub async fn measure(options: &Options, table: &mut Table) {
    let floods = if options.flood.is_empty() { Flood::value_variants() } else { &options.flood };
    for &flood in floods {
        let stack = Alone::start().await.with_the_rest().await;
        tokio::select! {
            () = measure_one(flood, &stack, options, table) => {}
            () = enforce_cap(&stack) => {}
        }
        let db = stack.db.clone();
        drop(stack);
        discard(db).await;
    }
}
