//! What 300 deep corrections do to the view, to a resync and to reads of the past.

use std::time::{Duration, Instant};

use crate::Options;
use crate::amend::amendment_of;
use crate::load::Connection;
use crate::rig::{self, Alone};
use crate::support::{Stack, json, until};
use crate::table::{Table, Target, median, ms};

const AMENDMENTS: u32 = 300;
const FIRST_KEY: u32 = 20_001;
const SAMPLES: usize = 15;

/// Each in ms.
struct Costs {
    resync: f64,
    explain: f64,
    month: f64,
    rerun: f64,
}

pub async fn measure(options: &Options, table: &mut Table) {
    for _ in 0..options.rounds {
        for (keys, spread) in [(1, "of one key"), (50, "over 50 keys")] {
            let stack = Alone::like_the_baseline().await.with_the_rest().await;
            let before = Costs::of(&stack).await;

            let mut ingest = Connection::to(&stack.ingest).await;
            let started = Instant::now();
            for count in 0..AMENDMENTS {
                ingest.write(&amendment_of(FIRST_KEY + count % keys)).await;
            }
            let writing = started.elapsed();
            rig::caught_up(&stack).await;
            let wait = started.elapsed() - writing;
            let work = format!("300 deep amendments {spread}: the view's wait after the last reply");
            table.compare(&work, "the time to write them", "ms", Target::AtMost(0.5), ms(wait), ms(writing));

            let after = Costs::of(&stack).await;
            for (work, after, before) in [
                ("A resync", after.resync, before.resync),
                ("`explain` of one day", after.explain, before.explain),
                ("`balances?as_of=` for a month", after.month, before.month),
                ("A rerun", after.rerun, before.rerun),
            ] {
                let work = format!("{work} after those {spread}");
                table.compare(&work, "before them", "ms", Target::AtMost(2.0), after, before);
            }
            rig::finish(stack, table).await;
        }
    }
}

impl Costs {
    async fn of(stack: &Stack) -> Self {
        let resync = resync(stack).await;
        let retired = "view.facts WHERE pass < (SELECT pass FROM view.ledgers)";
        until("the old epoch is swept", async || stack.db.count(retired).await == 0).await;
        stack.db.execute("VACUUM ANALYZE").await;

        let mut ingest = Connection::to(&stack.ingest).await;
        let key = format!("item={FIRST_KEY}&location=main");
        let commit = stack.ingest.get("~").await.ok()["commit"].clone();
        let explain = format!("/explain?{key}&day=2023-06-15");
        let month = format!("/balances?{key}&as_of={commit}&from=2023-06-01&to=2023-06-30");
        Self {
            resync,
            explain: median_ms(async || _ = ingest.get(&explain).await).await,
            month: median_ms(async || _ = ingest.get(&month).await).await,
            rerun: median_ms(async || rerun(stack).await).await,
        }
    }
}

async fn median_ms(mut work: impl AsyncFnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let started = Instant::now();
        work().await;
        times.push(ms(started.elapsed()));
    }
    median(&times)
}

/// From the request until the view serves the new epoch.
async fn resync(stack: &Stack) -> f64 {
    let started = Instant::now();
    let epoch = stack.relay.post("~/subscriptions/view/resync", json!({})).await.ok()["epoch"].clone();
    until("the new epoch is served", async || stack.view.get("~/position").await.ok()["epoch"] == epoch).await;
    ms(started.elapsed())
}

async fn rerun(stack: &Stack) {
    let wanted = json!({ "action": "rebuild", "item": FIRST_KEY.to_string(), "location": "main" });
    let queued = stack.ingest.post("~/reruns", wanted).await.ok();
    let path = format!("~/reruns/{}", queued["data"][0]["id"].as_str().unwrap());
    while stack.ingest.get(&path).await.ok()["state"] != "done" {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}
