//! The SQL. The long statements are in `sql/`, and `sqlx.toml` gives the columns their types.
//!
//! [`ledgers`] and [`outbox`] read what ingest has written, one ledger at a time, so that Citus can route them.
//! [`subscriptions`] and [`attempts`] serve the routes, and [`leases`] the couriers; their tables are not distributed.
//! [`server`] and [`marks`] keep track of rollbacks, and [`deletions`] of deleted ledgers.

pub mod attempts;
pub mod deletions;
pub mod held;
pub mod leases;
pub mod ledgers;
pub mod marks;
pub mod outbox;
pub mod server;
pub mod subscriptions;
