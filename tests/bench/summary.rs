//! A month's summary of a shop's sales: against SQL by hand, and against the same month after ten times the history.

use std::time::Instant;

use refold_protocol::{Day, Quantity};
use sqlx::{PgConnection, Row};

use crate::Options;
use crate::bulk::{self, Sale};
use crate::load::{self, Connection};
use crate::rig::{self, Alone};
use crate::support::{Database, Value, json};
use crate::table::{Table, Target, median, ms};

const REQUESTS: usize = 20;
const FIGURES: [&str; 7] =
    ["opening", "received", "issued", "transferred_in", "transferred_out", "adjusted", "closing"];

/// A sale as an issue, or a return as a receipt.
#[derive(Clone)]
struct Movement {
    id: String,
    kind: &'static str,
    item: String,
    day: Day,
    time: String,
    quantity: Quantity,
}

impl From<Sale> for Movement {
    fn from(sale: Sale) -> Self {
        let (day, time) = sale.at.split_at("2026-01-31".len());
        let signed: Quantity = sale.quantity.parse().unwrap();
        let (kind, quantity) = if signed.is_negative() { ("issue", -signed) } else { ("receipt", signed) };
        Self { id: sale.id, kind, item: sale.item, day: day.parse().unwrap(), time: time.into(), quantity }
    }
}

impl Movement {
    fn record(&self) -> String {
        let Self { id, kind, item, day, time, quantity } = self;
        let record = json!({ "id": id, "type": kind, "item": item, "location": "main",
            "occurred_at": format!("{day}{time}"), "quantity": quantity });
        format!("{record}\n")
    }

    fn row(&self) -> String {
        let Self { id, kind, item, day, time, quantity } = self;
        format!("{id}\t{kind}\t{item}\tmain\t\\N\t{day}{time}Z\t{day}\t{quantity}\n")
    }
}

/// The last calendar month that the movements cover to its end.
fn last_month(movements: &[Movement]) -> (Day, Day) {
    let day_after = movements.iter().map(|movement| movement.day).max().unwrap().plus(1);
    let last = Day::from(day_after.date().first_of_month()).plus(-1);
    (last.date().first_of_month().into(), last)
}

/// Nine earlier copies of all that came before the day `first`, oldest first.
fn longer_history(movements: &[Movement], first: Day) -> impl Iterator<Item = Movement> {
    let days = first.number() - movements.iter().map(|movement| movement.day).min().unwrap().number();
    (1..10).rev().flat_map(move |copy| {
        movements.iter().filter(move |movement| movement.day < first).map(move |movement| Movement {
            id: format!("{copy}/{}", movement.id),
            day: movement.day.plus(-copy * days),
            ..movement.clone()
        })
    })
}

async fn ledger_of(movements: impl Iterator<Item = Movement>) -> Alone {
    let alone = Alone::start().await;
    load::bulk(&alone.ingest, load::bodies(movements.map(|movement| movement.record()))).await;
    alone.db.execute("VACUUM ANALYZE").await;
    alone
}

async fn plain_table_of(movements: &[Movement]) -> Database {
    let db = Database::new().await;
    let schema = r#"CREATE TABLE movements (id text COLLATE "C" PRIMARY KEY, type text COLLATE "C", item text COLLATE "C",
                        location text COLLATE "C", to_location text COLLATE "C", occurred_at timestamptz, day date,
                        quantity numeric);
                    CREATE INDEX ON movements (item, location, day);
                    CREATE INDEX ON movements (item, to_location, day) WHERE to_location IS NOT NULL"#;
    let mut connection = db.hold(schema).await;
    let mut copy = connection.copy_in_raw("COPY movements FROM STDIN").await.unwrap();
    copy.read_from(movements.iter().map(Movement::row).collect::<String>().as_bytes()).await.unwrap();
    copy.finish().await.unwrap();
    db.execute("VACUUM ANALYZE").await;
    db
}

async fn by_hand(db: &mut PgConnection, (first, last): (Day, Day)) -> Vec<sqlx::postgres::PgRow> {
    sqlx::query(include_str!("baseline/summary.sql")).bind(first).bind(last).fetch_all(db).await.unwrap()
}

fn assert_same_figures(reply: &[u8], rows: &[sqlx::postgres::PgRow]) {
    let reply: Value = serde_json::from_slice(reply).unwrap();
    let ours = reply["data"].as_array().unwrap();
    assert_eq!(ours.len(), rows.len(), "the summary must fit one page");
    for (ours, theirs) in ours.iter().zip(rows) {
        assert_eq!(ours["item"], theirs.get::<&str, _>("item"));
        for figure in FIGURES {
            assert_eq!(ours[figure], theirs.get::<Quantity, _>(figure).to_string(), "{figure} of {ours}");
        }
    }
}

async fn timed<T>(times: &mut Vec<f64>, work: impl Future<Output = T>) {
    let started = Instant::now();
    work.await;
    times.push(ms(started.elapsed()));
}

pub async fn measure(options: &Options, table: &mut Table) {
    let sales = options.file.as_deref().map_or_else(|| bulk::generated(250_000).collect(), bulk::from_file);
    let movements: Vec<_> = sales.into_iter().map(Movement::from).collect();
    let month @ (first, last) = last_month(&movements);
    let path = format!("/summary?from={first}&to={last}&limit=10000");

    let plain = plain_table_of(&movements).await;
    let short = ledger_of(movements.iter().cloned()).await;
    let long = ledger_of(longer_history(&movements, first).chain(movements.iter().cloned())).await;
    plain.execute("CHECKPOINT").await;

    let mut to_plain = plain.hold("SET jit = off; SET plan_cache_mode = force_custom_plan").await;
    let mut to_short = Connection::to(&short.ingest).await;
    let mut to_long = Connection::to(&long.ingest).await;
    let rows = by_hand(&mut to_plain, month).await;
    assert_same_figures(to_short.get(&path).await, &rows);
    to_long.get(&path).await;

    let work = format!("A month's summary of {} keys", indicatif::HumanCount(rows.len() as u64));
    for _ in 0..options.rounds {
        let mut plain_ms = Vec::new();
        let mut short_ms = Vec::new();
        let mut long_ms = Vec::new();
        for _ in 0..REQUESTS {
            timed(&mut plain_ms, by_hand(&mut to_plain, month)).await;
            timed(&mut short_ms, to_short.get(&path)).await;
            timed(&mut long_ms, to_long.get(&path)).await;
        }
        let against = "the same report in SQL over a plain indexed table";
        table.compare(&work, against, "ms", Target::AtMost(1.0), median(&short_ms), median(&plain_ms));
        let work = "The same month after ten times the history";
        table.compare(work, "the history as it is", "ms", Target::AtMost(1.3), median(&long_ms), median(&short_ms));
    }

    drop(to_plain);
    rig::discard(plain).await;
    for Alone { ingest, db } in [short, long] {
        drop(ingest);
        rig::discard(db).await;
    }
}
