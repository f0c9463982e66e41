//! The ledger `demo`: the worked examples, and a small invented warehouse with a year of history and prices.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use refold_api::ingest::Ledger;
use refold_platform::ServiceName::{Consumer, Ingest};
use refold_protocol::{Amount, Day};
use reqwest::Method;
use serde_json::{Value, json};

use super::{example, invoice};
use crate::client::Client;

const DAYS: i32 = 365;
/// Each item, how many a day it sells, and what one costs at the start of the year, in cents.
const ITEMS: [(&str, i64, i64); 12] = [
    ("ANCHOR-10", 6, 185),
    ("BEARING-608", 9, 240),
    ("CABLE-TIE", 40, 6),
    ("DOWEL-8", 22, 11),
    ("FUSE-13A", 12, 38),
    ("GASKET-50", 4, 320),
    ("HINGE-75", 7, 415),
    ("O-RING-12", 30, 14),
    ("RIVET-4", 55, 5),
    ("SCREW-M4", 80, 8),
    ("SPRING-20", 10, 95),
    ("WASHER-M6", 60, 4),
];

/// Does nothing if the ledger has been filled before.
pub async fn fill(client: &Client) -> anyhow::Result<()> {
    let client = client.for_ledger("demo".parse()?);
    if client.call(Method::PUT, Ingest, "").read::<Ledger>().await?.commit > 0 {
        return Ok(());
    }
    invoice::turn_valuation_on(&client).await?;
    let Warehouse { items, settings, movements, corrections, .. } = Warehouse::invent();
    client.call(Method::PATCH, Ingest, "/items").json(&items).send().await?;
    client.call(Method::PATCH, Ingest, "/keys").json(&settings).send().await?;
    client.post(Ingest, "/movements").query("backfill", true).json(&movements).send().await?;
    for correction in corrections {
        client.post(Ingest, "/movements").json(&correction).send().await?;
    }
    // Up to the correction, so that the dashboard opens on it.
    for step in invoice::steps().iter().chain(&example::steps()[..3]) {
        step.send(&client).await?;
    }
    let sequence = client.ledger().await?.sequence;
    client.get(Consumer, "/position").query("min_sequence", sequence).send().await?;
    Ok(())
}

fn euros(cents: i64) -> Amount {
    Amount::new(cents.into(), 2)
}

struct Warehouse {
    random: Xoshiro256PlusPlus,
    items: Vec<Value>,
    settings: Vec<Value>,
    movements: Vec<Value>,
    corrections: Vec<Value>,
}

impl Warehouse {
    fn invent() -> Self {
        let mut warehouse = Self {
            random: SeedableRng::seed_from_u64(2025),
            items: vec![json!({ "item": "BOLT", "unit_cost": euros(25) })],
            settings: Vec::new(),
            movements: Vec::new(),
            corrections: Vec::new(),
        };
        for (place, (item, daily, cents)) in ITEMS.into_iter().enumerate() {
            let method = if place % 3 == 2 { "fifo" } else { "average" };
            warehouse.items.push(json!({ "item": item, "method": method, "unit_cost": euros(cents) }));
            let receipts = warehouse.trade(item, "main", daily, cents);
            if place % 3 == 0 {
                warehouse.trade(item, "north", daily / 2, cents);
            }
            let Some(mut receipt) = receipts.into_iter().nth_back(2) else { continue };
            // A receipt turns out to have had another quantity, or another price. One was entered twice, differently.
            match place % 4 {
                0 => continue,
                1 => receipt["quantity"] = json!(daily * 42),
                2 => receipt["unit_cost"] = json!(euros(cents * 3 / 2)),
                _ => receipt["quantity"] = json!(daily * 25),
            }
            receipt["revision"] = json!(if item == "GASKET-50" { 1 } else { 2 });
            warehouse.corrections.push(receipt);
        }
        warehouse
    }

    /// A year of weekday issues, restocked a few days after the stock runs low. Prices rise by a quarter over
    /// the year. Gives the receipts.
    fn trade(&mut self, item: &str, location: &str, daily: i64, cents: i64) -> Vec<Value> {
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
                let mut receipt = movement("receipt", self.movements.len(), daily * 32);
                receipt["unit_cost"] = json!(euros(cents + cents * i64::from(day) / i64::from(4 * DAYS)));
                receipts.push(receipt.clone());
                self.movements.push(receipt);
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
