//! A late price on day 10 of one item's history: against beancount by FIFO, and against Tryton by moving average.
//!
//! The peers are Python programs under `peers/`, which say what they time.

use std::path::PathBuf;
use std::time::Instant;

use tokio::process::Command;

use crate::Options;
use crate::load::{self, Connection, trade};
use crate::rig::{self, Alone, first_day};
use crate::support::{Database, Value, json, repository, run};
use crate::table::{Table, Target, median, ms};

const AMENDED: usize = 9;
const AMENDMENTS: u64 = 40;
const LAST_COST: i32 = 77;
const KEY: (u32, &str) = (1, "main");

/// Each day receives 10 and issues 9. Day 10 receives so much that some of it stays to the end, by either method.
fn day(number: usize) -> (i32, i32, i32) {
    let received = if number == AMENDED { 100_000 } else { 10 };
    (received, 10 + number as i32 % 7, 9)
}

pub async fn measure(options: &Options, table: &mut Table) {
    let python = python().await;

    let (ours, value) = reprice("fifo", 2_000, table).await;
    let (theirs, their_value) = peer(Command::new(&python).arg(script("beancount_fifo")), 2_000, options).await;
    assert_eq!(value, their_value);
    let work = "Change the price on day 10 of 2,000, by FIFO, until the reply";
    table.compare(work, "beancount booking the history again", "ms", Target::AtMost(1.0 / 20.0), ours, theirs);

    let days = options.tryton_days;
    let (ours, value) = reprice("average", days, table).await;
    let db = Database::new().await;
    let (theirs, their_value) =
        peer(Command::new(&python).arg(script("tryton_average")).arg(&db.url), days, options).await;
    rig::discard(db).await;
    // Tryton rounds the cost of a unit, and not the value.
    assert!((value / their_value - 1.0).abs() < 1e-4, "{value} against Tryton's {their_value}");
    let work = format!("Change the price on day 10 of {days}, by moving average, until the reply");
    table.compare(&work, "Tryton's `recompute_cost_price`", "ms", Target::AtMost(1.0 / 500.0), ours, theirs);
}

/// Gives the time of one amendment, which restates every value from day 10 on, and the last value.
async fn reprice(method: &str, days: usize, table: &mut Table) -> (f64, f64) {
    let alone = Alone::valued(method).await;
    let receipt = |number: usize, revision, unit_cost| {
        trade(format!("r{number}"), revision, KEY, first_day().plus(number as i32), day(number).0, Some(unit_cost))
    };
    let issue =
        |number: usize| trade(format!("i{number}"), 1, KEY, first_day().plus(number as i32), -day(number).2, None);
    let history = (0..days).flat_map(|number| [receipt(number, 1, day(number).1), issue(number)]);
    load::bulk(&alone.ingest, load::bodies(history)).await;

    let mut connection = Connection::to(&alone.ingest).await;
    let mut times = Vec::new();
    for count in 0..AMENDMENTS {
        let amendment = receipt(AMENDED, count + 2, LAST_COST + (AMENDMENTS - 1 - count) as i32);
        let started = Instant::now();
        connection.write(&amendment).await;
        times.push(ms(started.elapsed()));
    }
    let value = alone.ingest.list("~/summary?group_by=item", "closing_value").await[0].parse().unwrap();
    rig::finish(alone.with_the_rest().await, table).await;
    (median(&times), value)
}

/// Gives the peer's time, and its last value.
async fn peer(command: &mut Command, days: usize, options: &Options) -> (f64, f64) {
    let described = |number: usize| {
        let (received, unit_cost, issued) = day(number);
        json!({ "day": first_day().plus(number as i32), "received": received, "unit_cost": unit_cost, "issued": issued })
    };
    let history = json!({
        "days": (0..days).map(described).collect::<Value>(),
        "amend": { "index": AMENDED, "unit_cost": LAST_COST },
        "rounds": options.rounds,
    });
    let report: Value = serde_json::from_str(&run(command, history.to_string().as_bytes()).await.ok()).unwrap();
    let seconds: Vec<f64> = serde_json::from_value(report["seconds"].clone()).unwrap();
    (median(&seconds) * 1e3, report["value"].as_str().unwrap().parse().unwrap())
}

fn script(name: &str) -> PathBuf {
    repository(&format!("tests/bench/peers/{name}.py"))
}

/// Of an environment under `target`, with the peers installed.
async fn python() -> PathBuf {
    let environment = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("peers");
    run(Command::new("python3").args(["-m", "venv"]).arg(&environment), b"").await.ok();
    let python = environment.join("bin/python");
    let requirements = repository("tests/bench/peers/requirements.txt");
    run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "--requirement"]).arg(requirements), b"")
        .await
        .ok();
    python
}
