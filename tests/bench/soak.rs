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
use crate::support::{Stack, Value};
use crate::table::{Table, Target, median};
use crate::upkeep::Upkeep;

const PERIODS: u32 = 10;
const TURNS: usize = 7;

pub async fn measure(options: &Options, table: &mut Table) {
    let soaked = Soak::start().await;
    let mut rates = Vec::new();
    let mut log = vec![format!("The soak of {} s, by tenths:\n\n{}", options.soak_seconds, Upkeep::HEADER)];
    let mut before = Upkeep::of(&soaked.stack.db).await;
    for _ in 0..PERIODS {
        let rate = soaked.rate(Duration::from_secs(options.soak_seconds) / PERIODS).await;
        let after = Upkeep::of(&soaked.stack.db).await;
        log.push(after.row(&before, rate));
        rates.push(rate);
        before = after;
    }
    let early = median(&rates[..3]);
    let late = median(&rates[7..]);
    table.compare("Soak, last three tenths", "its first three tenths", "/s", Target::None, late, early);
    table.notes.push(log.join("\n"));

    // A machine's own speed drifts over ten minutes. Taking turns with a new stack tells that from a sag.
    let fresh = Soak::start().await;
    fresh.rate(options.length()).await;
    for _ in 0..TURNS {
        let (old, new) = (soaked.rate(options.length()).await, fresh.rate(options.length()).await);
        table.compare("The same load after the soak", "a new stack, in turns", "/s", Target::None, old, new);
    }
    rig::finish(fresh.stack, table).await;
    rig::finish(soaked.stack, table).await;
}

struct Soak {
    stack: Stack,
    writes: Cell<u64>,
}

impl Soak {
    async fn start() -> Self {
        Self { stack: Alone::like_the_baseline().await.with_the_rest().await, writes: Cell::new(0) }
    }

    /// Writes a second from 64 clients.
    async fn rate(&self, length: Duration) -> f64 {
        let (started, before) = (Instant::now(), self.writes.get());
        join_all((0..64).map(|_| self.client(started + length))).await;
        (self.writes.get() - before) as f64 / started.elapsed().as_secs_f64()
    }

    /// It reads back one write in 20, so the view must keep up for the rate to hold.
    async fn client(&self, until: Instant) {
        let (mut ingest, mut view) = (Connection::to(&self.stack.ingest).await, Connection::to(&self.stack.view).await);
        let first: Day = "2026-01-01".parse().unwrap();
        while Instant::now() < until {
            self.writes.update(|writes| writes + 1);
            // A new day begins with every 50,000 writes.
            let (key, day) = (random_range(1..=10_000), first.plus((self.writes.get() / 50_000) as i32));
            let append =
                || adjustment(format!("m{}", random_range(1..1_u64 << 53)), 1, key, day, random_range(-20..=20));
            let body = if self.writes.get().is_multiple_of(2_000) { amendment().1 } else { append() };
            let reply = ingest.write(&body).await;
            if random_range(0..20) == 0 {
                let written: Value = serde_json::from_slice(reply).unwrap();
                view.get(&format!("/stock?item={key}&location=main&min_sequence={}", written["sequence"])).await;
            }
        }
    }
}
