//! A snapshot of the past against one of the present.

use std::time::Instant;

use crate::Options;
use crate::load::{self, trade};
use crate::rig::{self, Alone, first_day};
use crate::support::Api;
use crate::table::{Table, Target, ms};

const DAYS: i32 = 40;

pub async fn measure(options: &Options, table: &mut Table) {
    for (shape, items, locations) in [("1,000 keys", 1_000, 1), ("one item at 4,000 locations", 1, 4_000)] {
        let alone = Alone::start().await;
        let commit_of_day = |day| {
            let keys = (0..items).flat_map(|item| (0..locations).map(move |location| (item, format!("L{location}"))));
            let receipt = |(item, location): (u32, String)| {
                trade(format!("{item}-{location}-{day}"), 1, (item, &location), first_day().plus(day), 1, None)
            };
            keys.map(receipt).collect()
        };
        load::bulk(&alone.ingest, (0..DAYS).map(commit_of_day)).await;
        alone.db.execute("VACUUM ANALYZE").await;

        let past = format!("~/snapshot?as_of={}", alone.ingest.get("~").await.ok()["commit"]);
        for _ in 0..options.rounds * 3 {
            let (present_ms, present) = timed(&alone.ingest, "~/snapshot").await;
            let (past_ms, past) = timed(&alone.ingest, &past).await;
            assert!(past == present, "the two snapshots are of one commit");
            let work = format!("`snapshot?as_of=` on {shape}, of {DAYS} days");
            table.compare(&work, "the present snapshot", "ms", Target::AtMost(10.0), past_ms, present_ms);
        }
        rig::finish(alone.with_the_rest().await, table).await;
    }
}

async fn timed(ingest: &Api, path: &str) -> (f64, Vec<u8>) {
    let started = Instant::now();
    let body = ingest.request("GET", path).send().await.unwrap().bytes().await.unwrap();
    (ms(started.elapsed()), body.into())
}
