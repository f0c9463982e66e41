//! Loading a shop's sales in the order they happened, and verifying many of them.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use rand::RngExt;
use refold_protocol::Day;
use refold_tabular::{Source, Table as File};

use crate::rig::{self, Alone};
use crate::support::workload::Workload;
use crate::support::{Database, json};
use crate::table::{Table, Target};
use crate::{Options, load, peers};

pub struct Sale {
    pub id: String,
    pub item: String,
    /// `2026-01-31T09:30:00`.
    pub at: String,
    pub quantity: String,
}

impl Sale {
    fn record(&self) -> String {
        let Self { id, item, at, quantity } = self;
        json!({ "id": id, "type": "adjustment", "item": item, "location": "main", "occurred_at": at,
            "quantity": quantity })
        .to_string()
            + "\n"
    }

    fn row(&self) -> String {
        format!("{}\t{}\tmain\t{}Z\t{}\t{}\n", self.id, self.item, self.at, &self.at[..10], self.quantity)
    }
}

/// Invoices of 20 lines, 1,500 lines a day, on 3,650 items of which a few sell the most.
pub fn generated(count: usize) -> impl Iterator<Item = Sale> {
    let (mut random, first) = (Workload::new(1).0, "2010-12-01".parse::<Day>().unwrap());
    (0..count).map(move |line| {
        let item = format!("{}", 20_000 + (random.random::<f64>().powi(4) * 3_650.0) as u32 * 7_919 % 70_000);
        let (day, minute) = (first.plus((line / 1_500) as i32), 480 + line % 1_500 / 20 * 8);
        let (id, at) = (
            format!("{}+{item}#{}", 536_365 + line / 20, line % 20),
            format!("{day}T{:02}:{:02}:00", minute / 60, minute % 60),
        );
        Sale { id, item, at, quantity: random.random_range(-24..2).to_string() }
    })
}

pub fn from_file(path: &Path) -> Vec<Sale> {
    let pairs =
        |pairs: &[(&str, &str)]| pairs.iter().map(|(field, value)| (field.to_string(), value.to_string())).collect();
    let columns = pairs(&[("id", "InvoiceNo+StockCode"), ("item", "StockCode"), ("occurred_at", "InvoiceDate")]);
    let (options, mut sales) = (
        refold_tabular::Options {
            columns,
            constants: pairs(&[("location", "main")]),
            negate: true,
            ..Default::default()
        },
        Vec::new(),
    );
    let read = File::open(Source::File(path), &options).unwrap().rows(|row| {
        let [id, item, at, quantity] =
            ["id", "item", "occurred_at", "quantity"].map(|field| row.value(field).unwrap().to_owned());
        sales.push(Sale { id: format!("{id}#{}", row.line()), item, at, quantity });
        ControlFlow::Continue(())
    });
    read.map(|()| sales).unwrap()
}

async fn bytes(db: &Database, tables: &str) -> f64 {
    db.rows(&format!("SELECT sum(pg_total_relation_size(name)) FROM unnest('{{{tables}}}'::regclass[]) name")).await[0]
        .parse()
        .unwrap()
}

pub async fn measure(options: &Options, table: &mut Table) {
    let sales = options.file.as_deref().map_or_else(|| generated(250_000).collect(), from_file);
    let (count, rows) = (sales.len() as f64, sales.iter().map(Sale::row).collect::<String>());
    for _ in 0..options.rounds {
        let copy_seconds = peers::copy(&rows).await;
        let (alone, bodies) = (Alone::start().await, Vec::from_iter(load::bodies(sales.iter().map(Sale::record))));
        alone.db.execute("CHECKPOINT").await;
        let started = Instant::now();
        load::bulk(&alone.ingest, bodies.into_iter()).await;
        let rate = count / started.elapsed().as_secs_f64();
        table.compare(
            "Bulk load of retail sales; ingest alone",
            "`COPY` into an indexed table",
            "/s",
            Target::AtLeast(1.0 / 3.0),
            rate,
            count / copy_seconds,
        );

        let stack = alone.with_the_rest().await;
        let events = stack.ingest.get("~").await.ok()["sequence"].as_f64().unwrap();
        table.figure(
            "Stored for each movement: record, indexes and results",
            "bytes",
            bytes(&stack.db, "ledger.records,ledger.pages,ledger.keys").await / count,
        );
        table.figure(
            "Stored for each event in the outbox",
            "bytes",
            bytes(&stack.db, "ledger.outbox,ledger.commits").await / events,
        );
        table.figure(
            "Stored for each fact in the view",
            "bytes",
            bytes(&stack.db, "view.facts").await / stack.db.count("view.facts").await as f64,
        );
        rig::finish(stack, table).await;
    }
}

/// The larger ledger also shows what a relay and a consumer need when they start far behind.
pub async fn measure_verify(table: &mut Table) {
    let mut seconds = Vec::new();
    for count in [500_000, 5_000_000] {
        let alone = Alone::start().await;
        load::bulk(&alone.ingest, load::bodies(generated(count).map(|sale| sale.record()))).await;
        let stack = alone.with_the_rest().await;
        if count > 1_000_000 {
            let behind = stack.ingest.get("~").await.ok()["sequence"].as_f64().unwrap() / 1e6;
            for (name, service) in [("relay", &stack.relay), ("consumer", &stack.view)] {
                table.peak(
                    &format!("{name} that starts {behind:.1} million events behind"),
                    rig::peak_mb(service.process.pid()).unwrap_or(f64::NAN),
                );
            }
        }
        // Otherwise autovacuum would do this during the larger run only.
        stack.db.execute("VACUUM ANALYZE").await;
        let (took, peak) = rig::finish(stack, table).await;
        table.peak("`verify` of up to 5 million records", peak);
        seconds.push(took);
    }
    table.compare(
        "`verify` of 5 million records",
        "500,000 records",
        "s",
        Target::AtMost(12.0),
        seconds[1],
        seconds[0],
    );
}
