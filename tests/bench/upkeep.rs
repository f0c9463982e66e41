//! What PostgreSQL and the machine do beside the load, so that a sag in the soak explains itself.

use itertools::Itertools;

use crate::support::{Database, Value};
use crate::table::shown;

/// Counters and sizes at one moment.
pub struct Upkeep {
    checkpoints: f64,
    vacuums: f64,
    wal_mb: f64,
    read_mb: f64,
    dead_rows: f64,
    /// Records, the rest of the ledger, and the view, each with its indexes.
    sizes_mb: [f64; 3],
    /// The machine's ticks: waiting for the disk, taken by its host, and all.
    ticks: [f64; 3],
}

impl Upkeep {
    pub const HEADER: &str = "| Writes /s | Checkpoints | Vacuums | WAL, MB | Read past the buffers, MB | Dead rows \
                              | Records, MB | Other tables, MB | View, MB | Waiting for the disk | Stolen |\n\
                              |--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|";

    pub async fn of(db: &Database) -> Self {
        let number = async |sql: &str| db.rows(sql).await[0].parse::<f64>().unwrap();
        let sum = async |figure: &str, tables: &str| {
            number(&format!("SELECT sum({figure}) FROM pg_stat_user_tables WHERE {tables}")).await
        };
        let size = async |tables| sum("pg_total_relation_size(relid)", tables).await / 1e6;
        Self {
            checkpoints: checkpoints(db).await,
            vacuums: sum("autovacuum_count", "true").await,
            wal_mb: number("SELECT pg_current_wal_insert_lsn() - '0/0'").await / 1e6,
            read_mb: number("SELECT blks_read * 8192 FROM pg_stat_database WHERE datname = current_database()").await
                / 1e6,
            dead_rows: sum("n_dead_tup", "true").await,
            sizes_mb: [
                size("relname = 'records'").await,
                size("schemaname = 'ledger' AND relname <> 'records'").await,
                size("schemaname = 'view'").await,
            ],
            ticks: ticks(),
        }
    }

    /// A line of the table, for the time since `before`.
    pub fn row(&self, before: &Self, rate: f64) -> String {
        let counts =
            [self.checkpoints - before.checkpoints, self.vacuums - before.vacuums].map(|count| count.to_string());
        let amounts = [self.wal_mb - before.wal_mb, self.read_mb - before.read_mb, self.dead_rows].map(shown);
        let [waiting, stolen, all] = [0, 1, 2].map(|kind| self.ticks[kind] - before.ticks[kind]);
        let shares = [waiting, stolen].map(|ticks| format!("{:.0}%", 100.0 * ticks / all));
        let cells =
            [shown(rate)].into_iter().chain(counts).chain(amounts).chain(self.sizes_mb.map(shown)).chain(shares);
        format!("| {} |", cells.format(" | "))
    }
}

/// PostgreSQL 17 moved these counters.
async fn checkpoints(db: &Database) -> f64 {
    let (view, counters) = match db.count("pg_views WHERE viewname = 'pg_stat_checkpointer'").await {
        0 => ("pg_stat_bgwriter", ["checkpoints_timed", "checkpoints_req"]),
        _ => ("pg_stat_checkpointer", ["num_timed", "num_requested"]),
    };
    let row: Value = db.rows(&format!("SELECT to_json(counted) FROM {view} counted")).await[0].parse().unwrap();
    counters.iter().map(|counter| row[counter].as_f64().unwrap()).sum()
}

/// Only Linux tells.
fn ticks() -> [f64; 3] {
    let stat = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let ticks = stat.split_whitespace().skip(1).take(8).map(|ticks| ticks.parse().unwrap()).collect_vec();
    if let [_, _, _, _, waiting, _, _, stolen] = ticks[..] {
        [waiting, stolen, ticks.iter().sum()]
    } else {
        [f64::NAN; 3]
    }
}
