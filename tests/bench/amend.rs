//! A deep correction: day 10 of 2,000.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use rand::random_range;

use crate::load::{self, Connection, adjustment};
use crate::rig::{self, Alone};
use crate::table::{Table, Target, mean, quantile};
use crate::{Options, peers};

/// A key, and an amendment that restates its 1,991 closes from the tenth on. No two are alike, so each does the work.
pub fn amendment() -> (u32, String) {
    let key = random_range(20_001..=20_050);
    (key, amendment_of(key))
}

pub fn amendment_of(key: u32) -> String {
    static REVISION: AtomicU64 = AtomicU64::new(2);
    let revision = REVISION.fetch_add(1, Ordering::Relaxed);
    adjustment(format!("{key}-9"), revision, key, "2020-01-10", revision as i64)
}

pub async fn measure(options: &Options, table: &mut Table) {
    for _ in 0..options.rounds {
        let baseline = 1e3 / peers::baseline("correct", 1, options.seconds).await;
        let alone = Alone::like_the_baseline().await;
        let times = load::run(&alone.ingest, 1, options.length(), || amendment().1).await;
        table.compare(
            "Amend day 10 of 2,000, until the reply",
            "the baseline",
            "ms",
            Target::AtMost(0.1),
            mean(&times),
            baseline,
        );
        table.figure("p99, amendment until the reply", "ms", quantile(&times, 0.99));

        let stack = alone.with_the_rest().await;
        let (mut ingest, mut view) = (Connection::to(&stack.ingest).await, Connection::to(&stack.view).await);
        let (started, mut times) = (Instant::now(), Vec::new());
        while started.elapsed() < options.length() {
            let (key, amendment) = amendment();
            times.push(ingest.write_and_see(&mut view, key, &amendment).await.1);
        }
        table.compare(
            "The same, until the view shows it",
            "the baseline, which has no view",
            "ms",
            Target::AtMost(1.5),
            mean(&times),
            baseline,
        );
        table.figure("p99, amendment until the view shows it", "ms", quantile(&times, 0.99));
        rig::finish(stack, table).await;
    }
}
