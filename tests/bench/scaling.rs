//! The same work on ten times the history. The two sides take turns, request by request.

use std::time::Instant;

use crate::load::{self, Connection, adjustment};
use crate::rig::{self, Alone, first_day};
use crate::support::Api;
use crate::table::{Table, Target, median, ms};

const KEYS: u32 = 20;
const BUSY_KEY: u32 = 99;
const DAYS: [i32; 2] = [700, 7_000];

/// Times the request that `request` makes of a side's number of days and a count: a path, or a body to write.
async fn compare(table: &mut Table, work: &str, against: &str, sides: [&Api; 2], request: impl Fn(i32, u32) -> String) {
    let (mut connections, mut times) =
        ([Connection::to(sides[0]).await, Connection::to(sides[1]).await], [Vec::new(), Vec::new()]);
    for (count, side) in (0..600).flat_map(|count| [(count, 0), (count, 1)]) {
        let (request, started) = (request(DAYS[side], count), Instant::now());
        _ = if request.starts_with('/') {
            connections[side].get(&request).await
        } else {
            connections[side].write(&request).await
        };
        times[side].push(ms(started.elapsed()));
    }
    table.compare(work, against, "ms", Target::AtMost(1.3), median(&times[1]), median(&times[0]));
}

pub async fn measure(table: &mut Table) {
    let sides = [Alone::start().await, Alone::start().await];
    for ((side, days), movements) in sides.iter().zip(DAYS).zip([10_000, 100_000]) {
        side.add_history(0..KEYS, days).await;
        load::bulk(
            &side.ingest,
            load::bodies((0..movements).map(|n| adjustment(format!("busy-{n}"), 1, BUSY_KEY, first_day(), 1))),
        )
        .await;
    }
    let (ingests, tenth) = ([&sides[0].ingest.api, &sides[1].ingest.api], "700 days");
    let append = |days, count| adjustment(format!("new-{count}"), 1, count % KEYS, first_day().plus(days - 1), 1);
    compare(table, "Append after 7,000 days", tenth, ingests, append).await;
    let amend = |days, count: u32| {
        adjustment(
            format!("{}-{}", count % KEYS, days - 11),
            u64::from(count) + 2,
            count % KEYS,
            first_day().plus(days - 11),
            count.into(),
        )
    };
    compare(table, "Amend 10 days back after 7,000 days", tenth, ingests, amend).await;
    let busy = |_, count| adjustment(format!("more-{count}"), 1, BUSY_KEY, first_day(), 1);
    compare(table, "Append to a day with 100,000 movements", "10,000 movements", ingests, busy).await;
    let month = |days: i32, count| {
        format!("/balances?item={}&location=main&from={}", count % KEYS, first_day().plus(days - 31))
    };
    compare(table, "Read a key's last month of 7,000 days from the ledger", tenth, ingests, month).await;

    let [small, large] = sides;
    let stacks = [small.with_the_rest().await, large.with_the_rest().await];
    let views = [&stacks[0].view.api, &stacks[1].view.api];
    compare(table, "The same from the view", tenth, views, month).await;
    compare(table, "Read a key's stock from the view", tenth, views, |_, count| {
        format!("/stock?on=2099-01-01&item={}&location=main", count % KEYS)
    })
    .await;
    for stack in stacks {
        rig::finish(stack, table).await;
    }
}
