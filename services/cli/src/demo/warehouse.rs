//! The ledger `demo`: the worked example, and a small invented warehouse with a year of history.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use refold_api::ingest::Ledger;
use refold_platform::ServiceName::{Consumer, Ingest};
use refold_protocol::Day;
use reqwest::Method;
use serde_json::{Value, json};

use super::example;
use crate::client::Client;

const DAYS: i32 = 365;
/// Each item, and how many a day it sells.
const ITEMS: [(&str, i64); 12] = [
    ("ANCHOR-10", 6),
    ("BEARING-608", 9),
    ("CABLE-TIE", 40),
    ("DOWEL-8", 22),
    ("FUSE-13A", 12),
    ("GASKET-50", 4),
    ("HINGE-75", 7),
    ("O-RING-12", 30),
    ("RIVET-4", 55),
    ("SCREW-M4", 80),
    ("SPRING-20", 10),
    ("WASHER-M6", 60),
];

/// Does nothing if the ledger has been filled before.
pub async fn fill(client: &Client) -> anyhow::Result<()> {
    let client = client.for_ledger("demo".parse()?);
    if client.call(Method::PUT, Ingest, "").read::<Ledger>().await?.commit > 0 {
        return Ok(());
    }
    let Warehouse { settings, movements, corrections, .. } = Warehouse::invent();
    client.call(Method::PATCH, Ingest, "/keys").json(&settings).send().await?;
    client.post(Ingest, "/movements").query("backfill", true).json(&movements).send().await?;
    for correction in corrections {
        client.post(Ingest, "/movements").json(&correction).send().await?;
    }
    // Up to the correction, so that the dashboard opens on it.
    for step in &example::steps()[..3] {
        step.send(&client).await?;
    }
    let sequence = client.ledger().await?.sequence;
    client.get(Consumer, "/position").query("min_sequence", sequence).send().await?;
    Ok(())
}

struct Warehouse {
    random: Xoshiro256PlusPlus,
    settings: Vec<Value>,
    movements: Vec<Value>,
    corrections: Vec<Value>,
}

impl Warehouse {
    fn invent() -> Self {
        let mut warehouse = Self {
            random: SeedableRng::seed_from_u64(2025),
            settings: Vec::new(),
            movements: Vec::new(),
            corrections: Vec::new(),
        };
        for (place, (item, daily)) in ITEMS.into_iter().enumerate() {
            let receipts = warehouse.trade(item, "main", daily);
            if place % 3 == 0 {
                warehouse.trade(item, "north", daily / 2);
            }
            // A late receipt turns out to have been larger, or smaller; one was entered twice with different figures.
            let Some(mut receipt) = receipts.into_iter().nth_back(2).filter(|_| place % 2 == 1) else { continue };
            receipt["revision"] = json!(if item == "GASKET-50" { 1 } else { 2 });
            receipt["quantity"] = json!(daily * if place % 4 == 1 { 42 } else { 25 });
            warehouse.corrections.push(receipt);
        }
        warehouse
    }

    /// A year of weekday issues, restocked a few days after the stock runs low. Gives the receipts.
    fn trade(&mut self, item: &str, location: &str, daily: i64) -> Vec<Value> {
        let first: Day = "2025-01-01".parse().expect("a valid day");
        let mut stock = daily * 35;
        let mut due = None;
        let mut receipts = Vec::new();
        self.settings.push(json!({ "item": item, "location": location, "opening": stock, "threshold": daily * 8 }));
        // 2025 begins on a Wednesday.
        for day in (0..DAYS).filter(|day| (day + 2) % 7 < 5) {
            let movement = |kind: &str, number: usize, quantity: i64| {
                let id = format!("{}-{number:05}", if kind == "issue" { "PICK" } else { "GRN" });
                json!({ "id": id, "type": kind, "item": item, "location": location, "occurred_at": first.plus(day),
                    "quantity": quantity, "source": "demo" })
            };
            if due.take_if(|due| *due <= day).is_some() {
                stock += daily * 32;
                receipts.push(movement("receipt", self.movements.len(), daily * 32));
                self.movements.extend(receipts.last().cloned());
            }
            let sold = self.random.random_range(0..=daily * 2).min(stock);
            stock -= sold;
            self.movements.push(movement("issue", self.movements.len(), sold));
            if stock < daily * 12 {
                due = due.or(Some(day + self.random.random_range(3..12)));
            }
        }
        receipts
    }
}
