//! On seeded, messy histories, summaries foot, chain from period to period, and agree with the oracle.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use refold_protocol::{Day, HistoryLine, Key, Quantity, Record, Status, Summary};

use crate::support::workload::Workload;
use crate::support::*;

const SEEDS: u64 = 6;
const REQUESTS: usize = 30;

/// Rows by item and location. A group lacks one of the two.
type Rows = Vec<((Value, Value), (Summary, Status))>;

/// On days either side of the ends of pages. Few ids and revisions, so that some records clash.
fn draw_record(Workload(random): &mut Workload, ids: u32) -> Value {
    let kinds = ["receipt", "receipt", "issue", "issue", "adjustment", "transfer", "transfer", "count", "cancel"];
    let kind = *kinds.choose(random).unwrap();
    let id = random.random_range(0..ids);
    let revision = random.random_range(1..5);
    let item = ["A", "B", "Größe"].choose(random).unwrap();
    let [location, other] = ["main", "north", "shop"].sample_array(random).unwrap();
    let day = first_day().plus(random.random_range(0..8) * 26 + random.random_range(-1..2));
    let time = ["", "", "T08:00:00", "T17:30:00+01:00"].choose(random).unwrap();
    let least = if kind == "adjustment" { -40 } else { 0 };
    let quantity = f64::from(random.random_range(least..80)) / 4.0;
    let destination = if kind == "transfer" { format!(" {other}") } else { String::new() };
    record(&format!("m{id} {revision} {kind} {item}@{location} {day}{time} {quantity}{destination}"))
}

fn first_day() -> Day {
    "2026-01-01".parse().unwrap()
}

/// The higher the seed, the more ids, and so the fewer amendments and conflicts.
async fn write_history(ingest: &Api, workload: &mut Workload, seed: u64) {
    for _ in 0..REQUESTS {
        if workload.0.random_ratio(1, 8) {
            let item = ["A", "idle"].choose(&mut workload.0).unwrap();
            let settings = json!({ "item": item, "location": "main", "opening": workload.0.random_range(-5..30),
                "threshold": 10, "threshold_from": first_day().plus(workload.0.random_range(-200..200)) });
            ingest.send("PATCH", "~/keys", settings).await.ok();
        } else {
            ingest.post("~/movements", (0..3).map(|_| draw_record(workload, 30 << seed)).collect()).await.ok();
        }
    }
}

struct History {
    records: Vec<Record>,
    openings: BTreeMap<Key, Quantity>,
}

impl History {
    async fn through(ingest: &Api, commit: i64) -> Self {
        let mut history = Self { records: Vec::new(), openings: BTreeMap::new() };
        for line in ingest.lines(&format!("~/history?through={commit}")).await {
            match serde_json::from_value(line).unwrap() {
                HistoryLine::Record(stored) => history.records.push(stored.record.try_into().unwrap()),
                HistoryLine::Settings(stored) => _ = history.openings.insert(stored.key, stored.settings.opening),
                _ => {}
            }
        }
        history
    }

    fn rows(&self, from: Day, to: Day, group_by: Option<&str>) -> Rows {
        let mut groups = BTreeMap::new();
        for (key, (summary, status)) in refold_oracle::summaries(&self.records, &self.openings, from, to) {
            let item = Some(key.item).filter(|_| group_by != Some("location"));
            let location = Some(key.location).filter(|_| group_by != Some("item"));
            let (sum, worst) = groups.entry((item, location)).or_insert((Summary::default(), Status::Ready));
            *sum += summary;
            *worst = status.max(*worst);
        }
        groups.into_iter().map(|((item, location), figures)| ((json!(item), json!(location)), figures)).collect()
    }
}

async fn all_pages(ingest: &Api, path: &str, limit: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut cursor = String::new();
    loop {
        let page = ingest.get(&format!("{path}&limit={limit}{cursor}")).await.ok();
        rows.extend(page["data"].as_array().unwrap().iter().cloned());
        let Some(next) = page["next"].as_str() else { return rows };
        cursor = format!("&cursor={next}");
    }
}

async fn summary_rows(ingest: &Api, query: &str, limit: usize) -> Rows {
    let read = |row: Value| {
        let figures = (serde_json::from_value(row.clone()).unwrap(), row["status"].as_str().unwrap().parse().unwrap());
        ((row["item"].clone(), row["location"].clone()), figures)
    };
    all_pages(ingest, &format!("~/summary?{query}"), limit).await.into_iter().map(read).collect()
}

fn quantity(value: &Value) -> Quantity {
    value.as_str().unwrap().parse().unwrap()
}

fn assert_foots(s: &Summary) {
    let moved = s.received - s.issued + s.transferred_in - s.transferred_out + s.adjusted + s.count_variance;
    assert_eq!(s.opening + moved, s.closing, "{s:?}");
}

/// A key's card runs from its opening to its closing, and the counts add up to the variances.
async fn assert_details_agree(ingest: &Api, query: &str, rows: &Rows, workload: &mut Workload) {
    let Some(((item, location), (summary, _))) = rows.choose(&mut workload.0) else { return };
    let card = format!("~/card?{query}&item={}&location={}", item.as_str().unwrap(), location.as_str().unwrap());
    let mut balance = summary.opening;
    for row in all_pages(ingest, &card, 2).await {
        balance += quantity(&row["effect"]);
        assert_eq!(quantity(&row["balance"]), balance, "{card}");
    }
    assert_eq!(balance, summary.closing, "{card}");

    let counts = all_pages(ingest, &format!("~/counts?{query}"), 2).await;
    for ((item, location), (summary, _)) in rows {
        let own = counts.iter().filter(|count| count["item"] == *item && count["location"] == *location);
        assert_eq!(own.map(|count| quantity(&count["variance"])).sum::<Quantity>(), summary.count_variance, "{query}");
    }
}

#[tokio::test]
async fn summaries_foot_chain_and_agree_with_the_oracle() {
    let db = Database::new().await;
    let service = Service::start("ingest", &db.url, &[]).await;
    let mut seen = Rows::new();
    for seed in 0..SEEDS {
        let ingest = service.on(&format!("seed{seed}"));
        ingest.send("PUT", "~", json!({})).await.ok();
        let mut workload = Workload::new(seed);
        write_history(&ingest, &mut workload, seed).await;

        let head = ingest.get("~").await.ok()["commit"].as_i64().unwrap();
        for commit in [head, workload.0.random_range(head / 2..head)] {
            let history = History::through(&ingest, commit).await;
            let starts = (0..5).map(|_| first_day().plus(workload.0.random_range(-10..260))).sorted().dedup();
            let mut previous: Option<Rows> = None;
            for (from, next) in starts.tuple_windows().collect_vec() {
                let to = next.plus(-1);
                let query = format!("from={from}&to={to}&as_of={commit}");
                let limit = *[1, 4, 1_000].choose(&mut workload.0).unwrap();
                let rows = summary_rows(&ingest, &query, limit).await;
                assert_eq!(rows, history.rows(from, to, None), "seed {seed}, {query}");
                for group_by in ["item", "location"] {
                    let groups = summary_rows(&ingest, &format!("{query}&group_by={group_by}"), limit).await;
                    assert_eq!(groups, history.rows(from, to, Some(group_by)), "seed {seed}, {query}, by {group_by}");
                }
                for (_, (summary, _)) in &rows {
                    assert_foots(summary);
                }
                for ((_, (before, _)), (_, (summary, _))) in previous.iter().flatten().zip(&rows) {
                    assert_eq!(before.closing, summary.opening, "seed {seed}, {query}");
                }
                assert_details_agree(&ingest, &query, &rows, &mut workload).await;
                seen.extend(rows.iter().cloned());
                previous = Some(rows);
            }
        }
    }

    for status in [Status::Ready, Status::Blocked] {
        let summaries = || seen.iter().filter(|(_, (_, of))| *of == status).map(|(_, (summary, _))| summary);
        assert!(summaries().any(|summary| summary.count_variance != Quantity::ZERO), "no {status} key had a count");
        assert!(summaries().any(|summary| summary.transferred_in != Quantity::ZERO), "no {status} key had a transfer");
    }
}
