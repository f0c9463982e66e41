//! Appends, deep amendments and reads for a long while, to see whether the rate sags as the tables grow.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rand::random_range;
use refold_protocol::Day;

use crate::Options;
use crate::amend::amendment;
use crate::load::{Connection, adjustment};
use crate::rig::{self, Alone};
use crate::support::Value;
use crate::table::{Table, Target, median, shown};

const PERIODS: usize = 10;

/// Each client reads its own write after every 20 appends, so the view must keep up for the rate to hold.
pub async fn measure(options: &Options, table: &mut Table) {
    let stack = Alone::like_the_baseline().await.with_the_rest().await;
    let (started, period) = (Instant::now(), Duration::from_secs(options.soak_seconds) / PERIODS as u32);
    let (first, requests, count) =
        ("2026-01-01".parse::<Day>().unwrap(), [const { Cell::new(0) }; PERIODS], Cell::new(0_u64));
    let client = async |_| {
        let (mut ingest, mut view) = (Connection::to(&stack.ingest).await, Connection::to(&stack.view).await);
        while let Some(requests) = requests.get(started.elapsed().div_duration_f64(period) as usize) {
            count.update(|count| count + 1);
            // A new day begins with every 50,000 requests.
            let (key, day) = (random_range(1..=10_000), first.plus((count.get() / 50_000) as i32));
            let append =
                || adjustment(format!("m{}", random_range(1..1_u64 << 53)), 1, key, day, random_range(-20..=20));
            let body = if count.get() % 2_000 == 0 { amendment().1 } else { append() };
            let reply = ingest.write(&body).await;
            if random_range(0..20) == 0 {
                let written: Value = serde_json::from_slice(reply).unwrap();
                view.get(&format!("/stock?item={key}&location=main&min_sequence={}", written["sequence"])).await;
            }
            requests.update(|requests| requests + 1);
        }
    };
    join_all((0..64).map(client)).await;

    let rates = requests.map(|requests| f64::from(requests.get()) / period.as_secs_f64());
    table.compare(
        "Soak, last three tenths",
        "its first three tenths",
        "/s",
        Target::None,
        median(&rates[7..]),
        median(&rates[..3]),
    );
    table.notes.push(format!(
        "Writes a second in each tenth of a soak of {} s: {}.",
        options.soak_seconds,
        rates.map(shown).join("; ")
    ));
    rig::finish(stack, table).await;
}
