//! What valuation costs a write, and that an append costs the same however large its item is.

use std::path::Path;
use std::time::Instant;

use rand::random_range;

use crate::load::{self, Connection, trade};
use crate::rig::{self, Alone, first_day};
use crate::support::{Database, Service};
use crate::table::{Table, Target, median, ms};
use crate::{Options, valuation_peers};

pub async fn measure(options: &Options, table: &mut Table) {
    for _ in 0..options.rounds {
        single_writes(options, table).await;
        if let Some(binary) = &options.before {
            without_valuation(binary, options, table).await;
        }
    }
    open_layers(table).await;
    locations(table).await;
    valuation_peers::measure(options, table).await;
}

/// A receipt or an issue of one of 10,000 items, on one of ten days.
fn any_trade(has_price: bool) -> String {
    let id = random_range(1..9_000_000_000_000_000_u64);
    let quantity = if random_range(0..2) == 0 { 5 } else { -3 };
    let unit_cost = has_price.then(|| random_range(1..100));
    trade(id, 1, (random_range(1..=10_000), "main"), first_day().plus(random_range(0..10)), quantity, unit_cost)
}

/// Each side's writes a second. They take turns there and back, so that a steady drift of the machine favours none.
async fn rates<const N: usize>(sides: [(&Alone, bool); N], options: &Options) -> [f64; N] {
    let mut rates = [0.0; N];
    for place in (0..N).chain((0..N).rev()) {
        let (alone, has_price) = sides[place];
        let started = Instant::now();
        let writes = load::run(&alone.ingest, 64, options.length(), || any_trade(has_price)).await.len();
        rates[place] += writes as f64 / started.elapsed().as_secs_f64() / 2.0;
    }
    rates
}

async fn single_writes(options: &Options, table: &mut Table) {
    let plain = Alone::like_the_baseline().await;
    let average = Alone::valued("average").await.filled().await;
    let fifo = Alone::valued("fifo").await.filled().await;
    let [plain_rate, average_rate, fifo_rate] =
        rates([(&plain, false), (&average, true), (&fifo, true)], options).await;
    for (method, rate) in [("moving average", average_rate), ("FIFO", fifo_rate)] {
        let work = format!("One receipt or issue a request, valued by {method}, 64 connections; ingest alone");
        table.compare(&work, "a ledger without valuation", "/s", Target::AtLeast(0.5), rate, plain_rate);
    }
    for alone in [plain, average, fifo] {
        rig::finish(alone.with_the_rest().await, table).await;
    }
}

async fn without_valuation(binary: &Path, options: &Options, table: &mut Table) {
    let db = Database::new().await;
    let before = Alone { ingest: Service::start_at(binary, "ingest", &db.url, &[]).await, db }.filled().await;
    let now = Alone::like_the_baseline().await;
    let [before_rate, rate] = rates([(&before, false), (&now, false)], options).await;
    table.compare("The same without valuation", "the earlier build", "/s", Target::None, rate, before_rate);
    for Alone { ingest, db } in [before, now] {
        drop(ingest);
        rig::discard(db).await;
    }
}

/// Items 0 and 1 take turns. `append` is given the item and a count.
async fn compare_appends(
    alone: Alone,
    work: &str,
    against: &str,
    table: &mut Table,
    append: impl Fn(u32, i32) -> String,
) {
    let mut connection = Connection::to(&alone.ingest).await;
    let mut times = [Vec::new(), Vec::new()];
    for (count, item) in (0..600).flat_map(|count| [(count, 0), (count, 1)]) {
        let record = append(item, count);
        let started = Instant::now();
        connection.write(&record).await;
        times[item as usize].push(ms(started.elapsed()));
    }
    table.compare(work, against, "ms", Target::AtMost(1.3), median(&times[1]), median(&times[0]));
    rig::finish(alone.with_the_rest().await, table).await;
}

/// By turns a receipt, which opens a layer, and an issue, which uses one up. Each pair has a day of its own.
fn next_trade(key: (u32, &str), days: i32, count: i32) -> String {
    let quantity = if count % 2 == 0 { 10 } else { -10 };
    trade(format!("new-{}-{count}", key.0), 1, key, first_day().plus(days + count / 2), quantity, Some(7))
}

async fn open_layers(table: &mut Table) {
    const LAYERS: [i32; 2] = [1_000, 10_000];
    let alone = Alone::valued("fifo").await;
    for (item, layers) in (0..).zip(LAYERS) {
        let receipt =
            |day| trade(format!("{item}-{day}"), 1, (item, "main"), first_day().plus(day), 10, Some(day % 97));
        load::bulk(&alone.ingest, load::bodies((0..layers).map(receipt))).await;
        let bytes =
            alone.db.rows(&format!("SELECT sum(length(bytes)) FROM ledger.item_pages WHERE item = '{item}'")).await;
        let name = format!("Stored for each day of an item with {} open layers", indicatif::HumanCount(layers as u64));
        table.figure(&name, "bytes", bytes[0].parse::<f64>().unwrap() / f64::from(layers));
    }
    let append = |item, count| next_trade((item, "main"), LAYERS[item as usize], count);
    compare_appends(alone, "Append to an item with 10,000 open FIFO layers", "1,000 layers", table, append).await;
}

async fn locations(table: &mut Table) {
    const LOCATIONS: [i32; 2] = [50, 500];
    const DAYS: i32 = 20;
    let alone = Alone::valued("average").await;
    for (item, locations) in (0..).zip(LOCATIONS) {
        let receipt = |n: i32| {
            let key = (item, &*format!("shop-{}", n / DAYS));
            trade(format!("{item}-{n}"), 1, key, first_day().plus(n % DAYS), 1_000, Some(n % 97))
        };
        load::bulk(&alone.ingest, load::bodies((0..locations * DAYS).map(receipt))).await;
    }
    let append = |item, count| next_trade((item, &format!("shop-{}", count % LOCATIONS[item as usize])), DAYS, count);
    compare_appends(alone, "Append to an item with 500 locations", "50 locations", table, append).await;
}
