//! The two database schemas, as SQL built into the binary. A released migration is never edited: add another.

/// A PostgreSQL schema and its migrations. A migration's version is its place, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub name: &'static str,
    pub migrations: &'static [(&'static str, &'static str)],
}

macro_rules! schema {
    ($name:literal: $($file:literal),+) => {
        Schema { name: $name, migrations: &[$(($file, include_str!(concat!("../", $name, "/", $file, ".sql")))),+] }
    };
}

/// Shared by ingest and the relay.
pub const LEDGER: Schema = schema!("ledger": "0001_ledger", "0002_repairs", "0003_subscriptions", "0004_access", "0005_conflicts",
        "0006_keys", "0007_losses", "0008_rollbacks", "0009_deletions", "0010_documents", "0011_changesets",
        "0012_valuation", "0013_names", "0014_commits", "0015_leases", "0016_checkpoints");

/// The consumer's. It may live on another server.
pub const VIEW: Schema = schema!("view": "0001_view", "0002_access", "0003_reports", "0004_views",
        "0005_stock", "0006_deletions", "0007_values", "0008_names");

/// Spreads a schema over the workers of a Citus cluster.
pub const DISTRIBUTE: &str = include_str!("../distribute.sql");
